"""Queue a loop's updates of local memory, and apply them in batches.

Applied at once, they hold up the next iteration's loads until their addresses are known, so the
iterations cannot overlap. A queue keeps their order, and is empty by the end of its loop. It
holds each address as 32 bits, counted from the start of local memory.
"""

from __future__ import annotations

from collections.abc import Sequence

from prelit_abi import WORD
from prelit_compiler.ir.nodes import Constant, Operation
from prelit_compiler.ir.scalars import LOCAL
from prelit_compiler.targets.arithmetic import llvm_constant, llvm_type
from prelit_compiler.targets.cpu.atomics import note_atomic, update_plainly
from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_compiler.targets.cpu.lanes import Lanes, lane_numbers
from prelit_llvm.builder import Value, constant, element_of, lanes_of, reshaped

_LENGTH = 256  # a multiple of any number of lanes
_UNROLLED = 4  # a divisor of any
_ZERO = constant("i64", 0)


class Queue:
    def __init__(self, emitter: Emitter, atomic: Operation) -> None:
        self._emitter, self._b, self._atomic = emitter, emitter.b, atomic
        assert atomic.result is not None
        b, self._element, self._scalar = emitter.b, atomic.result.type, atomic.operands[1].type
        self._offsets = b.variable(f"[{_LENGTH} x i32]")
        self._values = b.variable(f"[{_LENGTH} x {llvm_type(self._scalar)}]")
        note_atomic(emitter, atomic)
        self._count = b.variable("i64")
        b.store(_ZERO, self._count)

    def access(self, operands: Sequence[Lanes]) -> None:
        emitter, b, (pointer, value) = self._emitter, self._b, operands
        offsets, count = self._offsets_of(pointer), b.load("i64", self._count)
        if not emitter.mask.is_full:
            spare = b.splat(b.cast("trunc", emitter.spare_offset, "i32"), emitter.count)
            spare = b.binary("add", spare, lane_numbers(emitter.count, WORD, "i32"))
            offsets = b.select(emitter.mask.vector, offsets, spare)
        b.store(offsets, self._offset(count), 1)
        if not isinstance(self._atomic.operands[1], Constant):
            b.store(emitter.vector(value), self._value(count), 1)
        count = b.binary("add", count, emitter.count)
        b.store(count, self._count)
        with b.when(b.compare("eq", count, _LENGTH), likely=False):
            self.close()

    def close(self) -> None:
        b, given = self._b, self._atomic.operands[1]
        with b.count(_ZERO, b.load("i64", self._count), _UNROLLED) as first:
            # Loads are what holds this loop back, so each takes two offsets.
            numbers = [b.binary("add", first, n) for n in range(_UNROLLED)]
            offsets = []
            for pair in [b.load("i64", self._offset(number), 1) for number in numbers[::2]]:
                offsets += [b.binary("and", pair, (1 << 32) - 1), b.binary("lshr", pair, 32)]
            for number, offset in zip(numbers, offsets, strict=True):
                if isinstance(given, Constant):
                    value = llvm_constant(given)
                else:
                    value = b.load(llvm_type(self._scalar), self._value(number), 1)
                pointer = b.offset(self._emitter.memory[LOCAL], offset)
                update_plainly(b, self._atomic.attribute.name, self._element, pointer, value)
        b.store(_ZERO, self._count)

    def _offsets_of(self, pointer: Lanes) -> Value:
        emitter, b = self._emitter, self._b

        def low_bits(value: Value) -> Value:
            cast = "ptrtoint" if element_of(value.type) == "ptr" else "trunc"
            low = b.cast(cast, value, reshaped(value.type, "i32"))
            return low if lanes_of(low.type) else b.splat(low, emitter.count)

        origin = low_bits(emitter.memory[LOCAL])
        if not pointer.indexing:
            return b.binary("sub", low_bits(emitter.vector(pointer)), origin)
        start, index, size = pointer.indexing
        distance = b.binary("mul", low_bits(emitter.vector(index)), low_bits(size))
        return b.binary("add", b.binary("sub", low_bits(start), origin), distance)

    def _offset(self, number: Value) -> Value:
        return self._b.offset(self._offsets, self._b.binary("mul", number, 4))

    def _value(self, number: Value) -> Value:
        return self._b.offset(self._values, self._b.binary("mul", number, self._scalar.bits // 8))
