"""Pick out the accesses at which work-items might meet, by a test that costs little."""

from __future__ import annotations

from collections.abc import Iterator

from prelit_compiler.analysis.accesses import Access, Product, Survey
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.scalars import LOCAL, PRIVATE


def suspect_groups(survey: Survey) -> Iterator[list[Access]]:
    """The accesses to each written array between two barriers, unless each item keeps its own."""
    groups: dict[object, list[Access]] = {}
    for access in survey.accesses:
        if access.pointer.type != PRIVATE and access.element is not None:
            groups.setdefault((access.element.root, access.phase), []).append(access)
    for group in groups.values():
        if any(access.operation.opcode is op.STORE for access in group):
            common = set.intersection(*(_own_indices(survey, access) for access in group))
            if len({axis for _, axis in common}) < survey.kernel.rank:
                yield group


def _own_indices(survey: Survey, access: Access) -> set[tuple[int, int]]:
    """Each axis of the array that is indexed by the item's own position, with the range's axis."""
    assert access.element is not None
    own = "local_index" if access.pointer.type == LOCAL else "global_index"
    found = set()
    for position, terms in enumerate(access.element.indices):
        if len(terms) == 1 and terms[0][1] == Product():
            index = survey.definitions.get(terms[0][0])
            if index and index.opcode is op.WRAP_INDEX:
                index = survey.definitions.get(index.operands[0])
            if index and index.is_query(own):
                found.add((position, index.attribute.axis))
    return found
