"""Numbers, booleans and the members of enumerations."""

from __future__ import annotations

from functools import total_ordering
from typing import Any

import numpy as np

from prelit.numba.types.abstract import Dummy, Hashable, Type


class Boolean(Hashable):
    def __init__(self, name: str) -> None:
        super().__init__(name, "bool_")

    def cast_python_value(self, value: Any) -> bool:
        return bool(value)


@total_ordering
class Number(Hashable):
    """Numbers of one family are ordered by their width."""

    def __init__(self, name: str) -> None:
        super().__init__(name, name)
        self.bitwidth = 8 * np.dtype(name).itemsize

    def cast_python_value(self, value: Any) -> Any:
        return np.dtype(self.name).type(value)

    def __lt__(self, other: Any) -> bool:
        if type(other) is not type(self) or self.name[0] != other.name[0]:
            return NotImplemented
        return self.bitwidth < other.bitwidth


class Integer(Number):
    def __init__(self, name: str, bitwidth: int | None = None, signed: bool | None = None) -> None:
        super().__init__(name)
        self.signed = name.startswith("int")

    @classmethod
    def from_bitwidth(cls, bitwidth: int, signed: bool = True) -> Integer:
        return cls(f"int{bitwidth}" if signed else f"uint{bitwidth}")

    @property
    def minval(self) -> int:
        return -(1 << self.bitwidth - 1) if self.signed else 0

    @property
    def maxval(self) -> int:
        return self.minval + (1 << self.bitwidth) - 1


class Float(Number): ...


class Complex(Number):
    def __init__(self, name: str, underlying_float: Float) -> None:
        super().__init__(name)
        self.underlying_float = underlying_float


class EnumMember(Type):
    basename = "Enum"

    def __init__(self, cls: type, dtype: Type) -> None:
        self.instance_class, self.dtype = cls, dtype
        super().__init__(f"{self.basename}<{dtype}>({cls.__name__})", ("member", ("object", cls)))


class IntEnumMember(EnumMember):
    basename = "IntEnum"


class EnumClass(Dummy):
    member_class = EnumMember

    def __init__(self, cls: type, dtype: Type) -> None:
        self.instance_class, self.dtype = cls, dtype
        self.member_type = self.member_class(cls, dtype)
        name = f"{self.member_class.basename} class<{dtype}>({cls.__name__})"
        super().__init__(name, ("object", cls))


class IntEnumClass(EnumClass):
    member_class = IntEnumMember


boolean = Boolean("bool")
int8, int16, int32, int64 = (Integer(f"int{bits}") for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (Integer(f"uint{bits}") for bits in (8, 16, 32, 64))
float16, float32, float64 = (Float(f"float{bits}") for bits in (16, 32, 64))
complex64, complex128 = Complex("complex64", float32), Complex("complex128", float64)

signed_domain = frozenset({int8, int16, int32, int64})
unsigned_domain = frozenset({uint8, uint16, uint32, uint64})
integer_domain = signed_domain | unsigned_domain
real_domain = frozenset({float32, float64})
complex_domain = frozenset({complex64, complex128})
number_domain = integer_domain | real_domain | complex_domain
