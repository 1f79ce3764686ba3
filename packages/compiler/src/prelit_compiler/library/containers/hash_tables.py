"""The hash table behind dicts and sets.

Its `entries` are `(hash, key, value)` in the order of insertion. Of the first `used`, `length` are
alive, and the others have the hash `DEAD`. Each of the `slots` is 0, or 1 more than the position of
an entry. A search starts at the slot that the hash's low bits name, which keeps neighbouring ints
close in memory, and goes on in odd strides that all its bits decide, until it meets a 0.

There are twice as many slots as entries, and the table is rebuilt after `room` more insertions, so
at least half the slots are 0. `changes` counts insertions and removals, for loops to notice them.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi import WORD, heap
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.containers.common import untyped
from prelit_compiler.library.containers.equality import SCATTER, are_equal, has_nan, hash_of
from prelit_compiler.library.containers.item_types import as_sought
from prelit_compiler.library.memory.items import as_buffer, item_layout, set_member
from prelit_compiler.library.memory.primitives import block_of, clear_item, uninterrupted
from prelit_compiler.library.memory.runtime_routines import (
    HEADER_BYTES,
    allocate_zeros,
    move,
    resize_buffer,
)
from prelit_compiler.library.scalars.primitives import give_up
from prelit_compiler.types.heap import Address

DIALECT = Dialect.MACHINE
SPECIALISES = False

HASH, KEY, VALUE = range(3)
DEAD = -1
_NOT_NEGATIVE = (1 << 63) - 1
_LEAST_SLOT_BITS, _MOST_SLOT_BITS, _SLOT_BYTES = 3, 31, 4


def _stride(table: Any, code: int) -> Any:
    return (code * SCATTER) >> table.shift | 1


def _search(table: Any, key: Any, code: int) -> int:
    if not table:
        return -1
    slot = code & table.mask
    while (position := int(table.slots[slot]) - 1) >= 0:
        if table.entries[position][HASH] == code and are_equal(table.entries[position][KEY], key):
            break
        slot = (slot + _stride(table, code)) & table.mask
    return position


def find(table: Any, key: Any) -> int:
    """The position of a key's entry, or -1."""
    key = as_sought(table, key)
    return _search(table, key, hash_of(key) & _NOT_NEGATIVE)


def contains(table: Any, key: Any) -> bool:
    return find(table, key) >= 0


def store(table: Any, key: Any, value: Any, replaces: bool) -> int:
    """Return the entry's position. The key and the value must have just the table's types."""
    code = hash_of(key) & _NOT_NEGATIVE
    position = _search(table, key, code)
    if position < 0:
        if has_nan(key):
            give_up(ValueError, "a NaN equals nothing, so it cannot be a key or an item of a set")
        position = _add_entry(untyped(table), code, *item_layout(table.entries))
        table.entries[position] = code, key, value
    elif replaces:
        set_member(table.entries, position, VALUE, value)
    return position


def remove_at(table: Any, position: int) -> None:
    """Its slot stays, so that searches go on past it."""
    clear_item(table.entries, position)
    set_member(table.entries, position, HASH, DEAD)
    table.length -= 1
    table.changes += 1


def pop_last(table: Any) -> Any:
    """The entry of a table that is not empty."""
    table.used = position = next_alive(table, table.used - 1, -1)
    entry = table.entries[position]
    remove_at(table, position)
    return entry


def next_alive(table: Any, position: int, step: int) -> int:
    """The first entry from `position` on that is not dead. There must be one."""
    while table.entries[position][HASH] == DEAD:
        position += step
    return position


def clear(table: Any, /) -> None:
    table.changes += table.length
    table.length = table.used = table.room = table.mask = 0
    table.entries, table.slots = as_buffer(table.entries, None), as_buffer(table.slots, None)


# These work on the bytes of any table. An entry's hash follows its owners.


def _entry(table: Any, position: int, item_bytes: int) -> Address:
    return block_of(table.entries) + (HEADER_BYTES + position * item_bytes)


@uninterrupted
def _add_entry(table: Any, code: int, owners: int, item_bytes: int) -> int:
    if not table.room:
        _rebuild(table, owners, item_bytes)
    slot, position = code & table.mask, table.used
    # A dead entry's slot is taken over, or else a key that comes and goes would leave a long trail.
    while (other := int(table.slots[slot])) and _entry(table, other - 1, item_bytes)[
        owners
    ] != DEAD:
        slot = (slot + _stride(table, code)) & table.mask
    table.slots[slot] = np.int32(position + 1)
    table.used, table.room = position + 1, table.room - 1
    table.length += 1
    table.changes += 1
    return int(position)


def _rebuild(table: Any, owners: int, item_bytes: int) -> None:
    """Drop the dead entries, and grow unless that frees half of the table."""
    bits = _LEAST_SLOT_BITS
    if table.mask:
        bits = 8 * WORD - table.shift + (4 * table.length > table.mask)
    if bits > _MOST_SLOT_BITS:
        raise MemoryError("this dict or set has too many items")
    slots, capacity = as_buffer(table.slots, allocate_zeros(_SLOT_BYTES << bits)), 1 << (bits - 1)
    if not table.mask or capacity > block_of(table.entries)[heap.BLOCK_ITEMS]:
        resize_buffer(table, owners, item_bytes, capacity)
    table.slots, table.mask, table.shift = slots, (1 << bits) - 1, 8 * WORD - bits
    kept = 0
    for position in range(table.used):
        entry = _entry(table, position, item_bytes)
        if (code := entry[owners]) == DEAD:
            continue
        if kept < position:
            move(_entry(table, kept, item_bytes), entry, item_bytes, True)
        slot = code & table.mask
        while slots[slot]:
            slot = (slot + _stride(table, code)) & table.mask
        kept += 1
        slots[slot] = np.int32(kept)
    table.used, table.room = kept, capacity - kept
