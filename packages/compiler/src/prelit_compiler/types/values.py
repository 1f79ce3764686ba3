"""A typed value: a type, and the IR's values for its leaves. The front end computes with these."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.ir.scalars import BOOL, INT64
from prelit_compiler.syntax.sites import Site
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.numbers import INT, NUMBERS, PYTHON_BOOL, UNSIGNED_INT, Number, number_of
from prelit_compiler.types.objects import Static


class Typed:
    """`origin` is where a variable was given this value."""

    __slots__ = ("leaves", "origin", "type")

    def __init__(self, type_: Type, leaves: Iterable[Value] = (), origin: Site | None = None):
        self.type = type_
        self.leaves = tuple(leaves)
        self.origin = origin

    @property
    def leaf(self) -> Value:
        return self.leaves[0]

    @property
    def kind(self) -> str:
        """A number's or a compound's kind, else nothing."""
        return getattr(self.type, "kind", "")

    @property
    def constant(self) -> Any:
        """The value of a real number that is known at compile time, else None."""
        known = isinstance(self.type, Number) and self.kind not in "cmM"
        return self.leaf.value if known and isinstance(self.leaf, Constant) else None

    @property
    def object(self) -> Any:
        """The object of a static value, else `DYNAMIC`."""
        return self.type.value if isinstance(self.type, Static) else DYNAMIC

    @property
    def members(self) -> list[Typed]:
        assert isinstance(self.type, Compound)
        members, start = [], 0
        for member in self.type.members:
            members.append(Typed(member, self.leaves[start : start + len(member.scalars)]))
            start += len(member.scalars)
        return members

    @property
    def is_list(self) -> bool:
        """Whether it is the list that a starred target gets, which kernels treat as a tuple."""
        return isinstance(self.type, Compound) and self.kind == "tuple" and self.type.tag is list

    @property
    def is_record(self) -> bool:
        """Whether it is a named tuple or a dataclass, as a value or on the heap."""
        return self.kind in ("record", "mutable record")

    @property
    def is_dataclass(self) -> bool:
        return self.is_record and not issubclass(self.type.cls, tuple)

    def is_integer(self) -> bool:
        return self.kind in ("i", "u", "b")


def static(value: Any) -> Typed:
    return Typed(Static(value))


def compound(kind: str, members: Sequence[Typed], tag: Any = None) -> Typed:
    leaves = [leaf for member in members for leaf in member.leaves]
    return Typed(Compound(kind, [member.type for member in members], tag), leaves)


def weak_int(value: Value | int) -> Typed:
    return Typed(INT, [value if isinstance(value, Value) else Constant(INT64, value)])


def weak_bool(value: Value | bool) -> Typed:
    return Typed(PYTHON_BOOL, [value if isinstance(value, Value) else Constant(BOOL, value)])


def literal(value: Any) -> Typed:
    """The typed value of a number, of a tuple of literals, or of any object as itself."""
    if type(value) is tuple:
        return compound("tuple", [literal(item) for item in value])
    if isinstance(value, np.datetime64 | np.timedelta64):
        number, value = NUMBERS[value.dtype.name], int(value.view(np.int64))
    elif isinstance(value, np.number | np.bool_) and (strong := number_of(value.dtype)):
        number, value = strong, value.item()
    elif type(value) is int and 1 << 63 <= value < 1 << 64:
        number = UNSIGNED_INT
    elif type(value) in (bool, int, float, complex):
        number = NUMBERS[type(value).__name__]
    else:
        return static(value)
    parts = (value.real, value.imag) if number.kind == "c" else (value,)
    return Typed(number, [Constant(number.scalar, part) for part in parts])


#: The `object` of a value that is not static.
DYNAMIC: Any = type("Dynamic", (), {})()
NONE = static(None)
#: The value of `yield from`, on which nothing is defined.
NOT_KEPT = static(type("DroppedResult", (), {})())
#: What a variable holds before it is assigned.
UNBOUND = static(type("Unbound", (), {})())
