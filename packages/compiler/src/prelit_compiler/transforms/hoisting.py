"""Move what a loop cannot change out of it.

A kernel's prologue has all that is the same for a launch. This serves sequential code, in which an
inner loop also repeats what only an outer one changes, such as the address of a row.
"""

from __future__ import annotations

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.nodes import KernelIR, Operation, Region, Value
from prelit_compiler.ir.scalars import UINT64

#: These are not worth the risk of running for nothing, from under a branch.
_COSTLY = op.DIVISIONS | {op.DIVIDE, op.MATH}


def hoist_invariants(kernel: KernelIR) -> None:
    _visit(kernel.body)


def _visit(region: Region) -> None:
    operations, region[:] = list(region), []
    for operation in operations:
        for inner in operation.regions:
            _visit(inner)
        if operation.opcode is op.LOOP:
            region += _take_invariants(operation)
        region.append(operation)


def _take_invariants(loop: Operation) -> Region:
    """Inner loops have given theirs to this one's body already."""
    changing: set[Value | None] = set(loop.head.parameters)
    hoisted: Region = []

    def visit(region: Region, is_conditional: bool) -> None:
        operations, region[:] = list(region), []
        for operation in operations:
            opcode = operation.opcode
            may_move = opcode.is_pure and not (is_conditional and opcode in _COSTLY)
            if may_move and changing.isdisjoint(operation.operands):
                hoisted.append(operation)
                continue
            if opcode is op.WRAP_INDEX and changing.isdisjoint(operation.operands):
                region += _split_index(operation, hoisted)
                continue
            region.append(operation)
            changing.add(operation.result)
            if operation.has_end:
                changing.update(operation.end.parameters)
            for inner in operation.regions if opcode is not op.LOOP else ():
                visit(inner, True)

    visit(loop.regions[0], False)
    return hoisted


def _split_index(operation: Operation, hoisted: Region) -> Region:
    """Hoist the wrapping, which lets the row's address follow. Return the check, which stays."""
    index, size, *shape = operation.operands
    ir = Builder(hoisted)
    ir.site = operation.site
    operands = [ir.binary(op.LESS, index, 0), ir.binary(op.ADD, index, size), index]
    ir.append(Operation(op.SELECT, operands, operation.result, None, operation.site))
    if operation.attribute is None:
        return []
    assert operation.result is not None
    is_inside = ir.binary(op.LESS, *(ir.convert(x, UINT64) for x in (operation.result, size)))
    checked = [is_inside, index, *shape]
    return [Operation(op.CHECK, checked, None, operation.attribute, operation.site)]
