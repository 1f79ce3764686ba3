"""The two states of an integer that Python has no class for.

A *mixed* integer is a NumPy integer that a Python int has become, and that must not wrap.
An `Overflowed` stands for a result that did not fit. Compiled code raises only if more than the
low bits of such a result are used, so here the error waits for such a use.
"""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from prelit.interpreter.errors import current_place, show

SMALLEST, LARGEST = -(1 << 63), (1 << 63) - 1


def _mixed_class(plain: type) -> type:
    members = {"__repr__": lambda self: repr(plain(self)), "__module__": plain.__module__}
    return type(plain.__name__, (plain,), members)


# By type code, since `long` and `long long` are two classes even where they are one dtype.
MIXED: dict[type, type] = {
    np.dtype(code).type: _mixed_class(np.dtype(code).type) for code in "bhilqBHILQ"
}
PLAIN: dict[type, type] = {mixed: plain for plain, mixed in MIXED.items()}
LIMITS: dict[type, tuple[int, int]] = {int: (SMALLEST, LARGEST)} | {
    cls: (int(np.iinfo(plain).min), int(np.iinfo(plain).max))
    for plain, mixed in MIXED.items()
    for cls in (plain, mixed)
}


class Overflowed:
    """An integer of class `cls`, of which only the lowest `width` bits are known: `bits`."""

    def __init__(self, cls: type, bits: int, width: int, origin: Overflowed | None = None) -> None:
        self.cls, self.width = cls, width
        self.bits = bits % (1 << width)
        self.place: Any = current_place() if origin is None else origin.place

    def refuse(self, *_: object) -> NoReturn:
        if self.cls is int:
            problem = (
                "this Python int does not fit in 64 bits with a sign; use a float, or keep its low "
                "bits with `& MASK`, or compute in np.int64 or np.uint64 to wrap on purpose"
            )
        else:
            dtype = np.dtype(PLAIN[self.cls])
            wider = "" if dtype.itemsize == 8 else "from np.int64(0) for a wider type, or "
            problem = (
                f"this integer does not fit in {dtype}, the type that a Python int took on meeting "
                f"one; start {wider}from np.{dtype}(0) to wrap on purpose"
            )
        raise OverflowError(f"{problem}\n{show(self.place)}")

    __bool__ = __index__ = __repr__ = __format__ = __eq__ = __hash__ = refuse


def width_of(cls: type) -> int:
    low, high = LIMITS[cls]
    return (high - low).bit_length()


def fitted(value: int, cls: type = int) -> Any:
    low, high = LIMITS[cls]
    return cls(value) if low <= value <= high else Overflowed(cls, value, width_of(cls))


def exactly(value: Any) -> Any:
    """Raise now if this has overflowed."""
    return value.refuse() if type(value) is Overflowed else value


def as_plain(value: Any) -> Any:
    return PLAIN[type(value)](value) if type(value) in PLAIN else value


def standing_for(mixed: Any, *sources: Any) -> Any:
    """Note on a mixed integer whether Python would hold an int here, as it does of `sources`."""
    if type(mixed) in PLAIN:
        mixed.is_python_int = all(map(is_python_int, sources))
    return mixed


def is_python_int(value: Any) -> bool:
    return type(value) in (int, bool) or getattr(value, "is_python_int", False)


def may_be_python_int(value: Any) -> bool:
    return type(value) in (int, bool, Overflowed) or type(value) in PLAIN


def for_update(old: Any, operand: Any) -> Any:
    """Prepare the operand of `old += operand` or the like, which keeps the nature of `old`."""
    if not may_be_python_int(old):
        return as_plain(operand)
    is_narrow = type(operand) in MIXED and operand.itemsize < 8
    return MIXED[type(operand)](operand) if is_narrow else operand


def inherited_class(cls: type, operands: tuple[Any, ...]) -> type:
    """The class of a result that NumPy gives as `cls`: mixed, if an operand makes it so."""
    is_wide = any(type(each) in MIXED and each.itemsize == 8 for each in operands)
    is_mixed = any(type(each) in PLAIN for each in operands)
    return MIXED.get(cls, cls) if is_mixed and not is_wide else cls
