"""Choose the constants that go as data: captured numbers that have changed, and strings.

Edges are numbered differently in each compile, so a number is known by its *place*: the last
function on the way to it, and the steps from there.

A string that is an argument may choose a branch, a dtype or a field, so it starts as a constant
too. Sequential code on the CPU takes it as data in two cases. If the code looks at its characters
or stores it, it asks for data at once. If not, the string is treated as a number is: once it has
changed it is despecialised, unless that could alter a type or a result.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from typing import Any

import numpy as np

from prelit_abi.describe import ARGUMENT, VARYING, ValueDescription, describe
from prelit_cache.edges import Edge

Place = tuple[Any, ...]


#: If so many strings have been asked for as data, all the others go that way too.
_MOST_REQUESTS = 8


class NeedsData(Exception):
    """Inference must start again, and take the arguments that equal this string as data."""


class StringArguments:
    """The strings among a call's arguments that have been asked for as data."""

    def __init__(self) -> None:
        self._requested: set[str] = set()
        #: Whether inference may still ask for more.
        self.is_open = True

    def __contains__(self, string: str) -> bool:
        return string in self._requested or len(self._requested) >= _MOST_REQUESTS

    def add(self, string: str) -> None:
        self._requested.add(string)

    def withdraw(self) -> bool:
        """After an error, keep them all as constants. Return whether that changes anything."""
        has_changed = self.is_open and bool(self._requested)
        if has_changed:
            self._requested, self.is_open = set(), False
        return has_changed


class History:
    """What earlier code found at each place that held a number or a string."""

    def __init__(self, own: Sequence[Edge], others: Iterable[Sequence[Edge]]) -> None:
        """`own` are the edges of this kernel's last code, and `others` those of any with its key.

        Each kernel from a factory has cells and defaults of its own, which have not changed merely
        because another's differ. Only their globals are shared.
        """
        #: Shared by the attempts of one compile, of which the first settles it.
        self.strings = StringArguments()
        self.found: dict[Place, set[ValueDescription]] = {}
        for edges in (own, *others):
            for edge in edges:
                if edge.target.kind == "constant" or edge.mode == VARYING:
                    place = place_of(edges, edge.parent, edge.step, edge.key)
                    if place and (edges is own or place[1] == "global"):
                        self.found.setdefault(place, set()).add(edge.target)


class Changes:
    """Decides which numbers go as data in one compile: all that changed, or those of `allowed`."""

    def __init__(self, history: History, allowed: Container[Place] | None = None) -> None:
        self._history = history
        self._allowed = allowed
        self.strings = history.strings
        #: The places of the changed numbers that the compile has met, allowed or not.
        self.places: list[Place] = []

    def mode_for(self, edges: Sequence[Edge], edge: tuple[int, str, Any, str], value: Any) -> str:
        """Return the mode of a new edge: `VARYING`, or else the one that it has."""
        parent, step, key, mode = edge
        if not self._history.found or not _can_vary(value, mode):
            return mode
        place = place_of(edges, parent, step, key)
        if place not in self._history.found or describe(value, mode) in self._history.found[place]:
            return mode
        self.places.append(place)
        return VARYING if self._allowed is None or place in self._allowed else mode


def _can_vary(value: Any, mode: str) -> bool:
    if type(value) is str:
        return mode == ARGUMENT
    if not isinstance(value, int | float | complex | np.number) or isinstance(
        value, np.timedelta64
    ):
        return False
    return (describe(value, mode).kind, describe(value, VARYING).kind) == ("constant", "number")


def place_of(edges: Sequence[Edge], parent: int, step: str, key: Any) -> Place:
    """Return () for what is always a constant: a length, or anything within a `Val`."""
    if step in ("contained", "length", "nogil", "promotion", "subclass"):
        return ()
    steps = [step, key]
    while (owner := edges[parent].target).kind not in ("function", "root"):
        if owner.kind == "val":
            return ()
        steps[:0] = edges[parent].step, edges[parent].key
        parent = edges[parent].parent
    return (owner, *steps)
