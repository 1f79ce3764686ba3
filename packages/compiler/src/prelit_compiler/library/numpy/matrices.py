"""Diagonals and triangles."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.copying import copy_into
from prelit_compiler.library.arrays.layouts import read_only, strided
from prelit_compiler.library.arrays.options import refuse
from prelit_compiler.library.arrays.ufuncs import as_array_operand
from prelit_compiler.library.memory.primitives import out_of_line


def _diagonal(a: Any, offset: int) -> Any:
    """A writable view of that of the last two axes."""
    (rows, columns), (down, right) = a.shape[-2:], a.strides[-2:]
    shift = operator.index(offset)
    top, left = min(max(-shift, 0), rows), min(max(shift, 0), columns)
    length = min(rows - top, columns - left)
    start = top * down + left * right if length else 0
    return strided(a, (*a.shape[:-2], length), (*a.strides[:-2], down + right), start)


@routine(np.diagonal)
@routine(np.ndarray.diagonal)
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return read_only(_diagonal(np.moveaxis(a, (axis1, axis2), (-2, -1)), offset))


@routine(np.eye)
def eye(N: int, M: Any = None, k: int = 0, dtype: Any = None, order: Any = "C") -> Any:
    result = np.zeros((N, N if M is None else M), dtype, order)
    _diagonal(result, k)[:] = 1
    return result


@routine(np.identity)
def identity(n: int, dtype: Any = None) -> Any:
    return eye(n, n, 0, dtype)


@routine(np.diag)
def diag(v: Any, k: int = 0) -> Any:
    array = np.asarray(v)
    if array.ndim == 2:
        return diagonal(array, k)
    if array.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    size = len(array) + abs(int(k))
    result = np.zeros((size, size), array.dtype)
    copy_into(_diagonal(result, k), array)
    return result


@routine(np.diagflat)
def diagflat(v: Any, k: int = 0) -> Any:
    return diag(np.reshape(v, -1), k)


@routine(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    if a.ndim < 2:
        raise ValueError("array must be at least 2-d")
    if a.ndim > 2 and min(a.shape) != max(a.shape):
        raise ValueError("All dimensions of input must be of equal length")
    values = np.array(val, a.dtype).ravel()
    if len(values) == 0:
        return
    if a.ndim == 2 and wrap:  # it starts again below, after a row that it leaves out
        for number, position in enumerate(range(0, a.size, a.shape[1] + 1)):
            a[divmod(position, a.shape[1])] = values[number % len(values)]
        return
    places, number = strided(a, min(a.shape), sum(a.strides)), 0
    for position in range(len(places)):
        places[position] = values[number]
        number = number + 1 if number + 1 < len(values) else 0


# Triangles


def _columns(row: int, k: int, columns: int, is_lower: bool) -> tuple[int, int]:
    """The range of those that a triangle has in a row."""
    if is_lower:
        return 0, min(max(row + k + 1, 0), columns)
    return min(max(row + k, 0), columns), columns


@out_of_line
def _keep_triangle(a: Any, k: int, is_lower: bool) -> None:
    if a.ndim > 2:
        for matrix in a:
            _keep_triangle(matrix, k, is_lower)
    else:
        for row in range(len(a)):
            start, stop = _columns(row, k, a.shape[1], is_lower)
            (a[row, stop:] if is_lower else a[row, :start])[:] = 0


@fusing
def _triangle(m: Any, k: int, is_lower: bool) -> Any:
    m = as_array_operand(m)
    result = np.array(np.broadcast_to(m, m.shape * 2), order="C") if m.ndim == 1 else np.array(m)
    _keep_triangle(result, operator.index(k), is_lower)
    return result


@routine(np.tril)
@fusing
def tril(m: Any, k: int = 0) -> Any:
    return _triangle(m, k, True)


@routine(np.triu)
@fusing
def triu(m: Any, k: int = 0) -> Any:
    return _triangle(m, k, False)


@routine(np.tri)
def tri(N: int, M: Any = None, k: int = 0, dtype: Any = None) -> Any:
    result = np.ones((max(N, 0), max(N if M is None else M, 0)), dtype)
    _keep_triangle(result, operator.index(k), True)
    return result


@out_of_line
def _triangle_indices(rows: int, k: int, columns: int, is_lower: bool) -> Any:
    total, columns = 0, max(columns, 0)
    for row in range(rows):
        start, stop = _columns(row, k, columns, is_lower)
        total += stop - start
    down, across, position = np.empty(total, np.int64), np.empty(total, np.int64), 0
    for row in range(rows):
        start, stop = _columns(row, k, columns, is_lower)
        for column in range(start, stop):
            down[position], across[position] = row, column
            position += 1
    return down, across


@routine(np.tril_indices)
def tril_indices(n: int, k: int = 0, m: Any = None) -> Any:
    columns = operator.index(n if m is None else m)
    return _triangle_indices(operator.index(n), operator.index(k), columns, True)


@routine(np.triu_indices)
def triu_indices(n: int, k: int = 0, m: Any = None) -> Any:
    columns = operator.index(n if m is None else m)
    return _triangle_indices(operator.index(n), operator.index(k), columns, False)


def _shape_of_matrix(arr: Any) -> Any:
    if arr.ndim != 2:
        refuse("input array must be 2-d")
    return arr.shape


@routine(np.tril_indices_from)
def tril_indices_from(arr: Any, k: int = 0) -> Any:
    rows, columns = _shape_of_matrix(arr)
    return tril_indices(rows, k, columns)


@routine(np.triu_indices_from)
def triu_indices_from(arr: Any, k: int = 0) -> Any:
    rows, columns = _shape_of_matrix(arr)
    return triu_indices(rows, k, columns)


@routine(np.diag_indices)
def diag_indices(n: int, ndim: int = 2) -> Any:
    return (np.arange(n),) * ndim


@routine(np.diag_indices_from)
def diag_indices_from(arr: Any) -> Any:
    if arr.ndim < 2 or min(arr.shape) != max(arr.shape):
        raise ValueError("the array must have 2 or more axes, all of one length")
    return diag_indices(len(arr), arr.ndim)


@routine(np.vander)
def vander(x: Any, N: Any = None, increasing: bool = False) -> Any:
    bases = np.asarray(x)
    if bases.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    dtype = np.promote_types(bases.dtype, np.int64)
    result = np.empty((len(bases), len(bases) if N is None else N), dtype)
    rising = result if increasing else result[:, ::-1]
    for row in range(len(bases)):
        power = base = dtype.type(bases[row])
        rising[row, :1] = 1
        for column in range(1, rising.shape[1]):
            rising[row, column] = power
            power *= base
    return result
