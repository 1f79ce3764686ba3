"""Compare, hash and search strings. Nothing here allocates."""

from __future__ import annotations

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.memory.primitives import c_call, out_of_line
from prelit_compiler.library.strings.primitives import CODE_BYTES, address_at, code_at, part

DIALECT = Dialect.MACHINE
SPECIALISES = False

#: The kinds of character, as bits. All but the last are within ASCII.
LOWER, UPPER, DIGIT, SPACE, OTHER, BEYOND_ASCII = (1 << bit for bit in range(6))
ASCII_CODES = 128
#: The odd number nearest to 2**64 over the golden ratio, with a sign.
_MULTIPLIER = -0x61C8864680B583EB
#: An int of so many digits always fits in 64 bits.
_SAFE_DIGITS = 18
_ZERO, _MINUS = ord("0"), ord("-")


def _kind_in_ascii(character: str) -> int:
    tests = {LOWER: str.islower, UPPER: str.isupper, DIGIT: str.isdigit, SPACE: str.isspace}
    return next((kind for kind, test in tests.items() if test(character)), OTHER)


#: A table in the form of a string, whose code points are the kinds.
_KINDS = "".join(chr(_kind_in_ascii(chr(code))) for code in range(ASCII_CODES)) + chr(BEYOND_ASCII)


def kind_of(code: int) -> int:
    return code_at(_KINDS, min(code, ASCII_CODES))


@out_of_line
def kinds_in(string: str) -> int:
    kinds = 0
    for position in range(len(string)):
        kinds |= kind_of(code_at(string, position))
    return kinds


def is_at(string: str, position: int, wanted: str) -> bool:
    """`wanted` must fit there."""
    here, size = address_at(string, position), len(wanted) * CODE_BYTES
    return not c_call("memcmp", np.int32, here, address_at(wanted, 0), size)


@out_of_line
def compare(first: str, second: str) -> int:
    """A number with the sign that `first - second` would have."""
    for position in range(min(len(first), len(second))):
        if difference := code_at(first, position) - code_at(second, position):
            return difference
    return len(first) - len(second)


@out_of_line
def hash_of(string: str) -> int:
    """For compiled dicts and sets. It is not Python's, which differs between processes."""
    state = len(string)
    for position in range(len(string)):
        state = ((state ^ (state >> 29)) + code_at(string, position)) * _MULTIPLIER
    return state ^ (state >> 32)


def window(string: str, start: int, stop: int) -> tuple[int, int]:
    """The bounds of a search. A start beyond the end stays there, so that not even "" is found."""
    length = len(string)
    start = max(start + length, 0) if start < 0 else min(start, length + 1)
    return start, max(stop + length, 0) if stop < 0 else min(stop, length)


@out_of_line
def find(string: str, wanted: str, start: int, stop: int) -> int:
    start, stop = window(string, start, stop)
    if not wanted:
        return start if start <= stop else -1
    first = code_at(wanted, 0)
    for position in range(start, stop - len(wanted) + 1):
        if code_at(string, position) == first:
            if len(wanted) == 1 or is_at(string, position, wanted):
                return position
    return -1


@out_of_line
def find_last(string: str, wanted: str, start: int, stop: int) -> int:
    start, stop = window(string, start, stop)
    position = stop - len(wanted)
    while position >= start:
        if not wanted or code_at(string, position) == code_at(wanted, 0):
            if is_at(string, position, wanted):
                return position
        position -= 1
    return -1


def _found(position: int) -> int:
    if position < 0:
        raise ValueError("substring not found")
    return position


def index(string: str, wanted: str, start: int, stop: int) -> int:
    return _found(find(string, wanted, start, stop))


def last_index(string: str, wanted: str, start: int, stop: int) -> int:
    return _found(find_last(string, wanted, start, stop))


@out_of_line
def count(string: str, wanted: str, start: int, stop: int) -> int:
    total = 0
    while (position := find(string, wanted, start, stop)) >= 0:
        total, start = total + 1, position + max(len(wanted), 1)
    return total


def starts_with(string: str, prefixes: tuple[str, ...], start: int, stop: int) -> bool:
    start, stop = window(string, start, stop)
    for prefix in prefixes:
        if len(prefix) <= stop - start and is_at(string, start, prefix):
            return True
    return False


def ends_with(string: str, suffixes: tuple[str, ...], start: int, stop: int) -> bool:
    start, stop = window(string, start, stop)
    for suffix in suffixes:
        if len(suffix) <= stop - start and is_at(string, stop - len(suffix), suffix):
            return True
    return False


def is_space(code: int) -> bool:
    """Unicode's spaces have been the same since before Python 3.11."""
    if code < ASCII_CODES:
        return kind_of(code) == SPACE
    others = 0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000
    return 0x2000 <= code <= 0x200A or code in others


def _is_stripped(string: str, position: int, characters: str | None) -> bool:
    if characters is None:
        return is_space(code_at(string, position))
    return find(characters, part(string, position, 1), 0, len(characters)) >= 0


@out_of_line
def strip_start(string: str, characters: str | None) -> str:
    start = 0
    while start < len(string) and _is_stripped(string, start, characters):
        start += 1
    return part(string, start, len(string) - start)


@out_of_line
def strip_end(string: str, characters: str | None) -> str:
    stop = len(string)
    while stop > 0 and _is_stripped(string, stop - 1, characters):
        stop -= 1
    return part(string, 0, stop)


@out_of_line
def read_plain_int(string: str) -> tuple[bool, int]:
    """Whether it is a few digits after an optional minus, and if so their value."""
    start = int(len(string) > 0 and code_at(string, 0) == _MINUS)
    if not 0 < len(string) - start <= _SAFE_DIGITS:
        return False, 0
    number = 0
    for position in range(start, len(string)):
        digit = code_at(string, position) - _ZERO
        if not 0 <= digit <= 9:
            return False, 0
        number = 10 * number + digit
    return True, -number if start else number
