"""A version of a kernel's body: the body, its lanes, and what lowering it needs to know."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from prelit_compiler.analysis.uniformity import Step, Uniformity
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import KernelIR, Operation, Region, Value, walk
from prelit_compiler.ir.scalars import PRIVATE
from prelit_compiler.targets.cpu.barriers import Crossings
from prelit_compiler.targets.cpu.cheap_gathers import CheapGathers
from prelit_compiler.targets.cpu.costs import AccessPatterns, long_stride_loads
from prelit_compiler.targets.cpu.deferred_updates import deferrable_updates
from prelit_compiler.targets.cpu.interior import Interior
from prelit_compiler.targets.cpu.outline import CheckedSum
from prelit_compiler.targets.cpu.row_buffers import RowBuffers

#: Each takes 4 KB of the stack, and LLVM takes time quadratic in their number.
_MOST_QUEUES = 16
_ADDRESSING = op.ADD, op.SUBTRACT, op.OFFSET


class Version:
    """Its lanes lie along `axis`. Its body may be that of several `rows` of the range."""

    def __init__(self, kernel: KernelIR, axis: int, lanes: int, rows: int = 1) -> None:
        self.kernel = kernel
        self.lanes = lanes
        self.rows = rows
        self.axis = axis
        #: The operations that the entry lowers, before the body.
        self.hoisted: dict[Operation, None] = {}
        self.uniformity = Uniformity(kernel, self._across_lanes)
        self.row_buffers: RowBuffers | None = None
        #: By each pointer down a column of narrow rows, the distance between its lanes.
        self.narrow_strides: dict[Value, Value] = {}
        self.vector_loops: dict[Operation, VectorLoop] = {}
        self.unchecked_loops: dict[Operation, UncheckedLoop] = {}
        #: By a loop, what runs just before it, for the tests of those.
        self.preheaders: dict[Operation, Region] = {}
        #: By an access, those that are prefetched after it if the range is large.
        self.streams: dict[Operation, list[Operation]] = {}

    @cached_property
    def crossings(self) -> Crossings:
        return Crossings(self.kernel)

    def hoist_across_barriers(self) -> None:
        """Leave to the entry what is cheaper to repeat after each barrier than to save."""
        crossing = set(self.crossings.values)
        for operation in walk(self.kernel.body):
            if operation.opcode in (op.QUERY, op.ALLOCATE) and operation.result in crossing:
                self.hoisted[operation] = None

    def hoist_out_of_row(self) -> None:
        """Leave to the entry what is the same for a whole row. LLVM moves only some of it."""
        changing = {operation.result for operation in walk(self.kernel.body)}
        outermost = set(self.kernel.body)
        for operation in walk(self.kernel.body):
            if operation.regions:
                changing.update(operation.end.parameters)
            if operation.opcode is op.LOOP:
                changing.update(operation.head.parameters)
            is_plain = operation.opcode.is_pure and not self._is_along(operation)
            # From under a branch, only the addresses of rows are worth a register.
            is_plain &= operation in outermost or operation.opcode in _ADDRESSING
            if is_plain and changing.isdisjoint(operation.operands):
                self.hoisted[operation] = None
                changing.discard(operation.result)

    @cached_property
    def used(self) -> set[Value]:
        return {operand for operation in walk(self.kernel.body) for operand in operation.operands}

    @cached_property
    def only_indices(self) -> set[Value]:
        """The values that are used for nothing until they have been checked as indices."""
        indices: set[Value] = set()
        others: set[Value] = set()
        for operation in walk(self.kernel.body):
            is_check = operation.opcode in op.INDEX_CHECKS and operation.attribute is not None
            indices.update(operation.operands[:is_check])
            others.update(operation.operands[is_check:])
        return indices - others

    @cached_property
    def accesses(self) -> AccessPatterns:
        return AccessPatterns(self.kernel.body, self.uniformity)

    @cached_property
    def cheap_gathers(self) -> CheapGathers:
        return CheapGathers(self.kernel.body, self.uniformity)

    @cached_property
    def long_stride_loads(self) -> dict[Operation, Step]:
        return long_stride_loads(self.kernel.body)

    @cached_property
    def queued(self) -> dict[Operation, list[Operation]]:
        found = deferrable_updates(self.kernel, self.used) if self.lanes > 1 else {}
        return found if sum(map(len, found.values())) <= _MOST_QUEUES else {}

    def is_varying(self, value: Value) -> bool:
        return self.uniformity.step(value) is None

    def _is_along(self, operation: Operation) -> bool:
        along = ("global_index", self.axis), ("local_index", self.axis), ("subgroup_lane", 0)
        return operation.opcode is op.QUERY and operation.attribute in along

    def _across_lanes(self, operation: Operation, steps: Sequence[Step]) -> Step:
        if self.lanes == 1:
            return 0
        if operation.opcode is op.QUERY:
            return None if operation.is_query("operand") else int(self._is_along(operation))
        if operation.opcode is op.ALLOCATE:  # the lanes' private arrays are interleaved
            is_private = operation.result and operation.result.type == PRIVATE
            return operation.attribute if is_private else 0
        if operation.opcode is op.SUBGROUP:
            return None if operation.attribute == "shuffle" and steps[1] != 0 else 0
        return None


class UncheckedLoop(NamedTuple):
    """If `holds` before a loop, these checks in it pass, and their indices are not negative."""

    holds: Value
    checks: set[Operation]


class AccessPair(NamedTuple):
    one: Operation
    other: Operation
    #: Whether `one` is a load that each iteration makes before the `other`, a store.
    loads_first: bool


class VectorLoop(NamedTuple):
    """A version of a loop's body whose lanes are the loop's iterations."""

    version: Version
    interior: Interior
    #: What computes the addresses that it accesses, from the counter and from fixed values alone.
    addressing: Sequence[Operation]
    #: The accesses that must be tested for overlap.
    pairs: Sequence[AccessPair]
    reductions: Sequence[str]
    checked_sums: Sequence[CheckedSum]
    #: Whether the iterations after the last whole vector also run in lanes, under a mask.
    has_tail: bool
    #: Whether it rests on a guess at its arrays' layouts, so that the ordinary loop matters too.
    is_guess: bool
    #: The store of an element that its last total stands for; see `element_totals`.
    element: Operation | None
