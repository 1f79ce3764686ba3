"""Combine the updates that a row of items makes to one element, and touch memory once for all."""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler.ir.nodes import Operation
from prelit_compiler.targets.arithmetic import llvm_type, updated
from prelit_compiler.targets.atomics import neutral_operand
from prelit_compiler.targets.cpu.atomics import update_global
from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_compiler.targets.cpu.lanes import Lanes
from prelit_llvm.builder import constant, mangled, vector_of

_NOWHERE = constant("ptr", 0)


class CombinedAtomic:
    """Each lane keeps its own total, until the address changes or the group ends."""

    def __init__(self, emitter: Emitter, atomic: Operation) -> None:
        assert atomic.result is not None
        self._emitter, b = emitter, emitter.b
        self._name = atomic.attribute.name
        self._element, self._operand = atomic.result.type, atomic.operands[1].type
        self._neutral = neutral_operand(self._name, self._operand)
        self._type = vector_of(llvm_type(self._operand), emitter.count)
        self._address, self._lanes = b.variable("ptr"), b.variable(self._type)
        with b.at(b.entry):
            self._clear()

    def _clear(self) -> None:
        self._emitter.b.store(_NOWHERE, self._address)
        self._emitter.b.store(constant(self._type, self._neutral), self._lanes)

    def access(self, operands: Sequence[Lanes]) -> None:
        emitter, b, (pointer, operand) = self._emitter, self._emitter.b, operands
        with b.when(b.compare("ne", b.load("ptr", self._address), pointer.base), likely=False):
            self.close()
            b.store(pointer.base, self._address)
        vector = emitter.vector(operand)
        if not emitter.mask.is_full:
            vector = b.select(emitter.mask.vector, vector, self._neutral)
        total = b.load(self._type, self._lanes)
        b.store(updated(b, self._name, self._operand, total, vector), self._lanes)

    def close(self) -> None:
        b, type_ = self._emitter.b, llvm_type(self._operand)
        address = b.load("ptr", self._address)
        with b.when(b.compare("ne", address, _NOWHERE)):
            is_float, lanes = self._operand.kind == "f", b.load(self._type, self._lanes)
            instruction = f"f{self._name}" if is_float else self._name
            callee = f"llvm.vector.reduce.{instruction}.{mangled(self._type)}"
            if is_float:
                total = b.call(
                    type_, callee, constant(type_, self._neutral), lanes, flags="reassoc "
                )
            else:
                total = b.call(type_, callee, lanes)
            update_global(self._emitter, self._name, self._element, address, total)
        self._clear()
