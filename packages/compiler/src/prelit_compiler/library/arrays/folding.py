"""Reduce an expression along some of its axes, in one loop nest and in a fixed order.

Where the last axis is reduced, each result is folded from rows, in lanes. Otherwise whole rows are
combined into the result one after another, as NumPy does.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from prelit_abi import WORD
from prelit_compiler.frontend.conversions import cast
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Value
from prelit_compiler.ir.scalars import GLOBAL, HEAP, integer_range
from prelit_compiler.library.arrays import folding_routines as routines
from prelit_compiler.library.arrays.axes import permuted
from prelit_compiler.library.arrays.conversion import as_type
from prelit_compiler.library.arrays.expressions import (
    aligned,
    as_tuple,
    cost_of_element,
    elementwise,
    is_cheap,
    part_at,
    with_views,
)
from prelit_compiler.library.arrays.loops import SHORT, WORK_OF_A_PART, count_parts
from prelit_compiler.library.arrays.rows import (
    count,
    for_each_row,
    in_memory_order,
    one_part,
    with_long_rows,
)
from prelit_compiler.library.arrays.views import View, element_type, read, row, shape_of, write
from prelit_compiler.library.parallel.outlining import run_in_parallel
from prelit_compiler.types.numbers import NUMBERS, Number
from prelit_compiler.types.values import NONE, Typed, literal, static, weak_int

#: The most parts of a whole array. Their number depends on its size alone, as the result must.
_MOST_PARTS = 64
#: A plain loop over fewer elements than this is done before one in lanes would be.
_FEW = 24


class _InLanes(NamedTuple):
    """A reduction in the form that runs in lanes. `finish` gives back the dtype's value."""

    source: Typed
    combine: Typed
    identity: Typed
    finish: Any


def _in_lanes(frame: Frame, ufunc: Typed, identity: Typed, source: Typed) -> _InLanes:
    number = identity.type
    assert isinstance(number, Number)

    def converted(name: str, combine: Any) -> _InLanes:
        wide = NUMBERS[name]
        values = elementwise(frame, as_type, source, static(wide.dtype))
        return _InLanes(values, static(combine), cast(frame, identity, wide), as_type)

    if number.kind == "b" and ufunc.object in (np.logical_or, np.logical_and):
        return converted("uint8", np.maximum if ufunc.object is np.logical_or else np.minimum)
    if number.kind in "fc" and ufunc.object is np.add:
        return converted("float64" if number.kind == "f" else "complex128", _add_in_any_order)
    if number.kind == "f" and ufunc.object in (np.maximum, np.minimum):
        keys = elementwise(frame, _ordered_bits, source, ufunc)
        return _InLanes(keys, ufunc, _ordered_bits(frame, identity, ufunc), _from_ordered_bits)
    return _InLanes(source, ufunc, identity, as_type)


@intrinsic
def _add_in_any_order(frame: Frame, total: Typed, value: Typed) -> Typed:
    pairs = zip(total.leaves, value.leaves, strict=True)
    return Typed(total.type, [frame.ir.emit(op.ADD, x[0].type, x, Mark.FAST) for x in pairs])


def _flip(frame: Frame, bits: Value) -> Value:
    """The bits of negative floats are in reverse order. This is its own inverse."""
    ir = frame.ir
    sign = ir.binary(op.SHIFT_RIGHT, bits, bits.type.bits - 1)
    return ir.binary(op.XOR, bits, ir.binary(op.AND, sign, integer_range(bits.type)[1]))


@intrinsic
def _ordered_bits(frame: Frame, value: Typed, ufunc: Typed) -> Typed:
    """An integer that is ordered as the float is. A NaN becomes the one that wins."""
    ir, number = frame.ir, NUMBERS[f"int{value.leaf.type.bits}"]
    key = _flip(frame, ir.emit(op.BITCAST, number.scalar, value.leaves))
    winner = integer_range(number.scalar)[ufunc.object is np.maximum]
    return Typed(number, [ir.select(frame.apply(np.isnan, value).leaf, winner, key)])


@intrinsic
def _from_ordered_bits(frame: Frame, key: Typed, dtype: Typed) -> Typed:
    number = NUMBERS[dtype.object.name]
    return Typed(number, [frame.ir.emit(op.BITCAST, number.scalar, [_flip(frame, key.leaf)])])


def _fold_part(frame: Frame, form: _InLanes, part: Typed) -> Typed:
    return frame.apply(routines.fold_in_blocks, form.combine, form.identity, part)


def _finish(frame: Frame, form: _InLanes, total: Typed, identity: Typed) -> Typed:
    assert isinstance(identity.type, Number)
    return frame.apply(form.finish, total, static(identity.type.dtype))


# All axes


def fold_all(frame: Frame, ufunc: Typed, identity: Typed, source: Typed) -> Typed:
    """`source` is aligned, and has the identity's dtype."""
    shape = shape_of(source)

    def in_order() -> Typed:
        return frame.apply(routines.fold_in_order, ufunc, identity, source)

    def on_the_spot() -> Typed:
        form = _in_lanes(frame, ufunc, identity, source)
        total = frame.apply(routines.fold_few, form.combine, form.identity, form.source)
        return _finish(frame, form, total, identity)

    def in_parts() -> Typed:
        return frame.apply(_fold_all, ufunc, identity, *in_memory_order(frame, [source]))

    if not frame.setting(IS_HOST_CODE):
        return in_order()
    if not is_cheap(source):
        return in_parts()
    if len(shape) == 1:
        # A `float32` is summed in `float64` wherever NumPy's own sum is more than a plain loop.
        is_narrow = element_type(identity).size < WORD and identity.kind in "fc"
        is_short = frame.ir.binary(op.LESS, shape[0], SHORT if is_narrow else _FEW)
        return branch(frame, is_short, in_order, in_parts)
    is_small = frame.apply(routines.is_small, as_tuple(shape)).leaf
    return branch(frame, is_small, on_the_spot, in_parts)


