"""Recognise the loops that `for` statements become."""

from __future__ import annotations

from prelit_compiler.ir.nodes import Constant, Operation, Value, walk

#: The operations at the start of such a loop that compare its counter and leave.
TEST_LENGTH = 2


def most_iterations(loop: Operation) -> Value | None:
    """A value that the loop's counter is below, in all that follows its test."""
    if loop.opcode != "loop" or loop.attribute != "counted" or len(loop.regions[0]) <= TEST_LENGTH:
        return None
    test, branch = loop.regions[0][:TEST_LENGTH]
    if test.opcode != "less" or test.operands[0] is not loop.head.parameters[0]:
        return None
    if branch.opcode != "if" or branch.operands[0] is not test.result:
        return None
    leave = branch.regions[1][0]
    stays = leave.opcode != "jump" or leave.target in (branch.end, loop.head)
    return None if stays else test.operands[1]


def exact_iterations(loop: Operation) -> Value | None:
    """The number of iterations, or a negative one for none, if only the test leaves the loop."""
    limit = most_iterations(loop)
    if limit is None or limit in loop.head.parameters:
        return None
    _, branch, *rest = loop.regions[0]
    inside = list(walk([*branch.regions[0], *rest]))
    labels = {loop.head, branch.end}
    labels.update(x.end for x in inside if x.regions)
    labels.update(x.head for x in inside if x.opcode == "loop")
    return limit if all(x.target in labels for x in inside if x.opcode == "jump") else None


def straight_iterations(loop: Operation) -> int | None:
    """The constant number of iterations of a loop in which nothing but its test branches."""
    limit = most_iterations(loop)
    if not isinstance(limit, Constant):
        return None
    _, branch, *rest, last = loop.regions[0]
    stay, leave = (region[0] for region in branch.regions)
    jumps = (stay, branch.end), (leave, loop.end), (last, loop.head)
    if any(jump.opcode != "jump" or jump.target is not label for jump, label in jumps):
        return None
    return None if stay.operands or any(x.regions for x in rest) else max(int(limit.value), 0)
