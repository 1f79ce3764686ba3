"""Pass what one iteration stores to the next one's load, as in `out[i] += x[i, k]` over `k`.

Reading back a store takes several times as long as the addition that waits for it. The stores all
stay, so every other load and every error sees the same memory as before. A flag says whether the
carried value is current: it is not in the first iteration, nor once another store has touched it.
"""

from __future__ import annotations

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.folding import make_constant
from prelit_compiler.ir.nodes import (
    FALSE,
    TRUE,
    KernelIR,
    Operation,
    Region,
    Value,
    element_bytes,
    walk,
)
from prelit_compiler.ir.scalars import BOOL, INT64

#: Each carried value takes a register, and a test for each of the other stores.
_MOST_STORES = 8


def forward_stores(kernel: KernelIR) -> None:
    for loop in list(walk(kernel.body)):
        if loop.opcode is op.LOOP and _is_straight(loop):
            for load, store in _round_trips(loop):
                _forward(loop, load, store)


def _is_straight(loop: Operation) -> bool:
    """Whether each iteration that repeats makes the same few stores, and writes in no other way."""
    body = loop.regions[0]
    stores = [x for x in body if x.opcode is op.STORE]
    if not 0 < len(stores) <= _MOST_STORES:
        return False
    operations = list(walk(body))
    repeats = [x for x in operations if x.opcode is op.JUMP and x.target is loop.head]
    writes = [x for x in operations if x.opcode.writes or x.opcode.reports]
    return repeats == body[-1:] and writes == stores


def _round_trips(loop: Operation) -> list[tuple[Operation, Operation]]:
    """For each address that stays, a load that is its first access and a store that is its last."""
    body = loop.regions[0]
    changing: set[Value | None] = {x.result for x in body}
    changing.update(loop.head.parameters, *(x.end.parameters for x in body if x.has_end))
    accesses: dict[Value, list[Operation]] = {}
    for operation in body:
        if operation.opcode in op.ACCESSES and operation.operands[0] not in changing:
            accesses.setdefault(operation.operands[0], []).append(operation)
    ends = [(each[0], each[-1]) for each in accesses.values()]
    return [
        (load, store)
        for load, store in ends
        if load.result and store.opcode is op.STORE
        if load.result.type == store.operands[1].type and load.result.type.kind in "iuf"
    ]


def _forward(loop: Operation, load: Operation, store: Operation) -> None:
    assert load.result
    body, scalar = loop.regions[0], load.result.type
    carried, is_current = Value(scalar), Value(BOOL)
    loop.head.parameters += [carried, is_current]
    loop.operands = [*loop.operands, make_constant(scalar, 0), FALSE]

    ir, repeat = Builder([]), body[-1]
    is_intact = _untouched(ir, TRUE, load, body[body.index(store) + 1 :])
    repeat.operands = [*repeat.operands, store.operands[1], is_intact]
    body[-1:-1] = ir.region

    ir, place = Builder([]), body.index(load)
    ir.site = load.site
    branch = ir.construct(op.IF, [_untouched(ir, is_current, load, body[:place])])
    branch.end.parameters.append(load.result)
    with ir.inside(branch.regions[0]):
        ir.jump(branch.end, [carried])
    with ir.inside(branch.regions[1]):
        ir.jump(branch.end, [ir.emit(op.LOAD, scalar, load.operands, load.attribute)])
    body[place : place + 1] = ir.region


def _untouched(ir: Builder, holds: Value, load: Operation, operations: Region) -> Value:
    """Whether `holds`, and none of these operations stores to any byte that the load reads."""
    for store in operations:
        if store.opcode is op.STORE:
            ours, theirs = (ir.emit(op.BITCAST, INT64, x.operands[:1]) for x in (load, store))
            gap = ir.binary(op.SUBTRACT, theirs, ours)
            overlaps = ir.within(gap, 1 - element_bytes(store), element_bytes(load) - 1)
            holds = ir.binary(op.AND, holds, ir.invert(overlaps))
    return holds
