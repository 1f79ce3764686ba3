"""Find the launches that one thread must run alone, because no instruction makes their updates.

Not every CPU can swap 128 bits, and an atomic that is not aligned is slow on x86 and faults on ARM.
"""

from __future__ import annotations

from collections.abc import Container

from prelit_compiler.analysis.pointers import Pointers
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import SWAP_PACKED, SWAP_PAIR
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.nodes import Constant, KernelIR, Operation, Value, element_bytes, walk
from prelit_compiler.ir.scalars import BOOL, GLOBAL, INT64


def must_run_alone(kernel: KernelIR, rare: Container[Operation], is_usual: Value) -> Value:
    """A value of the prologue. The `rare` operations run only unless `is_usual`."""
    ir = Builder(kernel.prologue)
    result: Value = Constant(BOOL, False)
    atomics = [
        x for x in walk(kernel.body) if x.opcode is op.ATOMIC and x.operands[0].type == GLOBAL
    ]
    if not kernel.rank or not atomics:
        return result
    is_unaligned = _unaligned(ir, kernel, atomics)
    for atomic in atomics:
        is_wide = atomic.attribute.name in (SWAP_PAIR, SWAP_PACKED)
        needs_it = Constant(BOOL, True) if is_wide else is_unaligned.get(atomic)
        if needs_it is not None:
            if atomic in rare:
                needs_it = ir.binary(op.AND, needs_it, ir.invert(is_usual))
            result = ir.binary(op.OR, result, needs_it)
    return result


def _unaligned(ir: Builder, kernel: KernelIR, atomics: list[Operation]) -> dict[Operation, Value]:
    """NumPy aligns an array of numbers, but asks nothing of a packed structure."""
    if not any(argument.is_structured for argument in kernel.arguments.values()):
        return {}
    from prelit_compiler.analysis.alignment import Alignments

    pointers, alignments = Pointers(kernel), Alignments(kernel)
    found: dict[Operation, Value] = {}
    for atomic in atomics:
        size = element_bytes(atomic)
        is_off: Value = Constant(BOOL, alignments.of(atomic.operands[0]) < size)
        for root in pointers.roots_of(atomic.operands[0]):
            if (array := kernel.argument_of(root)).is_structured:
                # `Alignments` trusts the address and the strides to suit the structure.
                for leaf in (0, *array.stride_leaves):
                    word = ir.input(INT64, root.attribute.argument, leaf)
                    low_bits = ir.binary(op.AND, word, array.alignment - 1)
                    is_off = ir.binary(op.OR, is_off, ir.binary(op.NOT_EQUAL, low_bits, 0))
        found[atomic] = is_off
    return found
