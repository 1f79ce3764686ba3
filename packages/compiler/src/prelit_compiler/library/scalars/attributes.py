"""The attributes of numbers."""

from __future__ import annotations

import numpy as np

from prelit_compiler.frontend.attributes import attribute, bound_method
from prelit_compiler.frontend.conversions import number_type
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.ir.folding import make_constant
from prelit_compiler.library.scalars import complex_routines
from prelit_compiler.types.numbers import PYTHON_BOOL, Number, real_part
from prelit_compiler.types.values import Typed, static


def _as_number(frame: Frame, value: Typed) -> tuple[Typed, Number]:
    """The parts of a Python bool are ints."""
    value = frame.apply(int, value) if value.type is PYTHON_BOOL else value
    return value, number_type(frame, value)


@attribute("real", np.number)
@attribute("real", np.bool_)
def _real(frame: Frame, value: Typed) -> Typed:
    value, number = _as_number(frame, value)
    return Typed(real_part(number), value.leaves[:1])


@attribute("imag", np.number)
@attribute("imag", np.bool_)
def _imaginary(frame: Frame, value: Typed) -> Typed:
    value, number = _as_number(frame, value)
    part = real_part(number)
    return Typed(part, [value.leaves[1] if number.kind == "c" else make_constant(part.scalar, 0)])


@attribute("conjugate", np.number)
@attribute("conjugate", np.bool_)
def _conjugate(frame: Frame, value: Typed) -> Typed:
    value, number = _as_number(frame, value)
    function = complex_routines.conjugate if number.kind == "c" else complex_routines.real
    return bound_method(function, value)


# Python's numbers are dispatched as NumPy's too, but lack the attributes below.


@attribute("conj", np.number)
@attribute("conj", np.bool_)
def _conj(frame: Frame, value: Typed) -> Typed | None:
    return None if number_type(frame, value).weak else _conjugate(frame, value)


@attribute("dtype", np.number)
@attribute("dtype", np.bool_)
@attribute("dtype", np.datetime64)
def _dtype(frame: Frame, value: Typed) -> Typed | None:
    number = number_type(frame, value)
    return None if number.weak else static(number.dtype)
