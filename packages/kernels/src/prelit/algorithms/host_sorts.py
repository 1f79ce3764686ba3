"""Stable sorts on the CPU, out of NumPy's vectorised sort, which is not stable and has one thread.

Equal numbers can be told apart only if they are zeros or NaNs, so `sort` puts just those back in
order. `argsort` sorts words that hold a key above an index.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit.algorithms.folds import is_recording
from prelit.backends import backend
from prelit.decorators import function

#: NumPy's stable sort is the quickest for up to so many elements.
_SHORT = 256
#: Fewer elements than this do not pay for starting a thread.
_LEAST_SHARED = 1 << 17
_TOP_BIT = np.uint64(1 << 63)


def _has_quicker_sort(dtype: np.dtype[Any]) -> bool:
    """NumPy's stable sort of narrower integers is a radix sort already."""
    return dtype.kind in "iuf" and dtype.itemsize >= 4


def sort_rows(rows: Any, keys: Any) -> None:
    rows[...] = keys
    if not _has_quicker_sort(keys.dtype) or rows.size <= _SHORT:
        rows.sort(kind="stable")
        return
    _sort_in_place(rows)
    if keys.dtype.kind != "f":
        return
    if len(rows) == 1:
        _restore_in_row(rows[0], keys[0])
    else:
        rows[rows == 0] = keys[keys == 0]
        if np.isnan(rows[:, -1]).any():
            rows[np.isnan(rows)] = keys[np.isnan(keys)]


def _restore_in_row(row: Any, keys: Any) -> None:
    """A search finds the places of the zeros and the NaNs, so most rows need no further pass."""
    zero, nan = row.dtype.type(0), row.dtype.type(np.nan)
    start, stop = row.searchsorted(zero), row.searchsorted(zero, "right")
    if start < stop:
        row[start:stop] = keys[keys == 0]
    if row[-1] != row[-1]:
        row[row.searchsorted(nan) :] = keys[np.isnan(keys)]


def argsort_rows(order: Any, keys: Any) -> None:
    if not _has_quicker_sort(keys.dtype) or (order.size <= _SHORT and not is_recording()):
        order[...] = keys.argsort(kind="stable")
        return
    words, index_bits = order.view(np.uint64), (order.shape[1] - 1).bit_length()
    are_keys_whole = pack_keys(words, keys, index_bits, backend="cpu")
    _sort_in_place(words)
    order &= (1 << index_bits) - 1
    if not are_keys_whole:
        nearly_sorted = np.take_along_axis(keys, order, 1)
        before, after = nearly_sorted[:, :-1], nearly_sorted[:, 1:]
        if not ((before <= after) | (after != after)).all():
            # A merge sort, which takes linear time if few elements are out of place.
            order[...] = np.take_along_axis(order, nearly_sorted.argsort(kind="stable"), 1)


def _sort_in_place(rows: Any, threads: int = 0) -> None:
    """NumPy releases the GIL while it sorts. By default there are as many threads as the pool's."""
    cpu: Any = backend("cpu")
    if rows.size < _LEAST_SHARED or (threads := threads or cpu.num_threads) == 1:
        rows.sort()
        return
    from concurrent.futures import ThreadPoolExecutor

    fewer = threads // 2
    if len(rows) >= threads:
        first, second = np.split(rows, [len(rows) * fewer // threads])
    else:
        middle = rows.shape[1] * fewer // threads
        rows.partition(middle)
        first, second = np.split(rows, [middle], axis=1)
    with ThreadPoolExecutor(1, "prelit-sort") as executor:
        try:
            other = executor.submit(_sort_in_place, first, fewer)
        except RuntimeError:  # no thread can start, as when Python is exiting
            rows.sort()
            return
        _sort_in_place(second, threads - fewer)
        other.result()


@function(boundscheck=False)
def pack_keys(words: Any, keys: Any, index_bits: int) -> bool:
    """Return whether the keys have kept all their bits, and not only the highest."""
    lowest, highest = ~np.uint64(0), np.uint64(0)
    for row in range(len(keys)):
        for k in range(keys.shape[1]):
            word = words[row, k] = _ordered_bits(keys[row, k])
            lowest, highest = min(lowest, word), max(highest, word)
    dropped, room = np.uint64(0), ~np.uint64(0) >> np.uint64(index_bits)
    while (highest - lowest) >> dropped > room:
        dropped += np.uint64(1)
    for row in range(len(keys)):
        for k in range(keys.shape[1]):
            key = (words[row, k] - lowest) >> dropped
            words[row, k] = key << np.uint64(index_bits) | np.uint64(k)
    return bool(dropped == 0)


def _ordered_bits(value: Any) -> Any:
    """The two zeros have the same bits, and so have all NaNs, which come last."""
    if value.dtype.kind == "u":
        return np.uint64(value)
    if value.dtype.kind == "f":
        whole = np.int32 if value.dtype.itemsize == 4 else np.int64
        after_infinity = value.dtype.type(np.inf).view(whole) + whole(1)
        size = abs(value).view(whole) if value == value else after_infinity
        value = -size if value < 0 else size
    return np.int64(value).view(np.uint64) ^ _TOP_BIT
