"""Find the launches that one thread must run alone, because no instruction makes their updates.

Not every CPU can swap 128 bits, and an atomic that is not aligned is slow on x86 and faults on ARM.
"""

from __future__ import annotations

from collections.abc import Container

from prelit_abi.device_layout import alignment_of
from prelit_compiler.analysis.pointers import Pointers
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.nodes import (
    BOOL,
    GLOBAL,
    INT64,
    Constant,
    Kernel,
    Operation,
    Value,
    element_bytes,
    walk,
)
from prelit_compiler.ir.updates import SWAP_PACKED, SWAP_PAIR
from prelit_compiler.targets.interface import Launch


def must_run_alone(
    kernel: Kernel, launch: Launch, rare: Container[Operation], is_usual: Value
) -> Value:
    """A value of the prologue. The `rare` operations run only unless `is_usual`."""
    ir = Builder(kernel.prologue)
    result: Value = Constant(BOOL, False)
    atomics = [
        x for x in walk(kernel.body) if x.opcode == "atomic" and x.operands[0].type == GLOBAL
    ]
    if not launch.rank or not atomics:
        return result
    is_unaligned = _unaligned(ir, kernel, launch, atomics)
    for atomic in atomics:
        is_wide = atomic.attribute in (SWAP_PAIR, SWAP_PACKED)
        needs_it = Constant(BOOL, True) if is_wide else is_unaligned.get(atomic)
        if needs_it is not None:
            if atomic in rare:
                needs_it = ir.binary("and", needs_it, ir.invert(is_usual))
            result = ir.binary("or", result, needs_it)
    return result


def _unaligned(
    ir: Builder, kernel: Kernel, launch: Launch, atomics: list[Operation]
) -> dict[Operation, Value]:
    """NumPy aligns an array of numbers, but asks nothing of a packed structure."""
    structured = {
        number: edge[-1]
        for number, edge in enumerate(launch.edges)
        if edge[-1][0] == "array" and not isinstance(edge[-1][1], str)
    }
    if not structured:
        return {}
    from prelit_compiler.analysis.alignment import Alignments

    pointers, alignments = Pointers(kernel), Alignments(kernel, launch.edges)
    found: dict[Operation, Value] = {}
    for atomic in atomics:
        size = element_bytes(atomic)
        is_off: Value = Constant(BOOL, alignments.of(atomic.operands[0]) < size)
        for root in pointers.roots_of(atomic.operands[0]):
            if (edge := root.attribute[0]) in structured:
                # `Alignments` trusts the address and the strides to suit the structure.
                _, dtype, rank, _ = structured[edge]
                for leaf in (0, *range(1 + rank, 1 + 2 * rank)):
                    word = ir.emit("input", INT64, (), (edge, leaf))
                    low_bits = ir.binary("and", word, alignment_of(dtype) - 1)
                    is_off = ir.binary("or", is_off, ir.binary("not_equal", low_bits, 0))
        found[atomic] = is_off
    return found
