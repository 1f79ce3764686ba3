"""Lower sub-group collectives to 32-bit shuffles and ballots, in which dead items take part."""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler.ir.nodes import Operation
from prelit_compiler.targets.arithmetic import neutral_element, updated
from prelit_compiler.targets.gpu.common.emitter import Emitter, from_bits, to_bits
from prelit_llvm.builder import Value, bits_of


def collective(
    emitter: Emitter, operation: Operation, operands: Sequence[Value], live: Value
) -> Value:
    b, name, size = emitter.b, operation.attribute, emitter.target.subgroup_size
    value, scalar = operands[0], operation.operands[0].type
    if name == "shuffle":
        lane = b.binary("and", b.cast("trunc", b.select(live, operands[1], 0), "i32"), size - 1)
        return _shuffle(emitter, b.select(live, value, 0), lane)
    if name in ("sum", "min", "max"):
        own = b.cast("trunc", emitter.queries["subgroup_lane", 0], "i32")
        total = b.select(live, value, neutral_element(name, scalar))
        for bit in range(size.bit_length() - 1):
            other = _shuffle(emitter, total, b.binary("xor", own, 1 << bit))
            total = updated(b, name.replace("sum", "add"), scalar, total, other)
        return total
    votes = b.select(live, b.binary("xor", value, 1) if name == "all" else value, 0)
    ballot = b.cast("zext", emitter.target.ballot(b, votes) if size > 1 else votes, "i64")
    return ballot if name == "ballot" else b.compare("eq" if name == "all" else "ne", ballot, 0)


def _shuffle(emitter: Emitter, value: Value, lane: Value) -> Value:
    b, target = emitter.b, emitter.target
    if target.subgroup_size == 1:
        return value
    if bits_of(value.type) <= 32:
        return from_bits(b, target.shuffle(b, to_bits(b, value, "i32"), lane), value.type)
    bits = to_bits(b, value, "i64")
    low, high = (
        b.cast("zext", target.shuffle(b, b.cast("trunc", half, "i32"), lane), "i64")
        for half in (bits, b.binary("lshr", bits, 32))
    )
    return from_bits(b, b.binary("or", low, b.binary("shl", high, 32)), value.type)
