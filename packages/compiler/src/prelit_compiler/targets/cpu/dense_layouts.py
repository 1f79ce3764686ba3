"""Guess that a loop walks along contiguous elements, where the types of its arrays leave it open.

That is so down a column of an array in Fortran's order, in most results of `reshape`, and in most
loops over `.flat`. The loop runs in lanes only if the guess holds.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping

from prelit_compiler.analysis.loops import iteration_steps
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Constant, Operation, Value, element_bytes, is_constant, walk
from prelit_compiler.ir.scalars import BOOL


def dense_layouts(
    loop: Operation, invariants: Container[Value], offsets: Mapping[Value, Operation]
) -> dict[Value, Constant]:
    """What the loop's invariants would be. `offsets` has the function's, by their results."""
    steps, operations = iteration_steps(loop, [op.WRAP_INDEX]), list(walk(loop.regions[0]))
    # A branch that chooses an address has the way for contiguous arrays in its first arm.
    choices = {y: x for x in operations if x.opcode is op.IF for y in x.end.parameters}
    assumed: dict[Value, Constant] = {}
    for access in (x for x in operations if x.opcode in op.ACCESSES):
        pointer, size = access.operands[0], element_bytes(access)
        if pointer in choices and _is_variable(choices[pointer].operands[0], invariants):
            assumed[choices[pointer].operands[0]] = Constant(BOOL, True)
        chain = list(_chain(pointer, offsets))
        if not any(is_constant(stride, size) for _, stride in chain):  # or that is the dense axis
            for index, stride in chain:
                if steps.get(index) in (1, -1) and _is_variable(stride, invariants):
                    assumed[stride] = integer(size)
    return assumed


def _is_variable(value: Value, invariants: Container[Value]) -> bool:
    return value in invariants and not isinstance(value, Constant)


def _chain(pointer: Value, offsets: Mapping[Value, Operation]) -> Iterator[tuple[Value, Value]]:
    """The index and the stride of each step on the way to an address."""
    while pointer in offsets:
        pointer, index, stride = offsets[pointer].operands
        yield index, stride
