"""Copy an array into a new one, with one small routine for each pair of types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Value
from prelit_compiler.library.arrays.conversion import store_element
from prelit_compiler.library.arrays.creation import new_array
from prelit_compiler.library.arrays.expressions import aligned
from prelit_compiler.library.arrays.rows import count, for_each_row, in_memory_order, with_long_rows
from prelit_compiler.library.arrays.views import View, read, row
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.types.arrays import Element
from prelit_compiler.types.objects import REFERENCE
from prelit_compiler.types.values import NONE, Typed

SPECIALISES = False

_SHORTEST_ROW = 3


def copy_of(frame: Frame, source: View, order: View | str, element: Element | None = None) -> View:
    if source.element is REFERENCE:
        raise frame.error("an array of objects cannot be copied")
    target, _ = new_array(frame, element or source.element, source.shape, order)
    frame.apply(copy_into, target.as_array(), source.as_array())
    return target


@out_of_line
def copy_into(target: Any, source: Any) -> None:
    """They have one shape and share no memory, which is not checked. It casts as `astype` does."""
    _copy_rows(target, source)


def _without_short_rows(frame: Frame, arrays: Sequence[Typed]) -> Sequence[Typed]:
    """Starting a row of one or two elements costs more than going down the columns."""
    ir, views = frame.ir, list(map(View.of, arrays))
    if len(views[0].shape) < 2:
        return arrays
    *_, rows, length = views[0].shape
    swaps = ir.binary(op.LESS, length, ir.binary(op.MINIMUM, rows, _SHORTEST_ROW))

    def ordered(values: Sequence[Value]) -> list[Value]:
        *outer, down, across = values
        return [*outer, ir.select(swaps, across, down), ir.select(swaps, down, across)]

    shape = ordered(views[0].shape)
    return [x._replace(shape=shape, strides=ordered(x.strides)).as_array() for x in views]


@intrinsic
def _copy_rows(frame: Frame, target: Typed, source: Typed) -> Typed:
    shape = View.of(target).shape

    def copy_row(values: Sequence[Typed]) -> None:
        to, from_ = map(View.of, values)

        def copy_element(k: Value) -> None:
            store_element(frame, row(frame, to, k), read(frame, row(frame, from_, k)))

        count(frame, to.shape[0], copy_element)

    if shape:
        views = (View.of(each)._replace(shape=shape).as_array() for each in (target, source))
        arrays = in_memory_order(frame, [aligned(frame, each, shape) for each in views])
        for_each_row(frame, _without_short_rows(frame, with_long_rows(frame, arrays)), copy_row)
    else:
        store_element(frame, View.of(target), read(frame, View.of(source)))
    return NONE
