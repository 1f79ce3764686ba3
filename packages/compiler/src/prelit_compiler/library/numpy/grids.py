"""Grids of coordinates, and the conversion between indices and flat positions."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from prelit_abi.language import unroll
from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.copying import copy_into
from prelit_compiler.library.arrays.layouts import as_shape, with_item
from prelit_compiler.library.arrays.options import is_number, one_of


def _open(lines: Any) -> Any:
    """Lay each of these arrays along its own axis."""
    ones = (1,) * len(lines)
    return tuple(np.reshape(x, with_item(ones, axis, -1)) for axis, x in enumerate(lines))


def _stacked(lines: Any, dtype: Any) -> Any:
    shape = tuple(len(line) for line in lines)
    result = np.empty((len(lines), *shape), dtype)
    for axis, line in enumerate(_open(lines)):
        copy_into(result[axis], np.broadcast_to(line, shape))
    return result


@routine(np.meshgrid)
def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> Any:
    lines = _open(xi)
    if one_of("indexing", indexing, ("xy", "ij")) == "xy" and len(xi) > 1:
        lines = tuple(np.swapaxes(line, 0, 1) for line in lines)
    if not sparse:
        lines = np.broadcast_arrays(*lines)
    return tuple(np.array(line, order="C") for line in lines) if copy else lines


@routine(np.indices)
def indices(dimensions: Any, dtype: Any = np.int64, sparse: bool = False) -> Any:
    shape = as_shape(dimensions)
    if not sparse and min((0, *shape)) < 0:
        raise ValueError("negative dimensions are not allowed")
    lines = tuple(np.arange(size, dtype=dtype) for size in shape)
    return _open(lines) if sparse else _stacked(lines, dtype)


@routine(np.ix_)
def ix_(*args: Any) -> Any:
    return _open(tuple(_positions(each) for each in args))


def _positions(sequence: Any) -> Any:
    array = np.asarray(sequence)
    if array.ndim != 1:
        raise ValueError("Cross index must be 1 dimensional")
    if isinstance(sequence, tuple) and len(sequence) == 0:
        return np.empty(0, np.int64)
    return np.flatnonzero(array) if array.dtype.kind == "b" else array


# np.mgrid, np.ogrid, np.r_ and np.c_. An imaginary step is a number of points.


def _bounds(span: Any) -> Any:
    return 0 if span.start is None else span.start, span.stop, 1 if span.step is None else span.step


def _is_count(step: Any) -> bool:
    return np.result_type(step).kind == "c"


def _line(span: Any, dtype: Any, is_open: bool) -> Any:
    start, stop, step = _bounds(span)
    if _is_count(step):
        size = int(abs(step))
        step = (stop - start) / float(size - 1) if size != 1 else 1.0
    else:
        size = math.ceil((stop - start) / step)
    line = np.empty(max(size, 0) if is_open else size, dtype)
    for position in range(len(line)):
        line[position] = dtype.type(position) * step + start
    return line


def _lines(spans: Any, is_open: bool = False) -> Any:
    numbers: Any = (0,)
    for span in spans:
        start, stop, step = _bounds(span)
        numbers += (start, stop, abs(step))
    dtype = np.result_type(*numbers)
    return tuple(_line(each, dtype, is_open) for each in spans)


def _one_line(span: Any) -> Any:
    return _lines((span,))[0] if _is_count(_bounds(span)[2]) else np.arange(*_bounds(span))


@routine(operator.getitem, type(np.mgrid))
def _dense_grid(grid: Any, key: Any) -> Any:
    if not isinstance(key, tuple):
        return _one_line(key)
    lines = _lines(key)
    return _stacked(lines, lines[0].dtype)


@routine(operator.getitem, type(np.ogrid))
def _open_grid(grid: Any, key: Any) -> Any:
    return _open(_lines(key, True)) if isinstance(key, tuple) else _one_line(key)


def _piece(item: Any) -> Any:
    """A number stays one, since a Python number gives way to the others' dtype."""
    if not isinstance(item, slice):
        return item if is_number(item) else np.asarray(item)
    start, stop, step = _bounds(item)
    if _is_count(step):
        return np.linspace(start, stop, int(abs(step)))
    return np.arange(start, stop, step)


def _pieces(key: Any) -> Any:
    pieces = tuple(_piece(item) for item in (key if isinstance(key, tuple) else (key,)))
    dtype = np.result_type(*pieces)
    return tuple(np.array(each, dtype, copy=None, ndmin=1) for each in pieces)


@routine(operator.getitem, type(np.r_))
def _joined_rows(joiner: Any, key: Any) -> Any:
    return np.concatenate(_pieces(key))


@routine(operator.getitem, type(np.c_))
def _joined_columns(joiner: Any, key: Any) -> Any:
    return np.concatenate(tuple(x[:, None] if x.ndim == 1 else x for x in _pieces(key)), -1)


# Flat positions


def _integers(values: Any) -> Any:
    if is_number(values):
        return np.int64(operator.index(values))
    array = np.asarray(values)
    if array.dtype.kind not in "biu":
        raise TypeError("only int indices permitted")
    return np.asarray(array, np.int64)


def _in_c_order(values: Any, order: str) -> Any:
    return values[::-1] if one_of("order", order, ("C", "F")) == "F" else values


@routine(np.unravel_index)
def unravel_index(indices: Any, shape: Any, order: str = "C") -> Any:
    rest, sizes = _integers(indices), _in_c_order(as_shape(shape), order)
    if min((0, *sizes)) < 0 or not _are_below(rest, math.prod(sizes)):
        raise ValueError(f"an index is out of bounds for an array of shape {as_shape(shape)}")
    result: Any = ()
    for size in sizes[:0:-1]:
        whole = rest // size
        result, rest = (rest - whole * size, *result), whole
    return _in_c_order((rest + 0, *result)[: len(sizes)], order)


def _are_below(positions: Any, size: int) -> bool:
    if is_number(positions):
        return bool(0 <= positions < size)
    return bool(np.all((positions >= 0) & (positions < size)))


@routine(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any, mode: str = "raise", order: str = "C") -> Any:
    sizes = as_shape(dims)
    if len(multi_index) != len(sizes):
        raise ValueError(f"parameter multi_index must be a sequence of length {len(sizes)}")
    if min((0, *sizes)) < 0 or math.prod(sizes) < 0:
        raise ValueError("invalid dims")
    result: Any = np.int64(0)
    for axis in unroll(_in_c_order(tuple(range(len(sizes))), order)):
        index, size = _integers(multi_index[axis]), sizes[axis]
        if one_of("mode", mode, ("raise", "wrap", "clip")) != "raise":
            index = index % size if mode == "wrap" else np.clip(index, 0, size - 1)
        if not _are_below(index, size):
            raise ValueError("invalid entry in coordinates array")
        result = result * size + index
    return result
