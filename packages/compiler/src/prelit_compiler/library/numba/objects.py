"""Instances of jitclasses, and structrefs: blocks whose fields have declared types."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

from prelit_abi.numba.forms import Form, show_form
from prelit_compiler.frontend import services
from prelit_compiler.frontend.attributes import get_attribute, set_attribute
from prelit_compiler.frontend.calls import call
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.objects.special_methods import find_method
from prelit_compiler.frontend.tables import NUMBA, method, no_method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.folding import make_constant
from prelit_compiler.ir.nodes import Value
from prelit_compiler.library.containers.common import negation
from prelit_compiler.library.memory.items import get_field, new_object, set_field
from prelit_compiler.library.numba.forms import form_of
from prelit_compiler.library.numba.handles import ask_about_types
from prelit_compiler.library.numba.storage import cast_for_storing, type_of_form
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import HeapObject, Shared, SharedObject
from prelit_compiler.types.objects import Reference
from prelit_compiler.types.values import NONE, Typed, compound, static, weak_bool

method(form_of, Shared)(lambda frame, type_: type_.form)


def _form(value: Typed) -> tuple[Any, ...]:
    assert isinstance(value.type, SharedObject)
    return value.type.form


def _tag(type_as_value: Typed) -> Any:
    assert isinstance(type_as_value.type, Compound)
    return type_as_value.type.tag


def _block_type(frame: Frame, form: tuple[Any, ...]) -> HeapObject:
    """A jitclass's form has only the class, since a field may refer to that again."""
    if form[0] == "instance":
        names, types = ask_about_types(frame, "fields", form).members
        names, fields = names.object, _tag(types)[1:]
    else:
        names, fields = form[2], [_within(form, each) for each in form[3:]]
    pairs = zip(names.split(), fields, strict=True)
    return HeapObject(Shared, object, {name: type_of_form(frame, x) for name, x in pairs})


def _within(structref: Form, form: Any) -> Any:
    """The form of a field, which may refer to the structref that has it."""
    if not isinstance(form, tuple) or form[:1] == ("structref",):
        return form
    return structref if form == ("enclosing",) else tuple(_within(structref, x) for x in form)


def _as_block(frame: Frame, owner: Typed) -> tuple[Typed, HeapObject]:
    block = _block_type(frame, _form(owner))
    return Typed(block, owner.leaves), block


# Making them


def allocate(frame: Frame, form: Form) -> Typed:
    """Its fields are zeros."""
    type_ = type_of_form(frame, form)
    if not isinstance(type_, SharedObject):
        raise frame.error(f"expected the type of a structref, not {show_form(form)}")
    return Typed(type_, new_object(frame, _block_type(frame, type_.form)).leaves)


def construct_instance(frame: Frame, cls: Typed, /, *arguments: Typed, **keywords: Typed) -> Typed:
    instance = allocate(frame, ("instance", ("object", cls.type)))
    initialise = _special_method(frame, instance, static("__init__"))
    result = call(frame, initialise, [instance, *arguments], keywords)
    if result.object is not None:
        raise frame.error(f"__init__() should return None, not '{result.type}'")
    return instance


def construct_structref(
    frame: Frame, proxy: Typed, /, *arguments: Typed, **keywords: Typed
) -> Typed:
    given = [form_of(frame, each.type) for each in (*arguments, *keywords.values())]
    cls = "object", proxy.type
    answer = ask_about_types(frame, "constructor", cls, " ".join(keywords), *given)
    if isinstance(answer.object, str):
        raise frame.error(answer.object)
    type_, names = answer.members
    result = allocate(frame, _tag(type_))
    for name, value in (
        dict(zip(names.object.split(), arguments, strict=False)) | keywords
    ).items():
        _set(frame, result, name, value)
    return result


# Attributes


