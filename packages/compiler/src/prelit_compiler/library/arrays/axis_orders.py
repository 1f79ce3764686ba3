"""Select and reorder several axes, all of which may be known only at run time."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import fail, require
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Value
from prelit_compiler.library.arrays.axes import checked_axis
from prelit_compiler.library.arrays.expressions import all_of
from prelit_compiler.library.arrays.layouts import any_of, one_or_more, value_at
from prelit_compiler.library.arrays.views import View
from prelit_compiler.types.values import Typed


def distinct_axes(
    frame: Frame, axes: Typed, rank: int, problem: str = "repeated axis"
) -> list[Value]:
    """Those of an int or a tuple, checked and counted from the first."""
    found = [checked_axis(frame, each, rank) for each in one_or_more(frame, axes)]
    if len(found) > rank:
        fail(frame, ValueError, problem)
    differ = [frame.ir.binary(op.NOT_EQUAL, *pair) for pair in combinations(found, 2)]
    require(frame, all_of(frame, differ), ValueError, problem)
    return found


def is_among(frame: Frame, axis: Value | int, axes: Sequence[Value]) -> Value:
    return any_of(frame, [frame.ir.binary(op.EQUAL, each, axis) for each in axes])


def other_axes(frame: Frame, axes: Sequence[Value], rank: int) -> list[Value]:
    """The axes that are not among these, in order."""
    ir, others = frame.ir, []
    axis: Value = integer(0)
    for _ in range(rank - len(axes)):
        for _ in axes:
            axis = ir.select(is_among(frame, axis, axes), ir.binary(op.ADD, axis, 1), axis)
        others.append(axis)
        axis = ir.binary(op.ADD, axis, 1)
    return others


def in_order(frame: Frame, view: View, axes: Sequence[Value]) -> View:
    shape, strides = ([value_at(frame, x, n) for n in axes] for x in (view.shape, view.strides))
    return view._replace(shape=shape, strides=strides)
