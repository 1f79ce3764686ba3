"""`enumerate`, `zip`, `reversed` and `unroll`: iterators that are made of other iterables."""

from __future__ import annotations

import operator
from functools import reduce

from prelit_abi import language
from prelit_compiler.frontend import iteration
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.library.containers.ranges import measured
from prelit_compiler.library.scalars.casts import as_int64
from prelit_compiler.types.compounds import Unrolled
from prelit_compiler.types.objects import Static
from prelit_compiler.types.values import Typed, compound, weak_int


@method(enumerate)
def _enumerate(frame: Frame, iterable: Typed, start: Typed | None = None) -> Typed:
    first = as_int64(frame, start or weak_int(0), "the start")
    return compound("enumerate", [iteration.prepare(frame, iterable), first])


@method(zip)
def _zip(frame: Frame, *iterables: Typed, strict: Typed | None = None) -> Typed:
    sources = [iteration.prepare(frame, iterable) for iterable in iterables]
    if strict is not None:
        lenient = frame.ir.invert(frame.apply(operator.truth, strict).leaf)
        for source in sources[1:]:
            equal = frame.ir.binary(
                op.EQUAL, iteration.length(frame, source), iteration.length(frame, sources[0])
            )
            allowed = frame.ir.binary(op.OR, lenient, equal)
            require(frame, allowed, ValueError, "the arguments of zip() differ in length")
    return compound("zip", sources)


@method(reversed)
def _reversed(frame: Frame, sequence: Typed, /) -> Typed:
    return compound("reversed", [measured(frame, sequence)])


@method(language.unroll)
def _unroll(frame: Frame, iterable: Typed) -> Typed:
    return compound("unroll", [iteration.prepare(frame, iterable)])


def _sources(iterator: Typed) -> list[Typed]:
    return iterator.members if iterator.kind == "zip" else iterator.members[:1]


def _prepare(frame: Frame, iterator: Typed) -> Typed | None:
    """One that was made outside the kernel is static, and cannot be followed."""
    return None if isinstance(iterator.type, Static) else iterator


def _length(frame: Frame, iterator: Typed) -> Value:
    lengths = [iteration.length(frame, source) for source in _sources(iterator)] or [integer(0)]
    return reduce(lambda a, b: frame.ir.binary(op.MINIMUM, a, b), lengths)


for _class in (enumerate, zip, reversed, Unrolled):
    method(iteration.prepare, _class)(_prepare)
    method(iteration.length, _class)(_length)


@method(iteration.unrolled_length, enumerate)
@method(iteration.unrolled_length, zip)
@method(iteration.unrolled_length, reversed)
def _unrolled_length_of_sources(frame: Frame, iterator: Typed) -> int | None:
    counts = [iteration.unrolled_length(frame, source) for source in _sources(iterator)]
    return min((count for count in counts if count is not None), default=None)


@method(iteration.unrolled_length, Unrolled)
def _unrolled_length(frame: Frame, iterator: Typed) -> int:
    count = _length(frame, iterator)
    if not isinstance(count, Constant):
        hint = "pass the bound as prelit.Val(n)"
        raise frame.error("unroll() needs a length that is known at compile time", hint)
    return int(count.value)


@method(iteration.element, enumerate)
def _numbered_element(frame: Frame, iterator: Typed, position: Value) -> Typed:
    source, start = iterator.members
    element = iteration.element(frame, source, position)
    return compound("tuple", [frame.apply(operator.add, start, weak_int(position)), element])


@method(iteration.element, zip)
def _zipped_element(frame: Frame, iterator: Typed, position: Value) -> Typed:
    return compound("tuple", [iteration.element(frame, x, position) for x in iterator.members])


@method(iteration.element, reversed)
def _reversed_element(frame: Frame, iterator: Typed, position: Value) -> Typed:
    (source,), last = iterator.members, frame.ir.binary(op.SUBTRACT, _length(frame, iterator), 1)
    return iteration.element(frame, source, frame.ir.binary(op.SUBTRACT, last, position))


@method(iteration.element, Unrolled)
def _unrolled_element(frame: Frame, iterator: Typed, position: Value) -> Typed:
    (source,) = iterator.members
    return iteration.element(frame, source, position)
