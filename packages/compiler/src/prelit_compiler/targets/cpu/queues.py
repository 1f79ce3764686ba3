"""Queue a loop's updates of local memory, and apply them in batches.

Applied at once, they hold up the next iteration's loads until their addresses are known, so the
iterations cannot overlap. A queue keeps their order, and is empty by the end of its loop.
"""

from __future__ import annotations

from collections.abc import Sequence

from prelit_abi import WORD
from prelit_compiler.ir.nodes import Constant, Operation
from prelit_compiler.targets.arithmetic import llvm_constant, llvm_type
from prelit_compiler.targets.cpu.atomics import note_atomic, update_plainly
from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_compiler.targets.cpu.lanes import Lanes, lane_numbers
from prelit_llvm.builder import Value, constant

_LENGTH = 256  # a multiple of any number of lanes
_UNROLLED = 4  # a divisor of any
_ZERO = constant("i64", 0)


class Queue:
    def __init__(self, emitter: Emitter, atomic: Operation) -> None:
        self._emitter, self._b, self._atomic = emitter, emitter.b, atomic
        assert atomic.result is not None
        b, self._element, self._scalar = emitter.b, atomic.result.type, atomic.operands[1].type
        self._addresses = b.variable(f"[{_LENGTH} x ptr]")
        self._values = b.variable(f"[{_LENGTH} x {llvm_type(self._scalar)}]")
        #: What idle lanes update. Each has its own, so that they do not wait for each other.
        self._spare = b.variable(f"[{emitter.count} x i64]")
        note_atomic(emitter, atomic)
        self._count = b.variable("i64")
        b.store(_ZERO, self._count)

    def access(self, operands: Sequence[Lanes]) -> None:
        emitter, b, (pointer, value) = self._emitter, self._b, operands
        addresses, count = emitter.vector(pointer), b.load("i64", self._count)
        if not emitter.mask.is_full:
            spare = b.offset(self._spare, lane_numbers(emitter.count, WORD))
            addresses = b.select(emitter.mask.vector, addresses, spare)
        b.store(addresses, self._address(count), 1)
        if not isinstance(self._atomic.operands[1], Constant):
            b.store(emitter.vector(value), self._value(count), 1)
        count = b.binary("add", count, emitter.count)
        b.store(count, self._count)
        with b.when(b.compare("eq", count, _LENGTH), likely=False):
            self.close()

    def close(self) -> None:
        b, given = self._b, self._atomic.operands[1]
        with b.count(_ZERO, b.load("i64", self._count), _UNROLLED) as first:
            for number in (b.binary("add", first, n) for n in range(_UNROLLED)):
                if isinstance(given, Constant):
                    value = llvm_constant(given)
                else:
                    value = b.load(llvm_type(self._scalar), self._value(number), 1)
                pointer = b.load("ptr", self._address(number))
                update_plainly(b, self._atomic.attribute.name, self._element, pointer, value)
        b.store(_ZERO, self._count)

    def _address(self, number: Value) -> Value:
        return self._b.offset(self._addresses, self._b.binary("mul", number, WORD))

    def _value(self, number: Value) -> Value:
        return self._b.offset(self._values, self._b.binary("mul", number, self._scalar.bits // 8))
