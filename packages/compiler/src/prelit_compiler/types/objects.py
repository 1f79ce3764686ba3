"""The types of strings, and of Python objects that running code can compare but not look into."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi.library_names import canonical
from prelit_compiler.ir.scalars import GLOBAL, HEAP, INT64, OBJECT, OWNER
from prelit_compiler.types.base import Type


class Static(Type):
    """A Python object that is known at compile time, and so has no leaves."""

    def __init__(self, value: Any) -> None:
        value = canonical(value)
        is_text, is_dtype = isinstance(value, str), isinstance(value, np.dtype)
        key = (is_text, value) if is_text or is_dtype else id(value)
        cls = np.dtype if is_dtype else type(value)
        super().__init__(("static", key), cls, [])
        self.value = value

    def joined(self, other: Type) -> Type | None:
        if self.cls is bytes and other.cls is bytes:
            return BYTES
        return STRING if self.cls is str and other.cls is str and not other.scalars else None

    def __str__(self) -> str:
        if self.value is None or isinstance(self.value, np.dtype | str):
            return repr(self.value)
        name = getattr(self.value, "__name__", None)
        return f"{self.cls.__name__} {name}" if isinstance(name, str) else self.cls.__name__


class Decorated(Static):
    """The function behind one of prelit's decorators, with the options that it was given there."""

    def __init__(self, function: Any, fastmath: bool, boundscheck: bool) -> None:
        Type.__init__(self, ("decorated", id(function), fastmath, boundscheck), type(function), [])
        self.value, self.fastmath, self.boundscheck = function, fastmath, boundscheck


class Characters(str):
    """The class that methods dispatch on for a string that is not a constant."""


class String(Type):
    """Its leaves are the address of its code points, their number, and their owner.

    A despecialised one is an argument that could have been a constant; see `frontend.changes`.
    """

    def __init__(self, is_despecialised: bool) -> None:
        super().__init__(("string", is_despecialised), Characters, [HEAP, INT64, OWNER])
        self.python_class = str

    def joined(self, other: Type) -> Type | None:
        if isinstance(other, String):
            return STRING
        return self if other.cls is str and not other.scalars else None


STRING, DESPECIALISED_STRING = String(False), String(True)


class ByteCodes(bytes):
    """The class that methods dispatch on for bytes that are not a literal."""


class Bytes(Type):
    """Its leaves are the address of the bytes, their number, and their owner."""

    def __init__(self) -> None:
        super().__init__("bytes", ByteCodes, [GLOBAL, INT64, OWNER])
        self.python_class = bytes

    def joined(self, other: Type) -> Type | None:
        return self if other.cls is bytes else None


BYTES = Bytes()


class Reference(Type):
    size = 8

    def __str__(self) -> str:
        return "reference"


REFERENCE = Reference("reference", object, [OBJECT])


class MemberOfEnum:
    """The class that methods dispatch on for a `MemberReference`."""


class MemberReference(Reference):
    """In Numba's dialect, a member of an enumeration that is not of ints keeps its class."""

    def __init__(self, enumeration: type) -> None:
        super().__init__(("reference", enumeration), MemberOfEnum, [OBJECT])
        self.python_class = enumeration

    def __str__(self) -> str:
        return self.python_class.__name__


class Member(Type):
    """A member of an IntEnum or IntFlag class. The leaves are its value and its address.

    A flag that a kernel has computed has a null address. `all_bits` is None but for flags, and
    covers the bits up to the highest that the class names.
    """

    def __init__(self, cls: type, all_bits: int | None, keeps_any_bits: bool) -> None:
        super().__init__(("member", cls, all_bits, keeps_any_bits), cls, [INT64, OBJECT])
        self.all_bits = all_bits
        self.keeps_any_bits = keeps_any_bits
