"""Sums, products, extremes and truth along axes, and `ufunc.reduce`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend.conversions import cast
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import force, fusing, is_array
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import method, no_method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.library.arrays import folding
from prelit_compiler.library.arrays.axes import (
    checked_axis,
    constant_axes,
    permuted,
    with_axis_last,
)
from prelit_compiler.library.arrays.axis_orders import distinct_axes, in_order, is_among, other_axes
from prelit_compiler.library.arrays.creation import new_array
from prelit_compiler.library.arrays.expressions import (
    aligned,
    all_of,
    any_element,
    require_host,
    with_views,
    without_rank_0,
)
from prelit_compiler.library.arrays.layouts import value_at
from prelit_compiler.library.arrays.ufuncs import as_operand, as_type_lazily, store_result
from prelit_compiler.library.arrays.views import View, element_type, shape_of, write
from prelit_compiler.library.scalars.dtypes import as_dtype
from prelit_compiler.types.arrays import dtype_of
from prelit_compiler.types.numbers import NUMBERS, Number
from prelit_compiler.types.values import NONE, Typed, compound, literal, static

_ZERO, _FALSE, _TRUE, _UNSAFE = literal(0), literal(False), literal(True), literal("unsafe")
#: They have no identity, but any order gives their result.
_SMALLEST, _LARGEST = (np.minimum, np.fmin), (np.maximum, np.fmax)


@method(np.ufunc.reduce)
@fusing
def reduce(
    frame: Frame,
    ufunc: Typed,
    array: Typed,
    /,
    axis: Typed = _ZERO,
    dtype: Typed = NONE,
    out: Typed = NONE,
    keepdims: Typed = _FALSE,
    initial: Typed = NONE,
    where: Typed = _TRUE,
) -> Typed:
    if keepdims.constant is None:
        raise frame.error("`keepdims` must be a constant, as it decides the rank of the result")
    source = without_rank_0(frame, as_operand(frame, array))
    wanted = result_dtype(frame, ufunc.object, source, dtype, out)
    source, identity = as_type_lazily(frame, source, wanted), _identity(ufunc.object, wanted)
    must_have_one = ufunc.object.identity is None and initial.object is None
    if where.constant is not True:
        if identity is None or must_have_one:
            raise frame.error(
                f"np.{ufunc.object.__name__} has no identity, so `where` needs `initial`"
            )
        source = frame.apply(np.where, as_operand(frame, where), source, identity)
    if identity is None:
        result = frame.apply(_reduce_in_order, ufunc, source, axis, keepdims, initial)
    elif not is_array(source):
        if axis.object is not None and axis.kind != "tuple":
            checked_axis(frame, axis, 1)  # NumPy lets a number have the axis 0
        # A sum starts from 0.0, which takes the sign off -0.0.
        result = frame.apply(np.add, identity, source) if ufunc.object is np.add else source
    else:
        source = aligned(frame, source, shape_of(source))
        result = _reduce(frame, ufunc, identity, source, axis, keepdims.constant, must_have_one)
    if initial.object is not None and identity is not None:
        result = frame.apply(ufunc.object, _as_initial(frame, initial, wanted), result)
    if out.object is None:
        return force(frame, result)
    return store_result(frame, force(frame, out), result, casting=_UNSAFE)


def _as_initial(frame: Frame, initial: Typed, dtype: np.dtype[Any]) -> Typed:
    if dtype.kind in "mM":  # whose class does not have its unit
        return cast(frame, initial, NUMBERS[dtype.name])
    return frame.apply(dtype.type, initial)


def result_dtype(
    frame: Frame, ufunc: np.ufunc, source: Typed, dtype: Typed, out: Typed = NONE
) -> np.dtype[Any]:
    if not isinstance(any_element(source).type, Number) or (ufunc.nin, ufunc.nout) != (2, 1):
        raise no_method(frame, ufunc, [source])
    given = None if dtype.object is None else as_dtype(frame, dtype)
    if given is None and is_array(out):
        given = dtype_of(element_type(out))
    if given is not None and given.kind in "mM":  # NumPy takes no unit here
        given = np.dtype(given.type)
    try:
        found: np.dtype[Any] = ufunc.reduce(
            np.ones(1, dtype_of(element_type(source))), dtype=given
        ).dtype
    except TypeError as error:
        raise frame.error(str(error)) from None
    return found


def _identity(ufunc: np.ufunc, dtype: np.dtype[Any]) -> Typed | None:
    """A value that changes no result, if the elements may be taken in any order."""
    if ufunc.identity is not None:
        return literal(ufunc.reduce(np.empty(0, dtype), dtype=dtype.type))
    if ufunc not in (*_SMALLEST, *_LARGEST):
        return None
    ends: Sequence[Any] = -math.inf, math.inf
    if dtype.kind in "fc" and ufunc in (np.fmin, np.fmax):
        ends = math.nan, math.nan
    elif dtype.kind in "mM":
        limit = np.iinfo(np.int64).max
        ticks = (
            -limit - 1 if ufunc in (np.fmin, np.fmax) else limit if ufunc is np.minimum else -limit
        )
        return literal(np.int64(ticks).view(dtype))
    elif dtype.kind == "c":
        ends = [complex(each, each) for each in ends]
    elif dtype.kind != "f":
        ends = (False, True) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return literal(dtype.type(ends[ufunc in _SMALLEST]))


def _named_axes(frame: Frame, axis: Typed, rank: int) -> list[Value]:
    given = axis.members if axis.kind == "tuple" else [axis]
    if axis.object is None or all(each.constant is not None for each in given):
        return list(map(integer, constant_axes(frame, axis, rank)))
    return distinct_axes(frame, compound("tuple", given), rank, "duplicate value in 'axis'")


def _reduce(
    frame: Frame,
    ufunc: Typed,
    identity: Typed,
    source: Typed,
    axis: Typed,
    keepdims: bool,
    must_have_one: bool,
) -> Typed:
    ir, shape = frame.ir, shape_of(source)
    named = _named_axes(frame, axis, len(shape))
    sizes = [ir.select(is_among(frame, n, named), integer(1), x) for n, x in enumerate(shape)]
    axes = [int(each.value) for each in named if isinstance(each, Constant)]
    order: list[Value] = []
    if len(axes) < len(named):  # so they are moved to the end
        order = [*other_axes(frame, named, len(shape)), *named]
        axes = list(range(len(shape) - len(named), len(shape)))
        moved = [value_at(frame, shape, each) for each in order]
        source = with_views(
            source, moved, lambda x: in_order(frame, x, order)._replace(shape=moved)
        )
    if must_have_one:
        has_one = all_of(frame, [ir.binary(op.LESS, 0, shape_of(source)[x]) for x in axes])
        name = ufunc.object.__name__
        problem = f"zero-size array to reduction operation {name} which has no identity"
        require(frame, has_one, ValueError, problem)
    kept = [number for number in range(len(shape)) if number not in axes]
    if not kept and not keepdims:
        return folding.fold_all(frame, ufunc, identity, source)
    require_host(frame)
    whole, flat = new_array(frame, element_type(identity), sizes, "C")
    spread = in_order(frame, whole, order) if order else whole
    out = View.of(permuted(spread.as_array(), kept))
    if not kept:
        write(frame, out, folding.fold_all(frame, ufunc, identity, source))
    elif len(shape) - 1 in axes:
        ordered = permuted(source, [*kept, *sorted(axes)])
        folding.fold_last_axes(frame, ufunc, identity, ordered, out)
    else:
        write(frame, flat, identity)
        folding.accumulate_rows(frame, ufunc, source, spread, axes)
    return (whole if keepdims else out).as_array()


def _reduce_in_order(ufunc: Any, array: Any, axis: Any, keepdims: bool, initial: Any) -> Any:
    columns = with_axis_last(array, 0 if axis is None and array.ndim == 1 else axis)
    if initial is not None:
        result, start = np.full(columns.shape[:-1], initial, array.dtype), 0
    elif columns.shape[-1]:
        result, start = columns[..., 0].copy(), 1
    else:
        raise ValueError("zero-size array to a reduction operation which has no identity")
    for k in range(start, columns.shape[-1]):
        ufunc(result, columns[..., k], out=result)
    return np.expand_dims(result, axis) if keepdims else result[()]


def _total(
    ufunc: np.ufunc,
    frame: Frame,
    a: Typed,
    axis: Typed = NONE,
    dtype: Typed = NONE,
    out: Typed = NONE,
    keepdims: Typed = _FALSE,
    initial: Typed = NONE,
    where: Typed = _TRUE,
) -> Typed:
    return reduce(frame, static(ufunc), a, axis, dtype, out, keepdims, initial, where)


def _extreme(
    ufunc: np.ufunc,
    frame: Frame,
    a: Typed,
    axis: Typed = NONE,
    out: Typed = NONE,
    keepdims: Typed = _FALSE,
    initial: Typed = NONE,
    where: Typed = _TRUE,
) -> Typed:
    return reduce(frame, static(ufunc), a, axis, NONE, out, keepdims, initial, where)


def _truth(
    ufunc: np.ufunc,
    frame: Frame,
    a: Typed,
    axis: Typed = NONE,
    out: Typed = NONE,
    keepdims: Typed = _FALSE,
    *,
    where: Typed = _TRUE,
) -> Typed:
    return reduce(frame, static(ufunc), a, axis, static(np.dtype(bool)), out, keepdims, NONE, where)


_FUNCTIONS: list[tuple[Any, ...]] = [
    (_total, np.add, np.sum, np.ndarray.sum),
    (_total, np.multiply, np.prod, np.ndarray.prod),
    (_extreme, np.minimum, np.min, np.amin, np.ndarray.min),
    (_extreme, np.maximum, np.max, np.amax, np.ndarray.max),
    (_extreme, np.fmin, np.nanmin),
    (_extreme, np.fmax, np.nanmax),
    (_truth, np.logical_or, np.any, np.ndarray.any),
    (_truth, np.logical_and, np.all, np.ndarray.all),
]
for _form, _ufunc, *_functions in _FUNCTIONS:
    for _function in _functions:
        method(_function)(fusing(partial(_form, _ufunc)))
