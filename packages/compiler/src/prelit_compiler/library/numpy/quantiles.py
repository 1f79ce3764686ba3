"""Medians, quantiles and percentiles."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, method, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.library.arrays.axes import checked_axis, constant_axes, moved_last, permuted
from prelit_compiler.library.arrays.conversion import as_type
from prelit_compiler.library.arrays.expressions import as_tuple
from prelit_compiler.library.arrays.key_sorting import partition_keys, sort_keys
from prelit_compiler.library.arrays.layouts import product
from prelit_compiler.library.arrays.lines import for_lines, line_at
from prelit_compiler.library.arrays.options import flag, numbers_only, one_of, refuse
from prelit_compiler.library.arrays.sort_keys import key_of, value_of
from prelit_compiler.library.arrays.views import shape_of
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.library.numpy.sorting import COST, sortable
from prelit_compiler.types.values import NONE, Typed, compound, literal

DIALECT = Dialect.MACHINE

#: The methods that choose one element, and so keep its dtype.
_CHOOSING = "lower", "higher", "nearest", "inverted_cdf", "closest_observation"
#: Hyndman and Fan's alpha and beta.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0.0, 1.0),
    "hazen": (0.5, 0.5),
    "weibull": (0.0, 0.0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_METHODS = "linear", "midpoint", "averaged_inverted_cdf", *_CHOOSING, *_PLOTTING_POSITIONS


@intrinsic
def _as_lines(frame: Frame, a: Typed, axis: Typed, keepdims: Typed) -> Typed:
    """An array with a line for each result, and the shape of those results."""
    shape, ir = shape_of(a), frame.ir
    if axis.object is None or axis.kind == "tuple":
        axes = constant_axes(frame, axis, len(shape))
        others = [n for n in range(len(shape)) if n not in axes]
        kept = [shape[n] for n in others]
        merged = as_tuple([*kept, product(frame, [shape[n] for n in axes])])
        lines = frame.apply(np.reshape, permuted(a, [*others, *axes]), merged)
        whole = [integer(1) if n in axes else size for n, size in enumerate(shape)]
    else:
        position = checked_axis(frame, axis, len(shape))
        lines = frame.apply(np.moveaxis, a, axis, literal(-1))
        kept = moved_last(frame, shape, position)[:-1]
        whole = [ir.select(ir.binary(op.EQUAL, position, n), 1, x) for n, x in enumerate(shape)]
    return compound("tuple", [lines, as_tuple(whole if keepdims.constant else kept)])


@intrinsic
def _plotting_positions(frame: Frame, name: Typed) -> Typed:
    return literal(_PLOTTING_POSITIONS[name.object])


@intrinsic
def _chooses(frame: Frame, name: Typed) -> Typed:
    return literal(name.object in _CHOOSING)


def _place(count: int, q: float, name: Any) -> Any:
    """Where a quantile lies among the sorted elements. A fraction is between two of them."""
    even = (count - 1) * q
    if name == "linear" or name == "median":
        return even
    if name == "lower":
        return np.floor(even)
    if name == "higher":
        return np.ceil(even)
    if name == "nearest":
        return np.rint(even)
    if name == "midpoint":
        return (np.floor(even) + np.ceil(even)) / 2
    stepped = count * q - 1
    if name == "inverted_cdf":
        return np.ceil(stepped)
    if name == "averaged_inverted_cdf":
        return stepped + 0.5 if stepped == np.floor(stepped) else np.ceil(stepped)
    if name == "closest_observation":
        return np.rint(count * q) - 1
    alpha, beta = _plotting_positions(name)
    return count * q + (alpha + q * (1 - alpha - beta)) - 1


def _between(low: Any, high: Any, fraction: float, name: Any, dtype: Any) -> Any:
    if _chooses(name):
        return low
    if dtype.kind == "m":
        return (low + high) / 2 if fraction else low
    if name == "median":
        wide = np.result_type(dtype, np.float32).type
        return (wide(low) + wide(high)) / 2 if fraction else wide(low)
    distance = dtype.type(high - low)
    if fraction < 0.5:
        return dtype.type(low) + distance * dtype.type(fraction)
    return dtype.type(high) - distance * dtype.type(1 - fraction)


@out_of_line
def _quantiles_of_lines(
    start: int, stop: int, lines: Any, q: Any, result: Any, name: Any, skips_nan: bool
) -> None:
    length = lines.shape[-1]
    keys, spare = np.empty(length, np.uint64), np.empty(max(length, 2 * len(q)), np.uint64)
    places, wanted = np.empty(len(q)), np.empty(2 * len(q), np.uint64)
    for number in range(start, stop):
        line, count = line_at(lines, number), 0
        for k in range(length):
            keys[k] = key_of(line[k])
            count += int(line[k] == line[k])
        if count == 0 or (count < length and not skips_nan):
            if result.dtype.kind in "fm":
                result[:, number] = as_type(math.nan, result.dtype)
            continue
        for k in range(len(q)):
            places[k] = min(max(_place(count, float(q[k]), name), 0.0), count - 1.0)
            wanted[2 * k], wanted[2 * k + 1] = int(places[k]), min(int(places[k]) + 1, count - 1)
        sort_keys(wanted, spare[: len(wanted)])
        partition_keys(keys, spare[:length], wanted)
        for k in range(len(q)):
            below = int(places[k])
            low = value_of(keys[below], lines.dtype)
            high = value_of(keys[min(below + 1, count - 1)], lines.dtype)
            result[k, number] = _between(low, high, places[k] - below, name, result.dtype)


def _reduce(
    a: Any, q: Any, axis: Any, out: Any, keepdims: Any, name: Any, skips_nan: bool, dtype: Any
) -> Any:
    if a.dtype.kind == "c":
        refuse("Not supported for complex dtype: medians and quantiles take real numbers")
    lines, shape = _as_lines(a, axis, flag("keepdims", keepdims))
    result = np.empty((*q.shape, *shape), dtype)
    if lines.shape[-1] == 0 and name != "median" and (dtype.kind != "f" or not skips_nan):
        raise IndexError("an empty array has no quantiles")
    table = result.reshape(q.size, result.size // max(q.size, 1))
    if result.size:
        for_lines(lines, COST, _quantiles_of_lines, np.ravel(q), table, name, skips_nan)
    if out is None:
        return result[()]
    if out.shape != result.shape:
        raise ValueError("`out` has the wrong shape")
    out[...] = result
    return out


def _median(a: Any, axis: Any, out: Any, keepdims: Any, skips_nan: bool) -> Any:
    a = sortable(a)
    if a.dtype.kind != "m":
        numbers_only(a)
    dtype = a.dtype if a.dtype.kind in "fm" else np.dtype(np.float64)
    if out is not None:
        dtype = np.result_type(dtype, out)
    return _reduce(a, np.array(0.5), axis, out, keepdims, "median", skips_nan, dtype)


@routine(np.median)
def median(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Any:
    """`overwrite_input` is a permission, which none of these functions uses."""
    return _median(a, axis, out, keepdims, False)


@routine(np.nanmedian)
def nanmedian(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Any:
    return _median(a, axis, out, keepdims, True)


def _quantile(
    whole: int, skips_nan: bool, a: Any, q: Any, axis: Any, out: Any, name: Any, keepdims: Any
) -> Any:
    a, given = numbers_only(sortable(a)), numbers_only(np.asarray(q))
    fractions = np.asarray(np.asarray(given / whole), np.float64)
    for fraction in fractions.ravel():
        if not 0 <= fraction <= 1:
            kind = "Quantiles" if whole == 1 else "Percentiles"
            raise ValueError(f"{kind} must be in the range [0, {whole}]")
    factor = given if isinstance(q, (tuple, list, range)) else q
    if _chooses(one_of("method", name, _METHODS)) or (
        whole == 1 and given.dtype.kind != "f" and name == "linear"
    ):
        chosen = name if _chooses(name) else "lower"  # q is 0 or 1
        return _reduce(a, fractions, axis, out, keepdims, chosen, skips_nan, a.dtype)
    if a.dtype.kind == "b":
        refuse("bools cannot be interpolated; use a method such as 'lower'")
    dtype = np.result_type(a, factor, 1.0)
    return _reduce(a, fractions, axis, out, keepdims, name, skips_nan, dtype)


_FALSE, _LINEAR = literal(False), literal("linear")


def _call(
    whole: int,
    skips_nan: bool,
    frame: Frame,
    /,
    a: Typed,
    q: Typed,
    axis: Typed = NONE,
    out: Typed = NONE,
    overwrite_input: Typed = _FALSE,
    method: Typed = _LINEAR,
    keepdims: Typed = _FALSE,
) -> Typed:
    options = literal(whole), literal(skips_nan)
    return frame.apply(_quantile, *options, a, q, axis, out, method, keepdims)


method(np.quantile)(partial(_call, 1, False))
method(np.nanquantile)(partial(_call, 1, True))
method(np.percentile)(partial(_call, 100, False))
method(np.nanpercentile)(partial(_call, 100, True))
