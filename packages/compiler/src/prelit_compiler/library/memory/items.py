"""Typed values in blocks: the items of a `Buffer`, and the fields of a `HeapObject`."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from prelit_abi import WORD
from prelit_compiler.frontend.attributes import get_attribute, set_attribute
from prelit_compiler.frontend.closures import require_fixed
from prelit_compiler.frontend.conversions import as_index, join, widen, zeros_of
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import NO_OWNER, Value
from prelit_compiler.ir.scalars import OWNER, Scalar
from prelit_compiler.library.memory import primitives, runtime_routines
from prelit_compiler.library.memory.methods import NULL, address
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import UNKNOWN, Buffer, HeapObject, Items, Mutable
from prelit_compiler.types.values import NONE, Typed, literal, weak_bool, weak_int


class ItemLayout(NamedTuple):
    """Where each leaf lies. The owners come first, and then the others from the widest down."""

    offsets: tuple[int, ...]
    owners: int
    size: int


@cache
def layout_of(scalars: tuple[Scalar, ...]) -> ItemLayout:
    order = sorted(range(len(scalars)), key=lambda n: (scalars[n] != OWNER, -scalars[n].bits))
    offsets, size = [0] * len(scalars), 0
    for number in order:
        offsets[number], size = size, size + scalars[number].bits // 8
    alignment = max((scalar.bits // 8 for scalar in scalars), default=1)
    return ItemLayout(tuple(offsets), scalars.count(OWNER), size + -size % alignment)


def allocate(frame: Frame, layout: ItemLayout, count: Typed) -> Value:
    sizes = weak_int(layout.owners), weak_int(layout.size), count
    return frame.apply(runtime_routines.allocate, *sizes).leaf


def content_of(frame: Frame, owner: Value) -> Value:
    return frame.ir.offset(frame.ir.borrow(NULL, owner), runtime_routines.HEADER_BYTES)


def load(frame: Frame, item: Value, offsets: Sequence[int], type_: Type) -> Typed:
    ir, pairs = frame.ir, zip(type_.scalars, offsets, strict=True)
    return Typed(type_, [ir.emit(op.LOAD, scalar, [ir.offset(item, x)]) for scalar, x in pairs])


def store(frame: Frame, item: Value, offsets: Sequence[int], value: Typed) -> None:
    """Replace what is there, which is zeros at first. `value` must have just the place's type."""
    require_fixed(frame, value)
    ir = frame.ir
    for leaf, offset in zip(widen(frame, value, value.type).leaves, offsets, strict=True):
        place = ir.offset(item, offset)
        if leaf.type == OWNER:
            ir.emit(op.TAKE, OWNER, [place])
        ir.perform(op.STORE, [place, leaf])


def as_type(frame: Frame, value: Typed, type_: Type) -> Typed:
    """Convert a value for a place, whose type must hold it."""
    if join(type_, value.type) != type_:
        raise frame.error(f"a value of type {value.type} cannot be kept among {type_}")
    return widen(frame, value, type_)


# Buffers


def _item_of(frame: Frame, buffer: Typed, position: Typed) -> tuple[Value, ItemLayout, Type]:
    assert isinstance(buffer.type, Buffer)
    layout = layout_of(buffer.type.item.scalars)
    item = frame.ir.offset(content_of(frame, buffer.leaf), as_index(frame, position), layout.size)
    return item, layout, buffer.type.item


@method(primitives.new_buffer)
def _new_buffer(frame: Frame, model: Typed, count: Typed) -> Typed:
    assert isinstance(model.type, Buffer)
    return Typed(model.type, [allocate(frame, layout_of(model.type.item.scalars), count)])


@method(operator.getitem, Items)
def _get_item(frame: Frame, buffer: Typed, position: Typed) -> Typed:
    item, layout, type_ = _item_of(frame, buffer, position)
    if type_ == UNKNOWN:  # nothing has been stored, so no position is valid
        frame.end_region()
    return load(frame, item, layout.offsets, type_)


@method(operator.setitem, Items)
def _set_item(frame: Frame, buffer: Typed, position: Typed, value: Typed) -> Typed:
    item, layout, type_ = _item_of(frame, buffer, position)
    store(frame, item, layout.offsets, as_type(frame, value, type_))
    return NONE


