"""Sort and partition dense arrays of the keys that `sort_keys` describes.

The sort deals the keys into buckets by the highest bits in which they differ, and goes on in each
bucket. Every level uses up at least five of the 64 bits, so no input takes more than linear time.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.library.parallel.primitives import parallel_for
from prelit_compiler.library.scalars.primitives import reinterpret

DIALECT = Dialect.MACHINE
SPECIALISES = False

#: Up to this many keys are sorted by insertion.
_SHORT = 24
#: The counts of more buckets would not stay in the first cache.
_MOST_BUCKET_BITS = 12
_WORTH_THREADS = 1 << 15
_MOST_SELECTIONS = 12
_LARGEST = np.uint64((1 << 64) - 1)


def _bit_length(number: Any) -> int:
    """Of a positive number. It may be one too many above 2**53, where the float is rounded."""
    return min(int(reinterpret(np.float64(number), np.int64) >> 52) - 1022, 64)


@out_of_line
def _insert_each(keys: Any) -> None:
    """Sort by insertion. The last four keys stay in registers, where they move without branches."""
    if len(keys) < 2:
        return
    a = b = c = d = np.uint64(0)
    for position in range(min(len(keys), 4)):
        key = keys[position]
        a, b, c, d = min(b, key), max(b, min(c, key)), max(c, min(d, key)), max(d, key)
    for position in range(4, len(keys)):
        key = keys[position]
        least, place = min(a, key), position - 4
        a, b = max(a, min(b, key)), max(b, min(c, key))
        c, d = max(c, min(d, key)), max(d, key)
        while place > 0 and keys[place - 1] > least:
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = least
    keys[-1], keys[-2] = d, c
    if len(keys) > 2:
        keys[-3] = b
    if len(keys) > 3:
        keys[-4] = a


@out_of_line
def _deal(keys: Any, spare: Any) -> Any:
    """Group the keys by bucket. Return where the buckets end, and the size of the largest.

    That size is 0 if the keys are now sorted.
    """
    low, high = _LARGEST, np.uint64(0)
    for position in range(len(keys)):
        key = spare[position] = keys[position]
        low, high = min(low, key), max(high, key)
    if low == high:
        return np.empty(0, np.uint64), 0
    bits = min(_bit_length(len(keys)), _MOST_BUCKET_BITS)
    shift = np.uint64(max(_bit_length(high - low) - bits, 0) & 63)
    ends = np.zeros(int((high - low) >> shift) + 1, np.uint64)
    for key in spare:
        ends[(key - low) >> shift] += 1
    total = largest = np.uint64(0)
    for bucket in range(len(ends)):
        size = ends[bucket]
        ends[bucket], total, largest = total, total + size, max(largest, size)
    for key in spare:
        own = (key - low) >> shift
        place = ends[own]
        keys[place], ends[own] = key, place + 1
    return ends, int(largest) if shift else 0


@out_of_line
def _sort(keys: Any, spare: Any) -> None:
    if len(keys) <= _SHORT:
        _insert_each(keys)
        return
    ends, largest = _deal(keys, spare)
    if largest == 0:
        return
    start = done = 0
    for bucket in range(len(ends) if largest > _SHORT else 0):
        stop = int(ends[bucket])
        if stop - start > _SHORT:
            _insert_each(keys[done:start])  # all the short buckets since the last long one
            _sort(keys[start:stop], spare[: stop - start])
            done = stop
        start = stop
    _insert_each(keys[done:])


def _sort_bucket(bucket: int, keys: Any, spare: Any, ends: Any) -> None:
    start, stop = int(ends[bucket - 1]) if bucket else 0, int(ends[bucket])
    _sort(keys[start:stop], spare[start:stop])


@out_of_line
def sort_keys(keys: Any, spare: Any) -> None:
    """`spare` is as long, and is overwritten."""
    in_order = 1
    while in_order < len(keys) and keys[in_order - 1] <= keys[in_order]:
        in_order += 1
    if in_order >= len(keys):
        return
    if len(keys) < _WORTH_THREADS:
        _sort(keys, spare)
        return
    ends, largest = _deal(keys, spare)
    if largest:
        parallel_for(len(ends), _sort_bucket, keys, spare, ends)


@out_of_line
def sort_positions(keys: Any, positions: Any, spare: Any) -> None:
    """Put rising positions in the order of their keys, stably. All three arrays are of uint64.

    Each position is sorted with as much of its key as fits above it in one word. Those whose keys
    agree that far are sorted again, by the rest.
    """
    low, high = _LARGEST, np.uint64(0)
    for position in positions:
        low, high = min(low, keys[position]), max(high, keys[position])
    if low >= high:
        return
    width = np.uint64(_bit_length(len(keys)) & 63)
    dropped = np.uint64(max(_bit_length(high - low) + int(width) - 64, 0) & 63)
    for k in range(len(positions)):
        positions[k] |= (keys[positions[k]] - low) >> dropped << width
    sort_keys(positions, spare)
    start, previous, mask = 0, positions[0] >> width, ~(_LARGEST << width)
    for k in range(len(positions)):
        word = positions[k]
        positions[k] = word & mask
        if dropped and word >> width != previous:
            if k - start > 1:
                sort_positions(keys, positions[start:k], spare[start:k])
            start, previous = k, word >> width
    if dropped:
        sort_positions(keys, positions[start:], spare[start:])


@out_of_line
def _move_below(keys: Any, bound: Any) -> int:
    """Move the keys that are less than `bound` to the front, without a branch, and count them."""
    count = np.uint64(0)
    for position in range(len(keys)):
        key = keys[position]
        keys[position] = keys[count]
        keys[count] = key
        count += np.uint64(key < bound)
    return int(count)


@out_of_line
def _select(keys: Any, spare: Any, wanted: int) -> None:
    """Quickselect, which hands over to the sort if its pivots have been poor."""
    budget, sample = 6 * len(keys), spare[:_SHORT]
    while len(keys) > _SHORT and budget > 0:
        budget -= len(keys)
        step = len(keys) // _SHORT
        for k in range(_SHORT):
            sample[k] = keys[k * step]
        _insert_each(sample)
        # Aim a little towards the middle, so that the wanted key falls in the smaller part.
        aim = wanted * _SHORT // len(keys)
        pivot = sample[aim + 1 if 2 * aim < _SHORT else aim - 1]
        below = _move_below(keys, pivot)
        if below == 0:  # the pivot is the least, so set its equals aside
            below = len(keys) if pivot == _LARGEST else _move_below(keys, pivot + 1)
            if wanted < below:
                return
        if wanted < below:
            keys = keys[:below]
        else:
            keys, wanted = keys[below:], wanted - below
    _sort(keys, spare[: len(keys)])


@out_of_line
def partition_keys(keys: Any, spare: Any, wanted: Any) -> None:
    """Give some rising positions the keys that a sort would, with no greater one before them."""
    if len(wanted) > _MOST_SELECTIONS:
        sort_keys(keys, spare)
        return
    start = 0
    for position in wanted:
        if position == start:
            least = _LARGEST
            for key in keys[start:]:
                least = min(least, key)
            place = start
            while keys[place] != least:
                place += 1
            keys[start], keys[place] = least, keys[start]
        elif position > start:
            _select(keys[start:], spare, int(position) - start)
        start = int(position) + 1
