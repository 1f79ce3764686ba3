"""The protocols of iteration. Each function here stands for its own methods in the tables.

A *counted* iterable has a `length` that cannot change, and an `element` at each position, so a loop
over it only counts. Any other has a `start`, which gives a cursor, and a `step` from each cursor.
The library makes a class iterable by registering `prepare` and one of those pairs, as in
`@method(iteration.length, range)`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from prelit_abi.describe import MAXIMUM_TUPLE
from prelit_compiler.frontend.conversions import without_none
from prelit_compiler.frontend.exits import block, branch
from prelit_compiler.frontend.frame import Exit, Frame
from prelit_compiler.frontend.messages import fail, fail_on_none, require
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.despecialised import require_constant
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.types.values import Typed, weak_int


def prepare(frame: Frame, value: Typed) -> Typed:
    """Return the iterable that the other functions take. A method may refuse, by giving None."""
    value = without_none(frame, value)
    method = frame.built_in_method(prepare, value.type.cls)
    iterable: Typed | None = method.implementation(frame, value) if method else None
    if iterable is not None:
        return iterable
    if value.object is None:
        fail_on_none(frame, "'NoneType' object is not iterable")
    hint = None
    if value.type.cls is int:
        hint = "loop over range(); and in a 1-D range, an index is an int and not a tuple"
    raise frame.error(f"a value of type {value.type} cannot be iterated over or unpacked", hint)


def length(frame: Frame, iterable: Typed) -> Value:
    count: Value = _method_of(frame, length, iterable)(frame, iterable)
    return count


def element(frame: Frame, iterable: Typed, position: Value) -> Typed:
    """The element at a position that is known to be in range."""
    value: Typed = _method_of(frame, element, iterable)(frame, iterable, position)
    return value


def unrolled_length(frame: Frame, iterable: Typed) -> int | None:
    """The number of copies of the body that a loop needs. Without a method, it needs none."""
    method = frame.built_in_method(unrolled_length, iterable.type.cls)
    return method.implementation(frame, iterable) if method else None


def is_counted(frame: Frame, iterable: Typed) -> bool:
    """Only a class that has both pairs of methods needs one for this."""
    if method := frame.built_in_method(is_counted, iterable.type.cls):
        return bool(method.implementation(frame, iterable))
    return frame.built_in_method(step, iterable.type.cls) is None


def start(frame: Frame, iterable: Typed) -> Typed:
    if is_counted(frame, iterable):
        return weak_int(0)
    cursor: Typed = _method_of(frame, start, iterable)(frame, iterable)
    return cursor


def step(
    frame: Frame, iterable: Typed, cursor: Typed, on_end: Callable[[], NoReturn]
) -> tuple[Typed, Typed]:
    """Return the next element and the next cursor. If there is none, leave through `on_end`."""
    if not is_counted(frame, iterable):
        found: tuple[Typed, Typed] = _method_of(frame, step, iterable)(
            frame, iterable, cursor, on_end
        )
        return found
    ir = frame.ir
    branch(frame, ir.binary(op.LESS, cursor.leaf, length(frame, iterable)), lambda: None, on_end)
    return element(frame, iterable, cursor.leaf), weak_int(ir.binary(op.ADD, cursor.leaf, 1))


def _method_of(frame: Frame, function: object, iterable: Typed) -> Any:
    method = frame.built_in_method(function, iterable.type.cls)
    assert method is not None  # `prepare` has accepted it
    return method.implementation


def items(frame: Frame, value: Typed, expected: int | None = None) -> list[Typed]:
    """All the elements. A length that only the launch knows is checked against `expected`."""
    iterable = prepare(frame, value)
    if iterable.kind == "tuple":
        return iterable.members
    if not is_counted(frame, iterable):
        return _take(frame, iterable, expected)
    count = length(frame, iterable)
    require_constant(count)
    if isinstance(count, Constant):
        expected = count.value
    elif expected is None:
        raise frame.error(f"the length of this {value.type} is not known at compile time")
    assert expected is not None
    limit_items(frame, expected)
    fits = frame.ir.binary(op.EQUAL, count, expected)
    require(
        frame, fits, ValueError, "cannot unpack ", weak_int(count), f" values into {expected} names"
    )
    return [element(frame, iterable, integer(position)) for position in range(expected)]


def _take(frame: Frame, iterable: Typed, count: int | None) -> list[Typed]:
    if count is None:
        problem = f"the length of this {iterable.type} is not known at compile time"
        raise frame.error(problem, "write out a tuple of its items, as in (x[0], x[1])")
    taken: list[Typed] = []
    cursor = start(frame, iterable)
    for _ in range(count):
        problem = f"not enough values to unpack (expected {count}, got {len(taken)})"
        item, cursor = step(frame, iterable, cursor, partial(fail, frame, ValueError, problem))
        taken.append(item)

    def require_end(ended: Exit) -> None:
        step(frame, iterable, cursor, ended.arrive)
        fail(frame, ValueError, f"too many values to unpack (expected {count})")

    block(frame, require_end, None)
    return taken


def limit_items(frame: Frame, count: int) -> None:
    if count > MAXIMUM_TUPLE:
        problem = f"{count:,} items are over the limit of {MAXIMUM_TUPLE:,} for a tuple"
        raise frame.error(problem, "use a NumPy array")
