"""Read and write where a mask is true, in C's order."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.memory.primitives import out_of_line

DIALECT = Dialect.MACHINE


def _count(mask: Any) -> int:
    count = 0
    for part in mask:
        count += _count(part) if mask.ndim > 1 else bool(part)
    return count


# The next two store every element, and go on only past those that count. A branch on the mask
# would often be mispredicted. Their results therefore have room for one more.


@out_of_line
def compress(array: Any, mask: Any) -> Any:
    result = np.empty(_count(mask) + 1, array.dtype)
    return result[: _compress(array, mask, result, 0)]


@out_of_line
def flat_positions(mask: Any) -> Any:
    result = np.empty(_count(mask) + 1, np.int64)
    return result[: _positions(mask, 0, result, 0)]


def _compress(array: Any, mask: Any, result: Any, count: int) -> int:
    for part, chosen in zip(array, mask):
        if mask.ndim > 1:
            count = _compress(part, chosen, result, count)
        else:
            result[count] = part
            count += bool(chosen)
    return count


def _positions(mask: Any, start: int, result: Any, count: int) -> int:
    for part in mask:
        if mask.ndim > 1:
            count = _positions(part, start, result, count)
            start += part.size
        else:
            result[count] = start
            count, start = count + bool(part), start + 1
    return count


@out_of_line
def fill(array: Any, mask: Any, value: Any) -> None:
    for k, chosen in enumerate(mask):
        if mask.ndim > 1:
            fill(array[k], chosen, value)
        elif chosen:
            array[k] = value


def boxed(value: Any, dtype: Any) -> Any:
    """An array without axes."""
    result = np.empty((), dtype)
    result[()] = value
    return result
