"""Convolution and interpolation."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.lines import in_parts
from prelit_compiler.library.arrays.options import is_number, one_of, refuse
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.library.numpy.searching import search

DIALECT = Dialect.MACHINE

_MODES = "full", "same", "valid"
#: This many results are summed side by side, in lanes. They stay in the first cache.
_BLOCK = 512
#: This many products are summed before they join the total, which keeps long sums accurate.
_RUN = 128
#: With fewer results than this, the lanes run along each sum instead.
_FEW = 16


def _signals(a: Any, v: Any) -> Any:
    """Dense, in the dtype in which they are multiplied; and the dtype of the result."""
    a, v = np.atleast_1d(a), np.atleast_1d(v)
    if a.ndim > 1 or v.ndim > 1:
        refuse("the two arrays must have one axis each")
    if len(a) == 0 or len(v) == 0:
        raise ValueError("neither array can be empty")
    dtype = np.result_type(a, v)
    working = np.dtype(np.float32) if dtype == np.float16 else dtype
    return np.ascontiguousarray(a, working), np.ascontiguousarray(v, working), dtype


def _slide(signal: Any, taps: Any, mode: Any, is_mirrored: bool) -> Any:
    """Sum the products of `taps` with each stretch of `signal`, which is at least as long."""
    reach = len(taps) - 1
    if one_of("mode", mode, _MODES) == "same":
        before, length = (reach + 1 - int(is_mirrored)) // 2, len(signal)
    else:
        before = reach if mode == "full" else 0
        length = len(signal) - reach + 2 * before
    result = np.zeros(length, signal.dtype)
    in_parts(length, len(taps) // 4 + 2, _sum_products, signal, taps, result, before, length < _FEW)
    return result


@out_of_line
def _sum_products(
    start: int, stop: int, signal: Any, taps: Any, result: Any, before: int, are_few: bool
) -> None:
    if are_few:
        for k in range(start, stop):
            first, last = max(before - k, 0), min(len(taps), len(signal) + before - k)
            stretch = signal[k - before + first : k - before + last]
            result[k] = np.sum(stretch * taps[first:last], dtype=result.dtype)
        return
    partial = np.empty(min(_BLOCK, stop - start), result.dtype)
    for low in range(start, stop, _BLOCK):
        totals = result[low : min(low + _BLOCK, stop)]
        for run in range(0, len(taps), _RUN):
            sums = partial[: len(totals)]
            for k in range(len(sums)):
                sums[k] = 0
            _add_run(sums, signal, taps[run : run + _RUN], low - before + run)
            for k in range(len(sums)):
                totals[k] += sums[k]


def _add_run(sums: Any, signal: Any, taps: Any, offset: int) -> None:
    """Add `signal[offset + k + j] * taps[j]` to `sums[k]`, wherever the signal has that element."""
    j = 0
    while j < len(taps):
        shift = offset + j
        if j + 4 <= len(taps) and shift >= 0 and shift + len(sums) + 3 <= len(signal):
            a, b, c, d, x = taps[j], taps[j + 1], taps[j + 2], taps[j + 3], signal[shift:]
            for k in range(len(sums)):
                sums[k] = sums[k] + x[k] * a + x[k + 1] * b + x[k + 2] * c + x[k + 3] * d
            j += 4
            continue
        first, last = max(-shift, 0), min(len(sums), len(signal) - shift)
        if first < last:
            target, x, a = sums[first:last], signal[shift + first :], taps[j]
            for k in range(len(target)):
                target[k] += x[k] * a
        j += 1


@routine(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    a, v, dtype = _signals(a, v)
    signal, taps = (v, a) if len(v) > len(a) else (a, v)
    return np.asarray(_slide(signal, taps[::-1].copy(), mode, False), dtype)


@routine(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    a, v, dtype = _signals(a, v)
    v = v.conj() if v.dtype.kind == "c" else v
    is_swapped = len(v) > len(a)
    signal, taps = (v[::-1].copy(), a[::-1].copy()) if is_swapped else (a, v)
    return np.asarray(_slide(signal, taps, mode, is_swapped), dtype)


@routine(np.interp)
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    xp, fp = np.asarray(xp), np.asarray(fp)
    if xp.ndim != 1 or fp.ndim != 1 or xp.dtype.kind == "c":
        refuse("`xp` and `fp` must have one axis each, and `xp` must be real")
    if len(xp) != len(fp):
        raise ValueError("fp and xp are not of the same length.")
    if len(xp) == 0:
        raise ValueError("array of sample points is empty")
    if period is not None:
        if period == 0:
            raise ValueError("period must be a non-zero value")
        xp, fp = _one_period(np.mod(np.asarray(xp, np.float64), abs(period)), fp, abs(period))
        x = np.mod(np.asarray(x, np.float64), abs(period))
    number = np.complex128 if fp.dtype.kind == "c" else np.float64
    ends = number(fp[0] if left is None else left), number(fp[-1] if right is None else right)
    if is_number(x):
        return _interpolated(np.float64(x), search(xp, np.float64(x), True), xp, fp, ends)
    x = np.asarray(x)
    if x.dtype.kind == "c":
        refuse("`x` must be real")
    points, result = np.asarray(x.ravel(), np.float64), np.empty(x.size, number)
    in_parts(
        x.size, 8, _interpolate, points, np.searchsorted(xp, points, "right"), xp, fp, ends, result
    )
    return result.reshape(x.shape)[()]


def _one_period(xp: Any, fp: Any, period: Any) -> Any:
    """Sorted, and with one more point from each neighbouring period."""
    order = np.argsort(xp)
    xp, fp = xp[order], fp[order]
    return np.concatenate((xp[-1:] - period, xp, xp[:1] + period)), np.concatenate(
        (fp[-1:], fp, fp[:1])
    )


@out_of_line
def _interpolate(
    start: int, stop: int, points: Any, places: Any, xp: Any, fp: Any, ends: Any, result: Any
) -> None:
    for k in range(start, stop):
        result[k] = _interpolated(points[k], places[k], xp, fp, ends)


def _interpolated(x: Any, passed: Any, xp: Any, fp: Any, ends: Any) -> Any:
    """`passed` is the number of sample points that are not beyond `x`."""
    number = ends[0].dtype.type
    if x != x:
        return number(x if len(xp) > 1 else fp[0])
    if passed == 0:
        return ends[0]
    x0, y0 = np.float64(xp[passed - 1]), number(fp[passed - 1])
    if x == x0:
        return y0
    if passed == len(xp):
        return ends[1]
    x1, y1 = np.float64(xp[passed]), number(fp[passed])
    if fp.dtype.kind != "c":
        return _on_line(x, x0, x1, y0, y1)
    real, imaginary = _on_line(x, x0, x1, y0.real, y1.real), _on_line(x, x0, x1, y0.imag, y1.imag)
    return number(complex(real, imaginary))


def _on_line(x: Any, x0: Any, x1: Any, y0: Any, y1: Any) -> Any:
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    if y != y:  # an end is infinite, so start from the other
        y = slope * (x - x1) + y1
    return y0 if y != y and y0 == y1 else y
