"""Reductions, over a whole array or along some of its axes."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from prelit.algorithms.associativity import check_associative
from prelit.algorithms.elementwise import arrange, check_function, copy, fill
from prelit.algorithms.folds import (
    checked_operator,
    commutes,
    fold_level,
    is_recording,
    ufunc_dtype,
    without_nan,
)
from prelit.algorithms.operands import (
    ARRAYS,
    Place,
    Shape,
    as_axis,
    common_shape,
    identity,
    is_usual,
    on_host,
    take,
    take_array,
)
from prelit.algorithms.result_types import result_dtype
from prelit.algorithms.small_arrays import is_small, reduce_whole
from prelit.algorithms.views import (
    LAYOUTS_KEPT,
    Groups,
    broadcast_strides,
    flattened,
    sizes_of,
    slowest_first,
)
from prelit.tracebacks import hiding_own_frames
from prelit_abi.describe import WEAK_CLASSES

Axis = int | tuple[int, ...] | None
Operator = Callable[[Any, Any], Any]


@hiding_own_frames
def reduce(op: Operator, a: Any, init: Any, axis: Axis = None) -> Any:
    """Combine `init` and then the elements, in their order, with the associative function `op`."""
    return _mapreduce("reduce", identity, op, (a,), init, axis)


@hiding_own_frames
def mapreduce(
    f: Callable[..., Any], op: Operator, /, *arrays: Any, init: Any, axis: Axis = None
) -> Any:
    """`reduce(op, map(f, *arrays), init, axis)`, without the array between them."""
    check_function("mapreduce", f, arrays)
    return _mapreduce("mapreduce", f, op, arrays, init, axis)


@hiding_own_frames
def sum(a: Any, axis: Axis = None) -> Any:
    """As `np.sum`. Floats give the same bits on any number of threads."""
    return _reduce_with("sum", np.add, a, axis)


@hiding_own_frames
def min(a: Any, axis: Axis = None) -> Any:
    """As `np.min`: NaN if any element is."""
    return _reduce_with("min", np.minimum, a, axis)


@hiding_own_frames
def max(a: Any, axis: Axis = None) -> Any:
    """As `np.max`: NaN if any element is."""
    return _reduce_with("max", np.maximum, a, axis)


@hiding_own_frames
def any(a: Any, axis: Axis = None) -> Any:
    """As `np.any`."""
    return _reduce_with("any", np.logical_or, a, axis)


@hiding_own_frames
def all(a: Any, axis: Axis = None) -> Any:
    """As `np.all`."""
    return _reduce_with("all", np.logical_and, a, axis)


def _reduce_with(name: str, ufunc: np.ufunc, a: Any, axis: Axis) -> Any:
    if axis is None and is_small(a) and (result := reduce_whole(ufunc, a)) is not None:
        return result
    place, array = take_array(name, a)
    _record_shortcut(place, ufunc, array, None, axis)
    dtype = ufunc_dtype(ufunc, array.dtype)
    init = dtype.type(0) if ufunc is np.add else None  # so a sum of -0.0 is 0.0, as in NumPy
    return _reduce(place, identity, ufunc, (array,), init, axis, dtype)


def _record_shortcut(place: Place, ufunc: np.ufunc, array: Any, init: Any, axis: Axis) -> None:
    """While `precompile` watches, also run what a small array will need."""
    if axis is None and is_recording() and place.backend.name == "cpu" and is_usual(array):
        reduce_whole(ufunc, np.asarray(array), init)


def _first_step(op: Any, init: Any, function: Any, *elements: Any) -> Any:
    return op(init, function(*elements))


def _mapreduce(name: str, function: Any, op: Any, arrays: Any, init: Any, axis: Axis) -> Any:
    op = checked_operator(name, op)
    init_class: Any = type(init)
    if init_class not in WEAK_CLASSES and not isinstance(init, np.number | np.bool_):
        raise TypeError(f"init must be a number, not a {init_class.__name__}")
    place, operands = take(name, arrays)
    if function is identity:
        operands = (place.as_array(operands[0]),)
    if not commutes(op):
        dtype = result_dtype(place, _first_step, (op, init, function, *operands))
        op = without_nan(op, dtype) if init == init else op
    elif function is not identity:
        dtype = _total_dtype(place, op, result_dtype(place, function, operands), init_class)
    else:
        (array,) = operands
        dtype = _total_dtype(place, op, array.dtype, init_class)
        start = dtype.type(init)
        if axis is None and is_small(array) and (x := reduce_whole(op, array, start)) is not None:
            return x
        _record_shortcut(place, op, array, start, axis)
    return _reduce(place, function, op, operands, dtype.type(init), axis, dtype)


@lru_cache(256)
def _total_dtype(place: Place, ufunc: np.ufunc, element: Any, init_class: type) -> Any:
    init = init_class()  # NumPy's promotion does not look at the value
    becomes_inexact = element.kind in "biu" and init_class in (float, complex)
    dtype = place.dtype_of(init) if becomes_inexact else np.result_type(element, init)
    return ufunc_dtype(ufunc, dtype)


def _reduce(
    place: Place, function: Any, op: Any, operands: Sequence[Any], init: Any, axis: Axis, dtype: Any
) -> Any:
    in_any_order = commutes(op)
    shape: Shape
    sizes: Shape
    if axis is None and (flat := flattened(operands, as_row=True)):
        whole, operands = flat
        shape, sizes = (), (1, math.prod(whole))
    else:
        whole = common_shape(operands)
        first: Any = next((each for each in operands if isinstance(each, ARRAYS)), None)
        layout = ((), ()) if first is None else (first.shape, first.strides)
        shape, groups = _plan(whole, *layout, _checked_axes(axis, len(whole)), in_any_order)
        sizes = sizes_of(whole, groups)
        if 0 in sizes:
            return _reduce_nothing(place, op, init, shape, sizes[1], dtype)
        operands = tuple([arrange(place, each, whole, groups) for each in operands])
    wide = np.float32 if dtype.char == "e" and in_any_order else dtype  # as in NumPy
    init = np.float32(init) if wide is not dtype and init is not None else init
    fold = fold_level if in_any_order else _check_and_fold
    partials = fold(place, op, init, function, operands, sizes, wide)
    if is_recording():
        fold(place, op, init, identity, (partials,), partials.shape, wide)
    while partials.shape[1] > 1:
        partials = fold(place, op, init, identity, (partials,), partials.shape, wide)
    if wide is not dtype:
        partials = copy(place, partials, dtype)
    return partials.reshape(shape) if shape else on_host(partials).flat[0]


def _check_and_fold(*arguments: Any) -> Any:
    check_associative(*arguments)
    return fold_level(*arguments)


def _reduce_nothing(place: Place, op: Any, init: Any, shape: Shape, size: int, dtype: Any) -> Any:
    if init is None and not size:
        init = dtype.type(op.reduce(np.zeros(0, dtype)))  # or NumPy's error, if it has no identity
    if not shape:
        return init
    out = place.empty(shape, dtype)
    fill(place, out, identity, (init,))
    return out


def _checked_axes(axis: Axis, rank: int) -> tuple[int, ...] | None:
    if axis is None:
        return None
    if isinstance(axis, tuple):
        return normalize_axis_tuple(tuple(map(as_axis, axis)), rank)
    axis = as_axis(axis)
    return None if rank == 0 and axis in (0, -1) else normalize_axis_tuple(axis, rank)


@lru_cache(LAYOUTS_KEPT)
def _plan(
    whole: Shape, shape: Shape, strides: Shape, chosen: tuple[int, ...] | None, in_any_order: bool
) -> tuple[Shape, Groups]:
    """Return the result's shape, and the rows or columns that read the first array best."""
    strides = broadcast_strides(shape, strides, whole)
    axes = tuple(range(len(whole)) if chosen is None else sorted(chosen))
    kept = tuple(axis for axis in range(len(whole)) if axis not in axes)
    result = tuple(whole[axis] for axis in kept)
    if in_any_order:
        axes = slowest_first(axes, strides)
    # The last kept axes are columns if they lie closer in memory than what is folded.
    closest = builtins.min((abs(strides[axis]) for axis in axes if whole[axis] > 1), default=0)
    split = len(kept)
    while split and abs(strides[kept[split - 1]]) < closest:
        split -= 1
    if math.prod(result[split:]) == 1:
        return result, (kept, axes)
    return result, (kept[:split], axes, kept[split:])
