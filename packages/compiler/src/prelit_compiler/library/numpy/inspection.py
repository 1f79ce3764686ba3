"""Questions about an array's shape and its place in memory."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend.attributes import attribute
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import fusing, is_array
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.library.arrays.axes import checked_axis
from prelit_compiler.library.arrays.expressions import Shape, all_of, as_tuple
from prelit_compiler.library.arrays.layouts import (
    is_contiguous,
    product,
    span,
    value_at,
    view_of,
)
from prelit_compiler.library.arrays.nesting import form_of
from prelit_compiler.library.arrays.views import View, shape_of
from prelit_compiler.library.boundary.calling import held_object, in_python
from prelit_compiler.library.memory.primitives import c_call
from prelit_compiler.types.arrays import Struct
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.objects import REFERENCE, Member
from prelit_compiler.types.values import NONE, Typed, compound, weak_bool, weak_int


def _sizes(frame: Frame, a: Typed) -> Shape:
    return shape_of(a) if is_array(a) or isinstance(a.type, Number) else view_of(frame, a).shape


@method(np.shape)
@fusing
def _shape(frame: Frame, a: Typed) -> Typed:
    return as_tuple(_sizes(frame, a))


@method(np.ndim)
@fusing
def _ndim(frame: Frame, a: Typed) -> Typed:
    return weak_int(len(_sizes(frame, a)))


@method(np.size)
@fusing
def _size(frame: Frame, a: Typed, axis: Typed = NONE) -> Typed:
    sizes = _sizes(frame, a)
    if axis.object is None:
        return weak_int(product(frame, sizes))
    if not isinstance(axis.type, Number):
        raise frame.error(f"`axis` must be one integer here, not {axis.type}")
    return weak_int(value_at(frame, sizes, checked_axis(frame, axis, len(sizes))))


@method(np.isscalar)
@fusing
def _isscalar(frame: Frame, element: Typed) -> Typed:
    if element.type is REFERENCE:
        raise frame.error("the class of a reference is not known at compile time")
    is_number = isinstance(element.type, Number | Struct | Member)
    return weak_bool(is_number or element.type.python_class is str)


def _has_kind(is_complex: bool, frame: Frame, x: Typed) -> Typed:
    return weak_bool((form_of(frame, x).default_dtype.kind == "c") == is_complex)


method(np.iscomplexobj)(fusing(partial(_has_kind, True)))
method(np.isrealobj)(fusing(partial(_has_kind, False)))


@method(np.ndarray.strides)
def _strides(frame: Frame, a: Typed) -> Typed:
    return as_tuple(View.of(a).strides)


@method(np.ndarray.nbytes)
def _nbytes(frame: Frame, a: Typed) -> Typed:
    view = View.of(a)
    return weak_int(product(frame, [*view.shape, integer(view.element.size)]))


@method(np.may_share_memory)
def _may_share_memory(frame: Frame, a: Typed, b: Typed, /) -> Typed:
    if not (is_array(a) and is_array(b)):  # anything else becomes a new array
        return weak_bool(False)
    (low, high), (start, stop) = (span(frame, view_of(frame, each)) for each in (a, b))
    pairs = (low, high), (start, stop), (low, stop), (start, high)
    return weak_bool(all_of(frame, [frame.ir.binary(op.LESS, *pair) for pair in pairs]))


@routine(np.shares_memory)
def shares_memory(a: Any, b: Any, /) -> bool:
    """The exact answer takes a search, which is left to NumPy where the arrays' spans overlap."""
    if not np.may_share_memory(a, b):
        return False
    return bool(c_call("PyLong_AsLongLong", int, held_object(in_python(np.shares_memory, a, b))))


class Flags:
    """The class that methods dispatch on for `a.flags`, whose member is the array."""

    python_class = type(np.empty(0).flags)


_ORDER_OF_FLAG = {"c_contiguous": "C", "f_contiguous": "F", "contiguous": "C", "fortran": "F"}

method(np.ndarray.flags)(lambda frame, a: compound("view", [a], Flags))


def _flag(order: str, frame: Frame, flags: Typed) -> Typed:
    return weak_bool(is_contiguous(frame, View.of(flags.members[0]), order))


for _name, _order in _ORDER_OF_FLAG.items():
    attribute(_name, Flags)(partial(_flag, _order))


@method(operator.getitem, Flags)
def _flag_by_key(frame: Frame, flags: Typed, key: Typed, /) -> Typed:
    orders = {name.upper(): order for name, order in _ORDER_OF_FLAG.items()} | {"C": "C", "F": "F"}
    if key.object not in orders:
        raise frame.error(f"the flag {key.type} is not supported", f"there are {', '.join(orders)}")
    return _flag(orders[key.object], frame, flags)
