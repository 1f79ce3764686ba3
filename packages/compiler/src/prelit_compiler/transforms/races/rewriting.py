"""Build the indivisible form of an augmented assignment: an atomic, or a loop that swaps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import SWAP_PACKED, SWAP_PAIR, Atomic, Mark, Message
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.nodes import Label, Operation, Region, Value, walk
from prelit_compiler.ir.scalars import BOOL, INT64, UINT64, Scalar, number_scalar

_ATOMICS = {
    op.ADD: "add",
    op.SUBTRACT: "add",
    op.MULTIPLY: "mul",
    op.AND: "and",
    op.OR: "or",
    op.XOR: "xor",
}
_MISALIGNED = Message(
    "raise",
    "builtins:ValueError",
    ("a GPU can update a complex64 in this way only at a multiple of 8 bytes; pass a .copy()",),
)


class AtomicOperator(NamedTuple):
    """An operator that one atomic can apply."""

    name: str
    operand: Value
    is_subtracted: bool


class Update:
    """The marked loads and stores of one element, one of each for each part, and all between."""

    def __init__(self, loads: Region, between: Region, stores: Region) -> None:
        self.loads, self.stores = loads, stores
        self.site = loads[0].site
        self.pointer, old = loads[0].operands
        self.scalar = old.type
        #: What has to run again if the element has changed meanwhile.
        self.dependent = _dependent(between, loads)
        steps = [_step(_dependent(between, [x]), x, y) for x, y in zip(loads, stores, strict=True)]
        #: A step for each part, unless the update needs a loop.
        self.steps = [step for step in steps if step] if all(steps) else []

    @property
    def bits(self) -> int:
        """How many must change together."""
        return self.scalar.bits * (1 if self.steps else len(self.loads))


def find_updates(region: Region) -> list[Update]:
    updates, loads = [], []
    marks: list[int] = []
    for position, operation in enumerate(region):
        if operation.attribute is not Mark.UPDATE:
            continue
        if operation.opcode is op.LOAD:
            marks = [*marks, position] if marks[-1:] == [position - 1] else [position]
            loads = [region[mark] for mark in marks]
        elif loads:
            stores = region[position : position + len(loads)]
            if [x.operands[0] for x in loads] == [x.operands[0] for x in stores]:
                updates.append(Update(loads, region[marks[-1] + 1 : position], stores))
            loads = []
    return updates


def _dependent(operations: Region, loads: Region) -> Region:
    values, found = {load.result for load in loads}, []
    for operation in operations:
        if any(not values.isdisjoint(each.operands) for each in walk([operation])):
            found.append(operation)
            values.update(operation.end.parameters if operation.regions else [operation.result])
    return found


def _step(operations: Region, load: Operation, store: Operation) -> AtomicOperator | None:
    """Recognise `element op operand`, which may be computed in a wider type."""
    current, new = load.result, store.operands[1]
    if len(operations) == 3 and operations[0].opcode is operations[2].opcode is op.CONVERT:
        widening, operation, narrowing = operations
        wide = narrowing.operands[0].type
        kinds = {wide.kind, new.type.kind}
        is_wider = wide.bits >= new.type.bits and (kinds == {"f"} or kinds <= {"i", "u"})
        if not is_wider or (narrowing.operands[0], narrowing.result) != (operation.result, new):
            return None
        operations, current, new = [operation], widening.result, narrowing.operands[0]
    if len(operations) != 1 or operations[0].opcode not in _ATOMICS:
        return None
    opcode, operands = operations[0].opcode, operations[0].operands
    if operations[0].result is not new or operands[0] is not current or operands[1] is current:
        return None
    if new.type == BOOL and opcode is not op.OR:  # any byte but 0 is true
        return None
    return AtomicOperator(_ATOMICS[opcode], operands[1], opcode is op.SUBTRACT)


def emit_atomics(ir: Builder, update: Update, shared_by: str | None = None) -> None:
    """With `shared_by`, a target may combine them; see `Atomic`."""
    for load, (name, operand, is_subtracted) in zip(update.loads, update.steps, strict=True):
        scalar = _bits_of(BOOL) if update.scalar == BOOL else update.scalar
        if scalar.kind != "f":  # integers wrap, so high bits never matter
            operand = ir.convert(operand, scalar)
        if is_subtracted:
            operand = ir.emit(op.NEGATE, operand.type, [operand])
        ir.emit(op.ATOMIC, scalar, [load.operands[0], operand], Atomic(name, shared_by))


def emit_swaps(ir: Builder, update: Update, needs_alignment: bool) -> None:
    """Compute the new element from a guess at the old, until the guess was right."""
    is_pair, is_packed = update.bits == 128, update.bits == 64 and len(update.loads) == 2
    if is_packed and needs_alignment:  # on such a target, a pointer is an integer
        low_bits = ir.binary(op.AND, ir.emit(op.BITCAST, INT64, [update.pointer]), 7)
        ir.check(ir.binary(op.EQUAL, low_bits, 0), _MISALIGNED)
    pointers, word = [load.operands[0] for load in update.loads], _bits_of(update.scalar)

    def load_parts() -> list[Value]:
        return [ir.emit(op.LOAD, word, [pointer]) for pointer in pointers]

    loop = ir.construct(op.LOOP, load_parts())
    guesses = loop.head.parameters = [Value(word) for _ in pointers]
    with ir.inside(loop.regions[0]):
        pairs = zip(update.loads, guesses, strict=True)
        values = {load.result: _reinterpret(ir, x, update.scalar) for load, x in pairs}
        ir.region += _copy(update.dependent, values, {})
        stored = (values.get(store.operands[1], store.operands[1]) for store in update.stores)
        new = [_reinterpret(ir, part, word) for part in stored]
        if is_pair:
            is_done = ir.emit(op.ATOMIC, BOOL, [update.pointer, *guesses, *new], Atomic(SWAP_PAIR))
            found = load_parts()
        else:
            expected, wanted = _pack(ir, guesses), _pack(ir, new)
            name = SWAP_PACKED if is_packed else "cas"
            seen = ir.emit(
                op.ATOMIC, expected.type, [update.pointer, expected, wanted], Atomic(name)
            )
            is_done, found = ir.binary(op.EQUAL, seen, expected), [seen]
            if is_packed:
                found = [ir.convert(x, word) for x in (seen, ir.binary(op.SHIFT_RIGHT, seen, 32))]
        branch = ir.construct(op.IF, [is_done])
        for arm, label in zip(branch.regions, (loop.end, branch.end), strict=True):
            with ir.inside(arm):
                ir.jump(label)
        ir.jump(loop.head, found)


def _bits_of(scalar: Scalar) -> Scalar:
    return number_scalar("u", scalar.bits)


def _reinterpret(ir: Builder, value: Value, scalar: Scalar) -> Value:
    is_float = "f" in (value.type.kind, scalar.kind)
    return ir.emit(op.BITCAST if is_float else op.CONVERT, scalar, [value])


def _pack(ir: Builder, parts: Sequence[Value]) -> Value:
    if len(parts) == 1:
        return parts[0]
    low, high = (ir.convert(part, UINT64) for part in parts)
    return ir.binary(op.OR, low, ir.binary(op.SHIFT_LEFT, high, 32))


def _copy(region: Region, values: dict[Value | None, Value], labels: dict[Label, Label]) -> Region:
    def renamed(old: Label) -> Label:
        labels[old] = Label()
        labels[old].parameters = [values.setdefault(x, Value(x.type)) for x in old.parameters]
        return labels[old]

    copies = []
    for old in region:
        operands = [values.get(operand, operand) for operand in old.operands]
        result = old.result and values.setdefault(old.result, Value(old.result.type))
        copies.append(new := Operation(old.opcode, operands, result, old.attribute, old.site))
        if old.opcode is op.JUMP:
            new.target = labels.get(old.target, old.target)  # a handler lies outside
        if old.opcode is op.LOOP:
            new.head = renamed(old.head)
        if old.regions:
            new.end = renamed(old.end)
            new.regions = [_copy(inner, values, labels) for inner in old.regions]
    return copies
