"""Make `while i < n: ...; i += 1` a counted loop, as `for i in range(i, n)` would be.

Only counted loops run in lanes, or have their checks made once before them.
"""

from __future__ import annotations

from prelit_compiler.analysis.loops import TEST_LENGTH, first_in_arms
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import Builder, integer
from prelit_compiler.ir.nodes import KernelIR, Operation, Region, Value, is_constant, walk
from prelit_compiler.ir.scalars import INT64, integer_range


def count_while_loops(kernel: KernelIR) -> None:
    _visit(kernel.body)


def _visit(region: Region) -> None:
    operations, region[:] = list(region), []
    for operation in operations:
        for inner in operation.regions:
            _visit(inner)
        if operation.attribute is Mark.COUNTED and (place := _place_of_index(operation)):
            region += _count(operation, place)
        region.append(operation)


def _place_of_index(loop: Operation) -> int | None:
    """Which parameter, other than the counter, rises by one for as long as it is below a limit."""
    body, parameters = loop.regions[0], loop.head.parameters
    if len(body) <= TEST_LENGTH or body[0].opcode is not op.LESS or body[1].opcode is not op.IF:
        return None
    (test, branch), repeat = body[:TEST_LENGTH], body[-1]
    index, limit = test.operands
    if index not in parameters[1:] or index.type != INT64 or limit in parameters:
        return None
    stay, leave = first_in_arms(branch)
    jumps = (stay, branch.end), (leave, loop.end), (repeat, loop.head)
    if any(jump.opcode is not op.JUMP or jump.target is not label for jump, label in jumps):
        return None
    repeats = [x for x in walk(body) if x.opcode is op.JUMP and x.target is loop.head]
    if branch.operands[0] is not test.result or stay.operands or repeats != [repeat]:
        return None
    place = parameters.index(index)
    step = next((x for x in body if x.result is repeat.operands[place]), None)
    if step is None or step.opcode is not op.ADD:
        return None
    return place if step.operands[0] is index and is_constant(step.operands[1], 1) else None


def _count(loop: Operation, place: int) -> Region:
    """Compute the index from the counter. Return what must run before the loop."""
    body, ir = loop.regions[0], Builder([])
    (test, branch), repeat = body[:TEST_LENGTH], body[-1]
    (index, limit), start = test.operands, loop.operands[place]
    last = ir.binary(op.MAXIMUM, start, limit)
    count: Value = ir.binary(op.SUBTRACT, last, start)
    if not is_constant(start, 0):  # from a negative start, the difference may not fit
        count = ir.select(ir.binary(op.LESS, count, 0), integer(integer_range(INT64)[1]), count)
    counter = loop.head.parameters[0]
    test.operands = [counter, count]
    _, leave = first_in_arms(branch)
    leave.operands = [last if each is index else each for each in leave.operands]
    del loop.head.parameters[place]
    for transfer in loop, repeat:
        transfer.operands = [*transfer.operands[:place], *transfer.operands[place + 1 :]]
    body.insert(TEST_LENGTH, Operation(op.ADD, [start, counter], index, None, test.site))
    return ir.region
