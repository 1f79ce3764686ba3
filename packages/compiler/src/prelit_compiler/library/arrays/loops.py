"""Store an array expression: one loop nest, in lanes wherever its rows lie densely in memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from prelit_compiler.frontend import services
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.frontend.tables import intrinsic, method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import FALSE, TRUE, Constant, Value, is_constant
from prelit_compiler.ir.scalars import INT64
from prelit_compiler.library.arrays.conversion import convert_element
from prelit_compiler.library.arrays.creation import new_array
from prelit_compiler.library.arrays.expressions import (
    Shape,
    aligned,
    all_of,
    are_equal,
    broadcast_view,
    compute,
    element_type,
    part_at,
    require_broadcasts,
    require_host,
    shape_of,
    views_in,
    with_views,
)
from prelit_compiler.library.arrays.overlap import may_clobber
from prelit_compiler.library.arrays.views import View, row, write
from prelit_compiler.library.memory.primitives import array_loop
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import NONE, Typed, weak_bool


@method(services.materialise)
@fusing
def materialise(frame: Frame, source: Typed) -> Typed:
    """A new array with the elements of an expression or an array."""
    shape = shape_of(source)
    target, _ = new_array(frame, element_type(source), shape, _order_of(source))
    fill(frame, target, aligned(frame, source, shape))
    return target.as_array()


def _order_of(source: Typed) -> View | str:
    """As in NumPy, a result lies in memory as its operands do, and in C's order if they differ."""
    rank = len(shape_of(source))
    whole = [
        view
        for view in views_in(source)
        if len(view.shape) == rank and not any(is_constant(each, 0) for each in view.strides)
    ]
    return "C" if rank < 2 or not whole or any(map(_is_dense, whole)) else whole[0]


def _is_dense(view: View) -> bool:
    return is_constant(view.strides[-1], view.element.size)


@method(services.assign_array)
@fusing
def assign(frame: Frame, target: Typed, source: Typed) -> Typed:
    """Store an array or an expression, as if it had been copied first."""
    require_host(frame)
    view, ir = View.of(target), frame.ir
    require_broadcasts(frame, shape_of(source), view.shape)
    stretched = [broadcast_view(frame, each, view.shape) for each in views_in(source)]
    clear = [ir.invert(may_clobber(frame, view, each)) for each in stretched if view.shape]
    is_in_the_way = weak_bool(ir.invert(all_of(frame, clear)))
    frame.apply(_assign_aligned, target, aligned(frame, source, view.shape), is_in_the_way)
    return NONE


@fusing
def _assign_aligned(target: Any, source: Any, is_in_the_way: bool) -> None:
    place = np.empty(target.shape, target.dtype) if is_in_the_way else target
    _fill(place, source)
    if is_in_the_way:
        _fill(target, place)


@intrinsic
@fusing
def _fill(frame: Frame, target: Typed, source: Typed) -> Typed:
    view = View.of(target)
    fill(frame, view, with_views(source, view.shape, lambda each: each._replace(shape=view.shape)))
    return NONE


def fill(frame: Frame, target: View, source: Typed) -> None:
    """Store an aligned expression, of which `target` holds nothing but at the same position."""
    array = aligned(frame, target.as_array(), target.shape)
    source = aligned(frame, source, target.shape)
    if not target.shape:
        _store(frame, target, compute(frame, source))
    else:
        frame.apply(_run, *in_memory_order(frame, [array, source]))


def in_memory_order(frame: Frame, values: Sequence[Typed]) -> list[Typed]:
    """Drop the axes of size 1, and reverse the others if the first array is in Fortran's order."""
    ir, shape = frame.ir, shape_of(values[0])
    axes = [axis for axis, size in enumerate(shape) if not is_constant(size, 1)] or [0]
    model = next(views_in(values[0]))
    is_reversed: Value = FALSE
    if len(axes) > 1 and not is_constant(model.strides[axes[-1]], model.element.size):
        first, last = (_magnitude(frame, model.strides[axes[end]]) for end in (0, -1))
        is_reversed = ir.binary(op.LESS, first, last)

    def reorder(sizes: Shape) -> Shape:
        pairs = zip(axes, reversed(axes), strict=True)
        return [ir.select(is_reversed, sizes[other], sizes[axis]) for axis, other in pairs]

    new = reorder(shape)
    return [
        with_views(each, new, lambda view: view._replace(shape=new, strides=reorder(view.strides)))
        for each in values
    ]


