"""Where the smallest and the largest elements lie."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.axes import with_axis_last
from prelit_compiler.library.arrays.ufuncs import as_array_operand


def _raise_for_empty(is_no_better: Any) -> None:
    if is_no_better is operator.le:
        raise ValueError("attempt to get argmax of an empty sequence")
    raise ValueError("attempt to get argmin of an empty sequence")


def _position(row: Any, is_no_better: Any, skips_nan: bool) -> int:
    """The first of the best. A NaN is best of all, or else is passed over."""
    if not len(row):
        _raise_for_empty(is_no_better)
    found, skips_nan = 0, skips_nan and row.dtype.kind not in "mM"  # NumPy passes over no NaT
    while skips_nan and np.isnan(row[found]):
        found += 1
        if found == len(row):
            raise ValueError("All-NaN slice encountered")
    best = row[found]
    for k in range(found, len(row)):
        if not is_no_better(row[k], best):  # which is rare, and covers NaN too
            if not np.isnan(row[k]):
                found, best = k, row[k]
            elif not skips_nan:
                return k
    return found


def _positions(result: Any, rows: Any, is_no_better: Any, skips_nan: bool) -> None:
    if rows.ndim == 1:
        result[()] = _position(rows, is_no_better, skips_nan)
    else:
        for k in range(len(rows)):
            _positions(result[k, ...], rows[k], is_no_better, skips_nan)


def _find(a: Any, axis: Any, out: Any, keepdims: bool, is_no_better: Any, skips_nan: bool) -> Any:
    a = as_array_operand(a)
    if axis is None or a.ndim == 1:
        row = np.ravel(a) if a.ndim != 1 else a if axis is None else with_axis_last(a, axis)
        result: Any = np.int64(_position(row, is_no_better, skips_nan))
        if keepdims:
            result = np.full((1,) * a.ndim, result)
    else:
        rows = with_axis_last(a, axis)
        if not rows.shape[-1]:
            _raise_for_empty(is_no_better)
        result = np.empty(rows.shape[:-1], np.int64)
        _positions(result, rows, is_no_better, skips_nan)
        if keepdims:
            result = np.expand_dims(result, axis)
    if out is None:
        return result
    out[...] = result
    return out


@routine(np.argmax)
@routine(np.ndarray.argmax)
def argmax(a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return _find(a, axis, out, keepdims, operator.le, False)


@routine(np.argmin)
@routine(np.ndarray.argmin)
def argmin(a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return _find(a, axis, out, keepdims, operator.ge, False)


@routine(np.nanargmax)
def nanargmax(a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return _find(a, axis, out, keepdims, operator.le, True)


@routine(np.nanargmin)
def nanargmin(a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return _find(a, axis, out, keepdims, operator.ge, True)
