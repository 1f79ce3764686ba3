"""Lower the operations that neither branch nor fail."""

from __future__ import annotations

from collections.abc import Sequence

from prelit_abi.device_layout import HEADER_WORDS
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import SWAP_PACKED
from prelit_compiler.ir.nodes import Operation
from prelit_compiler.syntax.diagnostics import error_at
from prelit_compiler.targets.arithmetic import lower_arithmetic
from prelit_compiler.targets.gpu.common.atomics import atomic
from prelit_compiler.targets.gpu.common.emitter import Emitter
from prelit_compiler.targets.gpu.common.reports import append_record, compose
from prelit_llvm.builder import Value


def lower_operation(
    emitter: Emitter, operation: Operation, operands: Sequence[Value]
) -> Value | None:
    b, opcode, attribute = emitter.b, operation.opcode, operation.attribute
    if opcode is op.REPORT:
        append_record(emitter, compose(emitter, operation, operands))
        return None
    if opcode in op.ACCESSES:
        return _access(emitter, operation, *operands)
    assert operation.result is not None
    scalar = operation.result.type
    match opcode:
        case op.INPUT:
            # Leaves are words, except the two halves of a complex number of 64 bits.
            word = HEADER_WORDS + emitter.launch.positions[attribute.argument]
            return emitter.argument(
                emitter.type_of(scalar), word, attribute.leaf * scalar.bits // 8
            )
        case op.QUERY:
            return emitter.queries[attribute]
        case op.ALLOCATE:
            return b.binary("add", emitter.starts[scalar], operands[0])
        case op.OFFSET:
            return b.binary("add", operands[0], b.binary("mul", *operands[1:]))
        case op.MATH:
            return emitter.target.math(b, attribute, operands)
        case op.LESS | op.LESS_EQUAL if operands[0].type == "i1":  # SPIR-V has no order on them
            operands = [b.cast("zext", operand, "i32") for operand in operands]
    return lower_arithmetic(b, operation, operands)


def _access(emitter: Emitter, operation: Operation, address: Value, *values: Value) -> Value | None:
    space, alignment = operation.operands[0].type, emitter.alignments.of(operation.operands[0])
    if operation.result is None:
        emitter.store(values[0], emitter.pointer(space, address), alignment)
        return None
    scalar = operation.result.type
    if operation.opcode is op.LOAD:
        return emitter.load(emitter.type_of(scalar), emitter.pointer(space, address), alignment)
    name = operation.attribute.name
    if operation in emitter.combiners:
        emitter.combiners[operation](address, values[0])
        return values[0]  # nothing uses it
    if name == SWAP_PACKED:  # a check of the address comes before it
        name = "cas"
    elif alignment < scalar.bits // 8:
        problem = "a GPU cannot update this element atomically, as it may not be aligned"
        raise error_at(operation.site, problem, "make the structured dtype with align=True")
    return atomic(emitter, name, scalar, space, address, *values)
