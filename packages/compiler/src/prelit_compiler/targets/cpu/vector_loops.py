"""Where a work-item has no neighbours, find the loops whose iterations can run in lanes instead.

The lanes run the interior of such a loop's body. If a check fails there, they leave their
iterations to the ordinary loop, so no check may follow a store.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from itertools import combinations

from prelit_compiler.analysis.loops import most_iterations
from prelit_compiler.analysis.pointers import addressing
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Constant, Operation, Value, element_bytes, walk
from prelit_compiler.ir.scalars import HEAP, OWNER
from prelit_compiler.targets.cpu.costs import is_function_call
from prelit_compiler.targets.cpu.dense_layouts import dense_layouts
from prelit_compiler.targets.cpu.element_totals import without_element
from prelit_compiler.targets.cpu.interior import find_interior
from prelit_compiler.targets.cpu.machines import Machine
from prelit_compiler.targets.cpu.outline import outline_loop
from prelit_compiler.targets.cpu.versions import AccessPair, VectorLoop, Version
from prelit_compiler.targets.interface import LaunchLayout

#: Each is compiled a second time.
_MOST_LOOPS, _MOST_OPERATIONS = 16, 200
#: A masked tail is a third copy.
_MOST_TAIL_OPERATIONS = 48
#: Each pair of accesses is tested whenever the loop starts.
_MOST_PAIRS = 256
_UNSUITABLE = (
    op.LOOP,
    op.ATOMIC,
    op.ALLOCATE,
    op.SUBGROUP,
    op.BARRIER,
    op.REPORT,
    op.CALL,
    op.FOREIGN,
    op.SCRATCH,
)


def prepare_loops(version: Version, launch: LaunchLayout, machine: Machine) -> None:
    """Give the loops of a version in one lane lanes of their own, or else spare them checks."""
    if any(operation.opcode is op.LOOP for operation in walk(version.kernel.body)):
        from prelit_compiler.targets.cpu.unchecked_loops import find_unchecked_loops

        _give_loops_lanes(version, launch, machine)
        find_unchecked_loops(version)


def _give_loops_lanes(version: Version, launch: LaunchLayout, machine: Machine) -> None:
    routines = machine.routines if launch.rank or version.kernel.uses_routines else frozenset()
    # A short array expression does not come to its loop over rows.
    may_be_short = not version.kernel.uses_routines
    operations = [*version.kernel.prologue, *walk(version.kernel.body)]
    offsets = {x.result: x for x in operations if x.opcode is op.OFFSET and x.result}
    for loop in (x for x in operations if x.opcode is op.LOOP):
        has_room = len(version.vector_loops) < _MOST_LOOPS
        found = has_room and _in_lanes(loop, launch, machine, routines, may_be_short, offsets)
        if found:
            version.vector_loops[loop] = found


def _in_lanes(
    loop: Operation,
    launch: LaunchLayout,
    machine: Machine,
    routines: Container[str],
    may_be_short: bool,
    offsets: Mapping[Value, Operation],
) -> VectorLoop | None:
    trip_count, operations = most_iterations(loop), list(walk(loop.regions[0]))
    if isinstance(trip_count, Constant) and trip_count.value < 2 * machine.lanes:
        return None
    if len(operations) > _MOST_OPERATIONS or not all(_suits(x, routines) for x in operations):
        return None
    loop, element = without_element(loop) or (loop, None)
    outline = outline_loop(loop, launch.rank)
    if outline is None:
        return None
    # An array expression has a loop of its own for contiguous rows.
    assumed = dense_layouts(loop, outline.invariants, offsets) if may_be_short else {}
    interior = find_interior(outline.kernel, launch.rank + 1, outline.invariants, assumed)
    version = Version(interior.kernel, launch.rank, machine.lanes)
    operations = list(walk(version.kernel.body))
    accesses = [x for x in operations if x.opcode in op.ACCESSES]
    # Where a sum may have overflowed, the ordinary loop makes the same iterations again.
    if outline.checked_sums and any(access.opcode is op.STORE for access in accesses):
        return None
    # Whether a sum fits depends on its start, which for an element may not be loaded yet.
    last_total = len(loop.head.parameters) - 2
    if element and any(each.total == last_total for each in outline.checked_sums):
        return None
    if not _fails_before_storing(operations) or not all(
        _is_steady(version, access, None if launch.rank else machine) for access in accesses
    ):
        return None
    found = addressing(version.kernel.body, accesses)
    pairs = _pairs_with_a_store([element, *accesses] if element else accesses)
    if found is None or len(pairs) > _MOST_PAIRS:
        return None
    steps = ((version.uniformity.step(x.operands[0]), element_bytes(x)) for x in accesses)
    has_tail = machine.free_masks and all(step in (0, size) for step, size in steps)
    has_tail &= may_be_short and len(operations) <= _MOST_TAIL_OPERATIONS
    totals = outline.reductions, outline.checked_sums
    return VectorLoop(version, interior, found, pairs, *totals, has_tail, bool(assumed), element)


def _fails_before_storing(operations: Iterable[Operation]) -> bool:
    """Whether all that can fail is a check before which an iteration has changed nothing."""
    has_stored = False
    for operation in operations:
        has_stored |= operation.opcode is op.STORE
        if operation.opcode.can_fail and (has_stored or operation.opcode is not op.CHECK):
            return False
    return True


def _pairs_with_a_store(accesses: Iterable[Operation]) -> list[AccessPair]:
    alike: dict[object, list[tuple[int, Operation]]] = {}
    for place, access in enumerate(accesses):
        key = access.operands[0], access.opcode, element_bytes(access)
        alike.setdefault(key, []).append((place, access))
    pairs = []
    for earlier, later in combinations(alike.values(), 2):
        (last_place, one), (first_place, other) = earlier[-1], later[0]
        if op.STORE in (one.opcode, other.opcode):
            pairs.append(AccessPair(one, other, one.opcode is op.LOAD and last_place < first_place))
    return pairs


def _suits(operation: Operation, routines: Container[str]) -> bool:
    if is_function_call(operation):
        return operation.attribute in routines
    if operation.opcode.uses_runtime or any(x.type in (HEAP, OWNER) for x in operation.operands):
        return False
    return operation.opcode not in _UNSUITABLE and not operation.is_query("subgroup_lane")


def _is_steady(version: Version, access: Operation, machine: Machine | None) -> bool:
    """Whether it moves on by one element at each iteration, or is a load that stays.

    Given a `machine`, it may also move back by one, or on by two if that has a quick way to.
    """
    step = version.uniformity.step(access.operands[0])
    if machine and (step == -element_bytes(access) or machine.may_alternate(access, step)):
        return True
    return step == element_bytes(access) or (step, access.opcode) == (0, op.LOAD)
