"""NumPy's functions to which Numba gives other types than NumPy does."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from prelit_compiler.frontend.conversions import as_numba_number
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import fusing, is_array, is_array_like
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import NUMBA, method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.library.arrays.layouts import any_of, product
from prelit_compiler.library.arrays.ufuncs import as_operand, as_type_lazily
from prelit_compiler.library.arrays.views import View, element_type
from prelit_compiler.library.numba import catalogue
from prelit_compiler.types.arrays import Array, dtype_of
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import Typed, literal

_DOUBLE = np.dtype(np.float64)


def _kind(value: Typed) -> str:
    """That of the numbers in it, or else that of NumPy's objects."""
    has_numbers = is_array(value) or isinstance(value.type, Number)
    return dtype_of(element_type(value)).kind if has_numbers else "O"


def _widened(frame: Frame, value: Typed, kinds: str) -> Typed:
    """In double precision, if its numbers are of one of these kinds."""
    value = as_operand(frame, value) if is_array_like(value) else value
    if (kind := _kind(value)) not in kinds:
        return value
    return as_type_lazily(frame, value, np.dtype(np.complex128) if kind == "c" else _DOUBLE)


def _in_double_precision(
    function: Any, kinds: str, count: int, frame: Frame, /, *arguments: Typed, **keywords: Typed
) -> Typed:
    """For a function whose first `count` arguments decide the precision."""
    widened = [_widened(frame, each, kinds) for each in arguments[:count]]
    return frame.apply(function, *widened, *arguments[count:], **keywords)


for _functions, _kinds, _count in (
    (catalogue.STATISTICS, "fc", 1),
    (catalogue.QUANTILES, "biuf", 1),
    ((np.linspace, np.logspace), "fc", 2),
):
    for _function in _functions:
        _rule = partial(_in_double_precision, _function, _kinds, _count)
        method(_function, table=NUMBA)(fusing(_rule))


@method(np.sinc, np.generic, table=NUMBA)
def _sinc(frame: Frame, x: Typed, /) -> Typed:
    return frame.apply(np.sinc, _widened(frame, x, "fc"))


@method(np.where, table=NUMBA)
@fusing
def _where(frame: Frame, /, *operands: Typed) -> Typed:
    """A literal has 64 bits, and does not take the dtype of the other choice."""
    return frame.apply(np.where, *(as_numba_number(frame, each) for each in operands))


@method(np.clip, np.ndarray, table=NUMBA)
@method(np.ndarray.clip, table=NUMBA)
@fusing
def _clip(frame: Frame, a: Typed, /, *others: Typed, **keywords: Typed) -> Typed:
    """The result keeps the array's dtype. Numba even drops a bound's fraction, which is a fault."""
    result = frame.apply(np.clip, a, *others, **keywords)
    has_out = len(others) > 2 or "out" in keywords
    if has_out or _kind(result) != _kind(a):
        return result
    return as_type_lazily(frame, result, dtype_of(element_type(a)))


@method(sliding_window_view, table=NUMBA)
def _windows(frame: Frame, /, *arguments: Typed, **keywords: Typed) -> Typed:
    return frame.apply(sliding_window_view, *arguments, **{"writeable": literal(True), **keywords})


def _reshape(
    function: Any, frame: Frame, a: Typed, /, *others: Typed, **keywords: Typed
) -> Typed | None:
    """Rows stay contiguous in the type, without which no loop over them would run in lanes.

    Only the view of an array like `x[:, :1]` has another stride, and Numba refuses that too.
    """
    has_order = keywords.keys() - {"shape"} or (function is np.reshape and len(others) > 1)
    if has_order or not (isinstance(a.type, Array) and a.type.contiguous):
        return None
    view, ir = View.of(frame.apply(function, a, *others, **keywords)), frame.ir
    if view.shape:
        size = integer(view.element.size)
        has_no_step = ir.binary(op.LESS, product(frame, view.shape), 1)
        is_single = ir.binary(op.LESS, view.shape[-1], 2)
        fits = any_of(frame, [ir.binary(op.EQUAL, view.strides[-1], size), is_single, has_no_step])
        require(frame, fits, TypeError, "reshape() takes only a contiguous array; use .copy()")
        view = view._replace(strides=[*view.strides[:-1], size])
    return view.as_array()


method(np.reshape, np.ndarray, table=NUMBA)(partial(_reshape, np.reshape))
method(np.ndarray.reshape, np.ndarray, table=NUMBA)(partial(_reshape, np.ndarray.reshape))


@method(np.cross, table=NUMBA)
def _cross(frame: Frame, /, *vectors: Typed, **keywords: Typed) -> Typed | None:
    return frame.apply(_cross_in_space, *vectors) if len(vectors) == 2 and not keywords else None


def _cross_in_space(a: Any, b: Any) -> Any:
    """One of them may lie in the plane, and have two components."""
    a, b = np.asarray(a), np.asarray(b)
    if a.shape[-1] == 2 and b.shape[-1] == 2:
        raise ValueError("Dimensions for both inputs is 2; use numba.np.extensions.cross2d")
    return np.cross(_in_space(a), _in_space(b))


def _in_space(vectors: Any) -> Any:
    if vectors.shape[-1] != 2:
        return vectors
    padded = np.zeros((*vectors.shape[:-1], 3), vectors.dtype)
    padded[..., :2] = vectors
    return padded
