"""Join arrays along an axis, and split one into views."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.iteration import items
from prelit_compiler.frontend.tables import intrinsic, routine
from prelit_compiler.library.arrays.copying import copy_into
from prelit_compiler.library.arrays.layouts import axis_number, section, with_item
from prelit_compiler.library.arrays.nesting import common_dtype, form_of
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.library.scalars.dtypes import as_dtype
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import Typed, compound, static, weak_int


@intrinsic
def _joined_dtype(
    frame: Frame, arrays: Typed, wanted: Typed, casting: Typed, are_numbers_weak: Typed
) -> Typed:
    is_mixed = arrays.kind in ("tuple", "record") or type(arrays.object) is list
    parts = items(frame, arrays) if is_mixed else [arrays]
    operands = [
        each.type.cls()
        if are_numbers_weak.constant and isinstance(each.type, Number) and each.type.weak
        else form_of(frame, each).default_dtype
        for each in parts
    ]
    dtype = common_dtype(frame, operands) if wanted.object is None else as_dtype(frame, wanted)
    for each in (x if isinstance(x, np.dtype) else np.result_type(x, dtype) for x in operands):
        if not np.can_cast(each, dtype, casting.object):
            raise frame.error(f"{each} cannot be cast to {dtype} by the rule {casting.type}")
    return static(dtype)


def _join(arrays: Any, shaped: Any, axis: int, out: Any, dtype: Any, casting: str) -> Any:
    """`shaped(item, axis)` makes the array that an item stands for."""
    if len(arrays) == 0:
        raise ValueError("need at least one array to concatenate")
    if out is not None and dtype is not None:
        raise TypeError("only one of `out` and `dtype` may be given")
    dtype = _joined_dtype(arrays, dtype if out is None else out.dtype, casting, shaped is _flat)
    shape = shaped(arrays[0], axis).shape
    if len(shape) == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    along, total = axis_number(axis, len(shape)), 0
    for each in arrays:
        own = shaped(each, axis).shape
        if len(own) != len(shape):
            raise ValueError(f"arrays of shapes {shape} and {own} differ in their numbers of axes")
        if with_item(own, along, 0) != with_item(shape, along, 0):
            _raise_mismatch(shape, own, along, shaped is np.expand_dims)
        total += own[along]
    shape, start = with_item(shape, along, total), 0
    result = np.empty(shape, dtype) if out is None else out
    if result.shape != shape:
        raise ValueError("Output array is the wrong shape")
    for each in arrays:
        part = shaped(each, axis)
        place = section(result, along, start, part.shape[along])
        if out is None:
            copy_into(place, part)
        else:
            place[...] = part
        start += part.shape[along]
    return result


@out_of_line
def _raise_mismatch(shape: Any, own: Any, along: int, is_stacked: bool) -> None:
    if is_stacked:
        raise ValueError("all input arrays must have the same shape")
    for axis in range(len(shape)):
        if axis != along and own[axis] != shape[axis]:
            raise ValueError(f"input sizes over dimension {axis} do not match: {shape} and {own}")


def _as_given(item: Any, axis: int) -> Any:
    return np.asarray(item)


def _flat(item: Any, axis: int) -> Any:
    return np.reshape(item, -1)


def _with_1_axis(item: Any, axis: int) -> Any:
    return np.atleast_1d(item)


def _with_2_axes(item: Any, axis: int) -> Any:
    return np.atleast_2d(item)


def _with_3_axes(item: Any, axis: int) -> Any:
    return np.atleast_3d(item)


def _as_columns(item: Any, axis: int) -> Any:
    array = np.asarray(item)
    return np.atleast_2d(array).T if array.ndim < 2 else array


@routine(np.concatenate)
def concatenate(
    arrays: Any, /, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: str = "same_kind"
) -> Any:
    if axis is None:
        return _join(arrays, _flat, 0, out, dtype, casting)
    return _join(arrays, _as_given, axis, out, dtype, casting)


@routine(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return concatenate((np.asarray(arr), np.asarray(values)), axis)


@routine(np.stack)
def stack(
    arrays: Any, axis: int = 0, out: Any = None, *, dtype: Any = None, casting: str = "same_kind"
) -> Any:
    return _join(arrays, np.expand_dims, axis, out, dtype, casting)


@routine(np.vstack)
def vstack(tup: Any, *, dtype: Any = None, casting: str = "same_kind") -> Any:
    return _join(tup, _with_2_axes, 0, None, dtype, casting)


@routine(np.hstack)
def hstack(tup: Any, *, dtype: Any = None, casting: str = "same_kind") -> Any:
    return _join(tup, _with_1_axis, _horizontal_axis(tup), None, dtype, casting)


@intrinsic
def _horizontal_axis(frame: Frame, arrays: Typed) -> Typed:
    is_mixed = arrays.kind in ("tuple", "record") or type(arrays.object) is list
    first = compound("tuple", items(frame, arrays)[:1]) if is_mixed else arrays
    return weak_int(int(form_of(frame, first).rank > 2))


@routine(np.dstack)
def dstack(tup: Any) -> Any:
    return _join(tup, _with_3_axes, 2, None, None, "same_kind")


@routine(np.column_stack)
def column_stack(tup: Any) -> Any:
    return _join(tup, _as_columns, 1, None, None, "same_kind")


# Splitting


def _is_count(indices_or_sections: Any) -> bool:
    return not isinstance(indices_or_sections, (tuple, list, range, np.ndarray))


@routine(np.array_split)
def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    ary = np.asarray(ary)
    along = axis_number(axis, ary.ndim)
    size, parts, start = ary.shape[along], [ary], 0
    parts.clear()
    if _is_count(indices_or_sections):
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError("number sections must be larger than 0.")
        for number in range(count):
            length = size // count + (number < size % count)
            parts.append(section(ary, along, start, length))
            start += length
        return parts
    for index in indices_or_sections:
        stop = operator.index(index)
        stop = min(max(stop + size if stop < 0 else stop, 0), size)
        parts.append(section(ary, along, start, max(stop - start, 0)))
        start = stop
    parts.append(section(ary, along, start, size - start))
    return parts


@routine(np.split)
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    if _is_count(indices_or_sections) and ary.shape[axis] % indices_or_sections:
        raise ValueError("array split does not result in an equal division")
    return array_split(ary, indices_or_sections, axis)


@routine(np.hsplit)
def hsplit(ary: Any, indices_or_sections: Any) -> Any:
    return split(ary, indices_or_sections, 1 if ary.ndim > 1 else 0)


@routine(np.vsplit)
def vsplit(ary: Any, indices_or_sections: Any) -> Any:
    if ary.ndim < 2:
        raise ValueError("vsplit only works on arrays of 2 or more dimensions")
    return split(ary, indices_or_sections, 0)


@routine(np.dsplit)
def dsplit(ary: Any, indices_or_sections: Any) -> Any:
    return split(ary, indices_or_sections, 2)


if "row_stack" in vars(np):  # until NumPy 2.5
    routine(vars(np)["row_stack"])(vstack)
