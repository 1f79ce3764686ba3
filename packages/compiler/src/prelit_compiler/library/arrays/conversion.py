"""Convert elements as NumPy's casts of arrays do, which never raise."""

from __future__ import annotations

import numpy as np

from prelit_compiler.frontend.conversions import cast
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.scalars import integer_range
from prelit_compiler.library.arrays.views import View, write
from prelit_compiler.library.scalars.dtypes import as_element
from prelit_compiler.types.numbers import NUMBERS, Number, Time, real_part
from prelit_compiler.types.values import Typed

_INT32, _INT64, _UINT64 = (NUMBERS[name] for name in ("int32", "int64", "uint64"))


def convert_element(frame: Frame, value: Typed, target: Number) -> Typed:
    source = value.type
    assert isinstance(source, Number)
    if isinstance(source, Time) and not isinstance(target, Time):
        value = Typed(_INT64, value.leaves)
    elif isinstance(target, Time) and value.kind == "f":  # which makes NaT of NaN
        value = _truncate(frame, value, _INT64)
    elif value.kind == "c" and target.kind in "iuf":
        value = Typed(real_part(source), value.leaves[:1])
    if value.kind == "f" and target.kind in "iu":
        value = _truncate(frame, value, target)
    return cast(frame, value, target)


def _truncate(frame: Frame, value: Typed, target: Number) -> Typed:
    """NumPy leaves open what a float that does not fit becomes. This is its answer on x86-64."""
    ir = frame.ir
    wide = _INT32 if np.can_cast(target.dtype, np.int32) else _INT64
    real = cast(frame, value, NUMBERS["float32"]).leaf if value.leaf.type.bits < 32 else value.leaf
    low, high = integer_range(wide.scalar)
    whole = ir.select(ir.binary(op.LESS, real, high + 1), ir.convert(real, wide.scalar), low)
    if target is not _UINT64:
        return Typed(wide, [whole])
    is_large = ir.binary(op.LESS_EQUAL, high + 1, real)
    unsigned = (ir.convert(each, target.scalar) for each in (real, whole))
    return Typed(target, [ir.select(is_large, *unsigned)])


@intrinsic
def as_type(frame: Frame, value: Typed, dtype: Typed) -> Typed:
    """The same for routines and expressions, given a dtype."""
    target = as_element(frame, dtype)
    if not (isinstance(value.type, Number) and isinstance(target, Number)):
        raise frame.error(f"{value.type} cannot be converted to {target}")
    return convert_element(frame, value, target)


def store_element(frame: Frame, place: View, value: Typed) -> None:
    if isinstance(place.element, Number) and isinstance(value.type, Number):
        value = convert_element(frame, value, place.element)
    write(frame, place, value)
