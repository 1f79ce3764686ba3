"""Lay out local and private arrays in the prologue, which checks their sizes, and zero them.

Afterwards the first operand of an `allocate` is its offset in bytes within its address space. A
private array is zeroed by a loop. A target zeroes local memory, given an offset and a number of
bytes: before the group starts if they are the operands of an `allocate`, and while the group waits
if they are those of a `barrier`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

from prelit_compiler import limits
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark, Message
from prelit_compiler.ir.builder import Builder, integer
from prelit_compiler.ir.nodes import Constant, KernelIR, Operation, Region, Value, is_constant, walk
from prelit_compiler.ir.scalars import INT64, LOCAL, PRIVATE, number_scalar
from prelit_compiler.syntax.diagnostics import error_at

_ALIGNMENT = 16
_SPACES = {
    LOCAL: ("the local arrays of a work-group", limits.LOCAL_BYTES),
    PRIVATE: ("the private arrays of a work-item", limits.PRIVATE_BYTES),
}


def lay_out_allocations(kernel: KernelIR, interleave: int) -> None:
    """`interleave` is the number of items whose private arrays alternate in memory."""
    allocations = [operation for operation in walk(kernel.body) if operation.opcode is op.ALLOCATE]
    if not allocations:
        return
    from prelit_compiler.analysis.initialisation import find_written_first

    ir = Builder(kernel.prologue)
    invariant = {operation.result for operation in kernel.prologue}
    places = {operation: _place(ir, kernel, operation, invariant) for operation in allocations}
    is_written_first = find_written_first(kernel, interleave)

    def rebuild(region: Region, is_in_loop: bool) -> None:
        operations, body = list(region), Builder(region)
        region.clear()
        for operation in operations:
            region.append(operation)
            for inner in operation.regions:
                rebuild(inner, is_in_loop or operation.opcode is op.LOOP)
            if operation.result is None or operation not in places:
                continue
            start, size, stop = places[operation]
            operation.operands, body.site = [start], operation.site
            is_needless = is_written_first[operation]
            if is_constant(is_needless, True) or not operation.attribute:
                continue
            if operation.result.type == PRIVATE:
                count = ir.binary(op.FLOOR_DIVIDE, size, operation.attribute)
                _zero_private(body, operation.result, count, operation.attribute, interleave)
            elif is_in_loop:
                _zero_at_barrier(body, is_needless, start, ir.binary(op.SUBTRACT, stop, start))
            else:
                operation.operands.append(
                    ir.select(is_needless, 0, ir.binary(op.SUBTRACT, stop, start))
                )

    rebuild(kernel.body, False)


def _place(
    ir: Builder, kernel: KernelIR, allocation: Operation, invariant: set[Value | None]
) -> tuple[Value, Value, Value]:
    """Return the array's offset, its bytes, and the next array's offset."""
    assert allocation.result is not None
    ir.site, space = allocation.site, allocation.result.type
    what, limit = _SPACES[space]
    size: Value = integer(allocation.attribute)
    for length in allocation.operands:
        if not isinstance(length, Constant) and length not in invariant:
            raise error_at(
                allocation.site,
                "the shape of this array must be the same for the whole launch",
                "compute it from constants, arguments, ndrange() and workgroup_size(); an "
                "expression of arrays needs one only if it is named, so store it at once",
            )
        _require(ir, ir.binary(op.LESS_EQUAL, 0, length), "an array's size cannot be negative")
        # Saturating just over the limit keeps the product from wrapping.
        size = ir.binary(op.MULTIPLY, size, ir.binary(op.MINIMUM, length, limit + 1))
        size = ir.binary(op.MINIMUM, size, limit + 1)
    start = kernel.memory_sizes.get(space, integer(0))
    stop = ir.binary(
        op.AND, ir.binary(op.ADD, ir.binary(op.ADD, start, size), _ALIGNMENT - 1), -_ALIGNMENT
    )
    problem = f"{what} are over the limit of {limit >> 20} MiB"
    _require(ir, ir.binary(op.LESS_EQUAL, stop, limit), problem)
    kernel.memory_sizes[space] = stop
    return start, size, stop


def _zero_at_barrier(ir: Builder, is_needless: Value, start: Value, size: Value) -> None:
    if isinstance(is_needless, Constant):
        return ir.perform(op.BARRIER, [start, size])
    branch = ir.construct(op.IF, [is_needless])
    with ir.inside(branch.regions[1]):
        ir.perform(op.BARRIER, [start, size])
    for arm in branch.regions:
        with ir.inside(arm):
            ir.jump(branch.end)


def _zero_private(ir: Builder, array: Value, count: Value, size: int, interleave: int) -> None:
    """`count` elements of `size` bytes, each in the widest pieces that it is made of."""
    width = math.gcd(size, 8)
    zero = Constant(number_scalar("u", 8 * width), 0)
    with _repeat(ir, count) as position:
        element = ir.offset(array, position, size * interleave)
        with _repeat(ir, integer(size // width)) as piece:
            ir.perform(op.STORE, [ir.offset(element, piece, width), zero])


@contextmanager
def _repeat(ir: Builder, count: Value) -> Iterator[Value]:
    """A loop in the form of a `for` statement's, which yields its counter."""
    if is_constant(count, 1):
        yield integer(0)
        return
    loop = ir.construct(op.LOOP, [integer(0)])
    loop.attribute, loop.head.parameters = Mark.COUNTED, [counter := Value(INT64)]
    with ir.inside(loop.regions[0]):
        branch = ir.construct(op.IF, [ir.binary(op.LESS, counter, count)])
        for arm, label in zip(branch.regions, (branch.end, loop.end), strict=True):
            with ir.inside(arm):
                ir.jump(label)
        yield counter
        ir.jump(loop.head, [ir.binary(op.ADD, counter, 1)])


def _require(ir: Builder, condition: Value, problem: str) -> None:
    if isinstance(condition, Constant) and not condition.value:
        raise error_at(ir.site, problem)
    ir.check(condition, Message("raise", "builtins:ValueError", (problem,)))
