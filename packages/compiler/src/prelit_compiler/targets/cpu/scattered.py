"""Lower gathers and scatters as one scalar access for each lane, where the addresses come cheaply.

A *strided* pointer moves by the same distance from lane to lane, as in `x[i, 2]`, so its addresses
need no vector. The columns of one row, as in `x[j, 0]` and `x[j, 1]`, share one vector of
addresses, which is taken apart only once. Either is quicker than a gather instruction.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from prelit_compiler.ir.nodes import Operation
from prelit_compiler.targets.cpu.emitter import Emitter
from prelit_compiler.targets.cpu.lanes import Lanes
from prelit_llvm.builder import Value, constant, vector_of


def describe_offset(emitter: Emitter, result: Lanes, operands: Sequence[Lanes]) -> None:
    """Note on the result of an `offset` how its lanes' addresses can be found one by one."""
    b, (pointer, index, size) = emitter.b, operands
    if pointer.is_uniform and size.is_uniform and index.step is None:
        result.indexing = pointer.base, index, size.base
    if not (index.is_affine and size.is_uniform):
        return
    distance = b.binary("mul", index.base, size.base)
    stride = constant("i64", pointer.step or 0) if pointer.is_affine else pointer.stride
    if stride is not None:
        result.base = b.offset(pointer.base, distance)
        more = b.binary("mul", size.base, index.step) if index.step else None
        result.stride = b.binary("add", stride, more) if more else stride
    elif index.is_uniform:
        row, before = pointer.column_of or (pointer, None)
        result.column_of = row, b.binary("add", before, distance) if before else distance


def strided_addresses(emitter: Emitter, pointer: Lanes) -> list[Value] | None:
    """Each lane's address, if the pointer is strided and all the lanes run."""
    stride = constant("i64", pointer.step or 0) if pointer.is_affine else pointer.stride
    if stride is None or not emitter.mask.is_full:
        return None
    b = emitter.b
    return [b.offset(pointer.base, b.binary("mul", stride, lane)) for lane in range(emitter.count)]


def column_addresses(emitter: Emitter, pointer: Lanes, first: Operation) -> list[Value]:
    """Each lane's address. Gathers with the same `first` have run one after another."""
    row, distance = pointer.column_of or (pointer, 0)
    if (row, first) not in emitter.row_addresses:
        emitter.row_addresses[row, first] = _take_apart(emitter, row)
    return [emitter.b.offset(each, distance) for each in emitter.row_addresses[row, first]]


def _take_apart(emitter: Emitter, pointer: Lanes) -> list[Value]:
    b, lanes = emitter.b, _lanes(emitter)
    if not pointer.indexing:
        addresses = made_safe(emitter, pointer, emitter.vector(pointer))
        return [b.extract(addresses, lane) for lane in lanes]
    start, index, size = pointer.indexing  # a product of 64 bits is slow in a vector
    indices = made_safe(emitter, index, emitter.vector(index))
    return [b.offset(start, b.binary("mul", b.extract(indices, lane), size)) for lane in lanes]


def made_safe(emitter: Emitter, pointer: Lanes, addresses: Value) -> Value:
    """Let idle lanes read what a running one does, which spares a branch for each lane."""
    if emitter.mask.is_full or pointer.is_in_range:
        return addresses
    safe = emitter.b.splat(emitter.in_lane(pointer, emitter.mask.first), emitter.count)
    return emitter.b.select(emitter.mask.vector, addresses, safe)


def load_each(emitter: Emitter, element: str, addresses: Sequence[Value]) -> Value:
    b, vector = emitter.b, Value(vector_of(element, emitter.count), "poison")
    for lane, address in zip(_lanes(emitter), addresses, strict=True):
        vector = b.emit(
            vector.type, f"insertelement {vector}, {b.load(element, address, 1)}, {lane}"
        )
    return vector


def store_each(emitter: Emitter, vector: Value, addresses: Sequence[Value]) -> None:
    for lane, address in zip(_lanes(emitter), addresses, strict=True):
        emitter.b.store(emitter.b.extract(vector, lane), address, 1)


def _lanes(emitter: Emitter) -> list[Value]:
    return [constant("i64", lane) for lane in range(emitter.count)]


class RepeatedGather:
    """It keeps what a gather loads for the rest of a loop that cannot change that.

    The first iteration loads it for all the lanes that will need it, since lanes only ever leave.
    """

    def __init__(
        self, emitter: Emitter, type_: str, load: Callable[[Sequence[Lanes]], Lanes]
    ) -> None:
        self._emitter, self._load, self._type = emitter, load, type_
        self._vector, self._is_loaded = emitter.b.variable(type_), emitter.b.variable("i1")
        emitter.b.store(constant("i1", 0), self._is_loaded)

    def access(self, operands: Sequence[Lanes]) -> Lanes:
        emitter, b = self._emitter, self._emitter.b
        with b.when(b.binary("xor", b.load("i1", self._is_loaded), 1), likely=False):
            b.store(emitter.vector(self._load(operands)), self._vector)
            b.store(constant("i1", 1), self._is_loaded)
        return emitter.varying(b.load(self._type, self._vector))

    def close(self) -> None:
        """Nothing is left to do."""
