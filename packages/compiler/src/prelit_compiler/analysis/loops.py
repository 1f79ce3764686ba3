"""Recognise the loops that `for` statements become."""

from __future__ import annotations

from collections.abc import Collection

from prelit_compiler.analysis.uniformity import Step, step_of
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.nodes import Constant, Label, Operation, Value, walk
from prelit_compiler.ir.opcodes import Opcode

#: The operations at the start of such a loop that compare its counter and leave.
TEST_LENGTH = 2
#: The operations that return an index as it is, except at an edge.
USUALLY_UNCHANGED = (op.WRAP_INDEX, op.MODULO, op.MINIMUM, op.MAXIMUM)


def first_in_arms(branch: Operation) -> list[Operation]:
    """Of the `if` that tests a loop's counter, these are the jumps that stay and that leave."""
    return [arm[0] for arm in branch.regions]


def most_iterations(loop: Operation) -> Value | None:
    """A value that the loop's counter is below, in all that follows its test."""
    if (
        loop.opcode is not op.LOOP
        or loop.attribute is not Mark.COUNTED
        or len(loop.regions[0]) <= TEST_LENGTH
    ):
        return None
    test, branch = loop.regions[0][:TEST_LENGTH]
    if test.opcode is not op.LESS or test.operands[0] is not loop.head.parameters[0]:
        return None
    if branch.opcode is not op.IF or branch.operands[0] is not test.result:
        return None
    _, leave = first_in_arms(branch)
    stays = leave.opcode is not op.JUMP or leave.target in (branch.end, loop.head)
    return None if stays else test.operands[1]


def ways_out(loop: Operation, start: int = 0) -> set[Label]:
    """The labels that a loop is left for, by its operations from `start` on."""
    inside = list(walk(loop.regions[0][start:]))
    targets = {x.target for x in inside if x.opcode is op.JUMP}
    heads = {x.head for x in (loop, *inside) if x.opcode is op.LOOP}
    return targets - heads - {x.end for x in inside if x.regions}


def exact_iterations(loop: Operation) -> Value | None:
    """The number of iterations, or a negative one for none, if only the test leaves the loop."""
    limit = most_iterations(loop)
    if limit is None or limit in loop.head.parameters or ways_out(loop, TEST_LENGTH):
        return None
    _, branch = loop.regions[0][:TEST_LENGTH]
    stay, _ = first_in_arms(branch)
    return limit if stay.opcode is op.JUMP and stay.target is branch.end else None


def iteration_steps(loop: Operation, unchanged: Collection[Opcode] = ()) -> dict[Value, Step]:
    """How far each value that a counted loop defines moves in one iteration, if that is constant.

    The opcodes in `unchanged` are taken to return their first operand.
    """
    steps: dict[Value, Step] = dict.fromkeys(loop.head.parameters)
    steps[loop.head.parameters[0]] = 1
    for operation in walk(loop.regions[0]):
        known = [steps.get(operand, 0) for operand in operation.operands]
        if operation.regions:
            steps.update(dict.fromkeys(operation.end.parameters))
            steps.update(
                dict.fromkeys(operation.head.parameters if operation.opcode is op.LOOP else ())
            )
        elif operation.result is None:
            continue
        elif operation.opcode in unchanged and known[1] == 0:
            steps[operation.result] = known[0]
        else:
            is_function = operation.opcode.is_pure or operation.opcode.can_fail
            steps[operation.result] = step_of(operation, known) if is_function else None
    return steps


def straight_iterations(loop: Operation) -> int | None:
    """The constant number of iterations of a loop in which nothing but its test branches."""
    limit = most_iterations(loop)
    if not isinstance(limit, Constant):
        return None
    _, branch, *rest, last = loop.regions[0]
    stay, leave = first_in_arms(branch)
    jumps = (stay, branch.end), (leave, loop.end), (last, loop.head)
    if any(jump.opcode is not op.JUMP or jump.target is not label for jump, label in jumps):
        return None
    return None if stay.operands or any(x.regions for x in rest) else max(int(limit.value), 0)
