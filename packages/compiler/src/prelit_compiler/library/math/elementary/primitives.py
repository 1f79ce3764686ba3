"""What the routines are built from. Each is its own method: callers leave out the frame.

A *table* is a dictionary of `coefficients`, with a tuple for each width. A *model* is a float that
only gives its type.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from prelit_cache.methods import MethodTable
from prelit_compiler.frontend import conversions
from prelit_compiler.frontend.conversions import cast, number_type
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.ir import opcodes as op
from prelit_compiler.types.numbers import NUMBERS
from prelit_compiler.types.values import Typed, compound, literal

PRIMITIVES = MethodTable("elementary")


def _primitive(method: Callable[..., Typed]) -> Callable[..., Any]:
    PRIMITIVES.add(method, (), method, variadic=True)
    return method


def _alike(frame: Frame, *operands: Typed) -> list[Typed]:
    """Give Python's numbers the type of the other operands."""
    number = next(x for x in (number_type(frame, each) for each in operands) if not x.weak)
    return [cast(frame, each, number) for each in operands]


def _entries(frame: Frame, model: Typed, table: Typed) -> list[Typed]:
    return _alike(frame, model, *map(literal, table.object[model.leaf.type.bits]))[1:]


def _fma(frame: Frame, *operands: Typed) -> Typed:
    alike = _alike(frame, *operands)
    return Typed(alike[0].type, [frame.ir.math("fma", *(each.leaf for each in alike))])


fma = _primitive(_fma)


@_primitive
def select(frame: Frame, condition: Typed, chosen: Typed, other: Typed) -> Typed:
    return conversions.select(frame, condition.leaf, *_alike(frame, chosen, other))


@_primitive
def by_width(frame: Frame, model: Typed, single: Typed, double: Typed) -> Typed:
    return single if model.leaf.type.bits == 32 else double


@_primitive
def constants(frame: Frame, model: Typed, table: Typed) -> Typed:
    return compound("tuple", _entries(frame, model, table))


@_primitive
def polynomial(frame: Frame, x: Typed, table: Typed) -> Typed:
    *coefficients, total = _entries(frame, x, table)
    for coefficient in reversed(coefficients):
        total = _fma(frame, total, x, coefficient)
    return total


@_primitive
def choose(frame: Frame, index: Typed, table: Typed) -> Typed:
    """The entry at an index that is a float, found by selects: targets have no constant memory."""
    chosen, *others = _entries(frame, index, table)
    for position, other in enumerate(others, 1):
        found = frame.ir.binary(op.EQUAL, index.leaf, position)
        chosen = conversions.select(frame, found, other, chosen)
    return chosen


def _bitcast(frame: Frame, value: Typed, kind: str) -> Typed:
    number = NUMBERS[f"{kind}{value.leaf.type.bits}"]
    return Typed(number, [frame.ir.emit(op.BITCAST, number.scalar, [value.leaf])])


@_primitive
def to_bits(frame: Frame, x: Typed) -> Typed:
    """The signed integer that has the bits of a float."""
    return _bitcast(frame, x, "int")


@_primitive
def from_bits(frame: Frame, bits: Typed) -> Typed:
    return _bitcast(frame, bits, "float")
