"""Taking and putting chosen elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi.language import unroll
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.library.arrays.axes import checked_axis, moved_last, with_axis_last
from prelit_compiler.library.arrays.conversion import as_type
from prelit_compiler.library.arrays.expressions import as_tuple
from prelit_compiler.library.arrays.layouts import product
from prelit_compiler.library.arrays.lines import count_lines, in_parts, line_at
from prelit_compiler.library.arrays.options import is_number, one_of, refuse, will_change
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.types.values import Typed, compound, weak_int

_MODES = "raise", "wrap", "clip"


def _position(index: Any, size: int, mode: Any) -> Any:
    """Counted from the first."""
    number: Any = np.int64(index)
    length = np.int64(size)
    if one_of("mode", mode, _MODES) == "raise" or length == 0:
        position = np.uint64(number + (length & number >> 63))
        if position >= np.uint64(length):
            raise IndexError(f"index {number} is out of bounds for an axis with size {length}")
        return position
    return np.uint64(number % length if mode == "wrap" else min(max(number, 0), length - 1))


def _indices(indices: Any, kinds: Any) -> Any:
    array = np.asarray(indices)
    if array.dtype.kind not in kinds:
        refuse("the indices must be integers")
    return array


def _delivered(result: Any, out: Any) -> Any:
    if out is None:
        return result[()]
    if out.shape != result.shape:
        raise ValueError("output array does not match the result")
    if not np.can_cast(out.dtype, result.dtype):
        refuse("`out` must have the dtype of the result")
    out[...] = result
    return out


def _flat_index(a: Any, position: Any) -> Any:
    """The index of the element at this position in C's order."""
    if a.ndim < 2:
        return (position,) if a.ndim else ()
    length = np.uint64(a.shape[-1])
    return (*_flat_index(a[..., 0], position // length), position % length)


@intrinsic
def _split_shape(frame: Frame, shape: Typed, axis: Typed, inserted: Typed) -> Typed:
    """The sizes before, along and after an axis, and the shape with `inserted` in its place."""
    ir, sizes = frame.ir, list(shape.leaves)
    position = checked_axis(frame, axis, len(sizes))
    before = [ir.select(ir.binary(op.LESS, n, position), x, 1) for n, x in enumerate(sizes)]
    after = [ir.select(ir.binary(op.LESS, position, n), x, 1) for n, x in enumerate(sizes)]
    result = [*inserted.leaves, *sizes[1:]]
    for n in range(1, len(sizes)):
        is_here, shape_here = ir.binary(op.EQUAL, position, n), sizes.copy()
        shape_here[n : n + 1] = inserted.leaves
        result = [ir.select(is_here, x, y) for x, y in zip(shape_here, result, strict=True)]
    parts = product(frame, before), moved_last(frame, sizes, position)[-1], product(frame, after)
    return compound("tuple", [*map(weak_int, parts), as_tuple(result)])


@routine(np.take)
@routine(np.ndarray.take)
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    a = np.asarray(a)
    if axis is None and out is None and is_number(indices):
        if np.result_type(indices).kind not in "biu":
            refuse("the indices must be integers")
        return a[_flat_index(a, _position(indices, a.size, mode))]
    indices = _indices(indices, "biu")
    if axis is None:
        result = np.empty(indices.shape, a.dtype)
        flat = a if a.ndim == 1 else a.ravel()
        in_parts(result.size, 4, _take_part, flat, indices.ravel(), result.ravel(), mode)
    else:
        before, length, after, shape = _split_shape(a.shape, axis, indices.shape)
        result = np.empty(shape, a.dtype)
        blocks = result.reshape(before, indices.size, after)
        _take_blocks(a.reshape(before, length, after), indices.ravel(), blocks, mode)
    return _delivered(result, out)


def _take_part(start: int, stop: int, a: Any, indices: Any, result: Any, mode: Any) -> None:
    _take_elements(a, indices[start:stop], result[start:stop], mode)


@out_of_line
def _take_elements(a: Any, indices: Any, result: Any, mode: Any) -> None:
    for k in range(len(indices)):
        result[k] = a[_position(indices[k], len(a), mode)]


@out_of_line
def _take_blocks(a: Any, indices: Any, result: Any, mode: Any) -> None:
    for outer in range(len(a)):
        if a.shape[2] == 1:
            _take_elements(a[outer, :, 0], indices, result[outer, :, 0], mode)
            continue
        for k in range(len(indices)):
            source, target = a[outer, _position(indices[k], a.shape[1], mode)], result[outer, k]
            for inner in range(len(target)):
                target[inner] = source[inner]


def _new_values(values: Any, a: Any) -> Any:
    """A copy, since they may be part of `a`."""
    return np.array(values, a.dtype).ravel()


def _put(a: Any, indices: Any, values: Any, mode: Any) -> None:
    will_change(a)
    _put_each(a, _indices(indices, "biu").flatten(), _new_values(values, a), mode)


@routine(np.put)
def put(a: Any, ind: Any, v: Any, mode: Any = "raise") -> None:
    _put(a, ind, v, mode)


@routine(np.ndarray.put)
def put_method(a: Any, /, indices: Any, values: Any, mode: Any = "raise") -> None:
    _put(a, indices, values, mode)


@out_of_line
def _put_each(a: Any, indices: Any, values: Any, mode: Any) -> None:
    if len(indices) and a.size == 0:
        raise IndexError("cannot replace elements of an empty array")
    turn = 0
    for index in indices[: len(indices) if len(values) else 0]:
        a[_flat_index(a, _position(index, a.size, mode))] = values[turn]
        turn = turn + 1 if turn + 1 < len(values) else 0


def _masked_positions(a: Any, mask: Any) -> Any:
    will_change(a)
    mask = np.asarray(mask)
    if mask.size != a.size:
        raise ValueError("mask and data must be the same size")
    return np.flatnonzero(np.atleast_1d(mask))


def _safely_cast(values: Any, a: Any) -> Any:
    if isinstance(values, np.ndarray) and not np.can_cast(values.dtype, a.dtype):
        refuse("the values cannot be cast safely to the dtype of the array")
    return _new_values(values, a)


@routine(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    positions, values = _masked_positions(arr, mask), _safely_cast(vals, arr)
    if len(positions) and not len(values):
        raise ValueError("Cannot insert from an empty array!")
    _put_each(arr, positions, values, "raise")


@routine(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    positions, values = _masked_positions(a, mask), _safely_cast(values, a)
    if len(values) > 1:
        values = take(values, positions, mode="wrap")
    _put_each(a, positions, values, "raise")


def _lines_along(arr: Any, indices: Any, axis: Any) -> Any:
    """Both with that axis last, and with the others broadcast."""
    if arr.ndim != indices.ndim:
        refuse("`indices` and `arr` must have the same number of dimensions")
    lines, chosen = with_axis_last(arr, axis), with_axis_last(indices, axis)
    for number in unroll(range(arr.ndim - 1)):
        first, second = lines.shape[number], chosen.shape[number]
        if first != second and first != 1 and second != 1:
            raise IndexError("shape mismatch: indexing arrays could not be broadcast together")
    outer = np.broadcast_shapes(lines.shape[:-1], chosen.shape[:-1])
    return lines, np.broadcast_to(chosen, (*outer, chosen.shape[-1]))


def _matching_line(lines: Any, shape: Any, number: int) -> Any:
    """As `line_at` gives it, if the lines were stretched to this shape."""
    if lines.ndim == 1:
        return lines
    own = min(number % shape[-2], lines.shape[-2] - 1)
    return _matching_line(lines[..., own, :], shape[:-1], number // shape[-2])


@routine(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    if axis is None:
        arr, axis = arr.ravel(), 0
    lines, chosen = _lines_along(arr, _indices(indices, "iu"), axis)
    result = np.empty(np.moveaxis(chosen, -1, axis).shape, arr.dtype)
    _take_along(lines, chosen, with_axis_last(result, axis))
    return result


@out_of_line
def _take_along(lines: Any, chosen: Any, result: Any) -> None:
    for number in range(count_lines(chosen)):
        line = _matching_line(lines, chosen.shape, number)
        _take_elements(line, line_at(chosen, number), line_at(result, number), "raise")


@routine(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> None:
    indices = _indices(indices, "iu").copy()
    will_change(arr)
    if axis is None:
        if indices.ndim != 1:
            refuse("`indices` must have one axis if `axis` is None")
        _check_range(indices, arr.size)
        _put(arr, indices, np.broadcast_to(np.asarray(values, arr.dtype), indices.shape), "raise")
    else:
        lines, chosen = _lines_along(arr, indices, axis)
        given = np.empty(np.moveaxis(chosen, -1, axis).shape, arr.dtype)
        given[...] = values
        if chosen.size:
            _check_range(indices.ravel(), lines.shape[-1])
        _put_along(lines, chosen, with_axis_last(given, axis))


@out_of_line
def _check_range(indices: Any, length: int) -> None:
    """Before anything is written."""
    for index in indices:
        _position(index, length, "raise")


@out_of_line
def _put_along(lines: Any, chosen: Any, given: Any) -> None:
    for number in range(count_lines(chosen)):
        line = _matching_line(lines, chosen.shape, number)
        indices, values = line_at(chosen, number), line_at(given, number)
        for k in range(len(indices)):
            line[indices[k]] = values[k]


@routine(np.compress)
def compress(condition: Any, a: Any, axis: Any = None, out: Any = None) -> Any:
    condition = np.asarray(condition)
    if condition.ndim != 1:
        refuse("the condition must have one axis")
    return take(a, np.flatnonzero(condition), axis, out)


@routine(np.ndarray.compress)
def compress_method(a: Any, /, condition: Any, axis: Any = None, out: Any = None) -> Any:
    return compress(condition, a, axis, out)


@routine(np.extract)
def extract(condition: Any, arr: Any) -> Any:
    return compress(np.ravel(condition), arr)


@routine(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    if len(condlist) == 0:
        raise ValueError("select with an empty condition list is not possible")
    if isinstance(choicelist, tuple):
        dtype = np.result_type(*choicelist, default)
    else:
        dtype = np.result_type(choicelist[0], default)
    return np.asarray(_select_from(condlist, choicelist, np.asarray(default).astype(dtype), dtype))


def _select_from(conditions: Any, choices: Any, default: Any, dtype: Any) -> Any:
    if isinstance(conditions, tuple) or isinstance(choices, tuple):
        result = default
        count = len(conditions) if isinstance(conditions, tuple) else len(choices)
        for number in unroll(range(count - 1, -1, -1)):
            result = _overlaid(conditions[number], choices[number], result, dtype)
        return result
    result = _overlaid(conditions[-1], choices[-1], default, dtype)
    for number in range(len(conditions) - 2, -1, -1):
        result = _overlaid(conditions[number], choices[number], result, dtype)
    return result


def _overlaid(condition: Any, choice: Any, rest: Any, dtype: Any) -> Any:
    if np.result_type(condition).kind != "b":
        refuse("the conditions of np.select must be bools")
    return np.where(condition, np.asarray(choice).astype(dtype, copy=False), rest)


@routine(np.choose)
@routine(np.ndarray.choose)
def choose(a: Any, choices: Any, out: Any = None, mode: Any = "raise") -> Any:
    a = _indices(a, "biu")
    if len(choices) == 0:
        raise ValueError("0-length sequence.")
    if isinstance(choices, tuple):
        dtype, shape = np.result_type(*choices), a.shape
        for number in unroll(range(len(choices))):
            shape = np.broadcast_shapes(shape, np.asarray(choices[number]).shape)
        table = np.empty((len(choices), *shape), dtype)
        for number in unroll(range(len(choices))):
            table[number] = choices[number]
    else:
        shape = np.broadcast_shapes(a.shape, np.asarray(choices[0]).shape)
        for choice in choices:
            shape = np.broadcast_shapes(shape, np.asarray(choice).shape)
        table = np.empty((len(choices), *shape), np.asarray(choices[0]).dtype)
        for number in range(len(choices)):
            table[number] = choices[number]
    result = np.empty(shape, table.dtype)
    rows = table.reshape(len(table), result.size)
    _choose_each(np.broadcast_to(a, shape).ravel(), rows, result.ravel(), mode)
    return _delivered(result, out)


@out_of_line
def _choose_each(indices: Any, rows: Any, result: Any, mode: Any) -> None:
    for k in range(len(result)):
        if mode == "raise" and not 0 <= as_type(indices[k], np.int64) < len(rows):
            raise ValueError("invalid entry in choice array")
        result[k] = rows[_position(indices[k], len(rows), mode), k]
