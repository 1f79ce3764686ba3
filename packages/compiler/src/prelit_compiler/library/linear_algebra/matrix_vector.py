"""Multiply a matrix, which may be lazy, by a vector: along whichever of its axes is dense.

A `while` marks a loop that is not worth compiling a second time for lanes.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.library.arrays.loops import WORK_OF_A_PART, count_parts
from prelit_compiler.library.linear_algebra.primitives import (
    add_product,
    at,
    borrowed,
    dense,
    has_dense_rows,
    is_host_code,
    put,
    surely_has_dense_rows,
    transposed,
)
from prelit_compiler.library.memory.primitives import array_loop
from prelit_compiler.library.parallel.primitives import parallel_for, thread_count

DIALECT = Dialect.MACHINE

#: A product with no more terms than this is computed on the spot.
_SMALL = 64
#: A part of the result starts at a multiple of this, so its lanes are the same however it is cut.
_GRAIN = 64
_LONG_COLUMN = 512
#: The number of groups depends on the size alone, as the result must.
_MOST_GROUPS = 16


@fusing
def multiply(out: Any, matrix: Any, vector: Any) -> None:
    """All three have one dtype, and `out` is new."""
    out, matrix = borrowed(out), borrowed(matrix)
    if not is_host_code() or matrix.size <= _SMALL:
        _plainly(out, matrix, borrowed(vector))
    elif surely_has_dense_rows(transposed(matrix)):
        _by_columns(out, transposed(matrix), borrowed(vector))
    elif has_dense_rows(matrix):
        _by_rows(out, matrix, vector)
    elif has_dense_rows(transposed(matrix)):
        _by_columns(out, transposed(matrix), borrowed(vector))
    else:
        _plainly(out, matrix, borrowed(vector))


@fusing
def _plainly(out: Any, matrix: Any, vector: Any) -> None:
    for i in range(out.shape[0]):
        total, row, k = out.dtype.type(0), at(matrix, i), 0
        while k < vector.shape[0]:
            total, k = total + at(row, k) * at(vector, k), k + 1
        put(out, i, total)


@fusing
def _by_rows(out: Any, matrix: Any, vector: Any) -> None:
    fours = (len(out) + 3) >> 2
    parts = min(count_parts(matrix.shape, 1), fours)
    step = 4 * ((fours + parts - 1) // parts)
    parallel_for(parts, _add_up_rows, step, out, matrix, borrowed(np.ascontiguousarray(vector)))


@array_loop
@fusing
def _add_up_rows(part: int, step: int, out: Any, matrix: Any, vector: Any) -> None:
    """Four at a time share the loads of the vector. Beyond the end, the last row stands in."""
    i, last = part * step, min((part + 1) * step, len(out)) - 1
    while i <= last:
        i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        row0, row1 = dense(at(matrix, i)), dense(at(matrix, i1))
        row2, row3 = dense(at(matrix, i2)), dense(at(matrix, i3))
        sum0 = sum1 = sum2 = sum3 = out.dtype.type(0)
        for k in range(len(vector)):
            x = at(vector, k)
            sum0, sum1 = add_product(sum0, at(row0, k), x), add_product(sum1, at(row1, k), x)
            sum2, sum3 = add_product(sum2, at(row2, k), x), add_product(sum3, at(row3, k), x)
        put(out, i3, sum3)
        put(out, i2, sum2)
        put(out, i1, sum1)
        put(out, i, sum0)
        i += 4


@fusing
def _by_columns(out: Any, columns: Any, vector: Any) -> None:
    """Long columns are cut into a piece for each thread. Short ones are added up in groups."""
    groups, pieces = 1, 1
    if len(out) < _LONG_COLUMN:
        groups = min(max(columns.size // WORK_OF_A_PART, 1), _MOST_GROUPS)
    else:
        pieces = min(count_parts(columns.shape, 1), thread_count())
    sums = np.empty((groups, len(out)), out.dtype) if groups > 1 else out[None]
    parallel_for(groups * pieces, _add_up_part, pieces, borrowed(sums), columns, vector)
    for i in range(len(out) if groups > 1 else 0):
        total, group = out.dtype.type(0), 0
        while group < groups:
            total, group = total + at(at(borrowed(sums), group), i), group + 1
        put(out, i, total)


@array_loop
@fusing
def _add_up_part(part: int, pieces: int, sums: Any, columns: Any, vector: Any) -> None:
    (groups, length), group = sums.shape, part // pieces
    step = ((length + pieces - 1) // pieces + _GRAIN - 1) & -_GRAIN
    start, out = part % pieces * step, dense(at(sums, group))
    count = min(step, length - start)
    k, stop = group * len(vector) // groups, (group + 1) * len(vector) // groups
    for i in range(count):
        put(out, start + i, out.dtype.type(0))
    while (stop - k) & 3:
        column, x = dense(at(columns, k)), at(vector, k)
        for i in range(count):
            put(out, start + i, at(out, start + i) + at(column, start + i) * x)
        k += 1
    while k < stop:
        column0, column1 = dense(at(columns, k)), dense(at(columns, k + 1))
        column2, column3 = dense(at(columns, k + 2)), dense(at(columns, k + 3))
        x0, x1, x2, x3 = at(vector, k), at(vector, k + 1), at(vector, k + 2), at(vector, k + 3)
        for i in range(count):
            j = start + i
            early = at(column0, j) * x0 + at(column1, j) * x1
            put(out, j, at(out, j) + (early + (at(column2, j) * x2 + at(column3, j) * x3)))
        k += 4
