"""Functions of ranges and slices, in the machine dialect."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect

DIALECT = Dialect.MACHINE

_LONGEST = 2**63 - 1


def _count(start: int, stop: int, step: int) -> Any:
    low, high = (start, stop) if step > 0 else (stop, start)
    count = np.uint64(0)
    if low < high:  # not an early return, which could not become a select and leave the body
        # Unsigned, since the distance may not fit in 63 bits.
        count = np.uint64(high - low - 1) // np.uint64(abs(step)) + np.uint64(1)
    return count


def range_length(start: int, stop: int, step: int) -> int:
    """The number of iterations of a loop, which no run can tell from a larger one."""
    return int(min(_count(start, stop, step), np.uint64(_LONGEST)))


def require_length(start: int, stop: int, step: int) -> None:
    if _count(start, stop, step) > _LONGEST:
        raise OverflowError("the length of this range does not fit in 64 bits")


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
    if start is None:
        first = 0 if step > 0 else size - 1
    elif step > 0:
        # Past the end, the slice is empty wherever it starts. Left as it is, a start such as
        # `i * n` still shows that work-items have their own elements.
        first = max(start + size, 0) if start < 0 else start
    else:
        first = _clamp(start, size, lowest)
    last = (size if step > 0 else -1) if stop is None else _clamp(stop, size, lowest)
    return first, range_length(first, last, step)


def dense_extent(start: Any, stop: Any, size: int) -> tuple[int, int]:
    """The same without a step, in fewer operations. The proofs about races need the other form."""
    first = 0 if start is None else max(start + size, 0) if start < 0 else start
    last = size if stop is None else _clamp(stop, size, 0)
    return first, max(last - first, 0)


def slice_indices(part: Any, length: int) -> Any:
    if length < 0:
        raise ValueError("length should not be negative")
    step = 1 if part.step is None else int(part.step)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    lowest, highest = (0, int(length)) if step > 0 else (-1, int(length) - 1)

    def clipped(bound: Any, default: int) -> int:
        if bound is None:
            return default
        return max(int(bound) + int(length), lowest) if bound < 0 else min(int(bound), highest)

    first, last = (lowest, highest) if step > 0 else (highest, lowest)
    return clipped(part.start, first), clipped(part.stop, last), step
