"""Walk the rows of array expressions, in sequential code on the CPU."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import FALSE, TRUE, Constant, Value, is_constant
from prelit_compiler.ir.scalars import INT64
from prelit_compiler.library.arrays.expressions import (
    Shape,
    all_of,
    are_equal,
    part_at,
    views_in,
    with_views,
)
from prelit_compiler.library.arrays.views import View, shape_of
from prelit_compiler.types.values import Typed

#: A part of a row starts at a multiple of this, so that only the last has a ragged end.
_GRAIN = 64


def for_each_row(
    frame: Frame, values: Sequence[Typed], visit: Callable[[Sequence[Typed]], object]
) -> None:
    """Visit the rows of aligned expressions of one shape, in order.

    `with_long_rows` makes them fewer. `visit` is called twice: for dense rows, and for any others.
    """

    def descend(values: Sequence[Typed]) -> None:
        shape = shape_of(values[0])
        if len(shape) > 1:
            count(frame, shape[0], lambda k: descend([part_at(frame, x, k) for x in values]))
            return
        dense = list(map(as_dense, values))
        branch(frame, is_dense, lambda: _ignore(visit(dense)), lambda: _ignore(visit(values)))

    is_dense = are_dense(frame, values)
    descend(values)


def are_dense(frame: Frame, values: Sequence[Typed]) -> Value:
    """Whether each stride along the rows is a constant, or else turns out to be one element."""
    views = [view for each in values for view in views_in(each)]
    unknown = [view for view in views if not isinstance(view.strides[-1], Constant)]
    return all_of(
        frame, [frame.ir.binary(op.EQUAL, x.strides[-1], x.element.size) for x in unknown]
    )


def as_dense(row: Typed) -> Typed:
    def change(view: View) -> View:
        is_known = isinstance(view.strides[0], Constant)
        return view if is_known else view._replace(strides=[integer(view.element.size)])

    return with_views(row, shape_of(row), change)


def _ignore(_: object) -> None:
    """The arms of a branch give no value."""


def _folded_shape(frame: Frame, shape: Shape, views: Sequence[View]) -> Shape:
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


def count(
    frame: Frame, limit: Value, body: Callable[[Value], object], is_short: bool = False
) -> None:
    """A loop from 0 that carries nothing else. A short one is not given lanes."""
    ir, counter = frame.ir, Value(INT64)
    loop = ir.construct(op.LOOP, [integer(0)])
    loop.attribute = None if is_short else Mark.COUNTED
    loop.head.parameters.append(counter)

    def build() -> None:
        test = ir.construct(op.IF, [ir.binary(op.LESS, counter, limit)])
        for arm, label in zip(test.regions, (test.end, loop.end), strict=True):
            with ir.inside(arm):
                ir.jump(label)
        body(counter)
        ir.jump(loop.head, [ir.binary(op.ADD, counter, 1)])

    frame.fill(loop.regions[0], build)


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


def with_long_rows(frame: Frame, values: Sequence[Typed]) -> list[Typed]:
    views = [view for each in values for view in views_in(each)]
    shape = _folded_shape(frame, shape_of(values[0]), views)
    return [with_views(x, shape, lambda view: view._replace(shape=shape)) for x in values]


def one_part(
    frame: Frame, values: Sequence[Typed], number: Value, parts: Value, axis: int | None = None
) -> list[Typed]:
    """Cut aligned expressions along the axis 0 or -1. By default it is 0, unless that is short."""
    ir, shape = frame.ir, list(shape_of(values[0]))
    cuts_last = FALSE if axis == 0 else TRUE
    if axis is None and len(shape) > 1:
        cuts_last = ir.binary(op.LESS, shape[0], parts)
    size = ir.select(cuts_last, shape[-1], shape[0])
    step = ir.binary(op.ADD, ir.binary(op.FLOOR_DIVIDE, ir.binary(op.SUBTRACT, size, 1), parts), 1)
    rounded = ir.binary(op.AND, ir.binary(op.ADD, step, _GRAIN - 1), -_GRAIN)
    step = ir.select(cuts_last, rounded, step)
    start = ir.binary(op.MINIMUM, ir.binary(op.MULTIPLY, number, step), size)
    length = ir.binary(op.MINIMUM, step, ir.binary(op.SUBTRACT, size, start))
    shape[0] = ir.select(cuts_last, shape[0], length)
    shape[-1] = ir.select(cuts_last, length, shape[-1])

    def cut(view: View) -> View:
        stride = ir.select(cuts_last, view.strides[-1], view.strides[0])
        return view._replace(pointer=ir.offset(view.pointer, start, stride), shape=shape)

    return [with_views(each, shape, cut) for each in values]
