"""Which items of a group are alive, and stopping the group together. See `live_mask`.

Items count the watchful barriers that they pass. One that fails, or is the last to die, leaves its
count in local memory; after the next such barrier all find that count there, and none does before.
"""

from __future__ import annotations

from prelit_compiler.ir.scalars import LOCAL, number_scalar
from prelit_compiler.targets.gpu.common.atomics import atomic
from prelit_compiler.targets.gpu.common.emitter import Emitter, from_bits, to_bits
from prelit_llvm.builder import Block, Value, constant

#: Within the WATCH_BYTES that start local memory, if the kernel has a watchful barrier.
_ALIVE, _STOPPED_AT, _SHARED = 0, 8, 16
_COUNTER = number_scalar("u", 32)


class Liveness:
    def __init__(self, emitter: Emitter, is_watched: bool, exit_: Block) -> None:
        self._emitter = emitter
        self._b = b = emitter.b
        self._is_watched = is_watched
        self._exit = exit_
        self._live, self._passed = b.variable("i1"), b.variable("i64")
        b.store(constant("i1", 1), self._live)
        b.store(constant("i64", 0), self._passed)

    def _local(self, offset: int) -> Value:
        return self._emitter.pointer(LOCAL, constant("i64", offset))

    def start(self, item: Value, items: Value) -> None:
        """`item` is this one's place among the `items` of the hardware's group."""
        b = self._b
        if self._is_watched:
            with b.when(b.compare("eq", item, 0)):
                b.store(b.cast("trunc", items, "i32"), self._local(_ALIVE), 4)
                b.store(constant("i64", -1), self._local(_STOPPED_AT), 8)
            self._emitter.target.barrier(b)

    def is_live(self) -> Value:
        return self._b.load("i1", self._live)

    def retire(self, has_failed: bool) -> None:
        b = self._b
        b.store(constant("i1", 0), self._live)
        if not self._is_watched:
            return
        stops = constant("i1", 1)
        if not has_failed:
            place, one = constant("i64", _ALIVE), constant("i32", 1)
            stops = b.compare("eq", atomic(self._emitter, "sub", _COUNTER, LOCAL, place, one), 1)
        with b.when(stops):
            passed = b.load("i64", self._passed)
            b.perform(f"store volatile {passed}, {self._local(_STOPPED_AT)}, align 8")

    def watchful_barrier(self) -> None:
        b = self._b
        self._emitter.target.barrier(b)
        passed = b.load("i64", self._passed)
        stopped_at = b.emit("i64", f"load volatile i64, {self._local(_STOPPED_AT)}, align 8")
        b.require(b.compare("ne", stopped_at, passed), self._exit)
        b.store(b.binary("add", passed, 1), self._passed)

    def share(self, value: Value) -> Value:
        """Give every item the value that the live ones have."""
        b = self._b
        with b.when(self.is_live()):
            b.store(to_bits(b, value, "i64"), self._local(_SHARED), 8)
        self.watchful_barrier()
        shared = b.load("i64", self._local(_SHARED), 8)
        self._emitter.target.barrier(b)  # before anyone writes the next one
        return from_bits(b, shared, value.type)
