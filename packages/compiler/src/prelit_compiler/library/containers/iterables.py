"""Iterate. Every iterable has a length and elements by position, so a loop only has to count."""

from __future__ import annotations

import operator
from functools import reduce

import numpy as np

from prelit_abi import language
from prelit_abi.describe import MAXIMUM_TUPLE
from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.objects.classes import require_inherited
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.despecialised import require_constant
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.library.arrays.views import View, read, row
from prelit_compiler.library.containers import range_routines, sequence_routines
from prelit_compiler.library.scalars.casts import as_int64
from prelit_compiler.types.values import Array, Typed, compound, weak_int

_ADAPTERS = ("enumerate", "zip", "reversed", "unroll")


def prepare(frame: Frame, value: Typed) -> Typed:
    """Check that a value is iterable, and turn a named tuple or a captured list into a tuple."""
    if issubclass(value.type.cls, tuple) and value.kind:
        require_inherited(frame, value.type.cls, "__iter__", tuple)
        return compound("tuple", value.members)
    if type(value.object) in (list, range):
        count = _captured(frame, value, "length", None).constant
        _limit(frame, count)
        return compound("tuple", [_captured(frame, value, "item", n) for n in range(count)])
    if value.kind in ("range", *_ADAPTERS) or (isinstance(value.type, Array) and value.type.rank):
        return value
    hint = None
    if value.type.cls is int:
        hint = "loop over range(); and in a 1-D range, an index is an int and not a tuple"
    raise frame.error(f"a value of type {value.type} cannot be iterated over or unpacked", hint)


def _captured(frame: Frame, container: Typed, step: str, key: int | None) -> Typed:
    value = look_up(frame, container.object, step, key)
    if value is None:
        raise frame.error("this list changed while the kernel was being compiled")
    return value


def _limit(frame: Frame, count: int) -> None:
    if count > MAXIMUM_TUPLE:
        problem = f"{count:,} items are over the limit of {MAXIMUM_TUPLE:,} for a tuple"
        raise frame.error(problem, "use a NumPy array")


def _sources(iterable: Typed) -> list[Typed]:
    return iterable.members if iterable.kind == "zip" else iterable.members[:1]


def length(frame: Frame, iterable: Typed) -> Value:
    if iterable.kind == "tuple":
        return integer(len(iterable.members))
    if iterable.kind in _ADAPTERS:
        lengths = [length(frame, source) for source in _sources(iterable)] or [integer(0)]
        return reduce(lambda a, b: frame.ir.binary(op.MINIMUM, a, b), lengths)
    if iterable.kind != "range":
        return iterable.leaves[1]
    start, stop, step = iterable.members
    if step.constant == 1 and start.constant is not None and start.constant >= 0:
        return frame.ir.binary(
            op.SUBTRACT, frame.ir.binary(op.MAXIMUM, stop.leaf, start.leaf), start.leaf
        )
    return frame.apply(range_routines.range_length, start, stop, step).leaf


def unrolled_length(frame: Frame, iterable: Typed) -> int | None:
    """The number of copies of the body that a loop needs, or None for an ordinary loop."""
    if iterable.kind in ("tuple", "unroll"):
        count = length(frame, iterable)
        if not isinstance(count, Constant):
            hint = "pass the bound as prelit.Val(n)"
            raise frame.error("unroll() needs a length that is known at compile time", hint)
        return int(count.value)
    sources = _sources(iterable) if iterable.kind in _ADAPTERS else []
    counts = [unrolled_length(frame, source) for source in sources]
    return min((count for count in counts if count is not None), default=None)


def element(frame: Frame, iterable: Typed, position: Value) -> Typed:
    """The element at a position that is known to be in range."""
    ir, kind = frame.ir, iterable.kind
    if kind == "tuple":
        return frame.apply(operator.getitem, iterable, weak_int(position))
    if kind == "range":
        start, _, step = iterable.leaves
        return weak_int(ir.binary(op.ADD, start, ir.binary(op.MULTIPLY, position, step)))
    if kind not in _ADAPTERS:
        return read(frame, row(frame, View.of(iterable), position))
    if kind == "reversed":
        last = ir.binary(op.SUBTRACT, length(frame, iterable), 1)
        position = ir.binary(op.SUBTRACT, last, position)
    elements = [element(frame, source, position) for source in _sources(iterable)]
    if kind == "enumerate":
        elements.insert(0, frame.apply(operator.add, iterable.members[1], weak_int(position)))
    return compound("tuple", elements) if kind in ("enumerate", "zip") else elements[0]


def items(frame: Frame, value: Typed, expected: int | None = None) -> list[Typed]:
    """All the elements. A length that only the launch knows is checked against `expected`."""
    iterable = prepare(frame, value)
    if iterable.kind == "tuple":
        return iterable.members
    count = length(frame, iterable)
    require_constant(count)
    if isinstance(count, Constant):
        expected = count.value
    elif expected is None:
        raise frame.error(f"the length of this {value.type} is not known at compile time")
    assert expected is not None
    _limit(frame, expected)
    fits = frame.ir.binary(op.EQUAL, count, expected)
    require(
        frame, fits, ValueError, "cannot unpack ", weak_int(count), f" values into {expected} names"
    )
    return [element(frame, iterable, integer(position)) for position in range(expected)]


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


@method(enumerate)
def _enumerate(frame: Frame, iterable: Typed, start: Typed | None = None) -> Typed:
    first = as_int64(frame, start or weak_int(0), "the start")
    return compound("enumerate", [prepare(frame, iterable), first])


@method(zip)
def _zip(frame: Frame, *iterables: Typed, strict: Typed | None = None) -> Typed:
    sources = [prepare(frame, iterable) for iterable in iterables]
    if strict is not None:
        lenient = frame.ir.invert(frame.apply(operator.truth, strict).leaf)
        for source in sources[1:]:
            equal = frame.ir.binary(op.EQUAL, length(frame, source), length(frame, sources[0]))
            allowed = frame.ir.binary(op.OR, lenient, equal)
            require(frame, allowed, ValueError, "the arguments of zip() differ in length")
    return compound("zip", sources)


def _measured(frame: Frame, sequence: Typed) -> Typed:
    """Prepare a sequence whose length is used as a number, and not only to end a loop."""
    if sequence.kind == "range":
        start, _, step = sequence.members
        if step.constant != 1 or start.constant is None or start.constant < 0:
            frame.apply(range_routines.require_length, *sequence.members)
    return prepare(frame, sequence)


method(reversed)(lambda frame, sequence, /: compound("reversed", [_measured(frame, sequence)]))
method(language.unroll)(lambda frame, iterable: compound("unroll", [prepare(frame, iterable)]))


@method(len, tuple)
@method(len, range)
@method(len, np.ndarray)
def _len(frame: Frame, sequence: Typed, /) -> Typed:
    return weak_int(length(frame, _measured(frame, sequence)))


@method(operator.getitem, range, np.integer)
def _range_item(frame: Frame, sequence: Typed, index: Typed, /) -> Typed:
    sequence, position = _measured(frame, sequence), weak_int(as_index(frame, index))
    count = weak_int(length(frame, sequence))
    return element(frame, sequence, frame.apply(range_routines.position_in, position, count).leaf)


@method(operator.contains, range)
def _in_range(frame: Frame, sequence: Typed, value: Typed, /) -> Typed:
    if not sequence.kind:
        return frame.apply(sequence_routines.contains, sequence, value)
    return frame.apply(range_routines.range_contains, *sequence.members, value)
