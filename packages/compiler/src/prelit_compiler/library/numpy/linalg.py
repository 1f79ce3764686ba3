"""Linear systems, determinants and decompositions, which need SciPy."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError, _linalg

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, routine
from prelit_compiler.library.arrays.options import refuse
from prelit_compiler.library.linear_algebra import factorisations
from prelit_compiler.library.linear_algebra.primitives import require_fixed_type
from prelit_compiler.library.linear_algebra.stacks import (
    as_matrices,
    as_squares,
    from_rows,
    from_stack,
    real_type,
    result_type,
    to_stack,
    working_type,
)
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.types.values import Typed, compound, literal

_NOT_REAL = (
    "this real matrix has complex eigenvalues, but the type of a compiled result cannot depend on "
    "values; pass a.astype(complex)"
)
_EPSILON = float(np.finfo(np.float64).eps)


@intrinsic
def _may_be_real(frame: Frame) -> Typed:
    """Whether this NumPy gives real eigenvalues for a real matrix that has no others.

    Those before 2.5 do. The question is recorded, so that another release is asked it too.
    """
    frame.instance.promotions.add(("linalg.eigvals", "float64"))
    return literal(np.linalg.eigvals(np.empty((0, 0))).dtype.kind == "f")


@intrinsic
def _named(frame: Frame, name: Typed, *fields: Typed) -> Typed:
    """One of NumPy's named tuples."""
    return compound("record", fields, getattr(_linalg, name.object))


@intrinsic
def _constant(frame: Frame, flag: Typed, name: Typed) -> Typed:
    if flag.constant is None:
        problem = f"`{name.object}` must be a constant, as it decides the type of the result"
        raise frame.error(problem, "pass it in prelit.Val()")
    return literal(bool(flag.constant))


