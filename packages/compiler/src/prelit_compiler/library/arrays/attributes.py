"""The attributes of arrays, and the fields of structured arrays and their elements."""

from __future__ import annotations

import numpy as np

from prelit_compiler.frontend.attributes import (
    attribute,
    bound_method,
    get_attribute,
    set_attribute,
)
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Value
from prelit_compiler.library.arrays.views import View, element_type, field, read, shape_of, write
from prelit_compiler.types.arrays import Struct, dtype_of
from prelit_compiler.types.values import Typed, compound, static, weak_int


@attribute("shape", np.ndarray)
@fusing
def _shape(frame: Frame, array: Typed) -> Typed:
    return compound("tuple", list(map(weak_int, shape_of(array))))


@attribute("ndim", np.ndarray)
@fusing
def _ndim(frame: Frame, array: Typed) -> Typed:
    return weak_int(len(shape_of(array)))


@attribute("size", np.ndarray)
@fusing
def _size(frame: Frame, array: Typed) -> Typed:
    size: Value = integer(1)
    for extent in shape_of(array):
        size = frame.ir.binary(op.MULTIPLY, size, extent)
    return weak_int(size)


@attribute("itemsize", np.ndarray)
def _itemsize(frame: Frame, array: Typed) -> Typed:
    return weak_int(View.of(array).element.size)


@attribute("dtype", np.ndarray)
@fusing
def _dtype(frame: Frame, array: Typed) -> Typed:
    return static(dtype_of(element_type(array)))


@attribute("T", np.ndarray)
def _transposed(frame: Frame, array: Typed) -> Typed:
    view = View.of(array)
    return view._replace(shape=view.shape[::-1], strides=view.strides[::-1]).as_array()


@attribute("dtype", np.void)
def _dtype_of_element(frame: Frame, element: Typed) -> Typed:
    return _get_field(frame, element, "dtype") or _dtype(frame, element)


@method(get_attribute, np.ndarray)
def _get_other(frame: Frame, array: Typed, name: str) -> Typed | None:
    """The library registers the other methods and attributes under `np.ndarray`'s own."""
    member = vars(np.ndarray).get(name)
    if member is None or not frame.built_in_method(member, array.type.cls):
        return None if array.type.is_lazy else _get_field(frame, array, name)
    return bound_method(member, array) if callable(member) else frame.apply(member, array)


@method(get_attribute, np.void)
def _get_field(frame: Frame, owner: Typed, name: str) -> Typed | None:
    view = View.of(owner)
    is_field = isinstance(view.element, Struct) and name in view.element.fields
    return read(frame, field(frame, view, name)) if is_field else None


@method(set_attribute, np.void)
def _set_field(frame: Frame, owner: Typed, name: str, value: Typed) -> None:
    write(frame, field(frame, View.of(owner), name), value)
