"""All that compiled code and the process that runs it must agree on.

The compiler writes to this interface and the runtime reads it, so a warm start imports this
package and none of the compiler.

This module has the layout of a launch, which is the same for every back-end.

A launch passes one buffer of 8-byte words: for each axis the range's size, then the work-group's,
then the number of groups; after those, the leaves of each piece of data, in the order of its edge.
An array's leaves are its address, its shape and its strides in bytes. In a sequential launch the
object's address follows, so that it can be returned; it follows a structured scalar's address too.
A narrow number lies at the start of its word.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from prelit_abi.describe import DATA_KINDS
from prelit_cache.edges import Edge

WORD = 8
GEOMETRY = ("range", "group_size", "group_count")
#: A CPU launch aims at this many automatic work-groups, so that its threads end together.
USUAL_GROUPS = 256
#: The step of an edge that puts its parent's address into the launch: the relocation table.
ADDRESS = "address"

#: A key of the namespaces that `prelit.numba` has frozen, on which no launch needs a guard.
FROZEN = "__frozen__"

# The words at the start of the record that a CPU thread passes to a kernel, which runs the groups
# from GROUP up to END. POLL may lower END, and returns non-zero if the launch is to stop.
POLL, REPORT, GROUP, END = range(4)
#: What code with calls may report in place of a message's number: an error that nothing has caught,
#: with its address; and that it needs the true limit of the stack, with that of its context.
UNCAUGHT_ERROR, FIND_STACK_LIMIT = -5, -6


def edge_name(edges: Sequence[Edge], number: int, argument_names: Sequence[str]) -> str:
    """How the user's code spells what an edge found, as in `grid.x` or `tables[0]`."""
    edge = edges[number]
    if edge.step not in ("item", "attribute"):
        return str(argument_names[edge.key] if edge.step == "argument" else edge.key)
    owner = edge_name(edges, edge.parent, argument_names)
    return f"{owner}[{edge.key!r}]" if edge.step == "item" else f"{owner}.{edge.key}"


def lay_out(edges: Iterable[Edge], rank: int) -> tuple[dict[int, int], int]:
    """Return the first word of each edge that carries data, and the number of words in all."""
    positions = {}
    size = len(GEOMETRY) * rank
    for number, edge in enumerate(edges):
        if edge.target.kind in DATA_KINDS:
            positions[number] = size
            size += edge.target.words + (not rank and edge.target.kind in ("array", "struct"))
        elif edge.step == ADDRESS:
            positions[number] = size
            size += 1
    return positions, size