@routine(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = as_squares(a), np.asarray(b)
    if b.ndim == 1:
        return _solve(a, b[:, None])[..., 0]
    return _solve(a, as_matrices(b))


def _solve(a: Any, b: Any) -> Any:
    if b.shape[-2] != a.shape[-1]:
        raise ValueError(f"a system of shape {a.shape} has no right side of shape {b.shape}")
    dtype, stack = result_type(a, b), np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = np.broadcast_to(a, stack + a.shape[-2:]), np.broadcast_to(b, stack + b.shape[-2:])
    solutions = to_stack(b, dtype)
    if not factorisations.solve(to_stack(a, dtype), solutions):
        raise LinAlgError("Singular matrix")
    return from_stack(solutions, b, dtype)


def inverse_or_nan(a: Any, dtype: Any) -> tuple[Any, bool]:
    """With whether no matrix is singular."""
    stack = to_stack(a, dtype)
    inverses = factorisations.identities(len(stack), a.shape[-1], stack.dtype)
    are_regular = factorisations.solve(stack, inverses)
    return from_stack(inverses, a, dtype), are_regular


@routine(np.linalg.inv)
def inv(a: Any) -> Any:
    a = as_squares(a)
    inverse, are_regular = inverse_or_nan(a, result_type(a))
    if not are_regular:
        raise LinAlgError("Singular matrix")
    return inverse


@routine(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    a = as_squares(a)
    dtype = result_type(a)
    signs, logarithms = factorisations.signs_and_logarithms(to_stack(a, dtype))
    sign, logarithm = from_rows(signs, a, dtype), from_rows(logarithms, a, real_type(dtype))
    return _named("SlogdetResult", sign, logarithm)


@routine(np.linalg.det)
def det(a: Any) -> Any:
    a = as_squares(a)
    signs, logarithms = factorisations.signs_and_logarithms(to_stack(a, result_type(a)))
    for k in range(len(signs)):
        signs[k] *= np.exp(logarithms[k])
    return from_rows(signs, a, result_type(a))


@routine(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    a = as_squares(a)
    stack = to_stack(a, result_type(a))
    factorisations.cholesky(stack, bool(upper))
    return from_stack(stack, a, result_type(a))


@routine(np.linalg.qr)
def qr(a: Any, mode: str = "reduced") -> Any:
    is_known = mode == "reduced" or mode == "complete" or mode == "r" or mode == "raw"
    if not _constant(is_known, "mode"):
        refuse("`mode` must be 'reduced', 'complete', 'r' or 'raw'")
    a = as_matrices(a)
    dtype, stack = result_type(a), to_stack(a, result_type(a))
    factors = factorisations.reflectors(stack)
    if mode == "raw":
        return from_stack(stack, a, dtype).mT, from_rows(factors, a, dtype)
    inner = a.shape[-2] if mode == "complete" else factors.shape[1]
    q = None if mode == "r" else factorisations.orthogonal_factor(stack, factors, inner)
    factorisations.keep_upper_triangles(stack)
    r = from_stack(stack[:, :, :inner].copy(), a, dtype)
    return r if q is None else _named("QRResult", from_stack(q, a, dtype), r)


@routine(np.linalg.svd)
def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    a, has_vectors = as_matrices(a), _constant(compute_uv, "compute_uv")
    dtype = result_type(a)
    if hermitian:
        u, s, vh = _from_eigenvalues(to_stack(as_squares(a), dtype), has_vectors)
    else:
        stack = to_stack(a, dtype)
        u, s, vh = factorisations.singular_values(stack, has_vectors, bool(full_matrices))
    values = from_rows(s, a, real_type(dtype))
    if not has_vectors:
        return values
    return _named("SVDResult", from_stack(u, a, dtype), values, from_stack(vh, a, dtype))


@out_of_line
def _from_eigenvalues(stack: Any, has_vectors: bool) -> tuple[Any, Any, Any]:
    """They rise, so the largest in size that is left is at one end or the other."""
    values, n = factorisations.hermitian_eigenvalues(stack, has_vectors, False), stack.shape[1]
    u, s, vh = np.empty_like(stack), np.empty_like(values), np.empty_like(stack)
    for k in range(len(stack)):
        low, high = 0, n - 1
        for j in range(n):
            if abs(values[k, low]) > abs(values[k, high]):
                taken, low = low, low + 1
            else:
                taken, high = high, high - 1
            s[k, j], sign = abs(values[k, taken]), math.copysign(1, values[k, taken])
            for i in range(n if has_vectors else 0):
                u[k, j, i] = stack[k, taken, i]
                vh[k, i, j] = sign * np.conjugate(stack[k, taken, i])
    return u, s, vh


@routine(np.linalg.svdvals)
def svdvals(x: Any, /) -> Any:
    return svd(x, compute_uv=False)


def _is_upper(triangle: str) -> bool:
    if triangle == "U" or triangle == "u":
        return True
    if triangle == "L" or triangle == "l":
        return False
    raise ValueError("UPLO argument must be 'L' or 'U'")


@routine(np.linalg.eigh)
def eigh(a: Any, UPLO: str = "L") -> Any:
    a = as_squares(a)
    dtype, stack = result_type(a), to_stack(a, result_type(a))
    values = factorisations.hermitian_eigenvalues(stack, True, _is_upper(UPLO))
    return _named("EighResult", from_rows(values, a, real_type(dtype)), from_stack(stack, a, dtype))


@routine(np.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    a = as_squares(a)
    dtype = result_type(a)
    values = factorisations.hermitian_eigenvalues(to_stack(a, dtype), False, _is_upper(UPLO))
    return from_rows(values, a, real_type(dtype))


def _eigenvalues(a: Any, has_vectors: bool) -> tuple[Any, Any, Any]:
    """The values, the vectors and the dtype that NumPy gives them."""
    dtype, stack = result_type(a), to_stack(a, result_type(a))
    if not np.isfinite(stack).all():
        raise LinAlgError("Array must not contain infs or NaNs")
    values, vectors = factorisations.eigenvalues(stack, has_vectors)
    if dtype.kind == "c" or not _may_be_real():
        return values, vectors, np.promote_types(dtype, np.complex64)
    require_fixed_type(not values.imag.any(), _NOT_REAL)
    return values.real.copy(), vectors, dtype


@routine(np.linalg.eig)
def eig(a: Any) -> Any:
    a = as_squares(a)
    values, vectors, dtype = _eigenvalues(a, True)
    return _named("EigResult", from_rows(values, a, dtype), from_stack(vectors, a, dtype))


@routine(np.linalg.eigvals)
def eigvals(a: Any) -> Any:
    a = as_squares(a)
    values, _, dtype = _eigenvalues(a, False)
    return from_rows(values, a, dtype)


@routine(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    a, b = as_matrices(a), np.asarray(b)
    sides = b[:, None] if b.ndim == 1 else b
    if a.ndim != 2 or sides.ndim != 2:
        refuse("np.linalg.lstsq takes one matrix, and a vector or a matrix")
    (m, n), count, dtype = a.shape, sides.shape[1], result_type(a, b)
    if len(b) != m:
        raise LinAlgError("Incompatible dimensions")
    found = np.zeros((max(count, 1), max(m, n)), working_type(dtype))
    found[:count, :m] = sides.T
    cutoff = np.float64(_EPSILON * max(m, n) if rcond is None else rcond)
    rank, s = factorisations.least_squares(to_stack(a, dtype)[0], found, cutoff)
    excess = found[: count if rank == n < m else 0, n:]
    residuals = np.sum(np.square(np.abs(excess)), 1).astype(real_type(dtype))
    x = (found[0, :n] if b.ndim == 1 else found[:count, :n].T).astype(dtype)
    return x, residuals, rank, s.astype(real_type(dtype))


def _default_tolerance(a: Any, dtype: Any) -> Any:
    return max(a.shape[-2], a.shape[-1]) * np.finfo(dtype).eps


@routine(np.linalg.pinv)
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = "not given") -> Any:
    if rcond is not None and not isinstance(rtol, str):
        refuse("`rtol` and `rcond` cannot both be given")
    a = as_matrices(a)
    problem = "NumPy's pseudo-inverse of an empty matrix keeps its dtype; pass a.astype(float)"
    require_fixed_type(a.dtype == result_type(a) or a.shape[-2] * a.shape[-1] > 0, problem)
    u, s, vh = svd(np.conjugate(a) if a.dtype.kind == "c" else a, False, True, hermitian)
    if rcond is not None:
        share = rcond
    elif isinstance(rtol, str):
        share = 1e-15
    else:
        share = _default_tolerance(a, a.dtype) if rtol is None else rtol
    is_kept = s > np.asarray(share)[..., None] * s[..., :1]
    return vh.mT @ (np.where(is_kept, 1 / s, 0)[..., None] * u.mT)


@routine(np.linalg.matrix_rank)
def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    if tol is not None and rtol is not None:
        refuse("`tol` and `rtol` cannot both be given")
    a = np.asarray(A)
    if a.ndim < 2:
        return int(np.any(a))
    s = svd(a, False, False, hermitian)
    if tol is not None:
        return np.sum(s > np.asarray(tol)[..., None], -1)
    share = _default_tolerance(a, s.dtype) if rtol is None else np.asarray(rtol)[..., None]
    return np.sum(s > s[..., :1] * share, -1)


_is_surely_negative: Any = intrinsic(lambda frame, n: literal((n.constant or 0) < 0))


@routine(np.linalg.matrix_power)
def matrix_power(a: Any, n: int) -> Any:
    a, exponent = as_squares(a), operator.index(n)
    if _is_surely_negative(n):
        return _power(inv(a), -exponent)
    if a.dtype.kind == "c" or (a.dtype.kind == "f" and a.itemsize > 2):
        return _power(inv(a) if exponent < 0 else a, abs(exponent))
    problem = "a negative power would change this matrix's dtype; pass a.astype(float)"
    require_fixed_type(exponent >= 0, problem)
    return _power(a, exponent)


def _power(a: Any, exponent: int) -> Any:
    if exponent == 0:
        count = math.prod(a.shape[:-2])
        return factorisations.identities(count, a.shape[-1], a.dtype).reshape(a.shape)
    while not exponent & 1:
        a, exponent = a @ a, exponent >> 1
    result = a
    while exponent := exponent >> 1:
        a = a @ a
        if exponent & 1:
            result = result @ a
    return result
