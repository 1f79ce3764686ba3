"""Combine the updates that a whole group makes to one element, and touch global memory once.

Each thread keeps its own total. At the end it adds that to one of a few slots in local memory, so
that the threads of a sub-group do not wait for each other, and the first thread adds up the slots.
"""

from __future__ import annotations

from prelit_abi import WORD
from prelit_compiler.ir.nodes import Operation
from prelit_compiler.ir.scalars import GLOBAL, LOCAL
from prelit_compiler.targets.arithmetic import llvm_type, updated
from prelit_compiler.targets.atomics import neutral_operand
from prelit_compiler.targets.gpu.common.atomics import atomic
from prelit_compiler.targets.gpu.common.emitter import Emitter
from prelit_llvm.builder import Value, constant

_SLOTS = 32
#: The element's address, or 0 if no item has updated it, and then the slots.
COMBINED_BYTES = (2 + _SLOTS) * WORD
_ZERO = constant("i64", 0)


class CombinedAtomic:
    """`start` is its place in local memory. Barriers must follow `open` and `deposit`."""

    def __init__(self, emitter: Emitter, operation: Operation, start: int) -> None:
        assert operation.result is not None
        self._emitter, self._b, self._start = emitter, emitter.b, start
        self._name = operation.attribute.name
        self._element, self._operand = operation.result.type, operation.operands[1].type
        self._type = llvm_type(self._operand)
        self._neutral = constant(self._type, neutral_operand(self._name, self._operand))
        self._address, self._own = self._b.variable("i64"), self._b.variable(self._type)

    def _slot(self, number: Value) -> Value:
        return self._b.binary("add", self._b.binary("mul", number, WORD), self._start + WORD)

    def _shared_address(self) -> Value:
        return self._emitter.pointer(LOCAL, constant("i64", self._start))

    def open(self) -> None:
        emitter, b = self._emitter, self._b
        b.store(_ZERO, self._address)
        b.store(self._neutral, self._own)
        with b.when(b.compare("eq", emitter.item, 0)):
            b.store(_ZERO, self._shared_address(), WORD)
        with b.when(b.compare("ult", emitter.item, _SLOTS)):
            emitter.store(self._neutral, emitter.pointer(LOCAL, self._slot(emitter.item)), WORD)

    def add(self, address: Value, operand: Value) -> None:
        b = self._b
        b.store(address, self._address)
        own = b.load(self._type, self._own)
        b.store(updated(b, self._name, self._operand, own, operand), self._own)

    def deposit(self) -> None:
        emitter, b = self._emitter, self._b
        address = b.load("i64", self._address)
        with b.when(b.compare("ne", address, 0)):
            b.store(address, self._shared_address(), WORD)
            slot = self._slot(b.binary("and", emitter.item, _SLOTS - 1))
            atomic(emitter, self._name, self._operand, LOCAL, slot, b.load(self._type, self._own))

    def close(self) -> None:
        emitter, b = self._emitter, self._b
        address = b.load("i64", self._shared_address(), WORD)
        is_first = b.compare("eq", emitter.item, 0)
        with b.when(b.binary("and", is_first, b.compare("ne", address, 0))):
            b.store(self._neutral, self._own)
            with b.count(_ZERO, b.intrinsic("smin", emitter.items, constant("i64", _SLOTS))) as n:
                self.add(
                    address, emitter.load(self._type, emitter.pointer(LOCAL, self._slot(n)), WORD)
                )
            total = b.load(self._type, self._own)
            atomic(emitter, self._name, self._element, GLOBAL, address, total)