@method(get_attribute, Shared)
def _get(frame: Frame, owner: Typed, name: str) -> Typed | None:
    block, type_ = _as_block(frame, owner)
    if name in type_.fields:
        value = get_field(frame, block, name)
        for leaf in _blocks_in(value):
            is_set = frame.ir.binary(op.NOT_EQUAL, leaf, make_constant(leaf.type, 0))
            require(frame, is_set, AttributeError, f"the field `{name}` has not been set")
        return value
    kind, *functions = _member(frame, owner, name)
    if kind.object == "property" and functions[0].object is not None:
        return call(frame, functions[0], [owner], {})
    if kind.object == "method":
        return compound("method", [*functions, owner])
    return functions[0] if kind.object == "static method" else None


def _blocks_in(value: Typed) -> Iterator[Value]:
    """The leaves for which 0 is no value. For an array or a string it is an empty one."""
    if isinstance(value.type, HeapObject | SharedObject | Reference):
        yield value.leaf
    elif value.kind in ("tuple", "record"):
        for member in value.members:
            yield from _blocks_in(member)


@method(set_attribute, Shared)
def _set(frame: Frame, owner: Typed, name: str, value: Typed) -> None:
    block, type_ = _as_block(frame, owner)
    if name in type_.fields:
        cast = cast_for_storing(frame, value, type_.fields[name], truncates=True)
        set_field(frame, block, name, cast)
        return
    kind, *functions = _member(frame, owner, name)
    if kind.object != "property" or functions[1].object is None:
        problem = f"{owner.type} has no field `{name}`, and no property that can be set"
        raise frame.error(problem, f"its fields are: {', '.join(type_.fields) or 'none'}")
    call(frame, functions[1], [owner, value], {})


def _member(frame: Frame, owner: Typed, name: str) -> list[Typed]:
    """Its kind, or None, and then its functions."""
    if owner.kind != "instance":
        return [NONE]
    return ask_about_types(frame, "member", _form(owner), name).members


@method(services.special_method)
def _special_method(frame: Frame, instance: Typed, name: Typed) -> Typed:
    kind, *functions = _member(frame, instance, name.object)
    return functions[0] if kind.object == "method" else NONE


@method(getattr, Shared, str)
def _getattr(frame: Frame, owner: Typed, name: Typed, /) -> Typed:
    return get_attribute(frame, owner, _name(frame, name))


@method(setattr, Shared, str)
def _setattr(frame: Frame, owner: Typed, name: Typed, value: Typed, /) -> Typed:
    set_attribute(frame, owner, _name(frame, name), value)
    return NONE


def _name(frame: Frame, name: Typed) -> str:
    if not isinstance(name.object, str):
        raise frame.error("the name of an attribute must be a constant")
    return name.object


# Operators. `frontend.objects.special_methods` has those that records have too.


def _by_special_method(function: Any, frame: Frame, instance: Typed, /) -> Typed:
    own = find_method(frame, instance, f"__{function.__name__}__")
    if own is None:
        raise no_method(frame, function, [instance])
    return call(frame, own, [instance], {})


def _as_number(cls: type, frame: Frame, instance: Typed, /) -> Typed:
    """It lacks the method of that name, and Python would then try these."""
    for name in ("__float__", "__index__") if cls is complex else ("__index__",):
        if own := find_method(frame, instance, name):
            return frame.apply(cls, call(frame, own, [instance], {}))
    raise no_method(frame, cls, [instance])


for _class in (int, float, complex):
    method(_class, Shared)(partial(_as_number, _class))
method(hash, Shared)(partial(_by_special_method, hash))
method(str, Shared)(partial(_by_special_method, str))


@method(operator.is_, Shared, Shared)
@method(operator.eq, Shared, Shared)  # if neither has `__eq__`
def _is(frame: Frame, first: Typed, second: Typed, /) -> Typed:
    return weak_bool(frame.ir.binary(op.EQUAL, first.leaf, second.leaf))


method(operator.is_not, Shared, Shared)(partial(negation, operator.is_))
method(operator.ne, Shared, Shared)(partial(negation, operator.is_))


@method(isinstance, Shared, table=NUMBA)
def _isinstance(frame: Frame, value: Typed, classes: Typed, /) -> Typed:
    def matches(each: Typed) -> bool:
        if each.kind == "tuple":
            return any(map(matches, each.members))
        if each.kind == "numba type":
            return bool(_tag(each) == _form(value))
        return each.object is value.type.python_class

    return weak_bool(matches(classes))
