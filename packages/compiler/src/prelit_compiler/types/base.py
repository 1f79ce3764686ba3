"""What every type of the language has. Its values are made of *leaves*, the scalars of the IR."""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler.ir.scalars import Scalar


class Type:
    """Types are equal if their keys are. `cls` is the class that methods dispatch on."""

    def __init__(self, key: object, cls: type, scalars: Sequence[Scalar]) -> None:
        self.key = key
        self.cls = cls
        self.scalars = tuple(scalars)
        self._hash = hash(key)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Type) and self.key == other.key)

    def __hash__(self) -> int:
        return self._hash

    def __str__(self) -> str:
        return self.cls.__name__
