"""Unroll short loops of a constant count, so that what depends on the counter alone is folded.

`WEIGHTS[k]` then is a number, and `(i - STEPS[k]) % n` an index whose checks the CPU can drop.
"""

from __future__ import annotations

from prelit_compiler.analysis.loops import TEST_LENGTH, most_iterations
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.nodes import Constant, KernelIR, Operation, Region, Value, constant_of, walk
from prelit_compiler.transforms.copier import Copier, Renaming

_MOST_ITERATIONS = 32
#: How many operations the copies of one loop may have: of any, of one whose own inner loop has been
#: unrolled, and of one that mostly folds.
_SHORT, _NEST, _FOLDING = 80, 200, 480
#: How many operations unrolling may add to one function.
_GROWTH = 1000
_NOT_COPIED = op.LOOP, op.ATOMIC, op.ALLOCATE, op.SCRATCH, op.CALL, op.FOREIGN, op.REPORT


def unroll_loops(kernel: KernelIR) -> None:
    # A kernel's interior unrolls short loops, and its other versions need not.
    room = _unroll(kernel, 0 if kernel.rank else _SHORT, _GROWTH)
    if room < _GROWTH and not kernel.rank:  # the loops around those, as in a 3 by 3 stencil
        _unroll(kernel, _NEST, room)


def _unroll(kernel: KernelIR, limit: int, room: int) -> int:
    """Return the room that is left."""
    chosen: list[Operation] = []
    for operation in walk(kernel.body):
        if operation.attribute is Mark.USUAL:  # the copier would lose this mark
            return room
        size = _unrolled_size(operation, limit)
        if size is not None and size <= room:
            chosen.append(operation)
            room -= size
    if chosen:
        operations = [*kernel.prologue, *kernel.body]
        kernel.prologue, kernel.body = [], []
        _Unroller(kernel, chosen).copy(operations, Renaming({}, {kernel.end: kernel.end}))
    return room


def _unrolled_size(loop: Operation, limit: int) -> int | None:
    """Or None if it is to stay a loop."""
    count = constant_of(most_iterations(loop))
    if count is None or count > _MOST_ITERATIONS:
        return None
    operations = list(walk(loop.regions[0][TEST_LENGTH:]))
    repeats = [x for x in operations if x.opcode is op.JUMP and x.target is loop.head]
    if repeats != loop.regions[0][-1:] or not all(map(_may_copy, operations)):
        return None
    known: set[Value | None] = {loop.head.parameters[0]}
    for operation in operations:
        is_known = all(isinstance(x, Constant) or x in known for x in operation.operands)
        if operation.opcode.is_pure and operation.operands and is_known:
            known.add(operation.result)
    size = max(int(count), 0) * (len(operations) - len(known))
    mostly_folds = 3 * len(known) > len(operations) and len(known) > count
    return size if size <= (_FOLDING if mostly_folds else limit) else None


def _may_copy(operation: Operation) -> bool:
    opcode = operation.opcode
    return not (opcode in _NOT_COPIED or opcode.is_convergent or opcode.uses_runtime)


class _Unroller(Copier):
    """A loop becomes a block. Its test is copied too, and in the end leaves that block."""

    def __init__(self, kernel: KernelIR, loops: list[Operation]) -> None:
        super().__init__(kernel, {})
        self._loops = {id(loop.regions[0]): loop for loop in loops}

    def copy_construct(
        self, old: Operation, operands: list[Value], renaming: Renaming
    ) -> list[Value] | None:
        if old.opcode is not op.LOOP or id(old.regions[0]) not in self._loops:
            return super().copy_construct(old, operands, renaming)
        block = self.ir.construct(op.BLOCK)
        renaming.labels[old.end] = block.end
        renaming.values.update(zip(old.head.parameters, operands, strict=True))
        return self.fill(block, old.regions, renaming)

    def copy(self, region: Region, renaming: Renaming) -> None:
        loop = self._loops.get(id(region))
        if loop is None:
            return super().copy(region, renaming)
        *body, repeat = region
        while True:
            super().copy(body, renaming)
            if self.ir.region and self.ir.region[-1].opcode in op.TERMINATORS:
                return
            renaming.values.update(
                zip(loop.head.parameters, renaming.operands(repeat), strict=True)
            )
