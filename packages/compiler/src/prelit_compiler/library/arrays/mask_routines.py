"""Read and write where a mask is true, in C's order."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi import WORD
from prelit_abi.language import unroll
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.memory.primitives import as_address, out_of_line

DIALECT = Dialect.MACHINE


#: A mask is read a word at a time, as it is often false, or true, for long stretches.
_ALL_TRUE = int.from_bytes(bytes([True] * WORD))
_STRETCH = 8
_FITS_IN_A_BYTE = 240


@out_of_line
def _count(mask: Any) -> int:
    count = 0
    for start in range(0, len(mask), _FITS_IN_A_BYTE):
        part = np.uint8(0)  # so that a vector has as many lanes as it can
        for chosen in mask[start : start + _FITS_IN_A_BYTE]:
            part += np.uint8(bool(chosen))
        count += int(part)
    return count


@out_of_line
def compress(array: Any, mask: Any) -> Any:
    return _chosen(np.ravel(array), np.ravel(mask), array.dtype)


@out_of_line
def flat_positions(mask: Any) -> Any:
    return _chosen(None, np.ravel(mask.astype(bool, copy=False)), np.int64)


def _chosen(values: Any, mask: Any, dtype: Any) -> Any:
    """Without `values`, their positions."""
    # A branch on each element would often be mispredicted. So each is stored, and only those that
    # count are kept, for which the result has room for one more.
    result, count, words = np.empty(_count(mask) + 1, dtype), 0, len(mask) // WORD
    number = -1
    while (number := _next_word(mask, number + 1)) <= words:
        start = number * WORD
        word = as_address(mask)[number] if number < words else -1
        if word == _ALL_TRUE:
            for k in unroll(range(WORD)):
                result[count + k] = start + k if values is None else values[start + k]
            count += WORD
        elif word:
            for k in range(start, min(start + WORD, len(mask))):
                result[count] = k if values is None else values[k]
                count += bool(mask[k])
    return result[:count]


def _next_word(mask: Any, number: int) -> int:
    """Pass over the stretches in which all is false."""
    while (number + _STRETCH) * WORD <= len(mask) and as_address(mask)[number] == 0:
        bits = 0
        for k in unroll(range(1, _STRETCH)):
            bits |= as_address(mask)[number + k]
        if bits:
            return number + 1
        number += _STRETCH
    return number


@out_of_line
def expand(array: Any, mask: Any, values: Any) -> None:
    """`array[mask] = values`, where those have one axis and the array's dtype."""
    flat = np.ravel(mask)
    count = _count(flat)
    if len(values) != count and len(values) != 1:
        raise ValueError(
            f"NumPy boolean array indexing assignment cannot assign {len(values)} input values "
            f"to the {count} output values where the mask is true"
        )
    if count:
        _expand_rows(array, flat, np.broadcast_to(values, (count,)), 0)


def _expand_rows(array: Any, mask: Any, values: Any, count: int) -> int:
    if array.ndim > 1:
        size = len(mask) // len(array)
        for k in range(len(array)):
            count = _expand_rows(array[k], mask[k * size : (k + 1) * size], values, count)
        return count
    words, number = len(mask) // WORD, -1
    while (number := _next_word(mask, number + 1)) <= words:
        start = number * WORD
        word = as_address(mask)[number] if number < words else -1
        if word == _ALL_TRUE:
            for k in unroll(range(WORD)):
                array[start + k] = values[count + k]
            count += WORD
        elif word:
            for k in range(start, min(start + WORD, len(mask))):
                if mask[k]:
                    array[k] = values[count]
                    count += 1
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
