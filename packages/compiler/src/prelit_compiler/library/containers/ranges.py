"""`range`, and the attributes that it shares with `slice`."""

from __future__ import annotations

import operator
from functools import partial

import numpy as np

from prelit_compiler.frontend import iteration, unions
from prelit_compiler.frontend.attributes import attribute, bound_method
from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Value
from prelit_compiler.library.containers import range_routines, sequence_routines
from prelit_compiler.library.containers.captured import captured_items
from prelit_compiler.library.scalars.casts import as_int64
from prelit_compiler.types.values import NONE, Typed, compound, weak_bool, weak_int


@method(range)
def _range(
    frame: Frame, first: Typed, stop: Typed | None = None, step: Typed | None = None, /
) -> Typed:
    bounds = (first, stop) if stop else (weak_int(0), first)
    members = [
        as_int64(frame, each, "an argument of range()") for each in (*bounds, step or weak_int(1))
    ]
    moves = frame.ir.binary(op.NOT_EQUAL, members[2].leaf, 0)
    require(frame, moves, ValueError, "range() arg 3 must not be zero")
    return compound("range", members)


@method(iteration.prepare, range)
def _prepare(frame: Frame, sequence: Typed) -> Typed | None:
    return sequence if sequence.kind == "range" else captured_items(frame, sequence)


@method(iteration.length, range)
def _length(frame: Frame, sequence: Typed) -> Value:
    start, stop, step = sequence.members
    if _counts_up_by_one(sequence):
        last = frame.ir.binary(op.MAXIMUM, stop.leaf, start.leaf)
        return frame.ir.binary(op.SUBTRACT, last, start.leaf)
    return frame.apply(range_routines.range_length, start, stop, step).leaf


def _counts_up_by_one(sequence: Typed) -> bool:
    """From a start that is not negative, so that the length cannot overflow."""
    start, _, step = sequence.members
    return step.constant == 1 and start.constant is not None and start.constant >= 0


@method(iteration.element, range)
def _element(frame: Frame, sequence: Typed, position: Value) -> Typed:
    ir, (start, _, step) = frame.ir, sequence.leaves
    return weak_int(ir.binary(op.ADD, start, ir.binary(op.MULTIPLY, position, step)))


def measured(frame: Frame, sequence: Typed) -> Typed:
    """Prepare a sequence whose length is used as a number, and not only to end a loop."""
    if sequence.kind == "range" and not _counts_up_by_one(sequence):
        frame.apply(range_routines.require_length, *sequence.members)
    return iteration.prepare(frame, sequence)


@method(len, range)
def _len(frame: Frame, sequence: Typed, /) -> Typed:
    return weak_int(iteration.length(frame, measured(frame, sequence)))


@method(operator.getitem, range, np.integer)
def _get(frame: Frame, sequence: Typed, index: Typed, /) -> Typed:
    sequence, position = measured(frame, sequence), weak_int(as_index(frame, index))
    count = weak_int(iteration.length(frame, sequence))
    position = frame.apply(range_routines.position_in, position, count)
    return iteration.element(frame, sequence, position.leaf)


@method(operator.contains, range)
def _in_range(frame: Frame, sequence: Typed, value: Typed, /) -> Typed:
    if value.kind == "union":
        return unions.for_each(frame, value, partial(_in_range, frame, sequence))
    if value.object is None:
        return weak_bool(False)
    if not sequence.kind:
        return frame.apply(sequence_routines.contains, sequence, value)
    return frame.apply(range_routines.range_contains, *sequence.members, value)


@method(slice)
def _slice(frame: Frame, first: Typed, stop: Typed | None = None, step: Typed = NONE, /) -> Typed:
    bounds = (first, stop) if stop else (NONE, first)
    return compound("slice", unions.slice_bounds(frame, *bounds, step))


def _bound(position: int, frame: Frame, value: Typed) -> Typed:
    return value.members[position]


for _position, _name in enumerate(("start", "stop", "step")):
    for _class in (range, slice):
        attribute(_name, _class)(partial(_bound, _position))


attribute("indices", slice)(lambda frame, value: bound_method(range_routines.slice_indices, value))
