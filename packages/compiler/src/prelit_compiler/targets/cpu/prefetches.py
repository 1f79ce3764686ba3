"""Fetch memory ahead of a kernel. A prefetch cannot fault."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from prelit_compiler.ir.nodes import Operation, element_bytes
from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_compiler.targets.cpu.machines import CACHE_LINE
from prelit_llvm.builder import FunctionBuilder, Value, constant

#: A page: the hardware's own prefetches stop at the end of each.
_STREAM_AHEAD = 4096
#: A smaller range's arrays are likely to be in a cache, where prefetches only cost time.
_LARGE_RANGE = 1 << 21


def prefetch(b: FunctionBuilder, address: Value, level: int = 2) -> None:
    """Fetch it into the cache of this level."""
    read, locality, data = (constant("i32", number) for number in (0, 4 - level, 1))
    b.call("void", "llvm.prefetch.p0", address, read, locality, data)


def is_range_large(emitter: Emitter) -> Value:
    b = emitter.b
    sizes = [emitter.queries["range", axis] for axis in range(emitter.launch.rank)]
    with b.at(sizes[-1].block):  # outside the loops
        items = reduce(lambda x, y: b.binary("mul", x, y), (size.base for size in sizes))
        return b.compare("sge", items, _LARGE_RANGE)


def _streams_need_lines(emitter: Emitter, streams: Sequence[Operation]) -> Value:
    """Where several vectors share a cache line, only one of them prefetches."""
    b, version, is_large = emitter.b, emitter.version, is_range_large(emitter)
    items = CACHE_LINE // max(map(element_bytes, streams))
    if items <= emitter.count:
        return is_large
    place = b.binary("and", emitter.queries["global_index", version.axis].base, items - 1)
    return b.binary("and", is_large, b.compare("ult", place, emitter.count))


def prefetch_after(emitter: Emitter, access: Operation) -> None:
    version, b = emitter.version, emitter.b
    if access in version.long_stride_loads:  # for the next block of work, or else the next vector
        _prefetch_vector(emitter, access, version.long_stride_loads[access], level=2)
    if streams := version.streams.get(access):
        with b.when(_streams_need_lines(emitter, streams)):
            for stream in streams:
                _prefetch_vector(emitter, stream, _STREAM_AHEAD, level=1)


def _prefetch_vector(emitter: Emitter, access: Operation, ahead: int | None, level: int) -> None:
    pointer = emitter.get(access.operands[0])
    if pointer.step == element_bytes(access):
        size = pointer.step * emitter.count
        for distance in range(0, size, CACHE_LINE):
            prefetch(emitter.b, emitter.b.offset(pointer.base, (ahead or size) + distance), level)
