"""Lower atomics, lane by lane.

Nothing can come between a load and a store of local memory, as one thread runs a whole group. The
same holds for all memory in a launch that one thread runs alone; see `one_thread`.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from prelit_compiler.ir.attributes import SWAP_PACKED, SWAP_PAIR
from prelit_compiler.ir.nodes import Constant, Operation
from prelit_compiler.ir.scalars import GLOBAL, Scalar
from prelit_compiler.targets.arithmetic import llvm_type
from prelit_compiler.targets.atomics import after_update, is_instruction
from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_compiler.targets.cpu.lanes import Lanes
from prelit_llvm.builder import FunctionBuilder, Value, bits_of, zero


def atomic(emitter: Emitter, operation: Operation, operands: Sequence[Lanes]) -> Lanes:
    assert operation.result is not None
    b, scalar, name = emitter.b, operation.result.type, operation.attribute.name
    is_global = operation.operands[0].type == GLOBAL

    def update(*values: Value) -> Value:
        if name == SWAP_PAIR:
            return _swap_pair(b, *values)
        if is_global and name != SWAP_PACKED:
            return update_global(emitter, name, scalar, *values)
        return update_plainly(b, "cas" if name == SWAP_PACKED else name, scalar, *values)

    if emitter.count == 1:
        return emitter.affine(update(*(lanes.base for lanes in operands)))
    note_atomic(emitter, operation)
    is_used = operation.result in emitter.version.used

    def update_one(*values: Value) -> Value | None:
        old = update(*values)
        return old if is_used else None

    old = emitter.each_lane(operands, update_one, is_short=not is_global and name != SWAP_PAIR)
    return emitter.varying(old or zero(emitter.held_type(operation.result)))


def note_atomic(emitter: Emitter, operation: Operation) -> None:
    if operation not in emitter.rare:
        name = operation.attribute.name
        name = "cas" if name in (SWAP_PAIR, SWAP_PACKED) else name
        emitter.note(operation, f"lane by lane: atomic_{name}")


def update_global(
    emitter: Emitter, name: str, scalar: Scalar, pointer: Value, *values: Value
) -> Value:
    b, is_alone = emitter.b, emitter.is_alone
    if isinstance(is_alone, Constant):
        return (update_plainly if is_alone.value else _atomically)(
            b, name, scalar, pointer, *values
        )
    old = b.choose(
        b.binary("xor", emitter.get(is_alone).base, 1),
        lambda: _atomically(b, name, scalar, pointer, *values),
        lambda: update_plainly(b, name, scalar, pointer, *values),
    )
    assert old is not None
    return old


def update_plainly(
    b: FunctionBuilder, name: str, scalar: Scalar, pointer: Value, *values: Value
) -> Value:
    old = b.load(llvm_type(scalar), pointer, 1)
    b.store(after_update(b, name, scalar, old, *values), pointer, 1)
    return old


def _atomically(
    b: FunctionBuilder, name: str, scalar: Scalar, pointer: Value, *values: Value
) -> Value:
    if name == "cas":
        return _compare_and_swap(b, pointer, *values)
    if not is_instruction(name, scalar, values[0]):
        return _swap_until_done(b, name, scalar, pointer, values[0])
    if name == "exchange":
        name = "xchg"
    elif scalar.kind == "f" or (scalar.kind == "u" and name in ("min", "max")):
        name = scalar.kind + name
    return b.emit(values[0].type, f"atomicrmw {name} {pointer}, {values[0]} monotonic")


def _bits(b: FunctionBuilder, value: Value) -> Value:
    return b.cast("bitcast", value, f"i{bits_of(value.type)}")


def _compare_and_swap(b: FunctionBuilder, pointer: Value, *values: Value) -> Value:
    expected, new = (_bits(b, value) for value in values)
    pair = b.emit(
        f"{{{new.type}, i1}}", f"cmpxchg {pointer}, {expected}, {new} monotonic monotonic"
    )
    return b.cast("bitcast", b.emit(new.type, f"extractvalue {pair}, 0"), values[0].type)


def _swap_until_done(
    b: FunctionBuilder, name: str, scalar: Scalar, pointer: Value, value: Value
) -> Value:
    type_ = llvm_type(scalar)
    guess = b.variable(type_)
    b.store(
        b.emit(type_, f"load atomic {type_}, {pointer} monotonic, align {scalar.bits // 8}"), guess
    )
    with b.loop() as done:
        expected = b.load(type_, guess)
        new = after_update(b, name, scalar, expected, value)
        found = _compare_and_swap(b, pointer, expected, new)
        b.store(found, guess)
        b.require(b.compare("ne", _bits(b, found), _bits(b, expected)), done)
    return b.load(type_, guess)


def _swap_pair(b: FunctionBuilder, pointer: Value, *parts: Value) -> Value:
    places = pointer, b.offset(pointer, 8)
    found = [b.load("i64", place, 1) for place in places]
    matches = (b.compare("eq", *pair) for pair in zip(found, parts[:2], strict=True))
    is_expected = reduce(lambda x, y: b.binary("and", x, y), matches)
    for place, old, new in zip(places, found, parts[2:], strict=True):
        b.store(b.select(is_expected, new, old), place, 1)
    return is_expected
