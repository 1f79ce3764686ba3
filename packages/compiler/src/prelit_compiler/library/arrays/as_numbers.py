"""Arrays where a number is expected, and NumPy's numbers with the attributes of arrays."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend.attributes import bound_method, get_attribute
from prelit_compiler.frontend.conversions import number_type
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import intrinsic, method, no_method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.library.arrays.views import View, read
from prelit_compiler.library.scalars.casts import NUMBER_CLASSES, TIME_AS_NUMBER
from prelit_compiler.library.scalars.dtypes import as_element
from prelit_compiler.types.heap import List
from prelit_compiler.types.numbers import WEAK_OF_KIND, Number
from prelit_compiler.types.values import Typed, literal, static

_AMBIGUOUS = (
    "The truth value of an array is ambiguous unless it has one element; use any() or all()"
)
#: The methods that do to a number what NumPy's functions of these names do.
_AS_FUNCTIONS = """
    all any argmax argmin astype clip cumprod cumsum max mean min prod ravel repeat round
    std sum var
""".split()  # noqa: SIM905


@method(operator.truth, np.ndarray)
def _truth(frame: Frame, array: Typed, /) -> Typed:
    view = View.of(array)
    if view.shape and not frame.setting(IS_HOST_CODE):
        raise no_method(frame, operator.truth, [array])
    for size in view.shape:
        require(frame, frame.ir.binary(op.EQUAL, size, 1), ValueError, _AMBIGUOUS)
    return frame.apply(operator.truth, read(frame, view._replace(shape=(), strides=())))


def _convert(function: Any, frame: Frame, array: Typed, /) -> Typed:
    """One of NumPy's classes also converts a whole array."""
    view = View.of(array)
    if view.shape and function in NUMBER_CLASSES and frame.setting(IS_HOST_CODE):
        return frame.apply(np.asarray, array, static(function))
    value = read(frame, view)
    number_type(frame, value)
    return frame.apply(function, value)


for _function in (int, float, complex, operator.index, *NUMBER_CLASSES):
    method(_function, np.ndarray)(partial(_convert, _function))


def _from_items(cls: Any, frame: Frame, items: Typed, /) -> Typed:
    return frame.apply(np.array, items, static(cls))


for _function in NUMBER_CLASSES:
    for _class in (tuple, List, range):
        method(_function, _class)(partial(_from_items, _function))


@method(get_attribute, np.number)
@method(get_attribute, np.bool_)
@method(get_attribute, np.datetime64)
def _get(frame: Frame, value: Typed, name: str) -> Typed | None:
    number = number_type(frame, value)
    if number.weak:
        return None
    facts = {"shape": (), "strides": (), "ndim": 0, "size": 1}
    facts |= {"itemsize": number.size, "nbytes": number.size}
    if name in facts:
        return literal(facts[name])
    if name in ("flatten", "reshape"):
        return get_attribute(frame, frame.apply(np.asarray, value), name)
    methods = {"item": _item, "tolist": _item, "copy": _copy, "view": _view}
    function = getattr(np, name) if name in _AS_FUNCTIONS else methods.get(name)
    return value if name == "T" else function and bound_method(function, value)


@intrinsic
def _item(frame: Frame, value: Typed, /) -> Typed:
    if value.kind not in WEAK_OF_KIND:
        raise frame.error(f"a {value.type} cannot become one of Python's objects", TIME_AS_NUMBER)
    return frame.apply(WEAK_OF_KIND[value.kind].cls, value)


@intrinsic
def _copy(frame: Frame, value: Typed, /) -> Typed:
    return value


@intrinsic
def _view(frame: Frame, value: Typed, /, dtype: Typed) -> Typed:
    old, new = number_type(frame, value), as_element(frame, dtype)
    if not isinstance(new, Number) or old.size != new.size or {old.kind, new.kind} & {"b", "c"}:
        raise frame.error(f"{old} cannot be viewed as {new}", "view an array of it")
    return Typed(new, [frame.ir.emit(op.BITCAST, new.scalar, value.leaves)])
