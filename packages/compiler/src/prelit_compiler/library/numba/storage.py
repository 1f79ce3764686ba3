"""How values lie in the blocks that Python holds by handles, and how others are cast to that."""

from __future__ import annotations

from enum import Flag
from functools import partial
from typing import Any

from prelit_abi.errors import CompileError
from prelit_abi.numba import forms
from prelit_abi.numba.forms import Form, show_form
from prelit_compiler.frontend import services, unions
from prelit_compiler.frontend.conversions import as_number, join, widen, without_none
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.scalars import GLOBAL, INT64
from prelit_compiler.library.arrays.views import View
from prelit_compiler.library.containers.item_types import (
    CONTAINERS_LAST,
    Container,
    has_arrays,
    require_storable,
)
from prelit_compiler.library.memory.items import content_of
from prelit_compiler.library.numba import handle_routines
from prelit_compiler.library.numba.forms import form_of
from prelit_compiler.library.scalars.casts import cast_as_numba
from prelit_compiler.types.arrays import Array, Struct, element_of
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import (
    OWNER_TYPE,
    UNKNOWN,
    Collection,
    Dict,
    HeapObject,
    List,
    Mutable,
    Set,
    SharedObject,
    TypedCollection,
    TypedDict,
    TypedList,
)
from prelit_compiler.types.numbers import INT, Number
from prelit_compiler.types.objects import BYTES, REFERENCE, STRING, Member, MemberReference
from prelit_compiler.types.pointers import FunctionPointer, Pointer
from prelit_compiler.types.values import NONE, Typed, compound, weak_int

_CONTAINERS: dict[str, type[Collection]] = {
    "list": List,
    "set": Set,
    "dict": Dict,
    "typed list": TypedList,
    "typed dict": TypedDict,
}


class Suspended(Mutable):
    """The class that methods dispatch on for what Python holds of a generator."""


SUSPENDED = HeapObject(Suspended, object, {"generator": OWNER_TYPE, "code": INT})
_PLAIN: dict[Form, Type] = {
    forms.NONE: NONE.type,
    forms.STRING: STRING,
    forms.BYTES: BYTES,
    forms.UNKNOWN: UNKNOWN,
    ("generator",): SUSPENDED,
    ("opaque", str(REFERENCE)): REFERENCE,
}


def type_of_form(frame: Frame, form: Any) -> Type:
    """The one type that values of this form have wherever they may outlive a launch."""
    if form in _PLAIN:
        return _PLAIN[form]
    inner = partial(type_of_form, frame)
    match form:
        case str() if isinstance(number := element_of(form), Number):
            return number
        case ("array", element, rank, layout, is_read_only):
            description = element if isinstance(element, str) else element[1]
            is_contiguous = layout == "C" or (layout, rank) == ("F", 1)
            return Array(element_of(description), rank, is_contiguous, GLOBAL, True, is_read_only)
        case ("struct", description):
            return Struct(description, GLOBAL, is_owned=True)
        case ("tuple", *items):
            return Compound("tuple", map(inner, items))
        case ("named tuple", ("object", cls), *items):
            return Compound("record", map(inner, items), cls.value)
        case ("optional", value) if union := join(NONE.type, inner(value)):
            return union
        case ("literal", value):
            return inner(forms.form_of(value))
        case ("member", ("object", cls)):
            if not issubclass(cls.value, int):
                return MemberReference(cls.value)
            return REFERENCE if issubclass(cls.value, Flag) else Member(cls.value, None, False)
        case ("instance" | "structref", ("object", _), *_):
            frame.built_in_method(services.special_method)  # which loads their methods
            return SharedObject(form)
        case ("pointer" | "function" as kind, *_):
            return Pointer(form) if kind == "pointer" else FunctionPointer(form)
        case ("object", known):
            found: Type = known
            return found
        case (kind, *parts) if kind in _CONTAINERS:
            return _container(frame, _CONTAINERS[kind], tuple(map(inner, parts)), form)
    raise frame.error(f"a typed container, jitclass or structref cannot hold a {show_form(form)}")


