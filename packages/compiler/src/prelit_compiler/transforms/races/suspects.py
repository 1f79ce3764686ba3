"""Pick out the accesses at which work-items might meet, by a test that costs little."""

from __future__ import annotations

from collections.abc import Iterator

from prelit_compiler.analysis.accesses import Access, MemoryAccesses, Product
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.scalars import LOCAL, PRIVATE


def suspect_groups(memory: MemoryAccesses) -> Iterator[list[Access]]:
    """The accesses to each written array between two barriers, unless each item keeps its own."""
    groups: dict[object, list[Access]] = {}
    for access in memory.accesses:
        if access.pointer.type != PRIVATE and access.location is not None:
            groups.setdefault((access.location.root, access.phase), []).append(access)
    for group in groups.values():
        if any(access.operation.opcode is op.STORE for access in group):
            common = set.intersection(*(_own_indices(memory, access) for access in group))
            if len({axis for _, axis in common}) < memory.kernel.rank:
                yield group


def _own_indices(memory: MemoryAccesses, access: Access) -> set[tuple[int, int]]:
    """Each axis of the array that is indexed by the item's own position, with the range's axis."""
    assert access.location is not None
    own = "local_index" if access.pointer.type == LOCAL else "global_index"
    found = set()
    for position, terms in enumerate(access.location.indices):
        if len(terms) == 1 and terms[0].step == Product():
            index = memory.definitions.get(terms[0].value)
            if index and index.opcode is op.WRAP_INDEX:
                index = memory.definitions.get(index.operands[0])
            if index and index.is_query(own):
                found.add((position, index.attribute.axis))
    return found
