"""Means, variances and the other reductions that are built on sums."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.options import numbers_only
from prelit_compiler.library.arrays.ufuncs import as_array_operand
from prelit_compiler.library.linear_algebra.primitives import is_host_code


@fusing
def _count(a: Any, axis: Any) -> Any:
    if axis is None:
        return a.size
    if isinstance(axis, tuple):
        count = 1
        for each in axis:
            count *= a.shape[each]
        return count
    return a.shape[axis]


def _float_type(given: Any, dtype: Any) -> Any:
    if dtype is not None:
        return np.dtype(dtype)
    return given if given.kind in "fcmM" else np.dtype(np.float64)


def _working_type(dtype: Any) -> Any:
    return np.dtype(np.float32) if dtype.kind == "f" and dtype.itemsize == 2 else dtype


def _finished(value: Any, dtype: Any, out: Any) -> Any:
    if out is None:
        return np.astype(value, dtype, copy=False)
    out[...] = value
    return out


def _divided(total: Any, count: Any) -> Any:
    """NumPy divides in 64 bits, and then rounds. For a small view's count, that changes nothing."""
    if not is_host_code() and total.dtype.kind == "f" and total.dtype.itemsize == 4:
        # A device may lack float64.
        return total / np.astype(count, total.dtype)
    return np.astype(total / np.astype(count, np.float64), total.dtype, copy=False)


@routine(np.mean)
@routine(np.ndarray.mean)
@fusing
def mean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = None,
) -> Any:
    a = as_array_operand(a)
    result = _float_type(a.dtype, dtype)
    if where is None:
        total, count = np.sum(a, axis, _working_type(result), keepdims=keepdims), _count(a, axis)
    else:
        total = np.sum(a, axis, _working_type(result), keepdims=keepdims, where=where)
        count = np.sum(np.broadcast_to(where, a.shape), axis, keepdims=keepdims)
    return _finished(_divided(total, count), result, out)


@fusing
def _squared(deviation: Any) -> Any:
    return np.square(deviation) if deviation.dtype.kind != "c" else _squared_parts(deviation)


def _squared_parts(z: Any) -> Any:
    return z.real * z.real + z.imag * z.imag


@fusing
def _centre(a: Any, axis: Any, dtype: Any) -> Any:
    return mean(a, axis, dtype, None, axis is not None)


@routine(np.var)
@routine(np.ndarray.var)
@fusing
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
) -> Any:
    a = as_array_operand(a)
    total = np.sum(_squared(a - _centre(a, axis, dtype)), axis, dtype, keepdims=keepdims)
    return _finished(_divided(total, max(_count(a, axis) - ddof, 0)), total.dtype, out)


@routine(np.std)
@routine(np.ndarray.std)
@fusing
def std(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
) -> Any:
    variance = var(a, axis, dtype, None, ddof, keepdims)
    return _finished(np.sqrt(variance), variance.dtype, out)


@routine(np.average)
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    a = numbers_only(as_array_operand(a))
    if weights is None:
        result = mean(a, axis, None, None, keepdims)
        scale = np.astype(np.where(True, _count(a, axis), result), result.dtype)
    else:
        weights = _along(as_array_operand(weights), a, axis)
        dtype = (_divided_type(a) * _divided_type(weights)).dtype
        scale = np.sum(np.broadcast_to(weights, a.shape), axis, dtype, keepdims=keepdims)
        if np.any(scale == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        result = np.sum(np.multiply(a, weights, dtype=dtype), axis, keepdims=keepdims) / scale
    return (result, scale) if returned else result


def _divided_type(a: Any) -> Any:
    return _float_type(a.dtype, None).type(1)


def _along(weights: Any, a: Any, axis: Any) -> Any:
    if weights.ndim == a.ndim:
        if weights.shape != a.shape:
            raise TypeError("Axis must be specified when shapes of a and weights differ.")
        return weights
    if len(weights) != a.shape[axis]:
        raise ValueError(
            "Shape of weights must be consistent with shape of a along specified axis."
        )
    return np.moveaxis(np.broadcast_to(weights, np.moveaxis(a, axis, -1).shape), -1, axis)


@routine(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    spread = np.subtract(np.max(a, axis, None, keepdims), np.min(a, axis, None, keepdims))
    return _finished(spread, spread.dtype, out)


@routine(np.count_nonzero)
@fusing
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(np.not_equal(a, 0), axis, keepdims=keepdims)


# Without NaN


@fusing
def without_nan(a: Any, instead: int) -> Any:
    a = numbers_only(as_array_operand(a))
    return np.where(np.isnan(a), a.dtype.type(instead), a)


@routine(np.nansum)
@fusing
def nansum(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    return np.sum(without_nan(a, 0), axis, dtype, out, keepdims)


@routine(np.nanprod)
@fusing
def nanprod(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    return np.prod(without_nan(a, 1), axis, dtype, out, keepdims)


@routine(np.nanmean)
def nanmean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    a = as_array_operand(a)
    total = nansum(a, axis, _float_type(a.dtype, dtype), None, keepdims)
    return _finished(_divided(total, np.sum(a == a, axis, keepdims=keepdims)), total.dtype, out)


@routine(np.nanvar)
def nanvar(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
) -> Any:
    a = as_array_operand(a)
    centre = nanmean(a, axis, dtype, None, axis is not None)
    total = _sum_of_squares(a, centre, axis, dtype, keepdims)
    freedom = np.sum(a == a, axis, keepdims=keepdims) - ddof
    return _finished(_divided(total, np.where(freedom > 0, freedom, np.nan)), total.dtype, out)


@fusing
def _sum_of_squares(a: Any, centre: Any, axis: Any, dtype: Any, keepdims: bool) -> Any:
    return np.sum(_squared(np.where(a == a, a - centre, 0)), axis, dtype, keepdims=keepdims)


@routine(np.nanstd)
def nanstd(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: bool = False,
) -> Any:
    variance = nanvar(a, axis, dtype, None, ddof, keepdims)
    return _finished(np.sqrt(variance), variance.dtype, out)
