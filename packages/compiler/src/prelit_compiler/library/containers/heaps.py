"""`heapq`. Programs can see where each item of a heap lies, so each goes where Python puts it."""

from __future__ import annotations

import heapq
from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, method, routine
from prelit_compiler.library.containers.item_types import admit
from prelit_compiler.library.containers.list_routines import append, as_position, pop_last
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.types.heap import List
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.objects import String
from prelit_compiler.types.values import NONE, Typed, weak_bool

DIALECT = Dialect.MACHINE
SPECIALISES = False


@intrinsic
def _may_fail(frame: Frame, item: Typed) -> Typed:
    """Whether comparing may raise. The gap then holds the item at each step, as in Python."""

    def is_plain(value: Typed) -> bool:
        if value.kind == "tuple":
            return all(map(is_plain, value.members))
        return isinstance(value.type, Number | String)

    return weak_bool(not is_plain(item))


def _rise(buffer: Any, item: Any, place: int, top: int) -> None:
    """Put an item in the gap at `place`, or as far up towards `top` as it belongs."""
    while place > top:
        above = (place - 1) >> 1
        if not item < buffer[above]:
            break
        buffer[place], place = buffer[above], above
        if _may_fail(item):
            buffer[place] = item
    buffer[place] = item


@out_of_line
def _settle(heap: Any, item: Any, top: int) -> None:
    """Replace the item at `top`. The gap sinks to a leaf first, which takes fewer comparisons."""
    buffer, length, place = heap.buffer, heap.length, top
    if _may_fail(item):
        buffer[place] = item
    while (below := 2 * place + 1) < length:
        if below + 1 < length:
            below += not buffer[below] < buffer[below + 1]
        buffer[place], place = buffer[below], below
        if _may_fail(item):
            buffer[place] = item
    _rise(buffer, item, place, top)


@routine(heapq.heappush, List)
def _push(heap: Any, item: Any, /) -> None:
    item = admit(heap, item)
    append(heap, item)
    _rise(heap.buffer, item, heap.length - 1, 0)


@routine(heapq.heappop, List)
def _pop(heap: Any, /) -> Any:
    last = pop_last(heap)
    return _replace(heap, last) if heap else last


@routine(heapq.heapreplace, List)
def _replace(heap: Any, item: Any, /) -> Any:
    least = heap[0]
    _settle(heap, admit(heap, item), 0)
    return least


@routine(heapq.heappushpop, List)
def _push_and_pop(heap: Any, item: Any, /) -> Any:
    return _replace(heap, item) if heap and heap[0] < item else item


@routine(heapq.heapify, List)
def _heapify(heap: Any, /) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _settle(heap, heap.buffer[top], top)


def _take(count: Any, iterable: Any, key: Any, is_largest: bool) -> Any:
    """To take none, Python does not start on the iterable."""
    if count <= 0:
        return []
    return sorted(iterable, key=key, reverse=is_largest)[: as_position(count)]


def _first_of(
    is_largest: bool, frame: Frame, n: Typed, iterable: Typed, key: Typed = NONE
) -> Typed:
    return frame.apply(list, frame.apply(_take, n, iterable, key, weak_bool(is_largest)))


method(heapq.nsmallest, np.integer)(partial(_first_of, False))
method(heapq.nlargest, np.integer)(partial(_first_of, True))
