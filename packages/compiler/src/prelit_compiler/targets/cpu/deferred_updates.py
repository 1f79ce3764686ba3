"""Find the updates of local memory that nothing can observe before their loop ends."""

from __future__ import annotations

from collections.abc import Container, Iterator

from prelit_compiler.analysis.loops import ways_out
from prelit_compiler.analysis.pointers import Pointers
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import KernelIR, Operation, Region, Value, walk
from prelit_compiler.ir.scalars import LOCAL


def deferrable_updates(
    kernel: KernelIR, used: Container[Value]
) -> dict[Operation, list[Operation]]:
    """Return such atomics by their outermost loop. `used` has the values that anything reads."""
    if not any(x.opcode is op.ATOMIC and x.operands[0].type == LOCAL for x in walk(kernel.body)):
        return {}
    pointers, found = Pointers(kernel), {}
    for loop in _closed_loops(kernel.body):
        arrays = {
            access: set(pointers.roots_of(access.operands[0]))
            for access in walk(loop.regions[0])
            if access.opcode in op.ACCESSES and access.operands[0].type == LOCAL
        }
        found[loop] = [
            access
            for access, own in arrays.items()
            if access.opcode is op.ATOMIC
            and len(access.operands) == 2
            and access.result not in used
            if all(other is access or own.isdisjoint(arrays[other]) for other in arrays)
        ]
    return found


def _closed_loops(region: Region) -> Iterator[Operation]:
    """The outermost loops that have no barrier, and that nothing leaves but by their end."""
    for operation in region:
        if (
            operation.opcode is op.LOOP
            and ways_out(operation) <= {operation.end}
            and all(x.opcode is not op.BARRIER for x in walk(operation.regions[0]))
        ):
            yield operation
        else:
            for inner in operation.regions:
                yield from _closed_loops(inner)
