"""The work on lists. The first `length` items of a list's `buffer` are in use, of `capacity`.

Growing may move the buffer, so no routine holds it while anything could add to the list.
"""

from __future__ import annotations

import sys
from typing import Any

from prelit_abi import WORD, heap
from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.library.containers.common import untyped
from prelit_compiler.library.containers.equality import are_equal
from prelit_compiler.library.containers.item_types import admit, as_sought
from prelit_compiler.library.memory.items import as_buffer, item_layout
from prelit_compiler.library.memory.primitives import (
    as_address,
    block_of,
    c_call,
    clear_item,
    count_references,
    move_items,
    out_of_line,
    uninterrupted,
)
from prelit_compiler.library.memory.runtime_routines import HEADER_BYTES, resize_buffer
from prelit_compiler.types.heap import Address
from prelit_compiler.types.values import weak_int

DIALECT = Dialect.MACHINE
SPECIALISES = False

_LEAST_CAPACITY = 4
_LONGEST = sys.maxsize

as_position = intrinsic(lambda frame, index: weak_int(as_index(frame, index)))


# Adding items


def reserve(items: Any, length: int) -> None:
    if length > items.capacity:
        _grow(untyped(items), length, *item_layout(items.buffer))


@out_of_line
def _grow(items: Any, length: int, owners: int, item_bytes: int) -> None:
    capacity = max(length, 2 * items.capacity, _LEAST_CAPACITY)
    resize_buffer(items, owners, item_bytes, capacity)
    items.capacity = capacity


def append(items: Any, item: Any, /) -> None:
    item, length = admit(items, item), items.length
    reserve(items, length + 1)
    items.buffer[length] = item
    items.length = length + 1


def append_each(items: Any, iterable: Any) -> None:
    for item in iterable:
        append(items, item)


def append_slice(items: Any, source: Any, start: int, step: int, count: int) -> None:
    """Both lists have one type, and may be the same."""
    reserve(items, items.length + count)
    _copy(untyped(items), untyped(source), start, step, count)


@uninterrupted
def _copy(items: Any, source: Any, start: int, step: int, count: int) -> None:
    if not count:
        return
    block = block_of(items.buffer)
    owners, size = block[heap.BLOCK_OWNERS], block[heap.BLOCK_ITEM_BYTES]
    new = block + (HEADER_BYTES + items.length * size)
    old = block_of(source.buffer) + (HEADER_BYTES + start * size)
    if step == 1:
        c_call("memcpy", Address, new, old, count * size)
    else:
        for position in range(count):
            c_call("memcpy", Address, new + position * size, old + position * step * size, size)
    for position in range(count if owners else 0):
        for word in range(position * (size // WORD), position * (size // WORD) + owners):
            if new[word] > 0:
                count_references(as_address(new[word]), 1)
    items.length += count


def repeat(items: Any, times: Any) -> None:
    times = as_position(times)
    if times <= 0:
        clear(items)
    else:
        _repeat(untyped(items), times, *item_layout(items.buffer))


@out_of_line
def _repeat(items: Any, times: int, owners: int, item_bytes: int) -> None:
    if items.length > _LONGEST // times:
        raise MemoryError("this list would be too long")
    length = items.length * times
    if length > items.capacity:
        _grow(items, length, owners, item_bytes)
    while items.length < length:
        _copy(items, items, 0, 1, min(items.length, length - items.length))


def insert(items: Any, index: Any, item: Any, /) -> None:
    item, length = admit(items, item), items.length
    position = _clamped(as_position(index), length)
    reserve(items, length + 1)
    move_items(items.buffer, position + 1, items.buffer, position, length - position)
    items.buffer[position] = item
    items.length = length + 1


def _clamped(index: int, length: int) -> int:
    return max(index + length, 0) if index < 0 else min(index, length)


# Removing them


def clear(items: Any, /) -> None:
    items.length = items.capacity = 0
    items.buffer = as_buffer(items.buffer, None)


def pop_last(items: Any) -> Any:
    if not items:
        raise IndexError("pop from empty list")
    items.length = last = items.length - 1
    item = items.buffer[last]
    clear_item(items.buffer, last)
    return item


def pop_at(items: Any, position: int) -> Any:
    item = items.buffer[position]
    items.length = last = items.length - 1
    clear_item(items.buffer, position)
    move_items(items.buffer, position, items.buffer, position + 1, last - position)
    return item


def remove(items: Any, item: Any, /) -> None:
    position = _find(items, item, 0, len(items))
    if position < 0:
        raise ValueError("list.remove(x): x not in list")
    pop_at(items, position)


@uninterrupted
def delete_slice(items: Any, start: int, step: int, count: int) -> None:
    if not count:
        return
    if step < 0:
        start, step = start + (count - 1) * step, -step
    buffer = items.buffer
    for number in range(count):
        position = start + number * step
        clear_item(buffer, position)
        kept = step - 1 if number < count - 1 else items.length - position - 1
        if kept:
            move_items(buffer, position - number, buffer, position + 1, kept)
    items.length -= count


@uninterrupted
def assign_slice(items: Any, start: int, step: int, count: int, values: Any) -> None:
    """`values` is a list of the same type, which nothing else refers to."""
    if step == 1:
        reserve(items, items.length - count + len(values))
        delete_slice(items, start, 1, count)
        move_items(items.buffer, start + len(values), items.buffer, start, items.length - start)
        items.length += len(values)
    elif len(values) != count:
        raise ValueError(
            f"attempt to assign sequence of size {len(values)} to extended slice of size {count}"
        )
    for number, value in enumerate(values):
        items.buffer[start + number * step] = value


@out_of_line
def reverse(items: Any, /) -> None:
    buffer = items.buffer
    for low in range(len(items) // 2):
        high = items.length - 1 - low
        buffer[low], buffer[high] = buffer[high], buffer[low]


# Searching and comparing


def _find(items: Any, item: Any, start: int, stop: int) -> int:
    item = as_sought(items, item)
    for position in range(start, stop):
        if are_equal(items.buffer[position], item):
            return position
    return -1


def contains(items: Any, item: Any) -> bool:
    return _find(items, item, 0, len(items)) >= 0


def index(items: Any, item: Any, start: Any = 0, stop: Any = _LONGEST, /) -> int:
    start, stop = _clamped(as_position(start), len(items)), _clamped(as_position(stop), len(items))
    position = _find(items, item, start, stop)
    if position < 0:
        raise ValueError("list.index(x): x not in list")
    return position


def count(items: Any, item: Any, /) -> int:
    item, found = as_sought(items, item), 0
    for position in range(len(items)):
        found += are_equal(items.buffer[position], item)
    return found


@out_of_line
def _first_difference(first: Any, second: Any) -> int:
    shared = min(len(first), len(second))
    for position in range(shared):
        if not are_equal(first.buffer[position], second.buffer[position]):
            return position
    return shared


def equal(first: Any, second: Any) -> bool:
    return len(first) == len(second) and _first_difference(first, second) == len(first)


def order(compare: Any, first: Any, second: Any) -> bool:
    position = _first_difference(first, second)
    if position < len(first) and position < len(second):
        return bool(compare(first.buffer[position], second.buffer[position]))
    return bool(compare(len(first), len(second)))
