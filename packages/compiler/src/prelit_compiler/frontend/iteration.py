"""The protocol of iteration. An iterable has a length, and elements by position, so a loop counts.

Each of the first four functions stands for its own methods in the tables. The library makes a class
iterable by registering those, as in `@method(iteration.length, range)`.
"""

from __future__ import annotations

from typing import Any

from prelit_abi.describe import MAXIMUM_TUPLE
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.despecialised import require_constant
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.types.values import Typed, weak_int


def prepare(frame: Frame, value: Typed) -> Typed:
    """Return the iterable that the other functions take. A method may refuse, by giving None."""
    method = frame.built_in_method(prepare, value.type.cls)
    iterable: Typed | None = method.implementation(frame, value) if method else None
    if iterable is not None:
        return iterable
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


def _method_of(frame: Frame, function: object, iterable: Typed) -> Any:
    method = frame.built_in_method(function, iterable.type.cls)
    assert method is not None  # `prepare` has accepted it
    return method.implementation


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
    limit_items(frame, expected)
    fits = frame.ir.binary(op.EQUAL, count, expected)
    require(
        frame, fits, ValueError, "cannot unpack ", weak_int(count), f" values into {expected} names"
    )
    return [element(frame, iterable, integer(position)) for position in range(expected)]


def limit_items(frame: Frame, count: int) -> None:
    if count > MAXIMUM_TUPLE:
        problem = f"{count:,} items are over the limit of {MAXIMUM_TUPLE:,} for a tuple"
        raise frame.error(problem, "use a NumPy array")
