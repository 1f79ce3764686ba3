"""Multiply matrices: small ones plainly, and large ones with the BLAS, or else in blocks.

A `while` marks a loop that is not worth compiling a second time for lanes.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.arrays.loops import count_parts
from prelit_compiler.library.linear_algebra import fortran
from prelit_compiler.library.linear_algebra.primitives import (
    add_product,
    at,
    borrowed,
    dense,
    is_host_code,
    put,
    stride,
    with_any_strides,
)
from prelit_compiler.library.memory.primitives import as_address, out_of_line
from prelit_compiler.library.parallel.primitives import parallel_for, thread_count

DIALECT = Dialect.MACHINE
SPECIALISES = False

#: A product with no more terms than this is not worth a call of the BLAS, let alone its import.
SMALL = 2048
#: Rows that are shorter than this do not fill the lanes.
_NARROW = 16
#: A block of the right operand has so many rows and columns, and stays in the second cache.
_DEPTH, _WIDTH = 64, 512
#: For so few rows, one pass over a right operand of this size beats the BLAS, which packs it first.
_FEW_ROWS, _UNCACHED = 16, 1 << 20
_GRAIN = 64
_AS_IT_IS, _TRANSPOSED = ord("N"), ord("T")


def multiply(out: Any, a: Any, b: Any) -> None:
    """All three have one dtype and one rank. `out` is new, and the others' stacks fit it."""
    if not is_host_code():
        _plainly(borrowed(out), borrowed(a), borrowed(b), 0, len(out))
    elif out.ndim == 2:
        _multiply_two(borrowed(out), with_any_strides(a), with_any_strides(b))
    elif out.size:
        is_small = out.shape[-2] * out.shape[-1] * a.shape[-1] <= SMALL
        parts = min(count_parts(out.shape, a.shape[-1]), len(out)) if is_small else 1
        step = (len(out) + parts - 1) // parts
        parallel_for(parts, _some_of_a_stack, step, borrowed(out), borrowed(a), borrowed(b))


def _some_of_a_stack(part: int, step: int, out: Any, a: Any, b: Any) -> None:
    for k in range(part * step, min((part + 1) * step, len(out))):
        multiply(at(out, k), at(a, k), at(b, k))