@intrinsic
def set_member(frame: Frame, buffer: Typed, position: Typed, number: Typed, value: Typed) -> Typed:
    """Replace one member of an item that is a tuple."""
    item, layout, type_ = _item_of(frame, buffer, position)
    if not isinstance(type_, Compound):
        frame.end_region()
    start = sum(len(member.scalars) for member in type_.members[: number.constant])
    value = as_type(frame, value, type_.members[number.constant])
    store(frame, item, layout.offsets[start : start + len(value.leaves)], value)
    return NONE


@intrinsic
def item_layout(frame: Frame, buffer: Typed) -> Typed:
    """How many owners an item has, and how many bytes."""
    assert isinstance(buffer.type, Buffer)
    layout = layout_of(buffer.type.item.scalars)
    return literal((layout.owners, layout.size))


@intrinsic
def as_buffer(frame: Frame, model: Typed, owner: Typed) -> Typed:
    """A block, or None, as a buffer of the type of `model`."""
    return Typed(model.type, owner.leaves or [NO_OWNER])


@method(primitives.clear_item)
def _clear_item(frame: Frame, buffer: Typed, position: Typed) -> Typed:
    item, layout, _ = _item_of(frame, buffer, position)
    owners = Typed(Type("owners", object, [OWNER] * layout.owners), [NO_OWNER] * layout.owners)
    store(frame, item, range(0, layout.owners * WORD, WORD), owners)
    return NONE


@method(primitives.move_items)
def _move_items(
    frame: Frame, target: Typed, to: Typed, source: Typed, start: Typed, count: Typed
) -> Typed:
    (new, layout, _), (old, _, _) = _item_of(frame, target, to), _item_of(frame, source, start)
    size = weak_int(frame.ir.binary(op.MULTIPLY, as_index(frame, count), layout.size))
    frame.apply(
        runtime_routines.move, address(new), address(old), size, weak_bool(layout.owners > 0)
    )
    return NONE


# Objects


def _fields_of(type_: HeapObject) -> tuple[ItemLayout, dict[str, Sequence[int]]]:
    """The layout of the whole, and the offsets of each field's leaves."""
    layout = layout_of(tuple(x for field in type_.fields.values() for x in field.scalars))
    offsets = iter(layout.offsets)
    return layout, {name: [next(offsets) for _ in x.scalars] for name, x in type_.fields.items()}


def new_object(frame: Frame, type_: HeapObject, **values: Typed) -> Typed:
    """A field that is given no value is zeros."""
    layout, _ = _fields_of(type_)
    result = Typed(type_, [allocate(frame, layout, weak_int(1))])
    for name, field in type_.fields.items():
        if name in values or not layout.owners:
            set_field(frame, result, name, values.get(name) or zeros_of(field))
    return result


def get_field(frame: Frame, owner: Typed, name: str) -> Typed:
    assert isinstance(owner.type, HeapObject)
    _, offsets = _fields_of(owner.type)
    return load(frame, content_of(frame, owner.leaf), offsets[name], owner.type.fields[name])


def set_field(frame: Frame, owner: Typed, name: str, value: Typed) -> None:
    assert isinstance(owner.type, HeapObject)
    _, offsets = _fields_of(owner.type)
    value = as_type(frame, value, owner.type.fields[name])
    store(frame, content_of(frame, owner.leaf), offsets[name], value)


def _is_visible(frame: Frame, owner: Typed, name: str) -> bool:
    return frame.built_in and isinstance(owner.type, HeapObject) and name in owner.type.fields


@method(get_attribute, Mutable)
def _get_attribute(frame: Frame, owner: Typed, name: str) -> Typed | None:
    return get_field(frame, owner, name) if _is_visible(frame, owner, name) else None


@method(set_attribute, Mutable)
def _set_attribute(frame: Frame, owner: Typed, name: str, value: Typed) -> None:
    if not _is_visible(frame, owner, name):
        raise frame.error(f"{frame.kind_of_code} cannot set an attribute of {owner.type}")
    set_field(frame, owner, name, value)