def _magnitude(frame: Frame, stride: Value) -> Value:
    return frame.ir.binary(op.MAXIMUM, stride, frame.ir.binary(op.SUBTRACT, 0, stride))


@array_loop
@fusing
def _run(target: Any, source: Any) -> None:
    _nest(target, source)


@intrinsic
@fusing
def _nest(frame: Frame, target: Typed, source: Typed) -> Typed:
    def store_row(values: Sequence[Typed]) -> None:
        view = View.of(values[0])

        def store(position: Value) -> None:
            _store(frame, row(frame, view, position), part_at(frame, values[1], position))

        count(frame, view.shape[0], store)

    for_each_row(frame, [target, source], store_row)
    return NONE


def _store(frame: Frame, place: View, value: Typed) -> None:
    if isinstance(place.element, Number) and isinstance(value.type, Number):
        value = convert_element(frame, value, place.element)
    write(frame, place, value)


def for_each_row(
    frame: Frame, values: Sequence[Typed], visit: Callable[[Sequence[Typed]], object]
) -> None:
    """Visit the rows of aligned expressions of one shape, in order, and as long as they can be.

    `visit` is called twice: for rows whose strides are all constants, and for any others.
    """

    def descend(values: Sequence[Typed]) -> None:
        shape = shape_of(values[0])
        if len(shape) > 1:
            count(frame, shape[0], lambda k: descend([part_at(frame, x, k) for x in values]))
            return
        dense = [with_views(each, shape, as_dense) for each in values]
        branch(frame, is_dense, lambda: _ignore(visit(dense)), lambda: _ignore(visit(values)))

    def as_dense(view: View) -> View:
        (stride,) = view.strides
        is_known = isinstance(stride, Constant)
        return view if is_known else view._replace(strides=[integer(view.element.size)])

    views = [view for each in values for view in views_in(each)]
    unknown = [view for view in views if not isinstance(view.strides[-1], Constant)]
    is_dense = all_of(
        frame, [frame.ir.binary(op.EQUAL, x.strides[-1], x.element.size) for x in unknown]
    )
    shape = _with_long_rows(frame, shape_of(values[0]), views)
    descend([with_views(x, shape, lambda view: view._replace(shape=shape)) for x in values])


def _ignore(_: object) -> None:
    """The arms of a branch give no value."""


def _with_long_rows(frame: Frame, shape: Shape, views: Sequence[View]) -> Shape:
    """Fold into the last axis those before it that continue it in every view."""
    ir, (*outer, length), continues = frame.ir, shape, TRUE
    for axis in reversed(range(len(outer))):
        ends = [(x.strides[axis], ir.binary(op.MULTIPLY, x.strides[-1], length)) for x in views]
        follows = all_of(frame, [are_equal(frame, *each) for each in ends])
        is_single = ir.binary(op.EQUAL, outer[axis], 1)
        continues = ir.binary(op.AND, continues, ir.binary(op.OR, follows, is_single))
        length = ir.select(continues, ir.binary(op.MULTIPLY, length, outer[axis]), length)
        outer[axis] = ir.select(continues, 1, outer[axis])
    return [*outer, length]


def count(frame: Frame, limit: Value, body: Callable[[Value], object]) -> None:
    """A loop from 0 that carries nothing else."""
    ir, counter = frame.ir, Value(INT64)
    loop = ir.construct(op.LOOP, [integer(0)])
    loop.attribute = Mark.COUNTED
    loop.head.parameters.append(counter)

    def build() -> None:
        test = ir.construct(op.IF, [ir.binary(op.LESS, counter, limit)])
        for arm, label in zip(test.regions, (test.end, loop.end), strict=True):
            with ir.inside(arm):
                ir.jump(label)
        body(counter)
        ir.jump(loop.head, [ir.binary(op.ADD, counter, 1)])

    frame.fill(loop.regions[0], build)
