"""Index arrays and structured elements: views, loads and stores."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prelit_compiler.frontend.conversions import as_index, as_number
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.objects.classes import require_inherited
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Message
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.ir.scalars import INT64, OBJECT, UINT64, integer_range
from prelit_compiler.library.containers import range_routines, sequence_routines
from prelit_compiler.library.scalars.casts import convert_for_store
from prelit_compiler.syntax.diagnostics import suggestion
from prelit_compiler.types.values import (
    NONE,
    PYTHON_BOOL,
    REFERENCE,
    Array,
    Element,
    Number,
    Struct,
    Typed,
    compound,
    element_of,
    weak_int,
)


class View(NamedTuple):
    """An array taken apart. With no axes it is the place of one element."""

    element: Element
    pointer: Value
    shape: Sequence[Value] = ()
    strides: Sequence[Value] = ()

    @classmethod
    def of(cls, value: Typed) -> View:
        type_, (pointer, *rest) = value.type, value.leaves
        if isinstance(type_, Struct):
            return cls(Struct(type_.description), pointer)
        assert isinstance(type_, Array)
        rest += [integer(type_.element.size)] * type_.contiguous
        return cls(type_.element, pointer, rest[: type_.rank], rest[type_.rank :])

    def as_array(self) -> Typed:
        last = self.strides[-1] if self.strides else None
        contiguous = isinstance(last, Constant) and last.value == self.element.size
        type_ = Array(self.element, len(self.shape), contiguous, self.pointer.type)
        return Typed(type_, [self.pointer, *self.shape, *self.strides][: len(type_.scalars)])


def read(frame: Frame, view: View) -> Typed:
    """Load an element, or return the view if it has axes."""
    element, ir = view.element, frame.ir
    if view.shape:
        return view.as_array()
    if isinstance(element, Struct):
        return Typed(Struct(element.description, view.pointer.type), [view.pointer])
    scalar = element.scalar if isinstance(element, Number) else OBJECT
    return Typed(
        element, [ir.emit(op.LOAD, scalar, [each]) for each in _leaf_pointers(frame, view)]
    )


def write(frame: Frame, view: View, value: Typed) -> None:
    element, value = view.element, as_number(value)
    if element is REFERENCE:
        raise frame.error("a kernel can read an object array, but not write to it")
    has_items = _is_tuple(value) and isinstance(element, Number)
    if has_items and value.kind == "record":
        require_inherited(frame, value.type.cls, "__iter__", tuple)
    if has_items and len(view.shape) == 1:
        frame.apply(sequence_routines.assign, view.as_array(), compound("tuple", value.members))
    elif view.shape:
        if isinstance(value.type, Array) or has_items:
            hint = "copy the elements in a loop"
            raise frame.error(f"cannot assign {value.type} to {view.as_array().type}", hint)
        frame.apply(sequence_routines.fill, view.as_array(), value)
    elif isinstance(element, Number):
        leaves = convert_for_store(frame, value, element).leaves
        for pointer, leaf in zip(_leaf_pointers(frame, view), leaves, strict=True):
            frame.ir.perform(op.STORE, [pointer, leaf])
    else:
        _write_fields(frame, view, value)


def _leaf_pointers(frame: Frame, view: View) -> list[Value]:
    count = len(view.element.scalars)
    return [frame.ir.offset(view.pointer, n * view.element.size // count) for n in range(count)]


def _write_fields(frame: Frame, view: View, value: Typed) -> None:
    targets = _all_fields(frame, view)
    if isinstance(value.type, Struct):
        sources = [_snapshot(frame, each) for each in _all_fields(frame, View.of(value))]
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


def _all_fields(frame: Frame, view: View) -> list[View]:
    assert isinstance(view.element, Struct)
    return [field(frame, view, name) for name in view.element.fields]


def row(frame: Frame, view: View, position: Value) -> View:
    """Index the first axis, unchecked."""
    pointer = frame.ir.offset(view.pointer, position, view.strides[0])
    return View(view.element, pointer, view.shape[1:], view.strides[1:])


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
    )


def locate(frame: Frame, array: Typed, index: Typed) -> View:
    """Apply a subscript, checking each integer against its axis."""
    view, ir = View.of(array), frame.ir
    if index.is_list:
        problem = "this index is a list, which would pick whole rows in NumPy"
        raise frame.error(problem, "a starred target is a list; index with tuple() of it")
    if isinstance(index.object, str):
        return field(frame, view, index.object)
    if isinstance(array.type, Struct):
        count = len(array.type.fields)
        if index.kind not in ("i", "u") or index.constant not in range(-count, count):
            raise frame.error(f"index {array.type} with a field's name or constant position")
        return _all_fields(frame, view)[int(index.constant)]
    pointer = view.pointer
    shape: list[Value] = []
    strides: list[Value] = []
    axes = iter(enumerate(zip(view.shape, view.strides, strict=True)))
    for item in _expand(frame, array, index, len(view.shape)):
        if item is not None and item.object is None:
            shape.append(integer(1))
            strides.append(integer(0))
            continue
        axis, (size, stride) = next(axes)
        if item is not None and item.kind != "slice":
            pointer = ir.offset(pointer, _check(frame, item, axis, view.shape), stride)
            continue
        if item is not None and any(each.object is not None for each in item.members):
            start, stop, step = (
                each if each.object is None else weak_int(as_index(frame, each))
                for each in item.members
            )
            step = weak_int(1) if step.object is None else step
            extent = frame.apply(range_routines.slice_extent, start, stop, step, weak_int(size))
            pointer = ir.offset(pointer, extent.leaves[0], stride)
            size, stride = extent.leaves[1], ir.binary(op.MULTIPLY, stride, step.leaf)
        shape.append(size)
        strides.append(stride)
    return View(view.element, pointer, shape, strides)


def _expand(frame: Frame, array: Typed, index: Typed, rank: int) -> list[Typed | None]:
    """List the subscript's items, with None for each axis that is taken whole."""
    items: list[Typed | None] = list(_index_items(index))
    used = sum(
        item is not None and item.object is not None and item.object is not ... for item in items
    )
    dots = [place for place, item in enumerate(items) if item and item.object is ...]
    if used > rank or len(dots) > 1:
        raise frame.error(f"too many indices for {array.type}, which has {rank} axes")
    place = dots[0] if dots else len(items)
    items[place : place + 1] = [None] * (rank - used)
    return items


