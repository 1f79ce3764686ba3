"""Pass what one iteration stores to the next one's load, as in `out[i] += x[i, k]` over `k`.

A recurrence such as `out[i] = out[i - 1] / 2 + x[i]` does the same with an address that moves.

Reading back a store takes several times as long as the addition that waits for it. The stores all
stay, so every other load and every error sees the same memory as before. A flag says whether the
carried value is current: it is not in the first iteration, nor once another store has touched it.
"""

from __future__ import annotations

from prelit_compiler.analysis.loops import iteration_steps
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import Builder, integer
from prelit_compiler.ir.folding import make_constant
from prelit_compiler.ir.nodes import (
    FALSE,
    TRUE,
    Constant,
    KernelIR,
    Operation,
    Region,
    Value,
    constant_of,
    element_bytes,
    walk,
)
from prelit_compiler.ir.scalars import BOOL, INT64

#: Each carried value takes a register, and a test for each of the other stores.
_MOST_STORES = 8
#: These give back the index or the address that they get, as a rule.
_KEEPING = op.WRAP_INDEX, op.BORROW
_SIGNS = {op.ADD: 1, op.SUBTRACT: -1}


def forward_stores(kernel: KernelIR) -> None:
    for loop in list(walk(kernel.body)):
        if loop.opcode is op.LOOP and _is_straight(loop):
            for load, store in [*_round_trips(loop), *_recurrences(loop)]:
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


def _recurrences(loop: Operation) -> list[tuple[Operation, Operation]]:
    """Each load of a float that seems to read what a later store wrote one iteration ago.

    The code compares the addresses, so a wrong guess costs only time. Integers are left alone, as
    newer CPUs pass those on themselves.
    """
    if loop.attribute is not Mark.COUNTED:
        return []
    body = loop.regions[0]
    steps, origins = iteration_steps(loop, _KEEPING), _origins(body)
    loads: dict[object, Operation] = {}
    found = []
    for access in body:
        if access.opcode not in op.ACCESSES or not (step := steps.get(access.operands[0])):
            continue
        scalar = (access.result or access.operands[1]).type
        origin, distance = origins.get(access.operands[0], (None, 0))
        if access.opcode is op.LOAD:
            loads.setdefault((scalar, origin, distance + step), access)
        elif scalar.kind == "f" and (load := loads.pop((scalar, origin, distance), None)):
            found.append((load, access))
    return found


def _origins(body: Region) -> dict[Value, tuple[Value | None, int]]:
    """Each sum or address as a constant, plus the first value that has the same other terms."""
    found: dict[Value, tuple[Value | None, int]] = {}
    first_with: dict[object, Value] = {}

    def split(value: Value) -> tuple[Value | None, int]:
        is_constant = isinstance(value, Constant) and value.type == INT64
        return (None, constant_of(value)) if is_constant else found.get(value, (value, 0))

    for operation in (x for x in body if x.result is not None and x.operands):
        opcode, operands, result = operation.opcode, operation.operands, operation.result
        assert result is not None
        factor = constant_of(operands[2]) if opcode is op.OFFSET else _SIGNS.get(opcode)
        if opcode in _KEEPING:
            found[result] = split(operands[0])
        elif factor is not None:
            (left, constant), (right, other) = map(split, operands[:2])
            if right is not None and (left is not None or factor != 1):
                left = first_with.setdefault((left, right, factor), result)
            found[result] = left or right, constant + factor * other
    return found


def _forward(loop: Operation, load: Operation, store: Operation) -> None:
    assert load.result
    body, scalar = loop.regions[0], load.result.type
    carried, is_current = Value(scalar), Value(BOOL)
    loop.head.parameters += [carried, is_current]
    loop.operands = [*loop.operands, make_constant(scalar, 0), FALSE]

    ir, repeat = Builder([]), body[-1]
    is_intact = _untouched(ir, TRUE, store, body[body.index(store) + 1 :])
    repeat.operands = [*repeat.operands, store.operands[1], is_intact]
    if moves := load.operands[0] is not store.operands[0]:
        loop.head.parameters.append(stored_at := Value(INT64))
        loop.operands = [*loop.operands, integer(0)]
        repeat.operands = [*repeat.operands, _address(ir, store)]
    body[-1:-1] = ir.region

    ir, place = Builder([]), body.index(load)
    ir.site = load.site
    if moves:
        is_there = ir.binary(op.EQUAL, _address(ir, load), stored_at)
        is_current = ir.binary(op.AND, is_current, is_there)
    branch = ir.construct(op.IF, [ir.invert(_untouched(ir, is_current, load, body[:place]))])
    branch.attribute = Mark.SELDOM
    branch.end.parameters.append(load.result)
    with ir.inside(branch.regions[0]):
        ir.jump(branch.end, [ir.emit(op.LOAD, scalar, load.operands, load.attribute)])
    with ir.inside(branch.regions[1]):
        ir.jump(branch.end, [carried])
    body[place : place + 1] = ir.region


def _address(ir: Builder, access: Operation) -> Value:
    return ir.emit(op.BITCAST, INT64, access.operands[:1])


def _untouched(ir: Builder, holds: Value, access: Operation, operations: Region) -> Value:
    """Whether `holds`, and none of these operations stores to any byte of the access."""
    for store in operations:
        if store.opcode is op.STORE:
            ours, theirs = (_address(ir, x) for x in (access, store))
            gap = ir.binary(op.SUBTRACT, theirs, ours)
            overlaps = ir.within(gap, 1 - element_bytes(store), element_bytes(access) - 1)
            holds = ir.binary(op.AND, holds, ir.invert(overlaps))
    return holds
