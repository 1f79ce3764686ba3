"""Keep work-items from losing each other's writes.

`indivisible` makes an augmented assignment to an element one step, unless `separation` proves that
no other item updates that element. `collisions` refuses a kernel whose items are sure to meet in
any other way. This module settles the kernels that need neither, so that they import neither.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from prelit_cache.edges import Trail
from prelit_compiler.analysis.accesses import Access, Product, Survey
from prelit_compiler.ir.nodes import LOCAL, PRIVATE, Kernel, Value, walk
from prelit_compiler.ir.updates import UPDATE
from prelit_compiler.targets.interface import Target


def resolve_races(kernel: Kernel, rank: int, target: Target, trail: Trail, call: Any) -> None:
    """The code is right for any launch. `call` only lets an error come before it, not from it."""
    if rank:
        survey = Survey(kernel, trail.edges)
        shared = [access for access in survey.accesses if access.pointer.type != PRIVATE]
        suspects = list(suspect_groups(survey, rank))
        has_updates = any(access.operation.attribute == UPDATE for access in shared)
        if suspects or has_updates:
            from prelit_compiler.transforms.races.launch_tests import LaunchTests

            launch = LaunchTests(survey, rank, trail, call)
            if suspects:
                from prelit_compiler.transforms.races.collisions import refuse_collisions

                refuse_collisions(survey, suspects, launch)
            if has_updates:
                from prelit_compiler.transforms.races.indivisible import make_indivisible

                make_indivisible(survey, launch, target)
    _remove_marks(kernel)


def suspect_groups(survey: Survey, rank: int) -> Iterator[list[Access]]:
    """The accesses to each written array between two barriers, unless each item keeps its own."""
    groups: dict[object, list[Access]] = {}
    for access in survey.accesses:
        if access.pointer.type != PRIVATE and access.element is not None:
            groups.setdefault((access.element.root, access.phase), []).append(access)
    for group in groups.values():
        if any(access.operation.opcode == "store" for access in group):
            common = set.intersection(*(_own_indices(survey, access) for access in group))
            if len({axis for _, axis in common}) < rank:
                yield group


def _own_indices(survey: Survey, access: Access) -> set[tuple[int, int]]:
    """Each axis of the array that is indexed by the item's own position, with the range's axis."""
    assert access.element is not None
    own = "local_index" if access.pointer.type == LOCAL else "global_index"
    found = set()
    for position, terms in enumerate(access.element.indices):
        if len(terms) == 1 and terms[0][1] == Product():
            index = survey.definitions.get(terms[0][0])
            if index and index.opcode == "wrap_index":
                index = survey.definitions.get(index.operands[0])
            if index and index.opcode == "query" and index.attribute[0] == own:
                found.add((position, index.attribute[1]))
    return found


def _remove_marks(kernel: Kernel) -> None:
    """What is still marked is a plain load and store."""
    replaced: dict[Value | None, Value] = {}
    regions = [kernel.body]
    for operation in walk(kernel.body):
        regions += operation.regions
        if replaced:
            operation.operands = [replaced.get(x, x) for x in operation.operands]
        if operation.opcode == "load" and operation.attribute == UPDATE:
            replaced[operation.result] = operation.operands[1]
        elif operation.opcode == "store":
            operation.attribute = None
    for region in regions if replaced else ():
        region[:] = [operation for operation in region if operation.result not in replaced]
