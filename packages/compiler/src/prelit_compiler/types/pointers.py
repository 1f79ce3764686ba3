"""The types of C's pointers, which only Numba's dialect has."""

from __future__ import annotations

from typing import Any

from prelit_abi.numba.forms import show_form
from prelit_compiler.ir.scalars import GLOBAL, INT64, OWNER
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import Pointing
from prelit_compiler.types.objects import Static


class Pointer(Type):
    """Its leaves are the address, and the owner of the array that it came from, or 0."""

    kind = "pointer"

    def __init__(self, form: Any) -> None:
        super().__init__(form, Pointing, [GLOBAL, OWNER])
        self.form = form

    def __str__(self) -> str:
        return show_form(self.form)


class FunctionPointer(Type):
    """Its convention is "C", "C with the GIL", or "any".

    With the last, a negative address is that of an entry which takes a frame; see
    `prelit_abi.numba.foreign`.
    """

    kind = "function pointer"

    def __init__(self, form: Any, convention: str = "any") -> None:
        super().__init__((form, convention), Pointing, [INT64])
        self.form, self.convention = form, convention

    def joined(self, other: Type) -> Type | None:
        return FunctionPointer(self.form) if self._can_point_to(other) else None

    def _can_point_to(self, other: Type) -> bool:
        if isinstance(other, FunctionPointer):
            conventions = self.convention, other.convention
            return other.form == self.form and "C with the GIL" not in conventions
        if isinstance(other, Compound) and other.kind in ("union", "declared function"):
            return all(map(self._can_point_to, other.members[other.kind == "union" :]))
        return isinstance(other, Static) and hasattr(type(other.value), "_entry_for")

    def __str__(self) -> str:
        return show_form(self.form)
