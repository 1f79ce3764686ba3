"""What routines need to take strings apart. `views` has their meaning. None is checked."""

from __future__ import annotations

from typing import Any

from prelit_compiler.types.heap import Address

CODE_BYTES = 4


def code_at(string: str, position: int) -> int:
    raise TypeError("only compiled code can call this")


def set_code(string: str, position: int, code: int) -> None:
    """Only for a new string, which nothing else has seen yet."""
    raise TypeError("only compiled code can call this")


def address_at(string: str, position: int) -> Address:
    """Using the address keeps the string alive."""
    raise TypeError("only compiled code can call this")


def part(string: Any, start: int, length: int) -> str:
    """A view that shares the string's memory."""
    raise TypeError("only compiled code can call this")


def string_in(owner: Any, distance: int, length: int) -> str:
    """A view that starts so many bytes after the start of a block."""
    raise TypeError("only compiled code can call this")
