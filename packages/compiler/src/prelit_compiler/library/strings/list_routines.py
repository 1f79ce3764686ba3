"""Split a string. The words are views of it, and are appended to a list that the caller makes."""

from __future__ import annotations

from typing import Any

from prelit_abi import boundary
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.boundary.calling import held_object, in_python
from prelit_compiler.library.memory.primitives import c_call, out_of_line
from prelit_compiler.library.strings.building_routines import from_object
from prelit_compiler.library.strings.primitives import code_at, part
from prelit_compiler.library.strings.searching_routines import find, is_space
from prelit_compiler.types.heap import Address

DIALECT = Dialect.MACHINE
SPECIALISES = False


@out_of_line
def split(words: list[str], string: str, separator: str, limit: int) -> None:
    if not separator:
        raise ValueError("empty separator")
    start = 0
    while len(words) != limit and (found := find(string, separator, start, len(string))) >= 0:
        words.append(part(string, start, found - start))
        start = found + len(separator)
    words.append(part(string, start, len(string) - start))


@out_of_line
def split_at_spaces(words: list[str], string: str, limit: int) -> None:
    start = 0
    while start < len(string):
        if is_space(code_at(string, start)):
            start += 1
            continue
        stop = len(string) if len(words) == limit else start + 1
        while stop < len(string) and not is_space(code_at(string, stop)):
            stop += 1
        words.append(part(string, start, stop - start))
        start = stop


@out_of_line
def extend_from_python(words: list[str], *arguments: Any) -> None:
    """Nothing else has the list that the method gives, so reading it needs no GIL."""
    _extend(words, held_object(in_python(boundary.call_method, *arguments)))


@out_of_line
def _extend(words: list[str], given: Address) -> None:
    """As a call, it keeps the list's holder alive to the end."""
    for position in range(c_call("PyList_Size", int, given)):
        words.append(from_object(c_call("PyList_GetItem", Address, given, position)))
