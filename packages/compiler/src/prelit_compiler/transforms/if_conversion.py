"""Turn a cheap `if` into selects, so that the lanes of a vector need no mask for it."""

from __future__ import annotations

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import TRUE, Operation, Region, Value
from prelit_compiler.ir.scalars import BOOL
from prelit_compiler.transforms.simplifier import Simplifier

#: The most operations of an arm that are worth running when it is not taken.
_SPECULATED_OPERATIONS = 12
#: These are not counted, since most of them are removed later.
_CHECKING = op.CHECKS | {op.NO_OVERFLOW, op.WITHIN}
_COSTLY = op.DIVISIONS | {op.DIVIDE, op.MATH}
_CHEAP_MATH = ("fabs", "copysign", "floor", "ceil", "trunc", "rint")


def is_cheap(arm: Region) -> bool:
    """Whether an arm that ends with a jump may as well run when it is not taken."""
    if len(arm) > 4 * _SPECULATED_OPERATIONS:
        return False
    work = [each for each in arm[:-1] if each.opcode not in _CHECKING]
    return len(work) < _SPECULATED_OPERATIONS and all(
        each.opcode.is_pure and (each.opcode not in _COSTLY or each.attribute in _CHEAP_MATH)
        for each in work
    )


def convert_to_selects(simplifier: Simplifier, branch: Operation) -> list[Value]:
    """Replace the `if` that was appended last by both its arms, and return its results."""
    (condition,), (then, otherwise) = branch.operands, branch.regions
    region = simplifier.ir.region
    region.pop()
    for arm in branch.regions:
        for operation in arm[:-1]:
            if operation.opcode in op.CHECKS:
                _predicate(simplifier, operation, condition, runs_if=arm is then)
            region.append(operation)
    pairs = zip(then[-1].operands, otherwise[-1].operands, strict=True)
    return [simplifier.compute(op.SELECT, a.type, condition, a, b) for a, b in pairs]


def _predicate(simplifier: Simplifier, check: Operation, condition: Value, runs_if: bool) -> None:
    """Make a check pass wherever the arm that it came from is not taken."""
    is_skipped = simplifier.compute(op.XOR, BOOL, condition, TRUE) if runs_if else condition
    holds, *values = check.operands
    check.operands = [simplifier.compute(op.OR, BOOL, is_skipped, holds), *values]
