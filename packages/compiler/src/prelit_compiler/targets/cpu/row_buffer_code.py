"""Lower the loads and stores that go through row buffers; see `row_buffers`.

A row buffer holds vectors, one for each element of a cache line, in the order in which the
loop meets them. Its *start* is the position of the first, as the access's key counts it.
"""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler.ir.nodes import Operation
from prelit_compiler.targets.arithmetic import llvm_type
from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_compiler.targets.cpu.lanes import Lanes, mask_bits
from prelit_compiler.targets.cpu.machines import CACHE_LINE
from prelit_compiler.targets.cpu.row_buffers import RowBuffers
from prelit_compiler.targets.cpu.scattered import made_safe
from prelit_compiler.targets.cpu.transposes import transfer
from prelit_llvm.builder import Value, constant, vector_of

_ZERO = constant("i64", 0)
#: No key comes near this.
_NOWHERE = constant("i64", -(1 << 63))


class _Buffer:
    def __init__(self, emitter: Emitter, access: Operation, row_buffers: RowBuffers) -> None:
        self._emitter, self._b, self._row_buffer = emitter, emitter.b, row_buffers.found[access]
        self._size = abs(self._row_buffer.step)
        self._vectors = self._b.variable(f"[{emitter.count} x <{CACHE_LINE} x i8>]")
        self._rows = self._b.variable(vector_of("ptr", emitter.count))
        self._start = self._b.variable("i64")
        self._b.store(_NOWHERE, self._start)

    def _position(self) -> Value:
        key = self._emitter.get(self._row_buffer.key).base
        return self._b.binary("mul", key, self._row_buffer.key_step)

    def _vector(self, number: Value) -> Value:
        distance = self._b.binary("mul", number, self._size * self._emitter.count)
        return self._b.offset(self._vectors, distance)

    def _transfer(self, action: str, *more: Value) -> None:
        transfer(self._emitter, action, self._row_buffer.step, self._vectors, self._rows, *more)


class Reader(_Buffer):
    def __init__(self, emitter: Emitter, load: Operation, row_buffers: RowBuffers) -> None:
        super().__init__(emitter, load, row_buffers)
        assert load.result
        self._element = llvm_type(load.result.type)
        self._extent = row_buffers.extents[self._row_buffer.array]

    def access(self, operands: Sequence[Lanes]) -> Lanes:
        emitter, b, position = self._emitter, self._b, self._position()
        held = b.binary("sub", position, b.load("i64", self._start))
        number = b.choose(
            b.compare("ult", held, CACHE_LINE // self._size),
            lambda: held,
            lambda: emitter.cold(lambda: self._move(operands[0], position)),
        )
        assert number
        type_ = vector_of(self._element, emitter.count)
        return emitter.varying(b.load(type_, self._vector(number), 1))

    def close(self) -> None:
        """Nothing is left to do."""

    def _move(self, pointer: Lanes, position: Value) -> Value:
        emitter, b = self._emitter, self._b
        addresses = made_safe(emitter, pointer, emitter.vector(pointer))

        def fill() -> None:
            b.store(addresses, self._rows)
            self._transfer("read")
            b.store(position, self._start)

        def take_one() -> None:
            vector = emitter.each_lane([pointer], lambda each: b.load(self._element, each, 1))
            assert vector
            b.store(vector, self._vectors, 1)
            b.store(_NOWHERE, self._start)

        b.choose(self._lines_fit(addresses), fill, take_one)
        return _ZERO

    def _lines_fit(self, addresses: Value) -> Value:
        """Whether a whole line, on from each address, lies within the array's memory."""
        b, lanes = self._b, self._emitter.count
        low, high = (self._emitter.get(end).base for end in self._extent)
        least = b.binary("add", low, CACHE_LINE - self._size if self._row_buffer.step < 0 else 0)
        room = b.binary("sub", b.binary("sub", high, low), CACHE_LINE - 1)
        numbers = b.cast("ptrtoint", addresses, vector_of("i64", lanes))
        distances = b.binary("sub", numbers, b.splat(least, lanes))
        outside = b.compare("uge", distances, b.splat(b.intrinsic("smax", room, _ZERO), lanes))
        return b.compare("eq", mask_bits(b, outside), 0)


class Writer(_Buffer):
    def __init__(self, emitter: Emitter, store: Operation, row_buffers: RowBuffers) -> None:
        super().__init__(emitter, store, row_buffers)
        self._count = self._b.variable("i64")
        self._b.store(_ZERO, self._count)

    def access(self, operands: Sequence[Lanes]) -> None:
        emitter, b, position, (pointer, value) = self._emitter, self._b, self._position(), operands
        assert emitter.mask.is_full

        def move() -> Value:
            self.close()
            b.store(emitter.vector(pointer), self._rows)
            b.store(position, self._start)
            return _ZERO

        held = b.load("i64", self._count)
        is_next = b.compare("eq", b.binary("sub", position, b.load("i64", self._start)), held)
        has_room = b.compare("ult", held, CACHE_LINE // self._size)
        number = b.choose(
            b.binary("and", is_next, has_room), lambda: held, lambda: emitter.cold(move)
        )
        assert number
        b.store(emitter.vector(value), self._vector(number), 1)
        b.store(b.binary("add", number, 1), self._count)

    def close(self) -> None:
        self._transfer("write", self._b.load("i64", self._count))
