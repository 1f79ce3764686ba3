"""Functions of ranges, slices, tuples and views, in the kernel language."""

from __future__ import annotations

from typing import Any

import numpy as np

_LONGEST = 2**63 - 1


def range_length(start: int, stop: int, step: int) -> int:
    low, high = (start, stop) if step > 0 else (stop, start)
    count = np.uint64(0)
    if low < high:  # not an early return, which could not become a select and leave the body
        # Unsigned, since the distance may not fit in 63 bits.
        count = np.uint64(high - low - 1) // np.uint64(abs(step)) + np.uint64(1)
    return int(min(count, np.uint64(_LONGEST)))


def range_contains(start: int, stop: int, step: int, value: Any) -> Any:
    inside = start <= value < stop if step > 0 else stop < value <= start
    return bool(inside) and value == int(value) and int(value) % step == start % step


def position_in(index: int, length: int) -> int:
    if not -length <= index < length:
        raise IndexError("range object index out of range")
    return index + length if index < 0 else index


def _clamp(bound: int, size: int, lowest: int) -> int:
    return max(bound + size, lowest) if bound < 0 else min(bound, size + lowest)


def slice_extent(start: Any, stop: Any, step: int, size: int) -> tuple[int, int]:
    """The first index of a slice, and its length."""
    if step == 0:
        raise ValueError("slice step cannot be zero")
    lowest = 0 if step > 0 else -1
    first = (0 if step > 0 else size - 1) if start is None else _clamp(start, size, lowest)
    last = (size if step > 0 else -1) if stop is None else _clamp(stop, size, lowest)
    return first, range_length(first, last, step)


def fill(view: Any, value: Any) -> None:
    for position in range(len(view)):
        view[position] = value


def assign(view: Any, values: Any) -> None:
    if len(values) == 1:
        fill(view, values[0])
    elif len(values) != len(view):
        raise ValueError(f"cannot assign {len(values)} values to {len(view)} elements")
    else:
        position = 0
        for value in values:
            view[position] = value
            position += 1


def tuples_equal(first: Any, second: Any) -> bool:
    if len(first) != len(second):
        return False
    for a, b in zip(first, second):
        if not a == b:
            return False
    return True


def order_tuples(compare: Any, first: Any, second: Any) -> bool:
    for a, b in zip(first, second):
        if not a == b:
            return bool(compare(a, b))
    return bool(compare(len(first), len(second)))


def contains(sequence: Any, value: Any) -> bool:
    for item in sequence:
        if item == value:
            return True
    return False
