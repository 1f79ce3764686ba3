"""Choose the versions of a kernel's body that are compiled, and the lanes of each."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from prelit_abi import USUAL_GROUPS
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.nodes import (
    TRUE,
    KernelIR,
    Operation,
    Value,
    constant_of,
    element_bytes,
    is_constant,
    walk,
)
from prelit_compiler.ir.scalars import PRIVATE
from prelit_compiler.targets.cpu.costs import (
    cost_of,
    is_brief,
    is_function_call,
    lanes_pay,
)
from prelit_compiler.targets.cpu.interior import Interior, find_interior
from prelit_compiler.targets.cpu.machines import CACHE_LINE, Machine
from prelit_compiler.targets.cpu.narrow_rows import find_narrow_rows
from prelit_compiler.targets.cpu.row_buffers import RowBuffers
from prelit_compiler.targets.cpu.streams import find_streams
from prelit_compiler.targets.cpu.vector_loops import prepare_loops
from prelit_compiler.targets.cpu.versions import Version
from prelit_compiler.targets.interface import LaunchLayout

#: A longer body is compiled only once: a second version would add too much to its compile time.
_LONGEST_REPEATED = 400
#: A loop that carries more than this, in each lane, has enough to do without wider vectors.
_FEW_CARRIED_BITS = 128
#: A row of a tile may take a line from the same set of the cache for each item; a set has eight.
_NARROWEST_TILE = 8
#: Each lane's row may need the same set of the cache, too.
_BUFFERED_LANES = _NARROWEST_TILE
#: An access for each lane makes more lanes longer to compile, and no quicker.
_SCATTERED_LANES = 8
#: Narrow rows take few cache lines, so their tiles may as well store longer runs.
_NARROW_ROWS_TILE = 64
#: A tiled body as short as this waits for memory, as a transpose does, and longer so in lanes.
_MOST_MOVING_COST = 24
_FEW_GROUPS = 32
_LIGHT_COST = 64
#: A body that takes longer than this gains little from quicker ends of its rows.
_MOST_PEELED_COST = 200
_LEAST_LIGHT_GROUP = 1024


class InteriorVersion(NamedTuple):
    """The version for whole vectors away from every edge, and what finds where those are."""

    version: Version
    interior: Interior


class Choice(NamedTuple):
    #: It can run any vector.
    general: Version
    inner: InteriorVersion | None = None
    #: The interior again, which runs first if its row buffers are usable.
    buffered: Version | None = None
    #: The interior for narrow rows, and a value of its prologue: whether it runs before all others.
    narrow: tuple[Version, Value] | None = None
    #: Several rows of the interior at once, each with a value of its prologue: whether it may run.
    jammed: Sequence[tuple[Version, Value]] = ()
    #: It runs a long work-item that has no neighbour, as with `workgroup=1`, or one that is peeled.
    single: Version | None = None
    #: The gathers and scatters, if they are the reason that there is only one lane.
    avoided: Sequence[Operation] = ()
    wants_tiles: bool = False
    #: Whether an item does so little that entering a small work-group would count.
    is_light: bool = False
    #: Whether the ends of rows are *peeled*: the interior's last items run under a mask, and those
    #: at the edge one by one.
    is_peeled: bool = False
    #: If not 0, items are long, so a small range is split into rows, and at this width.
    spread_width: int = 0

    @property
    def lanes(self) -> int:
        return (self.inner.version if self.inner else self.general).lanes

    @property
    def preferred(self) -> list[tuple[Version, Value]]:
        """The versions of the interior that run first, each if the launch meets its condition."""
        found = [self.narrow] if self.narrow else []
        if self.buffered and self.buffered.row_buffers:
            found.append((self.buffered, self.buffered.row_buffers.are_usable))
        return found

    @property
    def least_group(self) -> int:
        return _LEAST_LIGHT_GROUP if self.is_light else self.lanes

    @property
    def wanted_groups(self) -> int:
        """Where only row buffers have lanes, fewer groups make each wide enough for them.

        Items with narrow rows are short, and so matter only in a range with wide groups.
        """
        return _FEW_GROUPS if self.buffered and self.lanes == 1 else USUAL_GROUPS

    @property
    def along_rows(self) -> list[Operation]:
        """The operations that the interior runs in row buffers or in vector loops."""
        buffers = self.buffered and self.buffered.row_buffers
        loops = list(self.inner.version.vector_loops) if self.inner else []
        return [*(buffers.found if buffers else ()), *walk(loops)]

    @property
    def tile_width(self) -> int:
        if self.narrow and self.jammed:
            return _NARROW_ROWS_TILE
        lanes = self.narrow[0].lanes if self.narrow else self.lanes
        return max(lanes, _NARROWEST_TILE) if self.wants_tiles else 0


def choose_versions(
    kernel: KernelIR, launch: LaunchLayout, machine: Machine, usual: KernelIR | None = None
) -> Choice:
    """All but the general version are made from `usual`, and are right only for such a launch."""
    choice = _choose(usual or kernel, launch, machine)
    if choice.general.kernel is kernel:
        return choice
    return choice._replace(general=Version(kernel, choice.general.axis, choice.general.lanes))


def _choose(kernel: KernelIR, launch: LaunchLayout, machine: Machine) -> Choice:
    rank, axis = launch.rank, launch.rank - 1
    has_lanes = rank and not kernel.uses_runtime
    general = Version(kernel, axis, machine.lanes if has_lanes else 1)
    if not has_lanes:
        prepare_loops(general, launch, machine)
        return Choice(general)
    operations, cost = list(walk(kernel.body)), cost_of(kernel.body, general.lanes)
    scattered = list(filter(general.accesses.is_scattered, operations))
    choice = Choice(
        general, wants_tiles=rank > 1 and _rows_share_lines(general, axis - 1, scattered)
    )
    loops = [each for each in operations if each.opcode is op.LOOP]
    if rank == 1 and not loops and not any(map(_sees_groups, operations)):
        choice = choice._replace(is_light=cost <= _LIGHT_COST)
    # Otherwise the number of lanes is the target's, which the kernel may have been told.
    is_free = PRIVATE not in kernel.memory_sizes and not any(map(_sees_lanes, operations))
    if scattered and is_free and not lanes_pay(kernel.body, general.accesses, general.lanes):
        general = Version(kernel, axis, 1)
        choice = choice._replace(general=general, avoided=scattered)
    if len(operations) > _LONGEST_REPEATED or any(x.opcode is op.REPORT for x in operations):
        return choice
    interior = find_interior(kernel, rank)
    has_choice = scattered and loops and is_free and not general.crossings.barriers
    along = _along_loops(interior.kernel, launch, machine) if has_choice else None
    inner = Version(interior.kernel, axis, general.lanes)
    if along and (general.lanes == 1 or _is_quicker_along_loops(along, inner)):
        general, inner = Version(kernel, axis, 1), along
        choice = choice._replace(general=general, avoided=scattered)
    choice = choice._replace(inner=InteriorVersion(inner, interior))
    if general.crossings.barriers:
        # An item's elements usually lie a group apart, and wider vectors take fewer such long
        # strides.
        takes_strides = rank == 1 and any(inner.queued.values())
        if is_free and (takes_strides or (not scattered and _has_wide_tiles(general))):
            inner.lanes *= 2
        return choice
    if not choice.wants_tiles and all(map(is_brief, loops)):
        inner.streams = find_streams(inner.kernel.body, inner.uniformity)
    if scattered:
        choice = _with_narrow_rows(choice, Version(interior.kernel, axis, machine.lanes), machine)
    if scattered and loops and not _only_vector_loops(inner):
        lanes = min(machine.lanes, _BUFFERED_LANES) if is_free else machine.lanes
        choice = _with_row_buffers(choice, Version(interior.kernel, axis, lanes))
    only_moves = choice.wants_tiles and cost <= _MOST_MOVING_COST
    if choice.avoided and not (choice.preferred or inner.vector_loops or only_moves):
        in_lanes = Version(interior.kernel, axis, min(machine.lanes, _SCATTERED_LANES))
        if _pays(in_lanes):
            choice = choice._replace(inner=InteriorVersion(in_lanes, interior))
    if is_free and general.lanes > 1:
        is_plain = choice.is_light and not interior.has_edges
        wants_lines = is_plain and _takes_half_lines(inner, machine)
        if not scattered and (wants_lines or _waits_on_itself(inner, machine)):
            inner.lanes *= 2
        is_long = not all(map(is_brief, loops))
        is_cheap = not is_long and cost <= _MOST_PEELED_COST
        is_peeled = rank > 1 and interior.has_edges and is_cheap and inner.lanes == general.lanes
        if is_peeled or is_long:
            single = Version(kernel, axis, 1)
            prepare_loops(single, launch, machine)
            choice = choice._replace(single=single, is_peeled=is_peeled)
        if is_long and not _neighbours_write_lines(general, loops):
            choice = choice._replace(spread_width=general.lanes)
    if is_free and loops and choice.wants_tiles:
        choice = _with_jammed_rows(choice, machine)
    return choice


def _with_jammed_rows(choice: Choice, machine: Machine) -> Choice:
    from prelit_compiler.targets.cpu.jamming import ROWS, jam_rows

    assert choice.inner
    jammed, original = [], choice.general.kernel
    for model, is_usable in choice.preferred or [(choice.inner.version, TRUE)]:
        if model.lanes == 1 or (kernel := jam_rows(model)) is None:
            continue
        version = Version(kernel, model.axis, model.lanes, ROWS)
        if model.narrow_strides:
            if not (rows := find_narrow_rows(kernel, original, version.uniformity, machine)):
                continue
            version.narrow_strides = rows.strides
        if model.row_buffers:
            buffers = version.row_buffers = RowBuffers(kernel, original, version.uniformity)
            # A load that the rows share is the model's own operation, so it keeps its buffer.
            if buffers.found.keys() != model.row_buffers.found.keys():
                continue
            buffers.add_to_prologue()
            is_usable = buffers.are_usable
        jammed.append((version, is_usable))
    return choice._replace(jammed=jammed)


def _along_loops(interior: KernelIR, launch: LaunchLayout, machine: Machine) -> Version:
    """The interior in one lane, with lanes in its loops where they can have them."""
    from prelit_compiler.transforms.hoisting import hoist_invariants

    hoist_invariants(interior)
    version = Version(interior, launch.rank - 1, 1)
    prepare_loops(version, launch, machine)
    return version


def _is_quicker_along_loops(along: Version, across: Version) -> bool:
    body, loops = across.kernel.body, along.vector_loops
    return bool(loops) and not lanes_pay(body, across.accesses, across.lanes, vector_loops=loops)


def _with_narrow_rows(choice: Choice, version: Version, machine: Machine) -> Choice:
    kernel = version.kernel
    rows = find_narrow_rows(kernel, choice.general.kernel, version.uniformity, machine)
    if rows is None or not lanes_pay(kernel.body, version.accesses, version.lanes, rows.accesses):
        return choice
    are_narrow = rows.test(Builder(kernel.prologue))
    version.narrow_strides = rows.strides
    return (
        choice if is_constant(are_narrow, False) else choice._replace(narrow=(version, are_narrow))
    )


def _only_vector_loops(version: Version) -> bool:
    loops = (x for x in walk(version.kernel.body) if x.opcode is op.LOOP)
    innermost = [x for x in loops if all(y.opcode is not op.LOOP for y in walk(x.regions[0]))]
    return all(loop in version.vector_loops for loop in innermost)


def _with_row_buffers(choice: Choice, version: Version) -> Choice:
    """Row buffers may make lanes pay where the other versions do without."""
    row_buffers = RowBuffers(version.kernel, choice.general.kernel, version.uniformity)
    if not row_buffers.found or (choice.avoided and not _pays(version, row_buffers.found)):
        return choice
    row_buffers.add_to_prologue()
    version.row_buffers = row_buffers
    return choice._replace(buffered=version)


def _pays(version: Version, buffered: Container[Operation] = ()) -> bool:
    """Whether lanes pay in a version of the interior."""
    body, cheap = version.kernel.body, version.cheap_gathers
    return lanes_pay(body, version.accesses, version.lanes, buffered, cheap=cheap)


def _has_wide_tiles(version: Version) -> bool:
    """Whether its local arrays suggest that each row of a group is a number of pairs of vectors.

    A pair would halve the cost of going from vector to vector at each barrier.
    """
    operations, along = list(walk(version.kernel.body)), ("local_index", version.axis)
    items = {x.result for x in operations if x.opcode is op.QUERY and x.attribute == along}
    checks = (x for x in operations if x.opcode in op.INDEX_CHECKS and x.operands[0] in items)
    widths = [width for x in checks if (width := constant_of(x.operands[1]))]
    is_tiled = version.axis > 0 and all(x.opcode is not op.ATOMIC for x in operations)
    return is_tiled and bool(widths) and all(width % (2 * version.lanes) == 0 for width in widths)


def _takes_half_lines(version: Version, machine: Machine) -> bool:
    """Whether two registers would take one cache line, and so need no test before a prefetch."""
    sizes = [element_bytes(x) for accesses in version.streams.values() for x in accesses]
    return max(sizes, default=0) * version.lanes == machine.register_bytes == CACHE_LINE // 2


def _sees_lanes(operation: Operation) -> bool:
    return operation.is_query("subgroup_lane") or operation.opcode is op.SUBGROUP


def _neighbours_write_lines(version: Version, loops: Sequence[Operation]) -> bool:
    """Whether neighbouring items keep storing to one cache line, which threads would fight over."""
    repeated = walk([x for x in loops if not is_brief(x)])
    stores = (x for x in repeated if x.opcode in (op.STORE, op.ATOMIC))
    steps = (version.accesses.step(store.operands[0]) for store in stores)
    return any(step and abs(step) < CACHE_LINE for step in steps)


def _sees_groups(operation: Operation) -> bool:
    if operation.opcode is op.QUERY:
        return not operation.is_query("global_index", "range")
    return operation.opcode in (op.BARRIER, op.ALLOCATE)


def _waits_on_itself(version: Version, machine: Machine) -> bool:
    """Whether it is mostly chains of dependent operations, which a second vector would overlap."""
    carried, calls_routine = [0], False
    for operation in walk(version.kernel.body):
        if operation.opcode is op.ATOMIC:
            return False
        if is_function_call(operation):
            if operation.attribute not in machine.routines:
                return False
            calls_routine |= any(map(version.is_varying, operation.operands))
        elif operation.opcode is op.LOOP:
            carried.append(
                sum(x.type.bits for x in operation.head.parameters if version.is_varying(x))
            )
    return (calls_routine or max(carried) > 0) and max(carried) <= _FEW_CARRIED_BITS


def _rows_share_lines(version: Version, axis: int, scattered: Sequence[Operation]) -> bool:
    """Whether the next row needs the many cache lines that this one does, so that tiles pay."""
    looped = [
        operation
        for loop in version.kernel.body
        if loop.opcode is op.LOOP
        for operation in walk(loop.regions[0])
        if operation.opcode is op.LOAD and version.accesses.step(operation.operands[0])
    ]
    if not scattered and not looped:
        return False
    down = Version(version.kernel, axis, version.lanes).accesses
    steps = (down.step(operation.operands[0]) for operation in (*scattered, *looped))
    return any(step is not None and abs(step) < CACHE_LINE for step in steps)
