"""`enumerate`, `zip`, `reversed` and `unroll`: iterators that are made of other iterables."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce
from typing import NoReturn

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
from prelit_compiler.types.heap import HeapObject
from prelit_compiler.types.objects import Static
from prelit_compiler.types.values import Typed, compound, weak_int


@method(enumerate)
def _enumerate(frame: Frame, iterable: Typed, start: Typed | None = None) -> Typed:
    first = as_int64(frame, start or weak_int(0), "the start")
    return compound("enumerate", [iteration.prepare(frame, iterable), first])


@method(zip)
def _zip(frame: Frame, *iterables: Typed, strict: Typed | None = None) -> Typed:
    sources = [iteration.prepare(frame, iterable) for iterable in iterables]
    if strict is not None and strict.constant is not False:
        sizes = [_size(frame, *pair) for pair in zip(iterables, sources, strict=True)]
        lenient = frame.ir.invert(frame.apply(operator.truth, strict).leaf)
        for size in sizes[1:]:
            equal = frame.ir.binary(op.EQUAL, size, sizes[0])
            allowed = frame.ir.binary(op.OR, lenient, equal)
            require(frame, allowed, ValueError, "the arguments of zip() differ in length")
    return compound("zip", sources)


def _size(frame: Frame, iterable: Typed, prepared: Typed) -> Value:
    if iteration.is_counted(frame, prepared):
        return iteration.length(frame, prepared)
    if not isinstance(iterable.type, HeapObject) and iterable.kind != "view":
        raise frame.error(f"zip(strict=) needs lengths, and this {iterable.type} has none")
    return frame.apply(len, iterable).leaf


@method(reversed)
def _reversed(frame: Frame, sequence: Typed, /) -> Typed:
    return compound("reversed", [_counted(frame, measured(frame, sequence), "reversed")])


@method(language.unroll)
def _unroll(frame: Frame, iterable: Typed) -> Typed:
    return compound("unroll", [_counted(frame, iteration.prepare(frame, iterable), "unroll")])


def _counted(frame: Frame, iterable: Typed, name: str) -> Typed:
    if not iteration.is_counted(frame, iterable):
        raise frame.error(f"{name}() is not defined for {iterable.type}")
    return iterable


def _sources(iterator: Typed) -> list[Typed]:
    return iterator.members if iterator.kind == "zip" else iterator.members[:1]


def _prepare(frame: Frame, iterator: Typed) -> Typed | None:
    """One that was made outside the kernel is static, and cannot be followed."""
    return None if isinstance(iterator.type, Static) else iterator


def _length(frame: Frame, iterator: Typed) -> Value:
    lengths = [iteration.length(frame, source) for source in _sources(iterator)] or [integer(0)]
    return reduce(lambda a, b: frame.ir.binary(op.MINIMUM, a, b), lengths)


@method(iteration.is_counted, enumerate)
@method(iteration.is_counted, zip)
@method(iteration.is_counted, reversed)
def _is_counted(frame: Frame, iterator: Typed) -> bool:
    return all(iteration.is_counted(frame, source) for source in _sources(iterator))


@method(iteration.start, enumerate)
@method(iteration.start, zip)
def _start(frame: Frame, iterator: Typed) -> Typed:
    """The cursor has those of the sources, and then for `enumerate` the next number."""
    cursors = [iteration.start(frame, source) for source in _sources(iterator)]
    return compound("tuple", [*cursors, *iterator.members[len(cursors) :]])


@method(iteration.step, enumerate)
def _step_numbered(
    frame: Frame, iterator: Typed, cursor: Typed, on_end: Callable[[], NoReturn]
) -> tuple[Typed, Typed]:
    (source, _), (inner, number) = iterator.members, cursor.members
    element, inner = iteration.step(frame, source, inner, on_end)
    following = frame.apply(operator.add, number, weak_int(1))
    return compound("tuple", [number, element]), compound("tuple", [inner, following])


@method(iteration.step, zip)
def _step_zipped(
    frame: Frame, iterator: Typed, cursor: Typed, on_end: Callable[[], NoReturn]
) -> tuple[Typed, Typed]:
    pairs = zip(iterator.members, cursor.members, strict=True)
    steps = [iteration.step(frame, source, inner, on_end) for source, inner in pairs]
    elements, cursors = zip(*steps, strict=True)
    return compound("tuple", elements), compound("tuple", cursors)


# Where `reversed` is not counted, its source is a view of a container that runs backwards itself.
method(iteration.start, reversed)(lambda frame, x: iteration.start(frame, x.members[0]))
method(iteration.step, reversed)(lambda frame, x, *rest: iteration.step(frame, x.members[0], *rest))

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
