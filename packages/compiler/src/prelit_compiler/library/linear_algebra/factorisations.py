"""Run LAPACK on each matrix of a stack.

A stack here is dense and has three axes, and holds each matrix transposed, which is Fortran's
order. It has float64 or complex128, and is overwritten.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from prelit_compiler.library.linear_algebra.fortran import call
from prelit_compiler.library.memory.primitives import out_of_line

SPECIALISES = False

#: Given as the size of a work array, it makes a routine say what size it wants.
_ASK = -1
_ALL, _SOME, _NONE, _VECTORS, _LOWER, _UPPER = map(ord, "ASNVLU")


def _work(answer: Any) -> Any:
    return np.empty(max(int(answer[0].real), 1), answer.dtype)


@out_of_line
def identities(count: int, n: int, dtype: Any) -> Any:
    stack = np.zeros((count, n, n), dtype)
    for matrix in stack:
        for i in range(n):
            matrix[i, i] = 1
    return stack


@out_of_line
def solve(a: Any, b: Any) -> bool:
    """Replace `b`, by NaN where `a` is singular. Say whether none is."""
    n, are_regular = a.shape[1], True
    pivots = np.empty(n, np.int64)
    for k in range(len(a) if n else 0):
        if call("gesv", a.dtype, n, b.shape[1], a[k], n, pivots, b[k], n):
            b[k], are_regular = np.nan, False
    return are_regular


@out_of_line
def signs_and_logarithms(a: Any) -> tuple[Any, Any]:
    """Of the determinants."""
    n, signs, logarithms = a.shape[1], np.empty(len(a), a.dtype), np.empty(len(a))
    pivots = np.zeros(2 * n, np.int32)
    for k in range(len(a)):
        sign, logarithm = a.dtype.type(1), np.float64(0)
        if n and call("getrf", a.dtype, n, n, a[k], n, pivots):
            sign, logarithm = a.dtype.type(0), np.float64(-np.inf)
        else:
            for i in range(n):
                # Pivots count from 1, so a zero is the upper half of a 64-bit one.
                is_swapped = pivots[i if pivots[1] else 2 * i] != i + 1
                value = a[k, i, i]
                unit = value / abs(value) if a.dtype.kind == "c" else -1.0 if value < 0 else 1.0
                sign *= -unit if is_swapped else unit
                logarithm += np.log(abs(value))
        signs[k], logarithms[k] = sign, logarithm
    return signs, logarithms


@out_of_line
def cholesky(a: Any, upper: bool) -> None:
    n = a.shape[1]
    for k in range(len(a) if n else 0):
        if call("potrf", a.dtype, _UPPER if upper else _LOWER, n, a[k], n):
            raise LinAlgError("Matrix is not positive definite")
        for j in range(n):
            a[k, j, j + 1 if upper else 0 : n if upper else j] = 0


@out_of_line
def reflectors(a: Any) -> Any:
    """Leave R, with the reflectors of Q below it, and return their factors."""
    count, n, m = a.shape
    factors, answer = np.empty((count, min(m, n)), a.dtype), np.empty(1, a.dtype)
    if a.size:
        call("geqrf", a.dtype, m, n, a, m, factors, answer, _ASK)
        work = _work(answer)
        for k in range(count):
            call("geqrf", a.dtype, m, n, a[k], m, factors[k], work, len(work))
    return factors


@out_of_line
def orthogonal_factor(a: Any, factors: Any, columns: int) -> Any:
    """So many columns of Q, from what `reflectors` has left."""
    (count, _, m), rank = a.shape, factors.shape[1]
    q, answer = np.zeros((count, columns, m), a.dtype), np.empty(1, a.dtype)
    if q.size:
        q[:, :rank] = a[:, :rank]
        call("orgqr", a.dtype, m, columns, rank, q, m, factors, answer, _ASK)
        work = _work(answer)
        for k in range(count):
            call("orgqr", a.dtype, m, columns, rank, q[k], m, factors[k], work, len(work))
    return q


@out_of_line
def keep_upper_triangles(a: Any) -> None:
    for matrix in a:
        for j in range(len(matrix)):
            matrix[j, j + 1 :] = 0


@out_of_line
def singular_values(a: Any, has_vectors: bool, is_full: bool) -> tuple[Any, Any, Any]:
    """U, S and V's conjugate transpose."""
    count, n, m = a.shape
    rank, job = min(m, n), _NONE if not has_vectors else _ALL if is_full else _SOME
    left, right = (0, 0) if not has_vectors else (m, n) if is_full else (rank, rank)
    s = np.empty((count, rank))
    if not a.size and job == _ALL:
        return identities(count, m, a.dtype), s, identities(count, n, a.dtype)
    u, vh = np.empty((count, left, m), a.dtype), np.empty((count, n, right), a.dtype)
    if a.size:
        integers, answer = np.empty(8 * rank, np.int64), np.empty(1, a.dtype)
        reals = rank * (max(5 * rank + 7, 2 * (m + n) + 1) if has_vectors else 7)
        more = (np.empty(reals), integers) if a.dtype.kind == "c" else (integers,)
        step = max(right, 1)
        call("gesdd", a.dtype, job, m, n, a, m, s, u, m, vh, step, answer, _ASK, *more)
        work = _work(answer)
        for k in range(count):
            results = s[k], u[k], m, vh[k], step
            if call("gesdd", a.dtype, job, m, n, a[k], m, *results, work, len(work), *more):
                raise LinAlgError("SVD did not converge")
    return u, s, vh


