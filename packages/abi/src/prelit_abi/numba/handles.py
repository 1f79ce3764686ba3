"""Handles: Python's objects for what lies on the compiled heap, such as a `typed.List`.

A handle has a type and a capsule, which holds one reference to a block and releases it when it
goes. The form of the type alone decides how the block is laid out, so all compiled code agrees.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self, TypeVar

from prelit_abi.describe import Unsupported
from prelit_abi.language import SelfDescribing

F = TypeVar("F", bound=Callable[..., Any])

#: The object whose `_answer` tells the compiler about these types.
ANSWERS = "prelit.numba.handles:answers"
_UNTYPED = "which has no type yet; store an item in it, or make it with its types"


class Handle(SelfDescribing):
    """A container that has had no item yet has None for its type, and no capsule."""

    __slots__ = ("_handle_capsule", "_handle_type")
    _handle_capsule: object
    _handle_type: Any

    @classmethod
    def _numba_box_(cls, type_: Any, capsule: object) -> Self:
        """Compiled code calls this to give a value to Python."""
        handle = object.__new__(cls)
        handle._handle_capsule, handle._handle_type = capsule, type_
        return handle

    @property
    def _numba_type_(self) -> Any:
        return self._handle_type

    @property
    def _numba_form(self) -> Any:
        if self._handle_type is None:
            raise Unsupported(f"a {type(self).__name__}, {_UNTYPED}")
        return self._handle_type.form

    def _describe(self, mode: str) -> tuple[Any, ...]:
        if self._handle_type is None:
            return "unsupported", f"a {type(self).__name__}, {_UNTYPED}"
        kind, *details = self._handle_type._describe(mode)
        return "handle" if kind == "numba type" else kind, *details

    @property
    def _mentioned_objects(self) -> Any:
        return self._handle_type._mentioned_objects


def compiled_as(name: str) -> Callable[[F], F]:
    """Compiled code does not read this function, but calls the dialect's stand-in of that name.

    A class has the attribute `_compiled_as` for the same purpose.
    """

    def mark(function: F) -> F:
        function._compiled_as = name  # type: ignore[attr-defined]
        return function

    return mark
