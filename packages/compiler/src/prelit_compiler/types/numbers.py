"""The types of numbers: NumPy's, which are *strong*, and Python's, which are *weak*."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from prelit_compiler.ir.scalars import BOOL, INT64, UINT64, WEAK_FLOAT, Scalar
from prelit_compiler.types.base import Type


class Number(Type):
    """A complex number has two leaves. A weak number's `dtype` is NumPy's default for it.

    A *mixed* integer is what a Python int and a NumPy integer become where they meet. It has the
    NumPy integer's dtype, but may stand for the Python int, and so must never wrap.
    """

    def __init__(self, cls: type, mixed: bool = False) -> None:
        self.mixed = mixed
        self.dtype: np.dtype[Any] = np.dtype(cls)
        self.weak = not issubclass(cls, np.generic)
        self.kind = self.dtype.kind
        self.name = "bool_" if cls is np.bool_ else cls.__name__ if self.weak else self.dtype.name
        count = 2 if self.kind == "c" else 1
        kind, bits = self.kind.replace("c", "f"), 8 * self.dtype.itemsize // count
        self.scalar = BOOL if kind == "b" else Scalar(f"{kind}{bits}", kind, bits)
        if self.weak and kind == "f":
            self.scalar = WEAK_FLOAT
        self.size = self.dtype.itemsize
        super().__init__((self.name, mixed), cls, [self.scalar] * count)

    def __str__(self) -> str:
        return self.name


class _UnsignedInt(Number):
    """A Python int from 0 to 2**64 - 1: a large constant, or what a mask of 64 bits leaves."""

    def __init__(self) -> None:
        super().__init__(int)
        self.kind, self.name, self.scalar = "u", "unsigned int", UINT64
        Type.__init__(self, self.name, int, [UINT64])

    def __str__(self) -> str:
        return "int"


class Time(Number):
    """A datetime64, of the kind "M", or a timedelta64, of the kind "m". Its leaf counts *ticks*.

    The lowest count stands for NaT. `library.scalars.times` has the conversions and operators.
    """

    def __init__(self, dtype: np.dtype[Any]) -> None:
        super().__init__(np.int64)
        self.dtype, self.kind, self.name = dtype, dtype.kind, dtype.name
        Type.__init__(self, self.name, dtype.type, [INT64])


@cache
def _time(name: str) -> Time:
    return Time(np.dtype(name))


class _ByName(dict[str, Number]):
    """Times have too many units to list, so each of their types is made on first use."""

    def __missing__(self, name: str) -> Number:
        if not name.startswith(("datetime64", "timedelta64")):
            raise KeyError(name)
        return _time(name)


_STRONG = [Number(np.dtype(np.dtype(code).name).type) for code in "?bhiqBHIQefdFD"]
PYTHON_BOOL, INT, FLOAT, COMPLEX = _WEAK = [Number(cls) for cls in (bool, int, float, complex)]
NUMBERS = _ByName({number.name: number for number in _STRONG + _WEAK})
WEAK_OF_KIND = {number.kind: number for number in _WEAK} | {"u": INT}
UNSIGNED_INT = _UnsignedInt()
PYTHON_INTS = INT, UNSIGNED_INT
_BY_DTYPE = {number.dtype: number for number in _STRONG}
_MIXED = {x.dtype: Number(x.cls, mixed=True) for x in _STRONG if x.kind in "biu"}


def number_of(dtype: np.dtype[Any]) -> Number | None:
    return _time(dtype.name) if dtype.kind in "mM" else _BY_DTYPE.get(dtype)


def as_mixed(number: Number) -> Number:
    """The mixed form of a NumPy integer. Any other number has none, and stays as it is."""
    return number if number.weak else _MIXED.get(number.dtype, number)


def as_plain(number: Number) -> Number:
    return _BY_DTYPE[number.dtype] if number.mixed else number


def may_be_python_int(type_: Type) -> bool:
    return isinstance(type_, Number) and (type_.mixed or (type_.weak and type_.kind in "biu"))


def real_part(number: Number) -> Number:
    if number.kind != "c":
        return number
    return FLOAT if number.weak else NUMBERS[f"float{number.scalar.bits}"]
