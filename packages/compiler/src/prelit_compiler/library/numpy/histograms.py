"""Counting values in bins."""

from __future__ import annotations

import builtins
import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.tables import routine
from prelit_compiler.library.arrays.conversion import as_type
from prelit_compiler.library.arrays.options import flag, is_number, numbers_only, refuse
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.library.parallel.primitives import parallel_for

DIALECT = Dialect.MACHINE

#: Weights are summed in blocks of this length, which is NumPy's, so that sums round alike.
_BLOCK = 1 << 16
#: A thread finds the bins of so many values at a time.
_PART = 1 << 13


@routine(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Any:
    x = np.asarray(x)
    if x.dtype.kind not in "biu" or x.ndim != 1:
        refuse("np.bincount takes an array of integers with one axis")
    if minlength < 0:
        raise ValueError("'minlength' must not be negative")
    if weights is not None:
        weights = np.asarray(weights)
        if weights.dtype.kind == "c" or weights.ndim != 1:
            refuse("`weights` must be an array of real numbers with one axis")
        if len(weights) != len(x):
            raise ValueError("The weights and list don't have the same length.")
    return _count(x, weights, max(_length_for(x), int(minlength)))


@out_of_line
def _length_for(x: Any) -> int:
    low, high = np.int64(0), np.int64(-1)
    for k in range(len(x)):
        low, high = min(low, np.int64(x[k])), max(high, np.int64(x[k]))
    if low < 0:
        raise ValueError("'list' argument must have no negative elements")
    if high == np.iinfo(np.int64).max:
        raise ValueError("array is too big")
    return int(high) + 1


@out_of_line
def _count(x: Any, weights: Any, length: int) -> Any:
    totals = np.zeros(length, np.int64 if weights is None else np.float64)
    for k in range(len(x)):
        totals[np.uint64(x[k])] += 1 if weights is None else weights[k]
    return totals


def _values(a: Any) -> Any:
    flat = np.ravel(a)
    if flat.dtype.kind == "c":
        refuse("histograms of complex numbers are not supported")
    return flat.astype(np.uint8) if flat.dtype.kind == "b" else flat


def _ends(values: Any, limits: Any) -> Any:
    if limits is not None:
        first, last = limits
        if first > last:
            raise ValueError("max must be larger than min in range parameter.")
    elif len(values):
        first, last = values.min(), values.max()
    else:
        first, last = values.dtype.type(0), values.dtype.type(1)
    if not (math.isfinite(first) and math.isfinite(last)):
        raise ValueError(f"range of [{first}, {last}] is not finite")
    margin = 0.5 if first == last else 0.0
    return first - margin, last + margin


def _edges(values: Any, bins: Any, limits: Any, dtype: Any) -> Any:
    numbers_only(values)
    if isinstance(bins, str):
        refuse("a rule for `bins`, such as 'auto', is not supported; give a count or the edges")
    if not is_number(bins):
        edges = np.asarray(bins)
        if edges.ndim != 1:
            refuse("`bins` must be a count, or edges along one axis")
        for k in range(1, len(edges)):
            if edges[k - 1] > edges[k]:
                raise ValueError("`bins` must increase monotonically, when an array")
        return edges
    if np.result_type(bins).kind not in "iu":
        refuse("`bins` must be an integer or an array")
    if bins < 1:
        raise ValueError("`bins` must be positive, when an integer")
    first, last = _ends(values, limits)
    if dtype is None:
        return np.linspace(first, last, int(bins) + 1)
    edges = np.linspace(first, last, int(bins) + 1, dtype=np.result_type(first, last, dtype))
    for k in range(1, len(edges)):
        if edges[k - 1] >= edges[k]:
            raise ValueError(f"Too many bins for data range. Cannot create {bins} bins.")
    return edges


def _weights_for(a: Any, weights: Any) -> Any:
    if weights is None:
        return None
    if np.asarray(weights).shape != np.asarray(a).shape:
        raise ValueError("weights should have the same shape as a.")
    return np.ravel(weights)


@routine(np.histogram_bin_edges)
def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Any:
    _weights_for(a, weights)
    values = _values(a)
    return _edges(values, bins, range, values.dtype)


@routine(np.histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    values, weights = _values(a), _weights_for(a, weights)
    edges = _edges(values, bins, range, values.dtype)
    totals = np.zeros(max(len(edges) - 1, 0), np.int64 if weights is None else weights.dtype)
    for start in builtins.range(0, len(values) if len(totals) else 0, _BLOCK):
        block = values[start : start + _BLOCK]
        found = _even_bins(block, edges) if is_number(bins) else _searched_bins(block, edges)
        _add_block(totals, found, None if weights is None else weights[start : start + _BLOCK])
    if density is not None and flag("density", density):
        return totals / (edges[1:] - edges[:-1]).astype(np.float64) / totals.sum(), edges
    return totals, edges


# The next two give the bin of each value. Those that are in none get the one after the last.


@out_of_line
def _even_bins(values: Any, edges: Any) -> Any:
    found = np.empty(len(values), np.int64)
    parallel_for(-(-len(values) // _PART), _even_bins_of_part, found, values, edges)
    return found


def _even_bins_of_part(part: int, found: Any, values: Any, edges: Any) -> None:
    first, last, count = edges[0], edges[-1], len(edges) - 1
    scale = count / (float(last) - float(first))
    for k in range(part * _PART, min((part + 1) * _PART, len(values))):
        value = as_type(values[k], edges.dtype)
        if not first <= value <= last:
            found[k] = count
            continue
        # The estimate may be off, since the edges are rounded.
        own = np.uint64(min(int((float(value) - float(first)) * scale), count - 1))
        while value < edges[own]:
            own -= 1
        while value >= edges[own + 1] and own + 1 < count:
            own += 1
        found[k] = own


@out_of_line
def _searched_bins(values: Any, edges: Any) -> Any:
    found, count = np.searchsorted(edges, values, "right"), len(edges) - 1
    for k in range(len(values)):
        own = found[k] - 1 - int(values[k] == edges[-1] and found[k] > count)
        found[k] = own if own >= 0 else count
    return found


@out_of_line
def _add_block(totals: Any, found: Any, weights: Any) -> None:
    is_inexact = totals.dtype.kind in "fc"
    wide = np.result_type(totals, np.float64) if is_inexact else np.dtype(np.int64)
    sums = np.zeros(len(totals) + 1, wide)
    for k in range(len(found)):
        sums[np.uint64(found[k])] += 1 if weights is None else as_type(weights[k], wide)
    for k in range(len(totals)):
        totals[k] += as_type(sums[k], totals.dtype)


@routine(np.histogram2d)
def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    x, y = np.asarray(x), np.asarray(y)
    if x.ndim != 1 or y.ndim != 1:
        refuse("`x` and `y` must have one axis")
    if len(x) != len(y):
        raise ValueError("x and y must have the same length.")
    common, weights = np.result_type(x, y), _weights_for(x, weights)
    x, y = _values(np.asarray(x, common)), _values(np.asarray(y, common))
    x_bins, y_bins = _bins_of_each(bins)
    x_edges = _edges(x, x_bins, None if range is None else range[0], None)
    y_edges = _edges(y, y_bins, None if range is None else range[1], None)
    cells = _searched_bins(x, x_edges) * len(y_edges) + _searched_bins(y, y_edges)
    padded = _count(cells, weights, len(x_edges) * len(y_edges))
    totals = padded.reshape(len(x_edges), len(y_edges))[:-1, :-1].astype(np.float64)
    if density is not None and flag("density", density):
        widths, heights = x_edges[1:] - x_edges[:-1], y_edges[1:] - y_edges[:-1]
        totals = totals / widths[:, None] / heights / totals.sum()
    return totals, x_edges, y_edges


def _bins_of_each(bins: Any) -> Any:
    if is_number(bins):
        return bins, bins
    if isinstance(bins, np.ndarray) and bins.ndim == 1:
        if len(bins) < 3:
            raise ValueError("give two counts of bins as a tuple, not as an array")
        return bins, bins
    first, second = bins
    return first, second
