"""Mark the choice in `if x[i] > x[best]: best = i` as one that is seldom made.

As a plain select, it has each iteration wait for the last one's load and comparison. A branch lets
the CPU run ahead, and is nearly always foreseen, as a new extreme is rare. In a search or a merge
the new index follows from the old one, and such a select is left as it is.

`if value > most: most = value` is one instruction, and is left too. Under a further condition, as
after an `elif`, it would be a chain of two selects, so there it is marked.
"""

from __future__ import annotations

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.nodes import KernelIR, Operation, Region, Value, walk


def mark_running_extremes(kernel: KernelIR) -> None:
    for loop in list(walk(kernel.body)):
        if loop.opcode is not op.LOOP:
            continue
        body = loop.regions[0]
        if body[-1].opcode is op.JUMP and body[-1].target is loop.head:
            selects = {x.result: x for x in body if x.opcode is op.SELECT}
            orders = {x.result: x.operands for x in body if x.opcode in (op.LESS, op.LESS_EQUAL)}
            for carried, following in zip(loop.head.parameters, body[-1].operands, strict=True):
                if not (select := selects.get(following)):
                    continue
                if _keeps_best_index(body, select, carried):
                    _mark(body, select, carried)
                elif carried in select.operands[1:]:
                    for inner in filter(None, map(selects.get, select.operands[1:])):
                        condition, *choices = inner.operands
                        if carried in choices and {*choices} == {*orders.get(condition, ())}:
                            _mark(body, inner, carried)


def _keeps_best_index(body: Region, select: Operation, carried: Value) -> bool:
    condition, *choices = select.operands
    if carried not in choices:
        return False
    dependent: set[Value | None] = {carried}
    loaded: set[Value | None] = set()
    for operation in body:
        if not dependent.isdisjoint(operation.operands):
            dependent.add(operation.result)
            if operation.opcode is op.LOAD or not loaded.isdisjoint(operation.operands):
                loaded.add(operation.result)
    return condition in loaded and not dependent.issuperset(choices)


def _mark(body: Region, select: Operation, carried: Value) -> None:
    condition, first, second = select.operands
    if first is carried:
        ir, place = Builder([]), body.index(select)
        select.operands = [ir.invert(condition), second, first]
        body[place:place] = ir.region
    select.attribute = Mark.SELDOM
