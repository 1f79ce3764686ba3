"""Stand-ins for the drop-in's classes and functions that make types, containers and objects.

Each takes the frame, the callee and its arguments. `_compiled_as` says which one a callee has.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from prelit_abi.numba import forms
from prelit_abi.numba.forms import Form
from prelit_compiler.frontend import services
from prelit_compiler.frontend.calls import call_method
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import method, no_method
from prelit_compiler.library.containers.item_types import Container, new_container
from prelit_compiler.library.memory.items import new_object
from prelit_compiler.library.numba import generators, objects
from prelit_compiler.library.numba.declarations import type_as_value
from prelit_compiler.library.numba.forms import form_of
from prelit_compiler.library.numba.handles import ask_about_types
from prelit_compiler.library.numba.storage import type_of_form
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import Shared, TypedCollection, TypedDict, TypedList
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import NONE, Typed, literal


@method(services.call_stand_in)
def _call_stand_in(frame: Frame, callee: Typed, /, *arguments: Typed, **keywords: Typed) -> Typed:
    stand_in = _STAND_INS[callee.object._compiled_as]
    return call_method(frame, callee.object, stand_in, [callee, *arguments], keywords)


# Types


def form_named_by(frame: Frame, value: Typed) -> Form:
    """The inverse of `type_as_value`. A jitclass or a handle stands for its values' type."""
    cls = value.object
    if isinstance(value.type, Compound) and value.kind == "numba type":
        form: Form = value.type.tag
        return form
    if isinstance(cls, type) and issubclass(cls, np.number | np.bool_):
        return forms.form_of_dtype(np.dtype(cls))
    if issubclass(value.type.cls, TypedCollection | Shared):
        return form_of(frame, value.type)
    if getattr(cls, "_compiled_as", None) == "jitclass":
        return "instance", ("object", value.type)
    raise frame.error(f"expected one of Numba's types, not {value.type}")


def _type(frame: Frame, cls: Typed, /, *arguments: Typed, **keywords: Typed) -> Typed:
    def as_constant(value: Typed) -> Form:
        if value.kind == "tuple":
            return "tuple", *map(as_constant, value.members)
        if value.constant is not None or isinstance(value.object, str):
            return "literal", value.object if value.constant is None else value.constant
        return "type", form_named_by(frame, value)

    given = tuple(map(as_constant, [*arguments, *keywords.values()]))
    made = ask_about_types(frame, "type", ("object", cls.type), " ".join(keywords), *given)
    if isinstance(made.object, str):
        raise frame.error(made.object)
    return made


@method(operator.getitem, type)
def _array_type(frame: Frame, element: Typed, axes: Typed, /) -> Typed:
    """`float64[:, ::1]`."""
    slices = axes.members if axes.kind == "tuple" else [axes]
    if not frame.dialect.is_numba or any(each.kind != "slice" for each in slices):
        raise no_method(frame, operator.getitem, [element, axes])
    is_unit = [each.members[2].constant == 1 for each in slices]
    layout = "C" if is_unit[-1] else "F" if is_unit[0] else "A"
    return type_as_value(("array", form_named_by(frame, element), len(slices), layout, False))


def _typeof(frame: Frame, _: Typed, /, val: Typed) -> Typed:
    return type_as_value(form_of(frame, val.type))


# Containers


def _list(frame: Frame, _: Typed, /, *arguments: Typed, **keywords: Typed) -> Typed:
    if keywords:
        raise frame.error("List() takes no keyword arguments")
    if len(arguments) > 1:
        raise frame.error(f"List() expected at most 1 argument, got {len(arguments)}")
    iterable = arguments[0] if arguments else None
    if iterable is not None and isinstance(iterable.type, Number):
        raise frame.error("List() argument must be iterable")
    if iterable is not None and iterable.type.cls is TypedList:
        return frame.apply(list.copy, iterable)
    frame.built_in_method(list)  # which loads its methods
    result = new_container(frame, TypedList)
    if iterable is not None and isinstance(iterable.type, Array) and not iterable.type.rank:
        frame.apply(list.append, result, frame.apply(operator.getitem, iterable, literal(())))
    elif iterable is not None:
        frame.apply(list.extend, result, iterable)
    return result


def _dict(frame: Frame, _: Typed, source: Typed | None = None, /) -> Typed:
    if source is not None and source.type.cls is TypedDict:
        return frame.apply(dict.copy, source)
    return frame.apply(dict, *([] if source is None else [source]))


def _empty_list(frame: Frame, _: Typed, /, item_type: Typed, allocated: Typed = NONE) -> Typed:
    return _new_declared(frame, "typed list", item_type)


def _empty_dict(
    frame: Frame, _: Typed, /, key_type: Typed, value_type: Typed, n_keys: Typed = NONE
) -> Typed:
    return _new_declared(frame, "typed dict", key_type, value_type)


def _new_declared(frame: Frame, kind: str, *parts: Typed) -> Typed:
    container = type_of_form(frame, (kind, *(form_named_by(frame, each) for each in parts)))
    assert isinstance(container, Container)
    return new_object(frame, container)


def _new(frame: Frame, _: Typed, /, struct_type: Typed) -> Typed:
    return objects.allocate(frame, form_named_by(frame, struct_type))


_STAND_INS: dict[str, Callable[..., Any]] = {
    "type": _type,
    "typeof": _typeof,
    "typed list": _list,
    "typed dict": _dict,
    "empty list": _empty_list,
    "empty dict": _empty_dict,
    "new": _new,
    "jitclass": objects.construct_instance,
    "proxy": objects.construct_structref,
    "new generator": generators.new_suspended,
    "resume": generators.resume,
}
