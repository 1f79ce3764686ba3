"""Make mutable records, and read, assign and compare them."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import FrozenInstanceError

from prelit_abi.describe import record_fields
from prelit_abi.library_names import is_generated, standard_member
from prelit_cache.edges import MISSING
from prelit_compiler.frontend.attributes import set_attribute
from prelit_compiler.frontend.capture import capture
from prelit_compiler.frontend.conversions import widen
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.messages import fail, require_within_limits
from prelit_compiler.frontend.objects import classes, records
from prelit_compiler.frontend.recorder import Path
from prelit_compiler.frontend.tables import method, no_method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Value
from prelit_compiler.library.memory import runtime_routines
from prelit_compiler.library.memory.items import get_field, new_object, set_field
from prelit_compiler.library.memory.primitives import block_of
from prelit_compiler.library.records import boxing  # noqa: F401 (it has more of their methods)
from prelit_compiler.library.records.layouts import (
    PASSED_IN,
    Layout,
    as_block,
    layout_of,
    make_room,
)
from prelit_compiler.types.base import Type
from prelit_compiler.types.heap import Changing, MutableRecord
from prelit_compiler.types.objects import Static
from prelit_compiler.types.values import NONE, UNBOUND, Typed, weak_bool

_BUILD_ANOTHER = "build a new instance in compiled code, and change that"


@method(records.new_mutable, Changing)
def _new(frame: Frame, cls: type, values: Mapping[str, Typed]) -> Typed:
    absent = dict.fromkeys(layout_of(frame, cls).attributes, UNBOUND.type)
    layout = make_room(frame, cls, absent | {name: each.type for name, each in values.items()})
    block = new_object(frame, layout.block_type(cls), **values)
    if layout.is_tracked:
        frame.apply(runtime_routines.track, block)
        frame.ir.effects |= op.MAY_MAKE_CYCLES
    return Typed(MutableRecord(cls), block.leaves)


method(records.move_to_heap, Changing)(lambda frame, cls: make_room(frame, cls, {}))


def _fields_of(record: Typed) -> dict[str, Typed]:
    return dict(zip(record_fields(record.type.cls) or (), record.members, strict=True))


@method(widen, Changing)
def _copy(frame: Frame, record: Typed, target: Type) -> Typed:
    """A record that was passed in meets one that was made here."""
    return _new(frame, target.python_class, _fields_of(record) | {PASSED_IN: NONE})


def _ask_for_layout(frame: Frame, record: Typed) -> None:
    """If this returns with a record that is still a value, that one was passed in or captured."""
    cls = record.type.python_class
    if frame.setting(records.layout_setting(cls)) is None:
        make_room(frame, cls, {name: each.type for name, each in _fields_of(record).items()})


def _is_passed_in(frame: Frame, record: Typed, layout: Layout) -> Value:
    if PASSED_IN not in layout.attributes:
        return weak_bool(False).leaf
    flag = get_field(frame, as_block(record, layout), PASSED_IN)
    return flag.leaf if flag.kind == "maybe" else weak_bool(flag.type != UNBOUND.type).leaf


@method(records.get_member, Changing)
def _get(frame: Frame, record: Typed, name: str) -> Typed | None:
    cls = record.type.python_class
    layout = layout_of(frame, cls)
    if name not in layout.attributes and name not in (record_fields(cls) or ()):
        return records.get_from_class(frame, record, name)

    def without_own() -> Typed:
        found = None if _is_slot(frame, cls, name) else records.get_from_class(frame, record, name)
        return found or _fail_for_attribute(frame, cls, name)

    if layout.attributes.get(name, UNBOUND.type) == UNBOUND.type:
        return without_own()
    value = get_field(frame, as_block(record, layout), name)
    if value.kind != "maybe":
        return value
    is_set, own = value.members
    return branch(frame, is_set.leaf, lambda: own, without_own)


def _is_slot(frame: Frame, cls: type, name: str) -> bool:
    return standard_member(classes.member(frame, cls, name)) == f"slot {name}"


def _fail_for_attribute(frame: Frame, cls: type, name: str) -> Typed:
    fail(frame, AttributeError, f"'{cls.__name__}' object has no attribute '{name}'")


@method(set_attribute, Changing)
def _set(frame: Frame, record: Typed, name: str, value: Typed) -> None:
    """This also takes a record that is still a value."""
    cls = record.type.python_class
    is_frozen = is_generated(classes.member(frame, cls, "__setattr__"))
    if is_frozen and name in (record_fields(cls) or ()):
        fail(frame, FrozenInstanceError, f"cannot assign to field '{name}'")
    if is_frozen:
        raise frame.error(f"{cls.__name__} is frozen, and has no field `{name}`")
    classes.require_inherited(frame, cls, "__setattr__", object)
    _store(frame, record, name, value)


@method(object.__setattr__)
def _set_plainly(frame: Frame, record: Typed, name: Typed, value: Typed, /) -> Typed:
    """How a frozen dataclass sets its fields in `__post_init__`."""
    if not (record.is_dataclass and type(name.object) is str and frame.setting(IS_HOST_CODE)):
        raise no_method(frame, object.__setattr__, [record, name, value])
    _store(frame, record, name.object, value)
    return NONE


def _store(frame: Frame, record: Typed, name: str, value: Typed) -> None:
    cls = record.type.python_class
    if type(classes.member(frame, cls, name)) is property:
        return _call_setter(frame, record, name, value)
    classes.require_plain_fields(frame, cls, (name,), "make it a field or a @property")
    if not _is_slot(frame, cls, name) and classes.member(frame, cls, "__dict__") is MISSING:
        _fail_for_attribute(frame, cls, name)
    _ask_for_layout(frame, record)
    problem = f"this {cls.__name__} was passed in or captured, and so cannot be changed"
    if record.kind == "record":
        raise frame.error(problem, _BUILD_ANOTHER)
    if name not in layout_of(frame, cls).attributes:
        make_room(frame, cls, {name: UNBOUND.type})
    layout = make_room(frame, cls, {name: value.type})
    is_own = frame.ir.invert(_is_passed_in(frame, record, layout))
    require_within_limits(frame, is_own, TypeError, f"{problem}; {_BUILD_ANOTHER}")
    set_field(frame, as_block(record, layout), name, value)


def _call_setter(frame: Frame, record: Typed, name: str, value: Typed) -> None:
    cls = record.type.python_class
    path = Path(Path(Static(cls), "member", name), "attribute", "fset")
    setter = capture(frame, path, f"the setter of `{name}`")
    if setter.object is None:
        fail(frame, AttributeError, f"property '{name}' of '{cls.__name__}' object has no setter")
    frame.inference.call(frame, setter, [record, value])


@method(records.are_same, Changing)
def _are_same(frame: Frame, first: Typed, second: Typed) -> Typed:
    """This also takes records that are still values."""
    cls = first.type.python_class
    if cls is not second.type.python_class:
        return weak_bool(False)
    _ask_for_layout(frame, first)
    kinds = {first.kind, second.kind}
    if kinds == {"record"}:
        raise no_method(frame, operator.is_, [first, second], "compare values with ==")
    first, second = (widen(frame, each, MutableRecord(cls)) for each in (first, second))
    ir, layout = frame.ir, layout_of(frame, cls)
    is_same = ir.binary(op.EQUAL, first.leaf, second.leaf)
    are_copies = ir.binary(op.AND, *(_is_passed_in(frame, x, layout) for x in (first, second)))
    require_within_limits(
        frame, ir.binary(op.OR, is_same, ir.invert(are_copies)), TypeError, _no_identity(cls)
    )
    return weak_bool(is_same)


@method(records.identity_of, Changing)
def _identity_of(frame: Frame, record: Typed) -> Typed:
    cls = record.type.python_class
    _ask_for_layout(frame, record)
    if record.kind == "record":
        raise frame.error(_no_identity(cls))
    is_own = frame.ir.invert(_is_passed_in(frame, record, layout_of(frame, cls)))
    require_within_limits(frame, is_own, TypeError, _no_identity(cls))
    return frame.apply(int, frame.apply(block_of, record))


def _no_identity(cls: type) -> str:
    return f"compiled code cannot tell apart instances of {cls.__name__} that were passed in"
