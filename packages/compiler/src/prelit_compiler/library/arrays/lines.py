"""Work on each *line* of an array: the elements along its last axis. Threads share the lines."""

from __future__ import annotations

from typing import Any

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.arrays.loops import count_parts
from prelit_compiler.library.parallel.primitives import parallel_for

DIALECT = Dialect.MACHINE


def count_lines(array: Any) -> int:
    count = 1
    for extent in array.shape[:-1]:
        count *= extent
    return count


def line_at(array: Any, number: int) -> Any:
    """They are numbered in C's order."""
    if array.ndim == 1:
        return array
    if array.ndim == 2:
        return array[number]
    return line_at(array[..., number % array.shape[-2], :], number // array.shape[-2])


def in_parts(count: int, cost_of_each: int, function: Any, *arguments: Any) -> None:
    """Call `function(start, stop, *arguments)` on ranges that together make `range(count)`."""
    parts = min(count_parts((count,), cost_of_each), count)
    parallel_for(parts, _run_part, parts, count, function, *arguments)


def _run_part(part: int, parts: int, count: int, function: Any, *arguments: Any) -> None:
    function(count * part // parts, count * (part + 1) // parts, *arguments)


def for_lines(array: Any, cost_of_element: int, function: Any, *arguments: Any) -> None:
    """Call `function(start, stop, array, *arguments)` on ranges of the numbers of its lines."""
    if array.ndim == 1:
        function(0, 1, array, *arguments)
    else:
        in_parts(count_lines(array), cost_of_element * array.shape[-1], function, array, *arguments)
