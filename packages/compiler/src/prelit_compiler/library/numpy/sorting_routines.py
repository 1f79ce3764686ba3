"""Sort and partition the lines of an array, by way of their keys; see `lines.for_lines`."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.arrays.key_sorting import partition_keys, sort_keys, sort_positions
from prelit_compiler.library.arrays.layouts import codes_of
from prelit_compiler.library.arrays.lines import line_at
from prelit_compiler.library.arrays.sort_keys import key_of, nan_rank, tied_key_of, value_of
from prelit_compiler.library.memory.primitives import out_of_line

DIALECT = Dialect.MACHINE


def scratch(length: int) -> Any:
    return np.empty(length, np.uint64)


@out_of_line
def sort_lines(start: int, stop: int, source: Any, target: Any, wanted: Any) -> None:
    """Or partition them, unless `wanted` is None. The two arrays may be the same."""
    keys, spare = scratch(source.shape[-1]), scratch(source.shape[-1])
    for number in range(start, stop):
        given, result = line_at(source, number), line_at(target, number)
        for k in range(len(keys)):
            keys[k] = key_of(given[k])
        if wanted is None:
            sort_keys(keys, spare)
        else:
            partition_keys(keys, spare, wanted)
        for k in range(len(keys)):
            result[k] = value_of(keys[k], target.dtype)


@out_of_line
def sort_lines_stably(start: int, stop: int, source: Any, target: Any) -> None:
    """For numbers that can be tied and yet differ, and for those that have no single key."""
    length = source.shape[-1]
    keys, positions, spare = scratch(length), scratch(length), scratch(length)
    for number in range(start, stop):
        given, result = line_at(source, number).copy(), line_at(target, number)
        _find_order(given, keys, positions, spare)
        for k in range(length):
            result[k] = given[positions[k]]


@out_of_line
def argsort_lines(start: int, stop: int, source: Any, target: Any) -> None:
    length = source.shape[-1]
    keys, positions, spare = scratch(length), scratch(length), scratch(length)
    for number in range(start, stop):
        _find_order(line_at(source, number), keys, positions, spare)
        result = line_at(target, number)
        for k in range(length):
            result[k] = np.int64(positions[k])


def _find_order(line: Any, keys: Any, positions: Any, spare: Any) -> None:
    if line.dtype.kind in "SU":
        _order_strings(codes_of(line), keys, positions, spare)
    else:
        _order_numbers(line, keys, positions, spare)


def _order_strings(codes: Any, keys: Any, positions: Any, spare: Any) -> None:
    """Sort by each group of characters that fits in a key, from the last group to the first."""
    bits = 8 if codes.itemsize == 1 else 32
    for k in range(len(codes)):
        positions[k] = k
    for stop in range(codes.shape[1], 0, -(64 // bits)):
        for k in range(len(codes)):
            key = np.uint64(0)
            for code in codes[positions[k], max(stop - 64 // bits, 0) : stop]:
                key = key << bits | np.uint64(code)
            keys[k] = key
        _reorder(keys, positions, spare)


def _order_numbers(line: Any, keys: Any, positions: Any, spare: Any) -> None:
    for k in range(len(line)):
        keys[k] = tied_key_of(line[k].imag if line.dtype.kind == "c" else line[k])
        positions[k] = k
    sort_positions(keys, positions, spare)
    if line.dtype.kind == "c":
        for k in range(len(line)):
            keys[k] = tied_key_of(line[positions[k]].real)
        _reorder(keys, positions, spare)
        for k in range(len(line)):
            keys[k] = nan_rank(line[positions[k]])
        _reorder(keys, positions, spare)


@out_of_line
def _reorder(keys: Any, positions: Any, spare: Any) -> None:
    """Sort the positions stably, by the keys that lie beside them."""
    order = scratch(len(keys))
    for k in range(len(keys)):
        order[k] = k
    sort_positions(keys, order, spare)
    for k in range(len(keys)):
        spare[k] = positions[order[k]]
    for k in range(len(keys)):
        positions[k] = spare[k]


@out_of_line
def refine_lines(start: int, stop: int, source: Any, target: Any) -> None:
    """Sort the positions in `target` stably, by the elements of `source` that they point to."""
    length = source.shape[-1]
    keys, order, spare = scratch(length), scratch(length), scratch(length)
    values = np.empty(length, source.dtype)
    for number in range(start, stop):
        given, result = line_at(source, number), line_at(target, number)
        for k in range(length):
            values[k] = given[result[k]]
        _find_order(values, keys, order, spare)
        for k in range(length):
            spare[k] = np.uint64(result[order[k]])
        for k in range(length):
            result[k] = np.int64(spare[k])


@out_of_line
def argpartition_lines(start: int, stop: int, source: Any, target: Any, wanted: Any) -> None:
    """Find the key at the one wanted position, and then deal the positions around it."""
    length = source.shape[-1]
    keys, spare = scratch(length), scratch(length)
    for number in range(start, stop):
        given, result = line_at(source, number), line_at(target, number)
        for k in range(length):
            keys[k] = tied_key_of(given[k])
        partition_keys(keys, spare, wanted)
        pivot, below, above = keys[wanted[0]], 0, length - 1
        tied = 0
        for k in range(wanted[0]):
            tied += int(keys[k] < pivot)
        for k in range(length):
            key = tied_key_of(given[k])
            is_below, is_above = int(key < pivot), int(key > pivot)
            result[tied + is_below * (below - tied) + is_above * (above - tied)] = k
            below, tied, above = below + is_below, tied + 1 - is_below - is_above, above - is_above
