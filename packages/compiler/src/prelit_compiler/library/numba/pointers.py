"""Pointers to data: indexing, casts, and the arrays at them."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from prelit_abi.numba import foreign, forms
from prelit_abi.numba.forms import kind_of, show_form
from prelit_compiler.frontend import services
from prelit_compiler.frontend.attributes import attribute
from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import NUMBA, method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import NO_OWNER, Value
from prelit_compiler.ir.scalars import GLOBAL, INT64, UINT64
from prelit_compiler.library.arrays.views import View, read, write
from prelit_compiler.library.numba.forms import form_of
from prelit_compiler.types.arrays import Element, element_of
from prelit_compiler.types.heap import Pointing
from prelit_compiler.types.numbers import NUMBERS
from prelit_compiler.types.pointers import FunctionPointer, Pointer
from prelit_compiler.types.values import NONE, Typed, static

method(form_of, Pointing)(lambda frame, type_: type_.form)


def require_host_code(frame: Frame, feature: str) -> None:
    if not frame.setting(IS_HOST_CODE):
        raise frame.error(f"only a function on the CPU can use {feature}")


@method(services.from_address)
def _from_address(frame: Frame, address: Typed, description: Typed) -> Typed:
    require_host_code(frame, "the pointers and functions of C")
    form, convention = description.object
    if kind_of(form) == "function":
        return Typed(FunctionPointer(form, convention), address.leaves)
    return as_pointer(frame, address, form)


def as_pointer(frame: Frame, value: Typed, form: Any) -> Typed:
    if isinstance(value.type, Pointer):
        return Typed(Pointer(form), value.leaves)
    if value.kind not in ("i", "u"):
        raise frame.error(f"{value.type} cannot be converted to {show_form(form)}")
    address = frame.ir.emit(op.BITCAST, GLOBAL, [frame.ir.convert(value.leaf, INT64)])
    return Typed(Pointer(form), [address, NO_OWNER])


@method(services.pointer_to_data)
def _pointer_to_data(frame: Frame, array: Typed) -> Typed:
    require_host_code(frame, "`ctypes` of an array")
    view, form = View.of(array), form_of(frame, array.type)
    return Typed(Pointer(("pointer", form[1])), [view.pointer, view.owner or NO_OWNER])


@attribute("data", Pointing)
def _data(frame: Frame, pointer: Typed) -> Typed | None:
    if not isinstance(pointer.type, Pointer):
        return None
    return Typed(NUMBERS["uint64"], [frame.ir.emit(op.BITCAST, UINT64, [pointer.leaf])])


def _element(frame: Frame, form: Any) -> Element:
    if kind_of(form) not in ("number", "struct"):
        hint = "give carray() a dtype" if form == forms.NONE else None
        raise frame.error(f"a pointer to {show_form(form)} has no elements to read or write", hint)
    return element_of(form if isinstance(form, str) else form[1])


def _target(frame: Frame, pointer: Typed) -> Any:
    if not isinstance(pointer.type, Pointer):
        raise frame.error(f"expected a pointer argument, not {pointer.type}")
    return pointer.type.form[1]


def _item(frame: Frame, pointer: Typed, index: Typed) -> View:
    """As in C, a negative index reaches before the address."""
    target = _target(frame, pointer)
    element = _element(frame, "int64" if kind_of(target) == "pointer" else target)
    place = frame.ir.offset(pointer.leaf, as_index(frame, index), element.size)
    return View(element, place, owner=pointer.leaves[1])


@method(operator.getitem, Pointing)
def _get(frame: Frame, pointer: Typed, index: Typed, /) -> Typed:
    value, target = read(frame, _item(frame, pointer, index)), _target(frame, pointer)
    return as_pointer(frame, value, target) if kind_of(target) == "pointer" else value


@method(operator.setitem, Pointing)
def _set(frame: Frame, pointer: Typed, index: Typed, value: Typed, /) -> Typed:
    item, target = _item(frame, pointer, index), _target(frame, pointer)
    if kind_of(target) == "pointer":
        address = frame.ir.emit(op.BITCAST, INT64, [as_pointer(frame, value, target).leaf])
        value = Typed(NUMBERS["int64"], [address])
    elif kind_of(target) == "number":
        value = frame.apply(services.cast_to_form, value, static(target))
    write(frame, item, value)
    return NONE


@method(operator.setitem, np.ndarray, object, Pointing, table=NUMBA)
def _store_address(frame: Frame, array: Typed, index: Typed, pointer: Typed, /) -> Typed | None:
    address = _data(frame, pointer)
    return address and frame.apply(operator.setitem, array, index, address)


@method(foreign.carray)
def _carray(frame: Frame, /, ptr: Typed, shape: Typed, dtype: Typed = NONE) -> Typed:
    return _array_at(frame, ptr, shape, dtype, "C")


@method(foreign.farray)
def _farray(frame: Frame, /, ptr: Typed, shape: Typed, dtype: Typed = NONE) -> Typed:
    return _array_at(frame, ptr, shape, dtype, "F")


def _array_at(frame: Frame, pointer: Typed, shape: Typed, dtype: Typed, order: str) -> Typed:
    target, ir = _target(frame, pointer), frame.ir
    if dtype.object is not None:
        wanted = _form_of_dtype(frame, dtype)
        if target not in (forms.NONE, wanted):
            raise frame.error(f"mismatching dtype '{show_form(wanted)}' for {pointer.type}")
        target = wanted
    elif target == forms.NONE:
        raise frame.error("explicit dtype required for void* argument")
    element = _element(frame, target)
    given = shape.members if shape.kind == "tuple" else [shape]
    if not all(each.is_integer() for each in given):
        raise frame.error(f"invalid shape {shape.type}", "give an integer or a tuple of them")
    sizes = [as_index(frame, each) for each in given]
    strides: list[Value] = [integer(element.size)]
    for size in reversed(sizes) if order == "C" else sizes:
        require(frame, ir.binary(op.LESS_EQUAL, 0, size), ValueError, "negative dimensions")
        strides.append(ir.binary(op.MULTIPLY, strides[-1], size))
    strides.pop()
    strides = strides[::-1] if order == "C" else strides
    return View(element, pointer.leaf, sizes, strides, pointer.leaves[1]).as_array()


def _form_of_dtype(frame: Frame, dtype: Typed) -> Any:
    if isinstance(dtype.object, type) and issubclass(dtype.object, np.number | np.bool_):
        return forms.form_of_dtype(np.dtype(dtype.object))
    form = form_of(frame, dtype.type)
    if kind_of(form) not in ("dtype", "type"):
        raise frame.error(f"invalid dtype spec {dtype.type}")
    return form[1]
