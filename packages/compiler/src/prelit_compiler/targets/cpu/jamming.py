"""Run several rows of the range in one pass through the body: unroll and jam.

In a matrix product, `b[k, j]` is the same for every row. Four rows together load it once, and their
four sums do not wait for each other. Each work-item still does its own operations in its own order.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

from prelit_compiler.analysis.uniformity import Uniformity
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import KernelIR, Label, Operation, Region, Value, walk
from prelit_compiler.targets.cpu.costs import is_function_call
from prelit_compiler.targets.cpu.versions import Version

ROWS = 4
#: A longer body would take too long to compile so many times.
_MOST_OPERATIONS = 64
#: The rows' sums must stay in registers. This is for one work-item.
_MOST_CARRIED_BITS = 64
_COPIED = op.LOAD, op.STORE, op.JUMP, op.IF, op.LOOP, op.BLOCK, op.QUERY


def jam_rows(version: Version) -> KernelIR | None:
    """The body for `ROWS` rows, if they take the same path and share the loads of a loop."""
    kernel, operations = version.kernel, list(walk(version.kernel.body))
    if len(operations) > _MOST_OPERATIONS or not all(map(_may_copy, operations)):
        return None
    down = Version(kernel, version.axis - 1, ROWS).uniformity
    if any(map(down.is_varying_branch, operations)):
        return None
    loops = [x for x in operations if x.opcode is op.LOOP]
    carried = (x for loop in loops for x in loop.head.parameters if down.step(x) != 0)
    addresses = (x.operands[0] for x in walk(loops) if x.opcode is op.LOAD)
    shares_loads = any(down.step(x) == 0 and version.uniformity.step(x) != 0 for x in addresses)
    if not shares_loads or sum(x.type.bits for x in carried) > _MOST_CARRIED_BITS:
        return None
    jammed = copy(kernel)
    jammed.body = _Jammer(down, kernel.end).copy(kernel.body)
    return jammed


def _may_copy(operation: Operation) -> bool:
    opcode = operation.opcode
    return (opcode.is_pure or opcode in _COPIED) and not is_function_call(operation)


class _Jammer:
    """What is the same for all the rows stays as it is, and is shared with the original."""

    def __init__(self, down: Uniformity, end: Label) -> None:
        self._down = down
        self._copies: dict[Value, list[Value]] = {}
        self._labels = {end: end}

    def copy(self, region: Region) -> Region:
        jammed = []
        for old in region:
            if old.regions or old.opcode is op.JUMP:
                jammed.append(self._copy_control(old))
            elif old.result is not None and old.opcode is op.QUERY and self._differs(old.result):
                jammed.append(old)
                for row, index in enumerate(self._define(old.result)):
                    jammed.append(Operation(op.ADD, [old.result, integer(row)], index))
            elif not any(map(self._differs, old.operands)):
                jammed.append(old)
            elif old.result is None:
                jammed += [self._copy_plain(old, row, None) for row in range(ROWS)]
            else:  # the difference of two indices may be the same for all the rows
                results = self._define(old.result) if self._differs(old.result) else [old.result]
                jammed += [self._copy_plain(old, *pair) for pair in enumerate(results)]
        return jammed

    def _copy_plain(self, old: Operation, row: int, result: Value | None) -> Operation:
        operands = [self._in_row(operand, row) for operand in old.operands]
        return Operation(old.opcode, operands, result, old.attribute, old.site)

    def _copy_control(self, old: Operation) -> Operation:
        new = copy(old)
        if old.opcode in op.TRANSFERS:
            new.operands = self._passed(old.destination, old.operands)
        if old.opcode is op.JUMP:
            new.target = self._labels[old.target]
            return new
        if old.opcode is op.LOOP:
            new.head = self._copy_label(old.head)
        new.end = self._copy_label(old.end)
        new.regions = list(map(self.copy, old.regions))
        return new

    def _copy_label(self, old: Label) -> Label:
        new = self._labels[old] = Label()
        for parameter in old.parameters:
            new.parameters += self._define(parameter) if self._differs(parameter) else [parameter]
        return new

    def _passed(self, label: Label, operands: Sequence[Value]) -> list[Value]:
        return [
            self._in_row(operand, row)
            for parameter, operand in zip(label.parameters, operands, strict=True)
            for row in range(ROWS if self._differs(parameter) else 1)
        ]

    def _differs(self, value: Value) -> bool:
        return self._down.step(value) != 0

    def _define(self, value: Value) -> list[Value]:
        self._copies[value] = [Value(value.type) for _ in range(ROWS)]
        return self._copies[value]

    def _in_row(self, value: Value, row: int) -> Value:
        return self._copies[value][row] if value in self._copies else value
