"""Check the `axis` of a function, and rearrange axes. One axis may be known only at run time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.despecialised import require_constant
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.library.arrays.expressions import Shape, with_views
from prelit_compiler.library.arrays.views import View, shape_of
from prelit_compiler.types.values import Typed, weak_int


def checked_axis(frame: Frame, axis: Typed, rank: int) -> Value:
    """Counted from the first."""
    ir, given = frame.ir, as_index(frame, axis, "an axis")
    require_constant(given)
    pieces = "axis ", weak_int(given), f" is out of bounds for array of dimension {rank}"
    if isinstance(given, Constant) and not -rank <= given.value < rank:
        raise frame.error(f"axis {given.value}{pieces[-1]}")
    require(frame, ir.within(given, -rank, rank - 1), np.exceptions.AxisError, *pieces)
    return ir.select(ir.binary(op.LESS, given, 0), ir.binary(op.ADD, given, rank), given)


def constant_axes(frame: Frame, axes: Typed, rank: int) -> list[int]:
    """Those of an int or a tuple, in its order. None stands for all."""
    if axes.object is None:
        return list(range(rank))
    found = [
        checked_axis(frame, x, rank) for x in (axes.members if axes.kind == "tuple" else [axes])
    ]
    numbers = [int(each.value) for each in found if isinstance(each, Constant)]
    if len(numbers) < len(found):
        raise frame.error("these axes must be constants", "pass them in prelit.Val()")
    if len(set(numbers)) < len(numbers):
        raise frame.error("an axis is named twice")
    return numbers


def permuted(value: Typed, order: Sequence[int]) -> Typed:
    """For an array or an aligned expression."""
    shape = [shape_of(value)[axis] for axis in order]
    return with_views(
        value, shape, lambda x: x._replace(shape=shape, strides=[x.strides[n] for n in order])
    )


def moved_last(frame: Frame, values: Shape, axis: Value) -> list[Value]:
    """A shape or strides, with the one at `axis` moved to the end."""
    ir, chosen = frame.ir, values[-1]
    for number, value in enumerate(values[:-1]):
        chosen = ir.select(ir.binary(op.EQUAL, axis, number), value, chosen)
    others = [
        ir.select(ir.binary(op.LESS, integer(number), axis), value, values[number + 1])
        for number, value in enumerate(values[:-1])
    ]
    return [*others, chosen]


@intrinsic
@fusing
def with_axis_last(frame: Frame, value: Typed, axis: Typed) -> Typed:
    """A view of an array, or an aligned expression, with that axis moved to the end."""
    position = checked_axis(frame, axis, len(shape_of(value)))
    shape = moved_last(frame, shape_of(value), position)

    def move(view: View) -> View:
        return view._replace(shape=shape, strides=moved_last(frame, view.strides, position))

    return with_views(value, shape, move)
