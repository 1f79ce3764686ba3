"""The types of constants."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from prelit.numba.types.abstract import ConstSized, Dummy, Literal, Type
from prelit.numba.types.basic import unicode_type
from prelit.numba.types.scalars import Boolean, Integer, boolean, int64, uint64


class _Constant(Literal):
    def __init__(self, value: Any, literal_type: Type) -> None:
        self.literal_value, self.literal_type = value, literal_type
        Type.__init__(self, f"Literal[{type(value).__name__}]({value})", ("literal", value))

    def cast_python_value(self, value: Any) -> Any:
        return self.literal_type.cast_python_value(value)


class IntegerLiteral(_Constant, Integer):
    def __init__(self, value: int) -> None:
        self.bitwidth, self.signed = 64, value <= int64.maxval
        super().__init__(value, int64 if self.signed else uint64)


class BooleanLiteral(_Constant, Boolean):
    def __init__(self, value: bool) -> None:
        super().__init__(value, boolean)


class StringLiteral(_Constant, Dummy):
    def __init__(self, value: str) -> None:
        super().__init__(value, unicode_type)


class LiteralList(Literal, ConstSized):
    """A list display whose items share no type. Its `literal_value` lists their types."""

    def __init__(self, literal_value: Iterable[Type]) -> None:
        self.literal_value, self.literal_type = list(literal_value), self
        self.types, self.count = tuple(self.literal_value), len(self.literal_value)
        name = f"LiteralList(({', '.join(map(str, self.types))}))"
        super().__init__(name, ("literal list", *(each.form for each in self.types)))


class LiteralStrKeyDict(Literal, ConstSized):
    """The same for a dict. Its `literal_value` has the type of the value for that of each key."""

    def __init__(self, literal_value: Mapping[Type, Type]) -> None:
        self.literal_value, self.literal_type = dict(literal_value), self
        self.types, self.count = tuple(literal_value.values()), len(literal_value)
        columns = (("tuple", *(each.form for each in x)) for x in (literal_value, self.types))
        super().__init__(f"LiteralStrKey[Dict]({self.literal_value})", ("literal dict", *columns))


_OF_CLASS: dict[type, Any] = {int: IntegerLiteral, bool: BooleanLiteral, str: StringLiteral}


def maybe_literal(value: Any) -> Literal | None:
    return _OF_CLASS[type(value)](value) if type(value) in _OF_CLASS else None


def literal(value: Any) -> Literal:
    found = maybe_literal(value)
    if found is None:
        from prelit.numba.errors import LiteralTypingError

        raise LiteralTypingError(f"{type(value)} cannot be used as a literal")
    return found
