"""What every type of the language has. Its values are made of *leaves*, the scalars of the IR."""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler.ir.scalars import Scalar


class Type:
    """Types are equal if their keys are. `cls` is the class that methods dispatch on."""

    #: Whether it has items or fields of a type that a later store may still settle.
    is_provisional = False
    #: Whether it is an array expression that is still to be computed; see `frontend.fusion`.
    is_lazy = False

    def __init__(self, key: object, cls: type, scalars: Sequence[Scalar]) -> None:
        self.key = key
        self.cls = cls
        #: What `type()` gives, and users' overloads see, if methods dispatch on a class of ours.
        self.python_class = cls
        self.scalars = tuple(scalars)
        self._hash = hash(key)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Type) and self.key == other.key)

    def __hash__(self) -> int:
        return self._hash

    def joined(self, other: Type) -> Type | None:
        """A type on the heap may say here what it becomes where it meets a different one.

        The method of `conversions.widen` for the class of that type then converts the values.
        """
        return None

    def __str__(self) -> str:
        return self.python_class.__name__