def _index_items(index: Typed) -> list[Typed]:
    return index.members if _is_tuple(index) else [index]


def _is_tuple(value: Typed) -> bool:
    return value.kind in ("tuple", "record") and issubclass(value.type.cls, tuple)


def _check(frame: Frame, index: Typed, axis: int, shape: Sequence[Value]) -> Value:
    if index.type is PYTHON_BOOL:
        raise frame.error(
            "an index must be an integer, not bool", "NumPy takes it for a mask; use int()"
        )
    ir, number = frame.ir, ("number", "int")
    where = f" is out of bounds for axis {axis} of {_subject(frame)}, whose shape is "
    sizes = ("tuple", *[number] * len(shape))

    def message(form: object) -> Message:
        pieces = "index ", (form, "s", ""), where, (sizes, "s", "")
        return Message("raise", "builtins:IndexError", pieces)

    position = as_index(frame, index)
    if index.type.scalars == (UINT64,):  # so that the error shows it as it was before saturating
        fits = ir.binary(op.LESS_EQUAL, index.leaf, integer_range(INT64)[1])
        ir.check(fits, message(("number", "uint64")), index.leaf, *shape)
    return ir.emit(op.WRAP_INDEX, INT64, [position, shape[axis], *shape], message(number))


def _subject(frame: Frame) -> str:
    node = frame.ir.site and frame.ir.site.node
    if isinstance(node, ast.Subscript):
        return f"`{ast.unparse(node.value)}`"
    if isinstance(node, ast.Call) and node.args:
        return f"`{ast.unparse(node.args[0])}`"
    return "the array"


@method(operator.getitem, np.ndarray)
@method(operator.getitem, np.void)
def _get(frame: Frame, array: Typed, index: Typed) -> Typed:
    view = locate(frame, array, index)
    stays_array = any(item.object is ... for item in _index_items(index))
    return view.as_array() if stays_array else read(frame, view)


@method(operator.setitem, np.ndarray)
@method(operator.setitem, np.void)
def _set(frame: Frame, array: Typed, index: Typed, value: Typed) -> Typed:
    write(frame, locate(frame, array, index), value)
    return NONE