@out_of_line
def _multiply_two(out: Any, a: Any, b: Any) -> None:
    if out.size * len(b) <= SMALL:
        _some_rows_plainly(0, len(out), out, a, b)
        return
    is_dense = stride(b, 1) == b.itemsize
    has_few_rows = len(a) <= _FEW_ROWS and b.shape[1] >= _WIDTH
    if out.dtype.kind == "f" or out.dtype.kind == "c":
        is_streamed = out.dtype.kind == "f" and has_few_rows and is_dense and b.size >= _UNCACHED
        fits = max(len(a), len(b), b.shape[1]) <= fortran.LARGEST_INTEGER
        if fits and not is_streamed and _with_blas(out, a, b):
            return
    parts = count_parts(out.shape, (len(b) + 3) >> 2)
    height, width = _share(len(out), parts, 2), b.shape[1]
    if has_few_rows:
        height, width = len(out), _share(width, min(parts, thread_count()), _GRAIN)
    parts = -(-len(out) // height) * -(-b.shape[1] // width)
    if width < _NARROW:
        parallel_for(parts, _some_rows_plainly, height, out, a, b)
    else:
        parallel_for(
            parts, _in_blocks, height, width, out, a, borrowed(b if is_dense else _copy(b))
        )


def _share(size: int, parts: int, grain: int) -> int:
    """The size of a part. It is a multiple of `grain`, so that tiles do not depend on `parts`."""
    return ((size + parts - 1) // parts + grain - 1) & -grain


@out_of_line
def _copy(matrix: Any) -> Any:
    copy = np.empty(matrix.shape, matrix.dtype)
    for i in range(len(matrix)):
        j = 0
        while j < matrix.shape[1]:
            put(at(copy, i), j, at(at(matrix, i), j))
            j += 1
    return copy


# Without the BLAS


@out_of_line
def _some_rows_plainly(part: int, step: int, out: Any, a: Any, b: Any) -> None:
    _plainly(out, a, b, part * step, min((part + 1) * step, len(out)))


def _plainly(out: Any, a: Any, b: Any, start: int, stop: int) -> None:
    for i in range(start, stop):
        for j in range(out.shape[1]):
            total, k = out.dtype.type(0), 0
            while k < len(b):
                total, k = total + at(at(a, i), k) * at(at(b, k), j), k + 1
            put(at(out, i), j, total)


@out_of_line
def _in_blocks(part: int, height: int, width: int, out: Any, a: Any, b: Any) -> None:
    """One rectangle of the result. The rows of `b` are dense."""
    down, across = divmod(part, -(-b.shape[1] // width))
    start, stop, odd = down * height, min((down + 1) * height, len(out)), len(b) & 3
    first, end = across * width, (across + 1) * width
    out, b = out[:, first:end], b[:, first:end]
    _plainly(out, a, b[:odd], start, stop)
    for left in range(0, out.shape[1], _WIDTH):
        for top in range(odd, len(b), _DEPTH):
            for i in range(start, stop, 2):
                for k in range(top, min(top + _DEPTH, len(b)), 4):
                    _add_tile(out, a, b, i, min(i + 1, stop - 1), k, left)


def _add_tile(out: Any, a: Any, b: Any, i: int, next_i: int, k: int, left: int) -> None:
    """Add multiples of four rows of `b` to two rows of the result, which may be the same."""
    upper, lower, p, q = at(out, i), at(out, next_i), at(a, i), at(a, next_i)
    p0, p1, p2, p3 = at(p, k), at(p, k + 1), at(p, k + 2), at(p, k + 3)
    q0, q1, q2, q3 = at(q, k), at(q, k + 1), at(q, k + 2), at(q, k + 3)
    b0, b1, b2, b3 = dense(at(b, k)), dense(at(b, k + 1)), dense(at(b, k + 2)), dense(at(b, k + 3))
    for offset in range(min(_WIDTH, out.shape[1] - left)):
        j = left + offset
        x0, x1, x2, x3 = at(b0, j), at(b1, j), at(b2, j), at(b3, j)
        above = add_product(add_product(at(upper, j), p0, x0), p1, x1)
        below = add_product(add_product(at(lower, j), q0, x0), q1, x1)
        put(lower, j, add_product(add_product(below, q2, x2), q3, x3))
        put(upper, j, add_product(add_product(above, p2, x2), p3, x3))


# With the BLAS, to which a matrix in C's order is its transpose


def _with_blas(out: Any, a: Any, b: Any) -> bool:
    """Say whether it is installed."""
    dtype, (m, n), k = out.dtype, out.shape, len(b)
    if not fortran.is_installed("gemm", dtype):
        return False
    one, zero = dtype.type(1), dtype.type(0)
    left, left_form, left_step = _for_blas(a)
    right, right_form, right_step = _for_blas(b)
    if m == 1 or n == 1:
        _by_a_vector(out, left if n == 1 else right.T, right.T if n == 1 else left)
    elif m == n and _is_transpose(left, right):
        form = _TRANSPOSED if left_form == _AS_IT_IS else _AS_IT_IS
        fortran.call("syrk", dtype, "U", form, n, k, one, left, left_step, zero, out, n)
        _mirror(out)
    else:
        operands = right, right_step, left, left_step
        fortran.call("gemm", dtype, right_form, left_form, n, m, k, one, *operands, zero, out, n)
    return True


def _row_step(matrix: Any) -> int:
    """The elements from one row to the next, or 0 if the BLAS cannot take these as its columns."""
    (rows, columns), size = matrix.shape, matrix.itemsize
    if columns > 1 and stride(matrix, 1) != size:
        return 0
    step = stride(matrix, 0) if rows > 1 else columns * size
    fits = step % size == 0 and columns <= step // size <= fortran.LARGEST_INTEGER
    return step // size if fits else 0


@out_of_line
def _for_blas(matrix: Any) -> tuple[Any, int, int]:
    """The matrix or a copy, whether the BLAS is to transpose it, and its leading dimension."""
    if step := _row_step(matrix):
        return matrix, _AS_IT_IS, step
    if step := _row_step(matrix.T):
        return matrix, _TRANSPOSED, step
    return _copy(matrix), _AS_IT_IS, matrix.shape[1]


def _by_a_vector(out: Any, matrix: Any, row: Any) -> None:
    dtype, (m, k), form, step = out.dtype, matrix.shape, _TRANSPOSED, _row_step(matrix)
    if not step:
        m, k, form, step = k, m, _AS_IT_IS, _row_step(matrix.T)
    operands = matrix, step, row, stride(row, 1) // row.itemsize if row.size > 1 else 1
    fortran.call("gemv", dtype, form, k, m, dtype.type(1), *operands, dtype.type(0), out, 1)


def _is_transpose(a: Any, b: Any) -> bool:
    is_swapped = stride(a, 0) == stride(b, 1) and stride(a, 1) == stride(b, 0)
    return is_swapped and int(as_address(a)) == int(as_address(b))


def _mirror(matrix: Any) -> None:
    """Copy the lower triangle to the upper one."""
    for i in range(len(matrix)):
        j = i + 1
        while j < len(matrix):
            put(at(matrix, i), j, at(at(matrix, j), i))
            j += 1
