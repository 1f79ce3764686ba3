"""New arrays with the elements of another: rolled, repeated, padded, or with some put in or out."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.copying import copy_into
from prelit_compiler.library.arrays.layouts import (
    as_shape,
    axis_number,
    section,
    strided,
    with_item,
)
from prelit_compiler.library.arrays.options import is_number, one_of

#: So many copies of one element are worth a loop in lanes.
_LONG_RUN = 16


def _with_axis(a: Any, axis: Any) -> Any:
    """The array and the `axis_number`. Without an axis, its elements are taken in a row."""
    if axis is None:
        return np.reshape(a, -1), 0
    array = np.asarray(a)
    return array, axis_number(axis, array.ndim)


def _resized(a: Any, axis: int, size: int) -> Any:
    return np.empty(with_item(a.shape, axis, size), a.dtype)


def _move(target: Any, to: int, source: Any, start: int, axis: int, size: int) -> None:
    copy_into(section(target, axis, to, size), section(source, axis, start, size))


def _integers(values: Any) -> Any:
    """As an array with one axis."""
    array = np.atleast_1d(values)
    if array.ndim > 1:
        raise ValueError("expected a number or a sequence of numbers")
    if array.dtype.kind not in "biu" and array.size:
        raise TypeError("expected integers")
    return np.asarray(array, np.int64)


@routine(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    array = np.asarray(a)
    if axis is None:
        total = operator.index(shift) if is_number(shift) else sum(_integers(shift))
        return _rolled(array.reshape(-1), int(total), 0).reshape(array.shape)
    if is_number(shift) and is_number(axis):
        return _rolled(array, operator.index(shift), axis_number(axis, array.ndim))
    shifts, axes = np.broadcast_arrays(_integers(shift), _integers(axis))
    result = np.array(array)
    for each, along in zip(shifts, axes):  # noqa: B905
        result = _rolled(result, int(each), axis_number(along, array.ndim))
    return result


def _rolled(a: Any, shift: int, axis: int) -> Any:
    result, size = np.empty_like(a), a.shape[axis]
    wrapped = shift % max(size, 1)
    _move(result, wrapped, a, 0, axis, size - wrapped)
    _move(result, 0, a, size - wrapped, axis, wrapped)
    return result


@routine(np.repeat)
@routine(np.ndarray.repeat)
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    array, along = _with_axis(np.atleast_1d(a), axis)
    size = array.shape[along]
    if is_number(repeats):
        return _repeated_evenly(array, operator.index(repeats), along)
    counts, total = np.broadcast_to(_integers(repeats), size), 0
    for count in counts:
        if count < 0:
            raise ValueError("repeats may not contain negative values.")
        total += int(count)
    result, start = _resized(array, along, total), 0
    for position in range(size):
        count = int(counts[position])
        if array.ndim == 1:
            value = array[position]
            for to in range(start, start + count):
                result[to] = value
        else:
            place = section(result, along, start, count)
            copy_into(place, np.broadcast_to(section(array, along, position, 1), place.shape))
        start += count
    return result


def _repeated_evenly(a: Any, count: int, axis: int) -> Any:
    if count < 0:
        raise ValueError("negative dimensions are not allowed")
    result, outer, inner = _resized(a, axis, a.shape[axis] * count), 1, 1
    for number, size in enumerate(a.shape):
        outer, inner = (outer * size, inner) if number <= axis else (outer, inner * size)
    rows = a.reshape(outer, inner)
    down, across = rows.strides
    if inner == 1 and count >= _LONG_RUN:
        for run, value in zip(result.ravel().reshape(outer, count), rows[:, 0]):  # noqa: B905
            run[:] = value
    else:
        shape = (1, outer, count) if inner == 1 else (outer, count, inner)
        strides = (0, down, 0) if inner == 1 else (down, 0, across)
        copy_into(result.reshape(shape), strided(rows, shape, strides))
    return result


def _interleaved(first: Any, second: Any) -> Any:
    result: Any = ()
    for pair in zip(first, second):  # noqa: B905
        result += pair
    return result


@routine(np.tile)
def tile(A: Any, reps: Any) -> Any:
    given = as_shape(reps)
    array = np.array(A, copy=None, ndmin=len(given))
    counts = (1,) * (array.ndim - len(given)) + given
    if min((0, *counts)) < 0:
        raise ValueError("negative dimensions are not allowed")
    tiles = np.empty(_interleaved(counts, array.shape), array.dtype)
    copy_into(tiles, strided(array, tiles.shape, _interleaved((0,) * array.ndim, array.strides)))
    shape = tuple(count * size for count, size in zip(counts, array.shape))  # noqa: B905
    return tiles.ravel().reshape(shape)


@routine(np.resize)
def resize(a: Any, new_shape: Any) -> Any:
    source = np.reshape(a, -1)
    result = np.zeros(as_shape(new_shape), source.dtype)
    if len(source):
        flat = result.ravel()
        for start in range(0, len(flat), len(source)):
            _move(flat, start, source, 0, 0, min(len(source), len(flat) - start))
    return result


def _position(index: Any, size: int, last: int) -> int:
    position = operator.index(index)
    if not -size <= position <= last:
        raise IndexError(f"index {position} is out of bounds for an axis of size {size}")
    return position + size if position < 0 else position


def _positions(obj: Any, size: int) -> Any:
    if isinstance(obj, slice):
        return np.arange(size)[obj]
    array = np.asarray(obj)
    if array.dtype.kind not in "biu" and array.size:
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    return np.flatnonzero(array) if array.dtype.kind == "b" else np.asarray(array, np.int64)


@routine(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    array, along = _with_axis(arr, axis)
    size = array.shape[along]
    if is_number(obj) and np.result_type(obj).kind != "b":
        position, result = _position(obj, size, size - 1), _resized(array, along, size - 1)
        _move(result, 0, array, 0, along, position)
        _move(result, position, array, position + 1, along, size - 1 - position)
        return result
    if not isinstance(obj, slice) and np.asarray(obj).dtype.kind == "b":  # noqa: SIM102
        if np.ndim(obj) != 1 or np.size(obj) != size:
            raise ValueError(f"a mask must have one axis, of length {size}")
    is_dropped, kept = np.zeros(size + 1, np.bool_), size
    for index in _positions(obj, size).flat:
        position = _position(index, size, size - 1)
        kept -= not is_dropped[position]
        is_dropped[position] = True
    is_dropped[size] = True
    result, start, to = _resized(array, along, kept), 0, 0
    for stop in range(size + 1):
        if is_dropped[stop]:
            _move(result, to, array, start, along, stop - start)
            start, to = stop + 1, to + stop - start
    return result


@routine(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    array, along = _with_axis(arr, axis)
    size = array.shape[along]
    new = np.array(values, array.dtype, copy=None, ndmin=array.ndim)
    if not isinstance(obj, slice) and np.ndim(obj) == 0:
        return _insert_block(array, _position(obj, size, size), np.moveaxis(new, 0, along), along)
    given = _integers(_positions(obj, size))
    if len(given) == 1:
        return _insert_block(array, _position(given[0], size, size), new, along)
    # For each position, how many go in before it, and then where the next of them goes.
    places = np.zeros(size + 1, np.int64)
    for index in given:
        places[_position(index, size, size)] += 1
    result, start, to = _resized(array, along, size + len(given)), 0, 0
    for stop in range(size + 1):
        if (count := int(places[stop])) or stop == size:
            _move(result, to, array, start, along, stop - start)
            places[stop] = to + stop - start
            start, to = stop, to + stop - start + count
    new = np.broadcast_to(new, with_item(array.shape, along, len(given)))
    for number, index in enumerate(given):
        position = _position(index, size, size)
        _move(result, int(places[position]), new, number, along, 1)
        places[position] += 1
    return result


def _insert_block(a: Any, position: int, block: Any, axis: int) -> Any:
    size, count = a.shape[axis], block.shape[axis]
    result = _resized(a, axis, size + count)
    place = section(result, axis, position, count)
    copy_into(place, np.broadcast_to(block, place.shape))
    _move(result, 0, a, 0, axis, position)
    _move(result, position + count, a, position, axis, size - position)
    return result


@routine(np.pad)
def pad(array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = None) -> Any:
    one_of("mode", mode, ("constant", "edge", "empty", "reflect", "symmetric", "wrap"))
    source = np.asarray(array)
    widths = np.broadcast_to(pad_width, (source.ndim, 2))
    if widths.dtype.kind != "i":
        raise TypeError("`pad_width` must be of integral type.")
    if mode != "constant" and constant_values is not None:
        raise ValueError(f"the mode '{mode}' takes no `constant_values`")
    if source.ndim == 0:
        return source.copy()
    shape = source.shape
    for axis in range(source.ndim):
        if widths[axis, 0] < 0 or widths[axis, 1] < 0:
            raise ValueError("index can't contain negative values")
        shape = with_item(shape, axis, shape[axis] + int(widths[axis, 0]) + int(widths[axis, 1]))
    middle = result = np.empty(shape, source.dtype)
    for axis in range(source.ndim):
        middle = section(middle, axis, widths[axis, 0], source.shape[axis])
    copy_into(middle, source)
    values = np.broadcast_to(0 if constant_values is None else constant_values, widths.shape)
    # Each axis is padded across the whole result, so the last one decides the corners.
    for axis in range(source.ndim):
        before, size = int(widths[axis, 0]), source.shape[axis]
        if mode == "constant":
            section(result, axis, 0, before)[...] = values[axis, 0]
            section(result, axis, before + size, widths[axis, 1])[...] = values[axis, 1]
        elif mode != "empty":
            _extend(result, axis, before, size, mode)
    return result


def _extend(a: Any, axis: int, before: int, size: int, mode: str) -> None:
    added = a.shape[axis] - size
    if added and not size:
        raise ValueError(f"can't extend empty axis {axis} using modes other than 'constant'")
    for number in range(added):
        to = number if number < before else number + size
        _move(a, to, a, before + _folded(to - before, size, mode), axis, 1)


def _folded(position: int, size: int, mode: str) -> int:
    """The position within an axis that stands for one beyond its ends."""
    if mode == "edge" or size == 1:
        return min(max(position, 0), size - 1)
    if mode == "wrap":
        return position % size
    if mode == "reflect":
        return size - 1 - abs(position % (2 * size - 2) - (size - 1))
    return min(position % (2 * size), (-1 - position) % (2 * size))


@routine(np.trim_zeros)
def trim_zeros(filt: Any, trim: str = "fb") -> Any:
    """For a sequence, or an array with one axis."""
    trim = one_of("trim", trim.lower(), ("fb", "bf", "f", "b"))
    one_of("filt.ndim", "1" if np.ndim(filt) == 1 else "other than 1", ("1",))
    start, stop = 0, len(filt)
    while "f" in trim and start < stop and not filt[start]:
        start += 1
    while "b" in trim and start < stop and not filt[stop - 1]:
        stop -= 1
    return filt[start:stop]
