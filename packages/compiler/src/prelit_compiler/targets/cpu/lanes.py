"""How a value, and the set of running work-items, are held across the lanes of a vector."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from prelit_llvm.builder import (
    Block,
    FunctionBuilder,
    Value,
    constant,
    element_of,
    lanes_of,
    vector_of,
)

#: A wider mask of integers takes two registers, which are quicker to merge than to pack.
_MASK_REGISTER_LANES = 8


class Lanes:
    """A value in every lane: `base + lane * step` if it has a step, else a vector.

    With `holds`, the step is only *probable*: it is right for the running lanes if that condition
    is true, and `make` computes the vector that is always right. A wrapped or clamped index is
    such a value, and gives one vector load everywhere but at the array's edge.
    """

    __slots__ = (
        *("base", "block", "depth", "holds", "make", "step", "vector", "vector_block"),
        *("column_of", "indexing", "is_in_range", "narrow", "stride"),
    )
    base: Value

    def __init__(self, block: Block, step: int | None) -> None:
        self.block = block
        self.step = step
        self.holds: Value | None = None
        self.make: Callable[[], Value] | None = None
        self.depth = 0  # of the `make` functions that this one calls
        self.vector: Value | None = None
        self.vector_block: Block | None = None  # if `vector` is available in one block only
        #: 32-bit integers that equal it, in each lane where they are not negative.
        self.narrow: Value | None = None
        #: Of an index: whether even its idle lanes are within the axis.
        self.is_in_range = False
        # A pointer without a step may have one of the rest; see `scattered`.
        #: The distance from one lane to the next, if `base` is the first lane's address.
        self.stride: Value | None = None
        #: An array's address, an index into it that varies, and the bytes that an index stands for.
        self.indexing: tuple[Value, Lanes, Value] | None = None
        #: Another pointer, and the distance from that, which is the same in every lane.
        self.column_of: tuple[Lanes, Value] | None = None

    @property
    def is_uniform(self) -> bool:
        return self.step == 0 and self.holds is None

    @property
    def is_affine(self) -> bool:
        return self.step is not None and self.holds is None


class Mask:
    """The lanes that are running. At least one is, wherever more than a jump follows.

    Facts about it are computed where it was, so that loops do not repeat them. It is `held` as
    bits, or as 32-bit integers if the machine has no registers for masks: LLVM would carry bits
    from block to block in its narrowest vectors, and pack and unpack them each time.
    """

    #: Whether it is known, while compiling, that every lane runs.
    is_full = False

    def __init__(self, b: FunctionBuilder, held: Value) -> None:
        self.held = held
        self._b = b
        self._block = b.block
        self._count = lanes_of(held.type) or 1

    @property
    def vector(self) -> Value:
        if self.is_full:
            return constant(vector_of("i1", self._count), 1)
        return as_bits(self._b, self.held)

    @cached_property
    def bits(self) -> Value:
        with self._b.at(self._block):
            return mask_bits(self._b, self.vector)

    @cached_property
    def any(self) -> Value:
        with self._b.at(self._block):
            if element_of(self.held.type) == "i1" or self._count <= _MASK_REGISTER_LANES:
                return self._b.compare("ne", self.bits, 0)
            half = self._count // 2
            halves = (self._b.shuffle(self.held, self.held, range(x, x + half)) for x in (0, half))
            either = as_bits(self._b, self._b.binary("or", *halves))
            return self._b.compare("ne", mask_bits(self._b, either), 0)

    @cached_property
    def full(self) -> Value:
        with self._b.at(self._block):
            return self._b.compare("eq", self.bits, (1 << self._count) - 1)

    @cached_property
    def first(self) -> Value:
        with self._b.at(self._block):
            return lowest_lane(self._b, self.bits)

    @cached_property
    def last(self) -> Value:
        with self._b.at(self._block):
            return self._b.binary(
                "xor", self._b.intrinsic("ctlz", self.bits, constant("i1", 1)), 63
            )


def as_bits(b: FunctionBuilder, held: Value) -> Value:
    return held if element_of(held.type) == "i1" else b.compare("slt", held, 0)


def full_mask(b: FunctionBuilder, type_: str) -> Mask:
    mask, count = Mask(b, constant(type_, -1)), lanes_of(type_) or 1
    mask.is_full = True
    mask.any = mask.full = constant("i1", 1)
    mask.bits = constant("i64", (1 << count) - 1)
    mask.first, mask.last = constant("i64", 0), constant("i64", count - 1)
    return mask


def mask_bits(b: FunctionBuilder, vector: Value) -> Value:
    return b.cast("zext", b.cast("bitcast", vector, f"i{lanes_of(vector.type)}"), "i64")


def lowest_lane(b: FunctionBuilder, bits: Value) -> Value:
    return b.intrinsic("cttz", bits, constant("i1", 1))


def lane_numbers(count: int, step: int = 1, element: str = "i64") -> Value:
    numbers = ", ".join(f"{element} {lane * step}" for lane in range(count))
    return Value(f"<{count} x {element}>", f"<{numbers}>")
