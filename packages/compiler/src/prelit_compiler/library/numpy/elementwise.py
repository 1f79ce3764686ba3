"""The functions that broadcast as ufuncs do, without being any."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import force, fusing, is_array
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import method
from prelit_compiler.library.arrays.expressions import any_element, elementwise
from prelit_compiler.library.arrays.options import numbers_only
from prelit_compiler.library.arrays.ufuncs import as_operand, as_type_lazily, store_result
from prelit_compiler.library.arrays.views import View, element_type, is_text_array
from prelit_compiler.library.scalars import complex_routines
from prelit_compiler.library.scalars.arithmetic import choose_number, clip_number, round_number
from prelit_compiler.library.scalars.dtypes import as_dtype
from prelit_compiler.types.arrays import dtype_of
from prelit_compiler.types.numbers import Number, real_part
from prelit_compiler.types.values import NONE, Typed, literal

_ZERO, _TRUE = literal(0), literal(True)


def _broadcast(frame: Frame, function: Any, *operands: Typed, out: Typed = NONE) -> Typed:
    if not all(isinstance(each.type, Number) or each.object is None for each in operands):
        operands = tuple(as_operand(frame, each) for each in operands)
    result = elementwise(frame, function, *operands)
    return result if out.object is None else store_result(frame, force(frame, out), result)


@method(np.where)
@fusing
def _where(frame: Frame, condition: Typed, /, *choices: Typed) -> Typed:
    if not choices:
        return frame.apply(np.nonzero, condition)
    return _broadcast(frame, choose_number, condition, *choices)


@method(np.clip)
@method(np.ndarray.clip)
@fusing
def _clip(
    frame: Frame,
    a: Typed,
    a_min: Typed = NONE,
    a_max: Typed = NONE,
    out: Typed = NONE,
    *,
    min: Typed = NONE,
    max: Typed = NONE,
) -> Typed:
    low, high = (a_min if min is NONE else min), (a_max if max is NONE else max)
    return _broadcast(frame, clip_number, a, low, high, out=out)


@method(np.round)
@method(np.around)
@method(np.ndarray.round)
@fusing
def _round(frame: Frame, a: Typed, decimals: Typed = _ZERO, out: Typed = NONE) -> Typed:
    return _broadcast(frame, round_number, numbers_only(frame, a), decimals, out=out)


@method(np.astype)
@method(np.ndarray.astype)
@fusing
def _as_type(frame: Frame, a: Typed, /, dtype: Typed, *, copy: Typed = _TRUE) -> Typed:
    if copy.constant is None:
        raise frame.error("`copy` must be a constant")
    wanted = as_dtype(frame, dtype)
    if is_text_array(a):
        return frame.apply(np.array, a, dtype, copy=copy if copy.constant else NONE)
    if wanted.kind in "mM" and wanted == np.dtype(any_element(a).type.cls):  # it keeps its unit
        wanted = dtype_of(element_type(a))
    result = as_type_lazily(frame, a, wanted)
    if is_array(a) and not is_array(result):  # unlike a ufunc, it keeps an array without axes
        return frame.apply(np.asarray, result) if frame.setting(IS_HOST_CODE) else result
    is_shared = result is a and not a.type.is_lazy
    return frame.apply(np.copy, a) if is_shared and copy.constant else result


def _part(frame: Frame, value: Typed, position: int) -> Typed:
    """A view of the real or the imaginary parts."""
    view = View.of(value)
    assert isinstance(view.element, Number)
    part = real_part(view.element)
    pointer = frame.ir.offset(view.pointer, position * part.size)
    return view._replace(element=part, pointer=pointer).as_array()


def _is_complex(value: Typed) -> bool:
    return dtype_of(element_type(value)).kind == "c"


@method(np.real)
@method(np.ndarray.real)
def _real(frame: Frame, val: Typed) -> Typed:
    if not is_array(val):
        return frame.apply(complex_routines.real, val)
    return _part(frame, val, 0) if _is_complex(val) else val


@method(np.imag)
@method(np.ndarray.imag)
def _imaginary(frame: Frame, val: Typed) -> Typed:
    if not is_array(val):
        return frame.apply(complex_routines.imaginary, val)
    if _is_complex(val):
        return _part(frame, val, 1)
    return View.of(frame.apply(np.zeros_like, val))._replace(is_read_only=True).as_array()


@method(np.ndarray.conj)
@method(np.ndarray.conjugate)
@fusing
def _conjugate(frame: Frame, a: Typed, /) -> Typed:
    numbers_only(frame, a)
    return frame.apply(np.conjugate, a) if _is_complex(a) else a
