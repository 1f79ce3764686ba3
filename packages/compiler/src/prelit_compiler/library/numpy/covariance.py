"""Covariances and correlation coefficients."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.options import refuse
from prelit_compiler.library.linear_algebra.primitives import require_fixed_type

_ONE_VARIABLE = (
    "NumPy's result for a matrix of one variable has no axes, but the rank of a compiled result "
    "cannot depend on sizes; pass the variable as a vector"
)


def _variables(m: Any, y: Any, rowvar: bool, dtype: Any) -> Any:
    """A new array, with one in each row."""
    if m.ndim > 2:
        refuse("the variables must be given as a vector or a matrix")
    rows = np.atleast_2d(m) if m.ndim < 2 or rowvar else m.T
    if y is None:
        return rows.astype(np.result_type(m, np.float64) if dtype is None else dtype)
    more = np.atleast_2d(y)
    more = more if rowvar or len(more) == 1 else more.T
    wanted = np.result_type(m, more, np.float64) if dtype is None else dtype
    return np.concatenate((rows.astype(wanted, copy=False), more.astype(wanted, copy=False)))


def _weights(given: Any, count: int, are_counts: bool) -> Any:
    weights = np.asarray(given, np.float64)
    if weights.ndim != 1:
        refuse("the weights must be a vector")
    if are_counts and not np.all(weights == np.rint(weights)):
        raise TypeError("fweights must be integer")
    if len(weights) != count:
        raise RuntimeError("incompatible numbers of samples and weights")
    if np.any(weights < 0):
        raise ValueError("weights cannot be negative")
    return weights


@routine(np.cov)
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    m, lost = np.asarray(m), (0 if bias else 1) if ddof is None else ddof
    x = _variables(m, y, rowvar, dtype)
    count = x.shape[1]
    if fweights is None and aweights is None:
        x -= x.mean(1, keepdims=True)
        weighted, freedom = x, count - lost
    else:
        trust = 1.0 if aweights is None else _weights(aweights, count, False)
        weights = trust * (1.0 if fweights is None else _weights(fweights, count, True))
        total = np.sum(weights)
        x -= np.average(x, 1, weights, keepdims=True)
        weighted, freedom = x * weights, total - lost * np.sum(weights * trust) / total
    c = x @ (weighted.T.conj() if x.dtype.kind == "c" else weighted.T)
    c *= np.float64(1) / max(freedom, 0)
    if m.ndim < 2 and y is None:
        return c[0, 0, ...]
    require_fixed_type(len(c) != 1, _ONE_VARIABLE)
    return c


@routine(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    deviations = np.sqrt(np.diag(c).real)
    c[...] = c / deviations[:, None] / deviations
    np.clip(c.real, -1, 1, out=c.real)
    if c.dtype.kind == "c":
        np.clip(c.imag, -1, 1, out=c.imag)
    return c