@fusing
def _fold_all(ufunc: Any, identity: Any, source: Any) -> Any:
    return _share_all(ufunc, identity, source)


@intrinsic
@fusing
def _share_all(frame: Frame, ufunc: Typed, identity: Typed, source: Typed) -> Typed:
    ir, source = frame.ir, _with_one_shape(source)
    form = _in_lanes(frame, ufunc, identity, source)
    element = element_type(form.identity)
    cost = weak_int(cost_of_element(source))
    parts = frame.apply(_fixed_parts, as_tuple(shape_of(source)), cost).leaf
    scratch = ir.emit(op.SCRATCH, HEAP, (), -(-_MOST_PARTS * element.size // WORD))
    totals = View(element, ir.emit(op.BITCAST, GLOBAL, [scratch]), [parts], [integer(element.size)])

    def fold_one(number: Value) -> None:
        (part,) = one_part(frame, with_long_rows(frame, [form.source]), number, parts)
        write(frame, row(frame, totals, number), _fold_part(frame, form, part))

    run_in_parallel(frame, parts, fold_one).uses_routines = True
    total = frame.apply(_combine_in_order, form.combine, totals.as_array())
    return _finish(frame, form, total, identity)


def _with_one_shape(value: Typed) -> Typed:
    """A call has given each of its arrays a copy of the shape."""
    shape = shape_of(value)
    return with_views(value, shape, lambda view: view._replace(shape=shape))


def _fixed_parts(shape: Any, cost_of_each: int) -> int:
    work: Any = np.int64(cost_of_each)
    for extent in shape:
        work *= extent
    return int(min(max(work // WORK_OF_A_PART, 1), _MOST_PARTS))


def _combine_in_order(combine: Any, totals: Any) -> Any:
    total, k = totals[0], 1
    while k < len(totals):  # a `for` would be given lanes, for nothing
        total, k = combine(total, totals[k]), k + 1
    return total


# Some axes


def fold_last_axes(frame: Frame, ufunc: Typed, identity: Typed, source: Typed, out: View) -> None:
    """`out` has the shape of the first axes of `source`."""
    frame.apply(_fold_last_axes, ufunc, identity, source, aligned(frame, out.as_array(), out.shape))


@fusing
def _fold_last_axes(ufunc: Any, identity: Any, source: Any, out: Any) -> None:
    _share_rows(ufunc, identity, source, out)


@intrinsic
@fusing
def _share_rows(frame: Frame, ufunc: Typed, identity: Typed, source: Typed, out: Typed) -> Typed:
    source, kept = _with_one_shape(source), len(shape_of(out))
    shape, form = shape_of(source), _in_lanes(frame, ufunc, identity, source)
    parts = frame.apply(count_parts, as_tuple(shape), weak_int(cost_of_element(source))).leaf

    def descend(place: View, value: Typed, depth: int) -> None:
        if depth < kept:
            count(
                frame,
                shape_of(value)[0],
                lambda k: descend(row(frame, place, k), part_at(frame, value, k), depth + 1),
            )
        else:
            total = _fold_part(frame, form, *with_long_rows(frame, [value]))
            write(
                frame, place._replace(shape=(), strides=()), _finish(frame, form, total, identity)
            )

    def fold_part(number: Value) -> None:
        view = View.of(out)
        padding = [integer(0)] * (len(shape) - kept)
        spread = view._replace(shape=shape, strides=[*view.strides, *padding]).as_array()
        target, value = one_part(frame, [spread, form.source], number, parts, axis=0)
        descend(View.of(target), value, 0)

    run_in_parallel(frame, parts, fold_part).uses_routines = True
    return NONE


def accumulate_rows(
    frame: Frame, ufunc: Typed, source: Typed, out: View, axes: Sequence[int]
) -> None:
    """Combine `source` into `out`, which has the size 1 on these axes, but not on the last."""
    shape = shape_of(source)
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    order = [*kept[:-1], *sorted(axes), kept[-1]]
    values = aligned(frame, out.as_array(), shape), source
    cut = literal(0 if len(kept) > 1 else -1)
    frame.apply(_accumulate_rows, ufunc, *(permuted(each, order) for each in values), cut)


@fusing
def _accumulate_rows(ufunc: Any, out: Any, source: Any, cut: int) -> None:
    _share_columns(ufunc, out, source, cut)


@intrinsic
@fusing
def _share_columns(frame: Frame, ufunc: Typed, out: Typed, source: Typed, cut: Typed) -> Typed:
    cost = weak_int(cost_of_element(source) + 1)
    parts = frame.apply(count_parts, as_tuple(shape_of(source)), cost).leaf

    def add_row(values: Sequence[Typed]) -> None:
        view = View.of(values[0])

        def add(k: Value) -> None:
            place, value = row(frame, view, k), part_at(frame, values[1], k)
            write(frame, place, frame.apply(ufunc.object, read(frame, place), value))

        count(frame, view.shape[0], add)

    def add_part(number: Value) -> None:
        part = one_part(frame, [out, source], number, parts, cut.constant)
        for_each_row(frame, with_long_rows(frame, part), add_row)

    run_in_parallel(frame, parts, add_part).uses_routines = True
    return NONE
