"""The functions that move a row buffer to and from its rows, each compiled once for a kernel."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_compiler.targets.cpu.machines import CACHE_LINE
from prelit_compiler.targets.cpu.prefetches import prefetch
from prelit_llvm.builder import FunctionBuilder, Value, constant, vector_of

_ZERO = constant("i64", 0)
_LINES_AHEAD = 4
#: In bytes. Rows are seldom aligned, so a load of a whole line would always take two.
_WIDEST_LOAD = 32
_SHORT_ROW = 2048  # bytes


def transfer(emitter: Emitter, action: str, step: int, *arguments: Value) -> None:
    """`read(buffer, rows)` fills a row buffer, and `write(buffer, rows, count)` stores its vectors.

    `rows` holds each lane's address for the first vector, and `step` leads to the next one's.
    """
    module, name = emitter.b.module, f"window.{action}.{step}"
    if all(function.name != name for function in module.functions):
        b = FunctionBuilder(module, name, "void", [argument.type for argument in arguments])
        transposer = _Transposer(b, step, emitter.count, emitter.machine.register_bytes)
        transposer.read() if action == "read" else transposer.write()
        b.terminate("ret void")
    emitter.b.call("void", name, *arguments)


class _Transposer:
    def __init__(self, b: FunctionBuilder, step: int, lanes: int, register_bytes: int) -> None:
        self._b, self._step, self._lanes = b, step, lanes
        self._size = abs(step)
        self._length = CACHE_LINE // self._size
        #: The rows and columns of a block that is transposed in registers.
        self._side = min(register_bytes, _WIDEST_LOAD) // self._size
        self._element = {4: "float", 8: "double"}[self._size]
        self._buffer, self._rows = b.parameters[:2]

    def read(self) -> None:
        self._move_blocks(is_reading=True)

    def write(self) -> None:
        b, count = self._b, self._b.parameters[2]
        b.choose(
            b.compare("eq", count, self._length),
            lambda: self._move_blocks(is_reading=False),
            lambda: self._write_singly(count),
        )

    def _row(self, lane: Value) -> Value:
        return self._b.load("ptr", self._b.offset(self._rows, self._b.binary("mul", lane, 8)))

    def _held(self, number: Value, lane: Value) -> Value:
        b = self._b
        place = b.binary("add", b.binary("mul", number, self._lanes), lane)
        return b.offset(self._buffer, b.binary("mul", place, self._size))

    def _write_singly(self, count: Value) -> None:
        b = self._b
        with (
            b.when(b.compare("ne", count, 0)),
            b.count(_ZERO, constant("i64", self._lanes)) as lane,
        ):
            row = self._row(lane)
            with b.count(_ZERO, count) as number:
                value = b.load(f"i{8 * self._size}", self._held(number, lane), 1)
                b.store(value, b.offset(row, b.binary("mul", number, self._step)), 1)

    def _blocks(self, stop: int) -> AbstractContextManager[Value]:
        if stop == self._side:
            return nullcontext(_ZERO)
        return self._b.count(_ZERO, constant("i64", stop), self._side)

    def _move_blocks(self, is_reading: bool) -> None:
        b, side = self._b, self._side
        self._prefetch()
        with self._blocks(self._lanes) as lane, self._blocks(self._length) as number:
            lowest = b.binary("add", number, side - 1 if self._step < 0 else 0)
            along = b.binary("mul", lowest, self._step)
            rows = [b.offset(self._row(b.binary("add", lane, n)), along) for n in range(side)]
            first = self._held(number, lane)
            held = [b.offset(first, n * self._lanes * self._size) for n in range(side)]
            if self._step < 0:
                held.reverse()
            sources, targets = (rows, held) if is_reading else (held, rows)
            vectors = [b.load(vector_of(self._element, side), source, 1) for source in sources]
            for vector, target in zip(_transposed(b, vectors), targets, strict=True):
                b.store(vector, target, 1)

    def _prefetch(self) -> None:
        """Go along long rows, and from short ones to the next lanes'. The hardware does not."""
        b = self._b
        rows = [self._row(constant("i64", lane)) for lane in range(self._lanes)]
        gap = b.binary("sub", *(b.cast("ptrtoint", row, "i64") for row in (rows[1], rows[0])))
        are_short = b.compare("ult", gap, _SHORT_ROW)
        along = _LINES_AHEAD * self._length * self._step
        ahead = b.select(are_short, b.binary("mul", gap, self._lanes), along)
        for row in rows:
            prefetch(b, b.offset(row, ahead))


def _transposed(b: FunctionBuilder, vectors: list[Value]) -> list[Value]:
    """Each round swaps one bit of the row's number with that of the column's."""
    side = len(vectors)
    for bit in (side >> shift for shift in range(1, side.bit_length())):
        low = [side + n - bit if n & bit else n for n in range(side)]
        high = [side + n if n & bit else n + bit for n in range(side)]
        vectors = [
            b.shuffle(vectors[row & ~bit], vectors[row | bit], high if row & bit else low)
            for row in range(side)
        ]
    return vectors
