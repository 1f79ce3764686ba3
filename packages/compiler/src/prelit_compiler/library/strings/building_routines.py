"""Make new strings.

A string's block starts with a word that holds the address after its last code point in use. A
string that ends just there can grow into the spare room, since no view reaches beyond that address.
That makes `text += piece` in a loop take linear time, as it does in CPython.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi import WORD, heap
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.memory.primitives import (
    block_of,
    c_call,
    context,
    out_of_line,
    swap_if,
    thread_safe,
)
from prelit_compiler.library.memory.runtime_routines import HEADER_BYTES, allocate
from prelit_compiler.library.strings.primitives import (
    CODE_BYTES,
    address_at,
    code_at,
    part,
    set_code,
    string_in,
)
from prelit_compiler.types.heap import Address

DIALECT = Dialect.MACHINE
SPECIALISES = False

_END_IN_USE = heap.BLOCK_HEADER
_LARGEST_INT = (1 << 63) - 1
_MOST_DIGITS = 19
_ZERO, _MINUS = ord("0"), ord("-")


@out_of_line
def new_string(length: int, spare: int) -> str:
    """Its code points are not set yet."""
    owner = allocate(0, CODE_BYTES, WORD // CODE_BYTES + length + spare)
    string = string_in(owner, HEADER_BYTES + WORD, length)
    block_of(owner)[_END_IN_USE] = address_at(string, length)
    return string


def _copy(target: str, position: int, source: str) -> None:
    size = len(source) * CODE_BYTES
    c_call("memcpy", Address, address_at(target, position), address_at(source, 0), size)


def _claim(end_in_use: Address, end: int, new_end: int) -> bool:
    """Only one thread can have the spare room of a shared string."""
    if context()[heap.CONTEXT_THREAD] | context()[heap.CONTEXT_SHARING]:
        return swap_if(end_in_use, end, new_end)
    end_in_use[0] = new_end
    return True


@thread_safe
def concatenate(first: str, second: str) -> str:
    if not second:
        return first
    if not first:
        return second
    length, block = len(first) + len(second), block_of(first)
    if block and block[_END_IN_USE] == int(address_at(first, len(first))):
        limit = int(block) + HEADER_BYTES + block[heap.BLOCK_ITEMS] * CODE_BYTES
        end, new_end = int(address_at(first, len(first))), int(address_at(first, length))
        if new_end <= limit and _claim(block + _END_IN_USE * WORD, end, new_end):
            _copy(first, len(first), second)
            return part(first, 0, length)
    result = new_string(length, length // 2 + 4)
    _copy(result, 0, first)
    _copy(result, len(first), second)
    return result


@out_of_line
def repeat(string: str, count: int) -> str:
    if count <= 0 or not string:
        return part(string, 0, 0)
    if count > _LARGEST_INT // len(string):
        raise OverflowError("repeated string is too long")
    result, done = new_string(len(string) * count, 0), len(string)
    _copy(result, 0, string)
    while done < len(result):
        _copy(result, done, part(result, 0, min(done, len(result) - done)))
        done *= 2
    return result


def _bound_of_slice(bound: int, length: int, step: int) -> int:
    lowest = -1 if step < 0 else 0
    return max(bound + length, lowest) if bound < 0 else min(bound, length + lowest)


@out_of_line
def take_steps(string: str, start: Any, stop: Any, step: int) -> str:
    if step == 0:
        raise ValueError("slice step cannot be zero")
    length, step = len(string), max(step, -_LARGEST_INT)
    first, end = (0, length) if step > 0 else (length - 1, -1)
    if start is not None:
        first = _bound_of_slice(start, length, step)
    if stop is not None:
        end = _bound_of_slice(stop, length, step)
    distance = end - first if step > 0 else first - end
    result = new_string((distance - 1) // abs(step) + 1 if distance > 0 else 0, 0)
    for position in range(len(result)):
        set_code(result, position, code_at(string, first + position * step))
    return result


@out_of_line
def shift_range(string: str, low: int, high: int, distance: int) -> str:
    """Move the code points from `low` to `high`, which changes the case of ASCII letters."""
    result = new_string(len(string), 0)
    for position in range(len(string)):
        code = code_at(string, position)
        set_code(result, position, code + distance if low <= code <= high else code)
    return result


@out_of_line
def from_int(number: int) -> str:
    start = length = _MOST_DIGITS + 1
    result, left, ten = new_string(length, 0), np.uint64(abs(number)), np.uint64(10)
    while left or start == length:
        start -= 1
        set_code(result, start, _ZERO + int(left % ten))
        left //= ten
    if number < 0:
        start -= 1
        set_code(result, start, _MINUS)
    return part(result, start, length - start)


@out_of_line
def from_object(given: Address) -> str:
    """Copy a Python string. It cannot change, and the caller keeps it alive: no GIL is needed."""
    result = new_string(c_call("PyUnicode_GetLength", int, given), 0)
    c_call("PyUnicode_AsUCS4", Address, given, address_at(result, 0), len(result), np.int32(0))
    return result


def to_object(string: str) -> Address:
    kind, data = np.int32(CODE_BYTES), address_at(string, 0)
    result: Address = c_call("PyUnicode_FromKindAndData", Address, kind, data, len(string))
    return result
