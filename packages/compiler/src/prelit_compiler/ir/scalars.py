"""The types of the IR's values: numbers and pointers."""

from __future__ import annotations

from typing import NamedTuple


class Scalar(NamedTuple):
    """`kind` is NumPy's letter, or "p" for a pointer, whose name is its address space."""

    name: str
    kind: str
    bits: int


def number_scalar(kind: str, bits: int) -> Scalar:
    return Scalar(f"{kind}{bits}", kind, bits)


BOOL = Scalar("bool", "b", 8)
INT32 = number_scalar("i", 32)
INT64, UINT64 = number_scalar("i", 64), number_scalar("u", 64)
FLOAT16, FLOAT32, FLOAT64 = (number_scalar("f", bits) for bits in (16, 32, 64))
#: A Python float. Each target chooses its width.
WEAK_FLOAT = Scalar("float", "f", 64)
GLOBAL, LOCAL, PRIVATE, OBJECT = (
    Scalar(space, "p", 64) for space in ("global*", "local*", "private*", "object*")
)
#: An address within the structures of the runtime or of Python, and never that of an array's data.
HEAP = Scalar("heap*", "p", 64)
#: What keeps memory alive; see `prelit_abi.heap`.
OWNER = Scalar("owner*", "p", 64)


def integer_range(scalar: Scalar) -> tuple[int, int]:
    if scalar.kind == "i":
        return -(1 << scalar.bits - 1), (1 << scalar.bits - 1) - 1
    return 0, 1 if scalar.kind == "b" else (1 << scalar.bits) - 1
