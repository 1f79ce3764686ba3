"""Find the loops in which each lane walks along a row of its own.

There, `x[row, j]` would be a gather at every iteration. A *row buffer* instead holds the next cache
line of each lane's row, transposed, so that an iteration takes one vector from it. Stores collect
in a row buffer likewise. That moves loads earlier and stores later, so the loop's arrays must not
overlap.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from prelit_compiler.analysis.loops import (
    USUALLY_UNCHANGED,
    iteration_steps,
    most_iterations,
    ways_out,
)
from prelit_compiler.analysis.pointers import Pointers
from prelit_compiler.analysis.uniformity import Step, Uniformity
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.nodes import (
    Constant,
    KernelIR,
    Operation,
    Region,
    Value,
    element_bytes,
    walk,
)
from prelit_compiler.ir.scalars import BOOL, GLOBAL, INT64
from prelit_compiler.targets.cpu.cheap_gathers import in_each_iteration, parts_lanes

_ADDRESSING = (op.OFFSET, op.ADD, op.SUBTRACT, op.MULTIPLY)
#: Each takes a buffer and registers, and a stream of the prefetcher for each lane.
_MOST_IN_A_LOOP = 8
#: A shorter loop is quicker without. Stores that do not fill a row buffer go one by one.
_FEWEST_ITERATIONS = {op.LOAD: 8, op.STORE: 32}


class RowBuffer(NamedTuple):
    """Its address moves by `step` bytes whenever `key` moves by `key_step`, and only then."""

    loop: Operation
    key: Value
    key_step: int
    step: int
    #: The number of the array among the arguments. Reading ahead stays within its memory.
    array: int


class _Key(NamedTuple):
    value: Value
    step: int


class RowBuffers:
    """`found` has the loads and stores of an interior that may go through row buffers."""

    def __init__(self, interior: KernelIR, original: KernelIR, uniformity: Uniformity) -> None:
        self.found: dict[Operation, RowBuffer] = {}
        #: The arithmetic for their addresses, which is needed only when a row buffer moves.
        self.addressing: set[Operation] = set()
        #: For each array concerned, by its number: its lowest address and the one after its
        #: highest.
        self.extents: dict[int, tuple[Value, Value]] = {}
        #: Whether, in this launch, the arrays lie apart and the loops are long enough.
        self.are_usable: Value = Constant(BOOL, True)
        self._invariants = {x.result for x in (*original.prologue, *interior.prologue)}
        self._must_be_long: list[tuple[int, Value]] = []
        self._interior, self._uniformity = interior, uniformity
        self._arguments = original.arguments
        self._pointers = Pointers(interior, original.prologue)
        self._must_not_overlap: dict[tuple[int, int], None] = {}
        for loop, is_whole in self._counted_loops(interior.body, True):
            self._visit_loop(loop, is_whole)

    def _counted_loops(self, region: Region, is_whole: bool) -> Iterator[tuple[Operation, bool]]:
        """Yield each counted loop, and whether all the lanes run all of it."""
        for operation in region:
            is_whole &= operation not in self._uniformity.escaped
            is_whole_inside = is_whole and not parts_lanes(operation, self._uniformity)
            if operation.opcode is op.LOOP and operation.attribute is Mark.COUNTED:
                yield operation, is_whole_inside
            for inner in operation.regions:
                yield from self._counted_loops(inner, is_whole_inside)

    def _visit_loop(self, loop: Operation, is_whole: bool) -> None:
        body, trip_count = loop.regions[0], most_iterations(loop)
        accesses = [
            x for x in walk(body) if x.opcode in op.ACCESSES and x.operands[0].type == GLOBAL
        ]
        steady = [x for x in in_each_iteration(body, self._uniformity) if x in accesses]
        # Stores are written out at the loop's end, so nothing may jump past it.
        opcodes = [op.LOAD, op.STORE] if is_whole and ways_out(loop) <= {loop.end} else [op.LOAD]
        if isinstance(trip_count, Constant):
            opcodes = [x for x in opcodes if trip_count.value >= _FEWEST_ITERATIONS[x]]
        exact, usual = iteration_steps(loop), iteration_steps(loop, USUALLY_UNCHANGED)
        found: dict[Operation, RowBuffer] = {}
        for access in steady:
            pointer = access.operands[0]
            if access.opcode not in opcodes or len(found) == _MOST_IN_A_LOOP:
                continue
            size, step = element_bytes(access), usual.get(pointer)
            if size < 4 or step not in (size, -size) or self._uniformity.step(pointer) in (0, size):
                continue
            key = _key(loop, pointer, step, exact)
            if key and self._uniformity.step(key.value) == 0:
                # It never comes back to an element, so it may read one and then write it.
                in_place = [x for x in steady if x.operands[0] is pointer and exact[pointer]]
                if (array := self._set_apart(access, accesses, in_place)) is not None:
                    found[access] = RowBuffer(loop, *key, step, array)
        self.found.update(found)
        if found and trip_count and trip_count in self._invariants:
            self._must_be_long.append(
                (max(_FEWEST_ITERATIONS[x.opcode] for x in found), trip_count)
            )
        addresses = {access.operands[0] for access in found}
        for operation in reversed(list(walk(body))):
            if operation.result in addresses and operation.opcode in _ADDRESSING:
                self.addressing.add(operation)
                addresses.update(operation.operands)

    def _arrays(self, access: Operation) -> list[int] | None:
        roots = [root.attribute.argument for root in self._pointers.roots_of(access.operands[0])]
        return roots if all(self._arguments[x].kind == "array" for x in roots) else None

    def _set_apart(
        self, access: Operation, accesses: Sequence[Operation], in_place: Sequence[Operation]
    ) -> int | None:
        """Return the access's array, if its order among the loop's others need not be kept."""
        own = self._arrays(access)
        if own is None or len(own) != 1:
            return None
        pairs = []
        for other in accesses:
            if other is access or other.opcode is access.opcode is op.LOAD:
                continue
            arrays = self._arrays(other)
            if arrays is None:
                return None
            if own[0] in arrays:
                first, second = sorted((access, other), key=accesses.index)
                if other not in in_place or (first.opcode, second.opcode) != (op.LOAD, op.STORE):
                    return None
            pairs += [(min(own[0], x), max(own[0], x)) for x in arrays if x != own[0]]
        self._must_not_overlap.update(dict.fromkeys(pairs))
        return own[0]

    def add_to_prologue(self) -> None:
        """Have the interior compute `extents` and `are_usable`."""
        ir = Builder(self._interior.prologue)
        arrays = [row_buffer.array for row_buffer in self.found.values()]
        for number in dict.fromkeys((*arrays, *sum(self._must_not_overlap, ()))):
            self.extents[number] = self._extent(ir, number)
        conditions = [ir.binary(op.LESS_EQUAL, *pair) for pair in self._must_be_long]
        for pair in self._must_not_overlap:
            (low, high), (other_low, other_high) = (self.extents[number] for number in pair)
            below, above = (
                ir.binary(op.LESS_EQUAL, *x) for x in ((high, other_low), (other_high, low))
            )
            conditions.append(ir.binary(op.OR, below, above))
        self.are_usable = reduce(lambda x, y: ir.binary(op.AND, x, y), conditions, self.are_usable)

    def _extent(self, ir: Builder, number: int) -> tuple[Value, Value]:
        array, low = self._arguments[number], ir.input(INT64, number, 0)
        shape = [ir.input(INT64, number, leaf) for leaf in array.shape_leaves]
        strides = [ir.input(INT64, number, leaf) for leaf in array.stride_leaves]
        high = ir.binary(op.ADD, low, array.element_size)
        for size, stride in zip(shape, strides, strict=True):
            reach = ir.binary(op.MULTIPLY, ir.binary(op.SUBTRACT, size, 1), stride)
            low = ir.binary(op.ADD, low, ir.binary(op.MINIMUM, reach, 0))
            high = ir.binary(op.ADD, high, ir.binary(op.MAXIMUM, reach, 0))
        return low, high


def _key(loop: Operation, pointer: Value, step: int, exact: Mapping[Value, Step]) -> _Key | None:
    """The counter, or else an index that may wrap, as in `x[row, j - 1]`."""
    if exact[pointer] is not None:
        return _Key(loop.head.parameters[0], 1)
    maker = next(x for x in walk(loop.regions[0]) if x.result is pointer)
    if maker.opcode is not op.OFFSET:
        return None
    row, index, stride = maker.operands
    if exact.get(row, 0) != 0 or not isinstance(stride, Constant) or abs(stride.value) != abs(step):
        return None
    return _Key(index, step // stride.value)
