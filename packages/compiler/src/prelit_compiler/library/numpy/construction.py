"""Make an array of numbers, sequences or another array."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import force, fusing, is_array
from prelit_compiler.frontend.messages import fail
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import FALSE, TRUE, Value
from prelit_compiler.library.arrays.conversion import store_element
from prelit_compiler.library.arrays.copying import copy_of
from prelit_compiler.library.arrays.creation import new_array
from prelit_compiler.library.arrays.layouts import constant_order, is_contiguous
from prelit_compiler.library.arrays.nesting import form_of, nested_shape, store_nested
from prelit_compiler.library.arrays.options import numbers_only
from prelit_compiler.library.arrays.views import View
from prelit_compiler.library.scalars.dtypes import as_element
from prelit_compiler.types.arrays import Element, Text, dtype_of
from prelit_compiler.types.numbers import NUMBERS, Number, Time
from prelit_compiler.types.values import NONE, Typed, literal, static

_TRUE, _NO_AXES = literal(True), literal(0)
_NEEDS_COPY = "Unable to avoid copy while creating an array as requested."


@method(np.array)
@fusing
def _array(
    frame: Frame,
    object: Typed,
    dtype: Typed = NONE,
    *,
    copy: Typed = _TRUE,
    order: Typed = NONE,
    ndmin: Typed = _NO_AXES,
) -> Typed:
    if ndmin.constant is None or (copy.object is not None and copy.constant is None):
        raise frame.error("`copy` and `ndmin` must be constants")
    layout = constant_order(frame, order, "KACF")
    element = None if dtype.object is None else as_element(frame, dtype)
    if is_array(object):
        copies = None if object.type.is_lazy and copy.constant else copy.constant
        source = View.of(force(frame, object))
        element = _with_unit(element, dtype_of(source.element))
        view = _from_array(frame, source, element, layout, copies)
    elif copy.constant is False:
        fail(frame, ValueError, _NEEDS_COPY)
    else:
        view = _from_items(frame, object, element, "F" if layout == "F" else "C")
    added = ndmin.constant - len(view.shape)
    shape = [*[integer(1)] * added, *view.shape]
    strides = [*[integer(view.element.size)] * added, *view.strides]
    return view._replace(shape=shape, strides=strides).as_array()


def _with_unit(element: Element | None, given: np.dtype[Any]) -> Element | None:
    """A time without a unit takes that of what is given."""
    is_generic = isinstance(element, Time) and element.dtype == np.dtype(given.type)
    return NUMBERS[given.name] if is_generic and given.kind in "mM" else element


def _from_items(frame: Frame, items: Typed, element: Element | None, order: str) -> View:
    dtype = form_of(frame, items).default_dtype
    element = _with_unit(element, dtype) or as_element(frame, static(dtype))
    if not isinstance(element, Number | Text) and dtype != dtype_of(element):
        hint = "make it with np.empty(), and assign its elements"
        raise frame.error(f"cannot make a structured array of {items.type}", hint)
    view, _ = new_array(frame, element, nested_shape(frame, items), order)
    is_cast = isinstance(items.type, Number) and not items.type.weak
    (store_element if is_cast else store_nested)(frame, view, items)
    return view


def _from_array(
    frame: Frame, source: View, element: Element | None, order: str, copies: bool | None
) -> View:
    serves: Value = TRUE if element in (None, source.element) and not copies else FALSE
    kept = source
    if order in "CF":
        serves = frame.ir.binary(op.AND, serves, is_contiguous(frame, source, order))
    if order == "C" and source.shape:  # so that its type says what a copy's does
        kept = source._replace(strides=[*source.strides[:-1], integer(source.element.size)])

    def copy(layout: View | str) -> Typed:
        if copies is False:
            fail(frame, ValueError, _NEEDS_COPY)
        return copy_of(frame, source, layout, element).as_array()

    layout = order if order in "CF" else source
    return View.of(branch(frame, serves, kept.as_array, partial(copy, layout)))


@method(np.asarray)
@method(np.asanyarray)
def _asarray(
    frame: Frame, a: Typed, dtype: Typed = NONE, order: Typed = NONE, *, copy: Typed = NONE
) -> Typed:
    if is_array(a) and all(each.object is None for each in (dtype, order, copy)):
        return a
    return _array(frame, a, dtype, copy=copy, order=order)


def _in_order(order: str, frame: Frame, a: Typed, dtype: Typed = NONE) -> Typed:
    return _array(frame, a, dtype, copy=NONE, order=literal(order), ndmin=literal(1))


method(np.ascontiguousarray)(partial(_in_order, "C"))
method(np.asfortranarray)(partial(_in_order, "F"))


@routine(np.asarray_chkfinite)
def asarray_chkfinite(a: Any, dtype: Any = None, order: Any = None) -> Any:
    array = np.asarray(a, dtype, order)
    if not np.all(np.isfinite(numbers_only(array))):
        raise ValueError("array must not contain infs or NaNs")
    return array


@routine(np.fromiter)
def fromiter(iter: Any, dtype: Any, count: int = -1) -> Any:
    result, length = np.empty(count if count >= 0 else 16, dtype), 0
    if count != 0:
        for item in iter:
            if length == len(result):
                result = np.concatenate((result, result))
            result[length] = item
            length += 1
            if length == count:
                break
    if length < count:
        raise ValueError(f"iterator too short: Expected {count} but it had only {length} items.")
    return result[:length]
