"""What a compile produces, and the layout of a launch. Both are the same for every back-end.

A launch passes one buffer of 8-byte words: for each axis the range's size, then the work-group's,
then the number of groups; after those, the leaves of each piece of data, in the order of its edge.
An array's leaves are its address, its shape and its strides in bytes. A narrow number lies at the
start of its word.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from prelit_abi.describe import DATA_KINDS
from prelit_cache.edges import Edge
from prelit_cache.keys.fingerprint import Alias

WORD = 8
GEOMETRY = ("range", "group_size", "group_count")
#: A CPU launch aims at this many automatic work-groups, so that its threads end together.
USUAL_GROUPS = 256
#: The step of an edge that puts its parent's address into the launch: the relocation table.
ADDRESS = "address"

# The words at the start of the record that a CPU thread passes to a kernel, which runs the groups
# from GROUP up to END. POLL may lower END, and returns non-zero if the launch is to stop.
POLL, REPORT, GROUP, END = range(4)


class Specialisation:
    """A kernel compiled for one signature and target, as plain data that the store can keep.

    `written` has the edges of the arrays that the code may write, and `code` the target's own form.
    `least_group` and the fields after `code` shape automatic work-groups.
    """

    # Not a NamedTuple, which would cost a warm start 0.2 ms to define.
    def __init__(
        self,
        edges: tuple[Edge, ...],
        aliases: tuple[Alias, ...],
        written: tuple[int, ...],
        messages: tuple[Any, ...],
        least_group: int,
        code: Any,
        tile_width: int,
        wanted_groups: int,
        spread_width: int,
    ) -> None:
        self.edges = edges
        self.aliases = aliases
        self.written = written
        self.messages = messages
        self.least_group = least_group
        self.code = code
        self.tile_width = tile_width
        self.wanted_groups = wanted_groups
        self.spread_width = spread_width

    def fields(self) -> tuple[Any, ...]:
        return (
            self.edges,
            self.aliases,
            self.written,
            self.messages,
            self.least_group,
            self.code,
            self.tile_width,
            self.wanted_groups,
            self.spread_width,
        )

    def __repr__(self) -> str:
        return f"Specialisation{self.fields()!r}"


def edge_name(edges: Sequence[Edge], number: int, argument_names: Sequence[str]) -> str:
    """How the user's code spells what an edge found, as in `grid.x` or `tables[0]`."""
    parent, step, key, *_ = edges[number]
    if step not in ("item", "attribute"):
        return str(argument_names[key] if step == "argument" else key)
    owner = edge_name(edges, parent, argument_names)
    return f"{owner}[{key!r}]" if step == "item" else f"{owner}.{key}"


def lay_out(edges: Iterable[Edge], rank: int) -> tuple[dict[int, int], int]:
    """Return the first word of each edge that carries data, and the number of words in all."""
    positions = {}
    size = len(GEOMETRY) * rank
    for number, (_, step, _, _, description) in enumerate(edges):
        if description[0] in DATA_KINDS or step == ADDRESS:
            positions[number] = size
            if description[0] == "array":
                size += 2 * description[2]
            size += 2 if description in (("number", "complex"), ("number", "complex128")) else 1
    return positions, size