@out_of_line
def hermitian_eigenvalues(a: Any, has_vectors: bool, upper: bool) -> Any:
    """The vectors replace `a`."""
    count, n, _ = a.shape
    values, answer = np.empty((count, n)), np.empty(1, a.dtype)
    if a.size:
        form = _VECTORS if has_vectors else _NONE, _UPPER if upper else _LOWER, n
        integers, reals = 3 + 5 * n, 1 + 5 * n + (2 * n * n if has_vectors else 0)
        last = np.empty(integers, np.int64), integers
        more = (np.empty(reals), reals, *last) if a.dtype.kind == "c" else last
        call("syevd", a.dtype, *form, a, n, values, answer, _ASK, *more)
        work = _work(answer)
        for k in range(count):
            if call("syevd", a.dtype, *form, a[k], n, values[k], work, len(work), *more):
                raise LinAlgError("Eigenvalues did not converge")
    return values


@out_of_line
def eigenvalues(a: Any, has_vectors: bool) -> tuple[Any, Any]:
    """The values and the right vectors, both complex."""
    count, n, _ = a.shape
    values = np.empty((count, n), np.complex128)
    vectors = np.empty((count, n if has_vectors else 0, n), np.complex128)
    if not a.size:
        return values, vectors
    found, answer = np.empty(vectors.shape[1:], a.dtype), np.empty(1, a.dtype)
    first, second = np.empty(n, a.dtype), np.empty(2 * n)
    # The second array takes the imaginary parts of a real matrix's values, and is else for work.
    results = (
        (first, found, 1, found, n) if a.dtype.kind == "c" else (first, second, found, 1, found, n)
    )
    more = (second,) if a.dtype.kind == "c" else ()
    form = _NONE, _VECTORS if has_vectors else _NONE, n
    call("geev", a.dtype, *form, a, n, *results, answer, _ASK, *more)
    work = _work(answer)
    for k in range(count):
        if call("geev", a.dtype, *form, a[k], n, *results, work, len(work), *more):
            raise LinAlgError("Eigenvalues did not converge")
        for j in range(n):
            values[k, j] = first[j] if a.dtype.kind == "c" else complex(first[j], second[j])
            for i in range(n if has_vectors else 0):
                vectors[k, j, i] = _component(found, second[j], j, i)
    return values, vectors


def _component(vectors: Any, imaginary: float, j: int, i: int) -> Any:
    """Of a real matrix, a conjugate pair is given as its real part and then its imaginary part."""
    if vectors.dtype.kind == "c" or imaginary == 0:
        return complex(vectors[j, i])
    if imaginary > 0:
        return complex(vectors[j, i], vectors[j + 1, i])
    return complex(vectors[j - 1, i], -vectors[j, i])


@out_of_line
def least_squares(a: Any, b: Any, cutoff: Any) -> tuple[Any, Any]:
    """For one matrix. `b` has room for the solutions. Return the rank and the singular values."""
    (n, m), (sides, step) = a.shape, b.shape
    s, rank = np.empty(min(m, n)), np.zeros(1, np.int64)
    if a.size:
        given = m, n, sides, a, m, b, step, s, cutoff, rank
        answer, reals, integers = np.empty(1, a.dtype), np.zeros(1), np.zeros(1, np.int64)
        more = (reals, integers) if a.dtype.kind == "c" else (integers,)
        call("gelsd", a.dtype, *given, answer, _ASK, *more)
        work, reals, integers = _work(answer), _work(reals), _work(integers)
        more = (reals, integers) if a.dtype.kind == "c" else (integers,)
        if call("gelsd", a.dtype, *given, work, len(work), *more):
            raise LinAlgError("SVD did not converge in Linear Least Squares")
    return np.int32(rank[0]), s
