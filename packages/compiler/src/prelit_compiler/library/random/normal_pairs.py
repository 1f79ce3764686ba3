"""The normal numbers of the older generators, which come in pairs and leave a spare.

They call the C library's mathematics, as Python and NumPy do.
"""

from __future__ import annotations

import math
from typing import Any

from prelit_abi import WORD
from prelit_abi.random_sources import SPARE_IS_SET, SPARE_VALUE
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.scalars import FLOAT64
from prelit_compiler.library.memory.primitives import c_call, out_of_line
from prelit_compiler.library.random.source_routines import (
    next_double,
    next_fraction,
    pythons_spare,
    spare_of,
)
from prelit_compiler.types.heap import Address
from prelit_compiler.types.numbers import NUMBERS
from prelit_compiler.types.values import NONE, Typed

DIALECT = Dialect.MACHINE
SPECIALISES = False

_LOW_HALF = 0xFFFFFFFF


@intrinsic
def _load_float(frame: Frame, place: Typed) -> Typed:
    return Typed(NUMBERS["float"], [frame.ir.emit(op.LOAD, FLOAT64, place.leaves)])


@intrinsic
def _store_float(frame: Frame, place: Typed, value: Typed) -> Typed:
    frame.ir.perform(op.STORE, [place.leaf, value.leaf])
    return NONE


def _set(spare: Address, is_set: int, value: float) -> None:
    spare[SPARE_IS_SET] = is_set
    _store_float(spare + SPARE_VALUE * WORD, value)


def _take(spare: Address) -> Any:
    value = _load_float(spare + SPARE_VALUE * WORD)
    _set(spare, 0, 0.0)
    return value


@out_of_line
def polar_normal(source: Any, mean: float, deviation: float) -> Any:
    """Marsaglia's polar method, as in the stream of a `RandomState`."""
    spare = spare_of(source)
    if spare[SPARE_IS_SET] & _LOW_HALF:
        return mean + deviation * _take(spare)
    return mean + deviation * _polar_pair(spare, next_double, source)


@out_of_line
def polar_gauss() -> Any:
    """The same from the generator of `random`, which is how Numba draws all its normal numbers."""
    spare = pythons_spare()
    return _take(spare) if spare[SPARE_IS_SET] else _polar_pair(spare, next_fraction)


def _polar_pair(spare: Address, uniform: Any, *source: Any) -> Any:
    while True:
        x, y = 2 * uniform(*source) - 1, 2 * uniform(*source) - 1
        square = x * x + y * y
        if 0 < square < 1:
            factor = math.sqrt(-2 * c_call("log", float, square) / square)
            _set(spare, 1, factor * x)
            return factor * y


@out_of_line
def box_muller_normal() -> Any:
    """Box and Muller's method, as in the stream of `random.gauss`."""
    spare = pythons_spare()
    if spare[SPARE_IS_SET]:
        return _take(spare)
    angle = next_fraction() * math.tau
    radius = math.sqrt(-2 * c_call("log", float, 1 - next_fraction()))
    _set(spare, 1, c_call("sin", float, angle) * radius)
    return c_call("cos", float, angle) * radius
