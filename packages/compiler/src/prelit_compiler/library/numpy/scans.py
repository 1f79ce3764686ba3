"""Cumulative sums and products, and the methods of ufuncs other than `reduce`."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import force, fusing, is_array
from prelit_compiler.frontend.tables import intrinsic, method, routine
from prelit_compiler.frontend.updates import note_change
from prelit_compiler.ir.builder import integer
from prelit_compiler.library.arrays.advanced_indexing import update
from prelit_compiler.library.arrays.axes import with_axis_last
from prelit_compiler.library.arrays.conversion import as_type
from prelit_compiler.library.arrays.ufuncs import as_array_operand, as_operand
from prelit_compiler.library.arrays.views import View, element_type, shape_of
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.library.numpy.reductions import result_dtype
from prelit_compiler.types.arrays import dtype_of
from prelit_compiler.types.values import NONE, Typed, literal, static


@intrinsic
def _accumulated_type(frame: Frame, ufunc: Typed, array: Typed, dtype: Typed, out: Typed) -> Typed:
    return static(result_dtype(frame, ufunc.object, array, dtype, out))


@routine(np.ufunc.accumulate)
def accumulate(ufunc: Any, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    array = as_array_operand(array)
    result = np.empty(array.shape, _accumulated_type(ufunc, array, dtype, out))
    _scan(ufunc, with_axis_last(result, axis), with_axis_last(array, axis))
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError("provided out is the wrong size for the accumulation")
    out[...] = result
    return out


@out_of_line
def _scan(ufunc: Any, result: Any, array: Any) -> None:
    if array.ndim > 1:
        for k in range(len(array)):
            _scan(ufunc, result[k], array[k])
    elif len(array):
        total = result[0] = as_type(array[0], result.dtype)
        for k in range(1, len(array)):
            total = result[k] = ufunc(total, as_type(array[k], result.dtype))


def _along(ufunc: Any, a: Any, axis: Any, dtype: Any, out: Any) -> Any:
    if axis is None:
        a = as_array_operand(a)
        return accumulate(ufunc, a if a.ndim == 1 else np.ravel(a), 0, dtype, out)
    return accumulate(ufunc, a, axis, dtype, out)


@routine(np.cumsum)
@routine(np.ndarray.cumsum)
def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return _along(np.add, a, axis, dtype, out)


@routine(np.cumprod)
@routine(np.ndarray.cumprod)
def cumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return _along(np.multiply, a, axis, dtype, out)


@routine(np.nancumsum)
def nancumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return _along(np.add, np.where(np.isnan(a), False, a), axis, dtype, out)


@routine(np.nancumprod)
def nancumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return _along(np.multiply, np.where(np.isnan(a), True, a), axis, dtype, out)


@routine(np.ufunc.reduceat)
def reduceat(ufunc: Any, array: Any, indices: Any, axis: Any = 0, dtype: Any = None) -> Any:
    columns, starts = np.moveaxis(array, axis, 0), as_array_operand(indices)
    wanted = _accumulated_type(ufunc, array, dtype, None)
    result = np.empty((len(starts), *columns.shape[1:]), wanted)
    for k, start in enumerate(starts):
        if not 0 <= start < len(columns):
            raise IndexError(f"index {start} out-of-bounds in reduceat [0, {len(columns)})")
        stop = int(starts[k + 1]) if k + 1 < len(starts) else len(columns)
        result[k] = ufunc.reduce(columns[start : max(stop, int(start) + 1)], 0, wanted)
    return np.moveaxis(result, 0, axis)


@method(np.ufunc.outer)
@fusing
def _outer(frame: Frame, ufunc: Typed, a: Typed, b: Typed, /, **keywords: Typed) -> Typed:
    a, b = (_as_strong(frame, each) for each in (force(frame, a), b))
    if is_array(a):
        view, added = View.of(a), len(shape_of(b))
        shape, strides = (
            [*view.shape, *[integer(1)] * added],
            [*view.strides, *[integer(0)] * added],
        )
        a = view._replace(shape=shape, strides=strides).as_array()
    return frame.apply(ufunc.object, a, b, **keywords)


def _as_strong(frame: Frame, value: Typed) -> Typed:
    """`outer` makes arrays of its operands, so Python's numbers keep their own precision."""
    value = as_operand(frame, value)
    return value if is_array(value) else frame.apply(dtype_of(element_type(value)).type, value)


@method(np.ufunc.at)
def _at(frame: Frame, ufunc: Typed, a: Typed, indices: Typed, b: Typed = NONE, /) -> Typed:
    if (b.object is None) != (ufunc.object.nin == 1) or ufunc.object.nout != 1 or not is_array(a):
        raise frame.error(
            f"np.{ufunc.object.__name__}.at needs an array, an index and its operands"
        )
    value = frame.apply(np.asarray, literal(0) if b.object is None else b)
    note_change(frame, a)
    return update(frame, a, indices, value, ufunc)
