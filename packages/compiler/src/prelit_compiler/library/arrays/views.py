"""Take arrays and structured elements apart, and load and store what they hold."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prelit_compiler.frontend import services
from prelit_compiler.frontend.conversions import as_number
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import is_array
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.objects.classes import require_inherited
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.ir.scalars import OBJECT
from prelit_compiler.library.containers import sequence_routines
from prelit_compiler.library.scalars.casts import convert_for_store
from prelit_compiler.syntax.diagnostics import suggestion
from prelit_compiler.types.arrays import Array, Element, Struct, Text, dtype_of, element_of
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import List
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.objects import REFERENCE
from prelit_compiler.types.values import Typed, compound, static


class View(NamedTuple):
    """An array taken apart. With no axes it is the place of one element."""

    element: Element
    pointer: Value
    shape: Sequence[Value] = ()
    strides: Sequence[Value] = ()
    owner: Value | None = None
    is_read_only: bool = False

    @classmethod
    def of(cls, value: Typed) -> View:
        type_, (pointer, *rest) = value.type, value.leaves
        assert isinstance(type_, Array | Struct)
        owner = rest.pop() if type_.is_owned else None
        if isinstance(type_, Struct):
            return cls(Struct(type_.description), pointer, owner=owner)
        if type_.contiguous:
            rest.append(integer(type_.element.size))
        shape, strides = rest[: type_.rank], rest[type_.rank :]
        return cls(type_.element, pointer, shape, strides, owner, type_.is_read_only)

    def as_array(self) -> Typed:
        last = self.strides[-1] if self.strides else None
        contiguous = isinstance(last, Constant) and last.value == self.element.size
        type_ = Array(
            self.element,
            len(self.shape),
            contiguous,
            self.pointer.type,
            bool(self.owner),
            self.is_read_only,
        )
        leaves = [self.pointer, *self.shape, *(self.strides[:-1] if contiguous else self.strides)]
        return Typed(type_, [*leaves, self.owner] if self.owner else leaves)

    def accessed(self, frame: Frame) -> Value:
        """The pointer for a load or a store, which keeps the memory alive until then."""
        return frame.ir.borrow(self.pointer, self.owner) if self.owner else self.pointer


def read(frame: Frame, view: View) -> Typed:
    """Load an element, or return the view if it has axes."""
    element, ir = view.element, frame.ir
    if view.shape:
        return view.as_array()
    if isinstance(element, Struct):
        type_ = Struct(element.description, view.pointer.type, bool(view.owner))
        return Typed(type_, [view.pointer, view.owner] if view.owner else [view.pointer])
    if isinstance(element, Text):
        return frame.apply(services.read_text, view.as_array())
    scalar = element.scalar if isinstance(element, Number) else OBJECT
    return Typed(
        element, [ir.emit(op.LOAD, scalar, [each]) for each in _leaf_pointers(frame, view)]
    )


def write(frame: Frame, view: View, value: Typed) -> None:
    element, value = view.element, as_number(value)
    if element is REFERENCE:
        raise frame.error(f"{frame.kind_of_code} can read an object array, but not write to it")
    require_writable(frame, view)
    has_values = isinstance(element, Number | Text)  # as opposed to fields
    has_items = is_tuple(value) and has_values
    if has_items and value.kind == "record":
        require_inherited(frame, value.type.cls, "__iter__", tuple)
    if frame.dialect.is_numba and isinstance(element, Number) and element.kind in "iu":
        value = _cast_unchecked(frame, value, element)
    if is_array(value):
        frame.apply(services.assign_array, view.as_array(), value)
    elif has_items and len(view.shape) == 1:
        frame.apply(sequence_routines.assign, view.as_array(), compound("tuple", value.members))
    elif issubclass(value.type.cls, List) and len(view.shape) == 1 and has_values:
        frame.apply(sequence_routines.assign, view.as_array(), value)
    elif view.shape and (has_items or value.type.python_class in (list, range)):
        if not has_values or not frame.setting(IS_HOST_CODE):
            hint = "copy the elements in a loop"
            raise frame.error(f"cannot assign {value.type} to {view.as_array().type}", hint)
        write(frame, view, frame.apply(np.asarray, value, static(dtype_of(element))))
    elif view.shape:
        frame.apply(sequence_routines.fill, view.as_array(), value)
    elif isinstance(element, Text):
        frame.apply(services.write_text, view.as_array(), value)
    elif isinstance(element, Number):
        leaves = convert_for_store(frame, value, element).leaves
        for pointer, leaf in zip(_leaf_pointers(frame, view), leaves, strict=True):
            frame.ir.perform(op.STORE, [pointer, leaf])
    else:
        _write_fields(frame, view, value)


def _cast_unchecked(frame: Frame, value: Typed, element: Number) -> Typed:
    """The routines that store several elements would check each as Python does."""
    if isinstance(value.type, Number):
        return convert_for_store(frame, value, element)
    if is_tuple(value):
        return compound("tuple", [_cast_unchecked(frame, x, element) for x in value.members])
    if issubclass(value.type.cls, List) and getattr(value.type, "parts", None) != (element,):
        return frame.apply(np.asarray, value, static(dtype_of(element)))
    return value


def require_writable(frame: Frame, view: View) -> None:
    if view.is_read_only:
        hint = "np.broadcast_to, np.diag and the like give read-only views; write to a .copy()"
        raise frame.error("this array is read-only", hint)


def _leaf_pointers(frame: Frame, view: View) -> list[Value]:
    pointer, count = view.accessed(frame), len(view.element.scalars)
    return [frame.ir.offset(pointer, n * view.element.size // count) for n in range(count)]


def _write_fields(frame: Frame, view: View, value: Typed) -> None:
    targets = all_fields(frame, view)
    if isinstance(value.type, Struct):
        sources = [_snapshot(frame, each) for each in all_fields(frame, View.of(value))]
    else:
        sources = value.members if value.kind in ("tuple", "record") else [value] * len(targets)
    _write_all(frame, targets, sources)


def _write_all(frame: Frame, targets: Sequence[View], sources: Sequence[Typed]) -> None:
    if len(sources) != len(targets):
        raise frame.error(f"cannot assign {len(sources)} values to {len(targets)} fields")
    for target, source in zip(targets, sources, strict=True):
        if target.shape and source.kind == "tuple":
            _write_all(frame, _rows(frame, target), source.members)
        else:
            write(frame, target, source)


def _snapshot(frame: Frame, view: View) -> Typed:
    """Load a whole field, which may be a small array."""
    if view.shape:
        return compound("tuple", [_snapshot(frame, row) for row in _rows(frame, view)])
    return read(frame, view)


def _rows(frame: Frame, view: View) -> list[View]:
    assert isinstance(view.shape[0], Constant)
    return [row(frame, view, integer(position)) for position in range(view.shape[0].value)]


def all_fields(frame: Frame, view: View) -> list[View]:
    assert isinstance(view.element, Struct)
    return [field(frame, view, name) for name in view.element.fields]


def row(frame: Frame, view: View, position: Value) -> View:
    """Index the first axis, unchecked."""
    pointer = frame.ir.offset(view.pointer, position, view.strides[0])
    return view._replace(pointer=pointer, shape=view.shape[1:], strides=view.strides[1:])


def field(frame: Frame, view: View, name: str) -> View:
    fields = view.element.fields if isinstance(view.element, Struct) else {}
    if name not in fields:
        raise frame.error(f"{view.element} has no field `{name}`", suggestion(name, fields))
    offset, shape, description = fields[name]
    element = element_of(description)
    strides = [element.size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return View(
        element,
        frame.ir.offset(view.pointer, offset),
        [*view.shape, *map(integer, shape)],
        [*view.strides, *map(integer, strides)],
        view.owner,
    )


def is_tuple(value: Typed) -> bool:
    return value.kind in ("tuple", "record") and issubclass(value.type.cls, tuple)


def is_text_array(value: Typed) -> bool:
    return isinstance(value.type, Array) and isinstance(value.type.element, Text)


def shape_of(value: Typed) -> Sequence[Value]:
    """That of an array or a lazy expression. Anything else has no axes."""
    if value.kind == "elementwise":
        return value.members[0].leaves
    return View.of(value).shape if isinstance(value.type, Array) else ()


def element_type(value: Typed) -> Element:
    """The type of an element, or of a number itself."""
    type_ = value.type
    if isinstance(type_, Compound):
        element: Number = type_.tag.element
        return element
    assert isinstance(type_, Array | Number | Struct)
    return type_.element if isinstance(type_, Array) else type_
