"""A kernel as nearly every launch runs it: with each `usual` branch taken.

The quick versions of the body are made from that, and other launches run the general one alone.
"""

from __future__ import annotations

from copy import copy
from typing import NamedTuple

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.nodes import Constant, KernelIR, Operation, Region, Value, walk
from prelit_compiler.ir.scalars import BOOL


class Usual(NamedTuple):
    #: It shares the original's prologue, values and labels.
    kernel: KernelIR
    #: A value of the prologue: whether this is such a launch.
    holds: Value
    #: The operations of the original that it leaves out.
    rare: set[Operation]


def find_usual(kernel: KernelIR) -> Usual:
    branches = [x for x in walk(kernel.body) if x.opcode is op.IF and x.attribute is Mark.USUAL]
    ir = Builder(kernel.prologue)
    holds: Value = Constant(BOOL, True)
    for condition in dict.fromkeys(branch.operands[0] for branch in branches):
        holds = ir.binary(op.AND, holds, condition)
    if branches:
        kernel = copy(kernel)
        kernel.body = _taken(kernel.body)
    return Usual(kernel, holds, {x for branch in branches for x in walk(branch.regions[1])})


def _taken(region: Region) -> Region:
    result = []
    for operation in region:
        if operation.opcode is op.IF and operation.attribute is Mark.USUAL:
            result += operation.regions[0][:-1]
        elif operation.regions:
            result.append(construct := copy(operation))
            construct.regions = list(map(_taken, operation.regions))
        else:
            result.append(operation)
    return result
