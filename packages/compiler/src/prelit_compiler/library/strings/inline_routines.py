"""The routines of strings that are inlined. One whose length is known to be 1 needs no call."""

from __future__ import annotations

from typing import Any

from prelit_abi import boundary
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.strings import building_routines as building
from prelit_compiler.library.strings import searching_routines as searching
from prelit_compiler.library.strings.primitives import code_at, part, set_code
from prelit_compiler.library.strings.python_routines import (
    converted_to_int,
    python_int,
    python_string,
)
from prelit_compiler.library.strings.searching_routines import ASCII_CODES, BEYOND_ASCII

DIALECT = Dialect.MACHINE

_ASCII = "".join(map(chr, range(ASCII_CODES)))
_LARGEST_CODE = 0x10FFFF
#: A character is compared with each of so many, without a call.
_FEW = 16


def are_equal(first: str, second: str) -> bool:
    if len(first) != len(second):
        return False
    if len(first) == 1 or len(second) == 1:
        return code_at(first, 0) == code_at(second, 0)
    return searching.is_at(first, 0, second)


def are_ordered(comparison: Any, first: str, second: str) -> Any:
    if len(first) == 1 and len(second) == 1:
        return comparison(code_at(first, 0), code_at(second, 0))
    return comparison(searching.compare(first, second), 0)


def contains(string: str, wanted: str) -> bool:
    if len(wanted) == 1 and len(string) <= _FEW:
        is_found = False
        for position in range(len(string)):
            is_found |= code_at(string, position) == code_at(wanted, 0)
        return is_found
    return searching.find(string, wanted, 0, len(string)) >= 0


def take_slice(string: str, start: int, stop: int) -> str:
    start, stop = searching.window(string, start, stop)
    start = min(start, stop)
    return part(string, start, stop - start)


def code_of(string: str) -> int:
    if len(string) != 1:
        raise TypeError(f"ord() expected a character, but string of length {len(string)} found")
    return code_at(string, 0)


def character(code: int) -> str:
    if 0 <= code < ASCII_CODES:
        return part(_ASCII, code, 1)
    if not 0 <= code <= _LARGEST_CODE:
        return part(python_string(chr, code), 0, 1)  # its error depends on Python's version
    result = building.new_string(1, 0)
    set_code(result, 0, code)
    return part(result, 0, 1)


def parse_int(string: str) -> int:
    is_plain, number = searching.read_plain_int(string)
    return number if is_plain else converted_to_int(string)


def _kinds_in(string: str) -> int:
    return searching.kind_of(code_at(string, 0)) if len(string) == 1 else searching.kinds_in(string)


def is_ascii(string: str) -> bool:
    return not _kinds_in(string) & BEYOND_ASCII


def has_kinds(string: str, name: str, needed: int, forbidden: int) -> bool:
    """The method `name`, which in ASCII needs one of some kinds of character and forbids others."""
    kinds = _kinds_in(string)
    if kinds & BEYOND_ASCII:
        return bool(python_int(boundary.call_method, name, string))
    return bool(kinds & needed) and not kinds & forbidden


def change_case(string: str, name: str, low: int, high: int, distance: int) -> str:
    if len(string) == 1 and (code := code_at(string, 0)) < ASCII_CODES:
        return part(_ASCII, code + distance if low <= code <= high else code, 1)
    if searching.kinds_in(string) & BEYOND_ASCII:
        return python_string(boundary.call_method, name, string)
    return building.shift_range(string, low, high, distance)


def join(separator: str, items: Any) -> str:
    result, is_first = part(separator, 0, 0), True
    for item in items:
        if separator and not is_first:
            result += separator
        result, is_first = result + item, False
    return result


def replace(string: str, old: str, new: str, count: int = -1) -> str:
    if not old:
        return python_string(boundary.call_method, "replace", string, old, new, count)
    result, start = part(string, 0, 0), 0
    while count and (found := searching.find(string, old, start, len(string))) >= 0:
        result = result + string[start:found] + new
        start, count = found + len(old), count - 1
    return result + string[start:]


def strip(string: str, characters: str | None) -> str:
    return searching.strip_end(searching.strip_start(string, characters), characters)


def remove_prefix(string: str, prefix: str) -> str:
    return string[len(prefix) :] if string.startswith(prefix) else string


def remove_suffix(string: str, suffix: str) -> str:
    return string[: len(string) - len(suffix)] if string.endswith(suffix) else string


def partition(string: str, separator: str) -> tuple[str, str, str]:
    found = string.find(_as_separator(separator))
    start, stop = (found, found + len(separator)) if found >= 0 else (len(string), len(string))
    return string[:start], string[start:stop], string[stop:]


def partition_from_end(string: str, separator: str) -> tuple[str, str, str]:
    found = string.rfind(_as_separator(separator))
    start, stop = (found, found + len(separator)) if found >= 0 else (0, 0)
    return string[:start], string[start:stop], string[stop:]


def _as_separator(separator: str) -> str:
    if not separator:
        raise ValueError("empty separator")
    return separator