def _container(
    frame: Frame, cls: type[Collection], parts: tuple[Type, ...], form: Form
) -> Container:
    frame.built_in_method(cls.python_class)  # which loads its methods
    container = Container(cls, parts, declared=form)
    let_outlive_launch(frame, container)
    return container


def let_outlive_launch(frame: Frame, container: Container) -> None:
    """A typed container always keeps its arrays alive, and a plain one only if it must."""
    is_plain = not issubclass(container.cls, TypedCollection)
    if is_plain and has_arrays(container) and not frame.setting(CONTAINERS_LAST):
        frame.revise(CONTAINERS_LAST, True)


def has_layout_of(first: Type, second: Type) -> bool:
    """Whether the leaves of one can serve as those of the other."""
    if isinstance(first, Number) and isinstance(second, Number):
        return (first.dtype, first.kind) == (second.dtype, second.kind)
    if isinstance(first, Array) and isinstance(second, Array):
        shapes = [(x.element, x.rank, x.contiguous, x.is_owned) for x in (first, second)]
        return shapes[0] == shapes[1]
    if isinstance(first, Compound) and isinstance(second, Compound):
        kinds = [(x.kind, x.tag, len(x.members)) for x in (first, second)]
        return kinds[0] == kinds[1] and all(map(has_layout_of, first.members, second.members))
    if isinstance(first, Container) and isinstance(second, Container):
        return first.cls is second.cls and all(map(has_layout_of, first.parts, second.parts))
    return first == second


def cast_for_storing(frame: Frame, value: Typed, target: Type, truncates: bool) -> Typed:
    """A field `truncates` a float to an integer, which a container refuses to do."""
    return make_lasting(frame, cast_to_type(frame, value, target, truncates))


def cast_to_type(frame: Frame, value: Typed, target: Type, truncates: bool) -> Typed:
    if (
        isinstance(target, Compound)
        and target.kind == "union"
        and join(target, NONE.type) == target
    ):
        if value.kind == "union":
            return unions.for_each(
                frame, value, lambda x: cast_to_type(frame, x, target, truncates)
            )
        inner = (
            value
            if value.object is None
            else cast_to_type(frame, value, target.members[-1], truncates)
        )
        return widen(frame, inner, target)
    value = without_none(frame, value)
    source = value.type
    if isinstance(target, Number):
        if not can_cast(as_number(value).type, target, truncates):
            raise _refusal(frame, source, target)
        return cast_as_numba(frame, as_number(value), target)
    if isinstance(target, Array) and isinstance(source, Array):
        return _cast_array(frame, value, source, target)
    if isinstance(target, Struct) and getattr(source, "description", None) == target.description:
        copy = frame.apply(handle_routines.copy_bytes, value, weak_int(target.size)).leaf
        return Typed(target, [frame.ir.emit(op.BITCAST, GLOBAL, [content_of(frame, copy)]), copy])
    if isinstance(target, Container) and isinstance(source, Container):
        return cast_container(frame, value, target)
    if isinstance(target, Compound) and isinstance(source, Compound) and are_alike(source, target):
        pairs = zip(value.members, target.members, strict=True)
        members = [cast_to_type(frame, *pair, truncates) for pair in pairs]
        return compound(target.kind, members, target.tag)
    if isinstance(target, SharedObject) and _is_same_structure(frame, source, target):
        return Typed(target, value.leaves)
    if join(target, source) != target:
        raise _refusal(frame, source, target)
    return widen(frame, value, target)


def can_cast(source: Type, target: Number, truncates: bool) -> bool:
    if not isinstance(source, Number) or (source.kind == "c" and target.kind != "c"):
        return False
    if source.kind in "mM" or target.kind in "mM":
        return source.kind == target.kind
    return truncates or source.kind != "f" or target.kind not in "iu"


