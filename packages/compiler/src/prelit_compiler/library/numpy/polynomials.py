"""Polynomials whose highest power comes first."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.lines import in_parts
from prelit_compiler.library.arrays.options import is_number, refuse
from prelit_compiler.library.linear_algebra.primitives import require_fixed_type
from prelit_compiler.library.memory.primitives import out_of_line

#: Horner's rule takes each step for this many points, in lanes.
_BLOCK = 512
_NOT_REAL = (
    "this real polynomial has complex roots, but the type of a compiled result cannot depend on "
    "values; pass p.astype(complex)"
)


def coefficients(p: Any) -> Any:
    p = np.atleast_1d(p)
    if p.ndim != 1:
        refuse("the coefficients must lie along one axis")
    return p


@routine(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    p = coefficients(p)
    if is_number(x):
        number = np.result_type(p, np.result_type(x)).type
        value = number(0)
        for coefficient in p:
            value = value * number(x) + coefficient
        return value
    x = np.asarray(x)
    result = np.zeros(x.size, np.result_type(p, x))
    in_parts(x.size, len(p) + 1, _evaluate, p, x.ravel(), result)
    return result.reshape(x.shape)[()]


@out_of_line
def _evaluate(start: int, stop: int, p: Any, x: Any, result: Any) -> None:
    for first in range(start, stop, _BLOCK):
        points, values = x[first:], result[first : min(first + _BLOCK, stop)]
        for coefficient in p:
            for k in range(len(values)):
                values[k] = values[k] * points[k] + coefficient


def _padded(p: Any, length: int) -> Any:
    return np.concatenate((np.zeros(max(length - len(p), 0), p.dtype), p))


@routine(np.polyadd)
def polyadd(a1: Any, a2: Any) -> Any:
    a1, a2 = coefficients(a1), coefficients(a2)
    return _padded(a1, len(a2)) + _padded(a2, len(a1))


@routine(np.polysub)
def polysub(a1: Any, a2: Any) -> Any:
    a1, a2 = coefficients(a1), coefficients(a2)
    return _padded(a1, len(a2)) - _padded(a2, len(a1))


@routine(np.polymul)
def polymul(a1: Any, a2: Any) -> Any:
    first, second = np.trim_zeros(coefficients(a1), "f"), np.trim_zeros(coefficients(a2), "f")
    return np.convolve(_padded(first, 1), _padded(second, 1))


@routine(np.roots)
def roots(p: Any) -> Any:
    """The eigenvalues of the companion matrix, and then the roots that are 0."""
    p = coefficients(p)
    significant = np.trim_zeros(np.asarray(p, np.result_type(p, 1.0)), "f")
    factor = np.trim_zeros(significant, "b")
    companion = np.eye(max(len(factor) - 1, 0), k=-1, dtype=factor.dtype)
    if len(companion):
        companion[0] = -factor[1:] / factor[0]
    eigenvalues = np.linalg.eigvals(companion)
    # NumPy gives real roots if it can, even where its eigenvalues are always complex.
    found = eigenvalues if factor.dtype.kind == "c" else eigenvalues.real
    require_fixed_type(factor.dtype.kind == "c" or not eigenvalues.imag.any(), _NOT_REAL)
    return np.concatenate((found, np.zeros(len(significant) - len(factor), found.dtype)))
