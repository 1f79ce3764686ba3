"""Add up what successive groups add to the same elements, and update memory once for all of them.

A group that has counted in local memory usually ends with `atomic_add(counts, item, own[item])`.
Since that is the last thing that its items do, and groups run in no particular order, they may as
well do it when the thread has finished its batch of groups. Sums of integers are then the same.
"""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler.analysis.loops import most_iterations
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Operation, element_bytes, walk
from prelit_compiler.ir.scalars import GLOBAL
from prelit_compiler.targets.arithmetic import llvm_type
from prelit_compiler.targets.cpu.atomics import atomic, note_atomic, update_global
from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_compiler.targets.cpu.lanes import Lanes
from prelit_compiler.targets.cpu.versions import Version
from prelit_llvm.builder import constant, zero

#: Items of a group beyond this many update memory at once.
_MOST_ITEMS = 1024
_ZERO = constant("i64", 0)


def find_final_addition(version: Version) -> Operation | None:
    body = version.kernel.body
    if version.lanes == 1 or len(body) < 2 or body[-2].opcode is not op.ATOMIC:
        return None
    last = body[-2]
    pointer, operand, *_ = last.operands
    is_addition = last.attribute.name == "add" and operand.type.kind in "iu"
    if not is_addition or pointer.type != GLOBAL or last.result in version.used:
        return None
    # A loop without a count might be waiting for an earlier group's addition.
    may_wait = any(x.opcode is op.LOOP and most_iterations(x) is None for x in walk(body))
    is_contiguous = version.uniformity.step(pointer) == element_bytes(last)
    return last if is_contiguous and not may_wait else None


class FinalAddition:
    """It has a total for each item of a group. They belong to the elements from `_start` on."""

    def __init__(self, emitter: Emitter, addition: Operation) -> None:
        assert addition.result is not None
        self._emitter, self._addition, b = emitter, addition, emitter.b
        self._scalar, self._size = addition.result.type, element_bytes(addition)
        self._totals = b.variable(f"[{_MOST_ITEMS} x {llvm_type(self._scalar)}]")
        self._start, self._count = b.variable("ptr"), b.variable("i64")
        with b.at(b.entry):
            b.store(constant("ptr", 0), self._start)
            b.store(_ZERO, self._count)

    def access(self, operands: Sequence[Lanes]) -> None:
        emitter, b, (pointer, operand) = self._emitter, self._emitter.b, operands
        item = emitter.queries["local_index", 0].base
        end, distance = b.binary("add", item, emitter.count), b.binary("mul", item, self._size)
        note_atomic(emitter, self._addition)

        def add_to_totals() -> None:
            start = b.offset(pointer.base, b.binary("sub", _ZERO, distance))
            with b.when(b.compare("ne", start, b.load("ptr", self._start)), likely=False):
                self.close()
                b.store(start, self._start)
            vector, place = emitter.vector(operand), b.offset(self._totals, distance)
            if not emitter.mask.is_full:
                vector = b.select(emitter.mask.vector, vector, 0)
            with b.count(b.load("i64", self._count), end, emitter.count) as unused:
                stale = b.offset(self._totals, b.binary("mul", unused, self._size))
                b.store(zero(vector.type), stale, 1)
            b.store(b.intrinsic("smax", b.load("i64", self._count), end), self._count)
            b.store(b.binary("add", b.load(vector.type, place, 1), vector), place, 1)

        def add_at_once() -> None:
            emitter.cold(lambda: atomic(emitter, self._addition, operands).vector)

        b.choose(b.compare("sle", end, _MOST_ITEMS), add_to_totals, add_at_once)

    def close(self) -> None:
        """A total of zero may be that of an item that has no element."""
        b = self._emitter.b
        with b.count(_ZERO, b.load("i64", self._count)) as item:
            distance = b.binary("mul", item, self._size)
            total = b.load(llvm_type(self._scalar), b.offset(self._totals, distance), 1)
            with b.when(b.compare("ne", total, 0)):
                address = b.offset(b.load("ptr", self._start), distance)
                update_global(self._emitter, "add", self._scalar, address, total)
        b.store(_ZERO, self._count)