def are_alike(source: Compound, target: Compound) -> bool:
    """Whether they are tuples of one length. A named one serves as a plain one."""
    is_same_class = issubclass(source.cls, tuple) and issubclass(source.cls, target.cls)
    return is_same_class and len(source.members) == len(target.members)


def _is_same_structure(frame: Frame, source: Type, target: SharedObject) -> bool:
    """A structref that was made here may not know that one of its arrays is read-only."""
    if not isinstance(source, SharedObject) or source.form[:3] != target.form[:3]:
        return False
    return source == target or all(
        first == second or has_layout_of(type_of_form(frame, first), type_of_form(frame, second))
        for first, second in zip(source.form[3:], target.form[3:], strict=True)
    )


def _cast_array(frame: Frame, array: Typed, source: Array, target: Array) -> Typed:
    """As in Numba, a read-only array is taken for a writable one."""
    require_storable(frame, source, "a typed container, jitclass or structref")
    if (source.element, source.rank) != (target.element, target.rank):
        raise _refusal(frame, source, target)
    if source.contiguous or not target.contiguous:
        return widen(frame, array, target)
    ir, view = frame.ir, View.of(array)
    fits = ir.binary(op.EQUAL, view.strides[-1], target.element.size)
    fits = ir.binary(op.OR, fits, ir.binary(op.LESS, view.shape[-1], 2))
    for size in view.shape[:-1]:
        fits = ir.binary(op.OR, fits, ir.binary(op.EQUAL, size, 0))
    require(frame, fits, TypeError, "this array is not contiguous, as its declared type is")
    *leaves, _, owner = array.leaves
    return Typed(target, [*leaves, owner])


def cast_container(frame: Frame, container: Typed, target: Container) -> Typed:
    """Nothing is copied. One whose type is not settled yet is made as the target asks."""
    if has_layout_of(container.type, target):
        return Typed(target, container.leaves)
    if not _may_become(container.type, target):
        raise _refusal(frame, container.type, target)
    return widen(frame, container, target)


def _may_become(source: Type, target: Type) -> bool:
    if source == UNKNOWN or has_layout_of(source, target):
        return True
    if isinstance(source, Container) and isinstance(target, Container):
        is_open = source.cls is target.cls and not source.declared
        return is_open and all(map(_may_become, source.parts, target.parts))
    if isinstance(source, Compound) and isinstance(target, Compound) and are_alike(source, target):
        return all(map(_may_become, source.members, target.members))
    return not isinstance(source, Number) and join(source, target) == target


def _refusal(frame: Frame, source: Type, target: Type) -> CompileError:
    shown = [show_form(form_of(frame, each)) for each in (source, target)]
    verb = "cannot safely cast" if isinstance(target, Number) else "Cannot cast"
    return frame.error(f"{verb} {shown[0]} to {shown[1]}", "convert it explicitly")


method(form_of, Suspended)(lambda frame, type_: ("generator",))


@method(services.make_lasting)
def make_lasting(frame: Frame, value: Typed) -> Typed:
    """An argument's array outlives only the launch, so its owner becomes a block that holds it."""
    type_, ir = value.type, frame.ir
    if isinstance(type_, Compound):
        members = [make_lasting(frame, each) for each in value.members]
        return Typed(type_, [leaf for member in members for leaf in member.leaves])
    if not isinstance(type_, Array | Struct):
        return value
    *leaves, owner = value.leaves
    number = weak_int(ir.emit(op.BITCAST, INT64, [owner]))
    lasting = branch(
        frame,
        ir.binary(op.LESS, number.leaf, 0),
        lambda: frame.apply(handle_routines.hold_argument, number),
        lambda: Typed(OWNER_TYPE, [owner]),
    )
    return Typed(type_, [*leaves, lasting.leaf])
