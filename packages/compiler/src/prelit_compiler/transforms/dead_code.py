"""Remove operations and parameters that nothing observable depends on."""

from __future__ import annotations

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import KernelIR, Operation, Region, Value, incoming_values, walk


def remove_dead_code(kernel: KernelIR) -> None:
    operations = [*kernel.prologue, *walk(kernel.body)]
    live = _live_values(kernel, operations)
    for operation in operations:
        if operation.opcode in op.TRANSFERS:
            pairs = zip(operation.destination.parameters, operation.operands, strict=True)
            operation.operands = [operand for parameter, operand in pairs if parameter in live]
    regions: list[Region] = [kernel.prologue, kernel.body]
    for operation in operations:
        if operation.regions:
            regions += operation.regions
            operation.end.parameters = [x for x in operation.end.parameters if x in live]
        if operation.opcode is op.LOOP:
            if operation.head.parameters[:1] and operation.head.parameters[0] not in live:
                operation.attribute = None  # without its counter, it is no longer counted
            operation.head.parameters = [x for x in operation.head.parameters if x in live]
    for region in regions:
        region[:] = [each for each in region if _must_stay(each) or each.result in live]


def _must_stay(operation: Operation) -> bool:
    return not operation.opcode.is_removable


def _live_values(kernel: KernelIR, operations: list[Operation]) -> set[Value]:
    sources = incoming_values(kernel.body)
    pending = [*kernel.memory_sizes.values(), *kernel.end.parameters]
    for operation in operations:
        pending += operation.cleanup
        if _must_stay(operation) and operation.opcode not in op.TRANSFERS:
            pending += operation.operands
        elif operation.result is not None:
            sources[operation.result] = list(operation.operands)
    live: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in live:
            live.add(value)
            pending += sources.get(value, ())
    return live
