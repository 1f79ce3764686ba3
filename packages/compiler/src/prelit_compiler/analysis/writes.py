"""Find the arguments that a program may write, through calls and through the heap.

The answer does not tell apart the calls of one function, nor the arrays that lie in containers.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import FunctionIR, KernelIR, Operation, Value, walk
from prelit_compiler.ir.scalars import GLOBAL

#: Stands for every pointer to an array's data that has been stored in the heap.
_IN_HEAP = Value(GLOBAL)


def written_arguments(functions: Mapping[FunctionIR, KernelIR]) -> dict[int, Operation]:
    """The numbers of those arguments, each with one write. `functions` has each one's final IR."""
    sources: dict[Value, list[Value]] = {}
    inputs: dict[Value, int] = {}
    writes: list[Operation] = []

    def flow(targets: Iterable[Value], values: Iterable[Value]) -> None:
        for target, value in zip(targets, values, strict=True):
            if value.type == GLOBAL:
                sources.setdefault(target, []).append(value)

    for kernel in functions.values():
        for operation in (*kernel.prologue, *walk(kernel.body)):
            opcode, operands, result = operation.opcode, operation.operands, operation.result
            if opcode in op.TRANSFERS:
                flow(operation.destination.parameters, operands)
            elif opcode is op.CALL:
                flow(functions[operation.callee].parameters, operands)
                flow(operation.end.parameters, functions[operation.callee].end.parameters)
            elif opcode is op.YIELD:
                flow(kernel.end.parameters, operands)
            elif opcode in (op.STORE, op.ATOMIC) and operands[0].type == GLOBAL:
                writes.append(operation)
            elif opcode is op.STORE:
                flow([_IN_HEAP], operands[1:])
            elif result is not None and result.type == GLOBAL:
                if opcode is op.INPUT:
                    inputs[result] = operation.attribute.argument
                origins = [_IN_HEAP] if opcode is op.LOAD else operands
                flow([result] * len(origins), origins)
    written, seen = {}, set()
    for write in writes:
        pending = [write.operands[0]]
        while pending:
            if (value := pending.pop()) not in seen:
                seen.add(value)
                pending += sources.get(value, ())
                if value in inputs:
                    written[inputs[value]] = write
    return written
