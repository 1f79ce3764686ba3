"""Where `typed.List` and `typed.Dict` differ from the lists and dicts whose routines they share.

Their items have a declared type, or else that of the first to be stored. Later ones are cast to it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from prelit_abi.numba.forms import Form
from prelit_compiler.frontend import iteration, services
from prelit_compiler.frontend.attributes import attribute, bound_method
from prelit_compiler.frontend.conversions import as_number, without_none
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import NUMBA, method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.library.containers import dicts, list_routines, lists
from prelit_compiler.library.containers.item_types import (
    Container,
    admit,
    as_sought,
    make_room_for,
    new_like,
    type_of,
    without_origins,
)
from prelit_compiler.library.numba.declarations import type_as_value
from prelit_compiler.library.numba.forms import form_of
from prelit_compiler.library.numba.storage import (
    are_alike,
    cast_container,
    cast_for_storing,
    type_of_form,
)
from prelit_compiler.types.arrays import Array, Struct
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import UNKNOWN, TypedCollection, TypedDict, TypedList
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import NONE, Typed, compound, weak_bool, weak_int


@method(form_of, TypedCollection)
def _form_of(frame: Frame, container: Container) -> Any:
    parts = (form_of(frame, each) for each in container.parts)
    return container.declared or (f"typed {container.python_class.__name__}", *parts)


@method(services.declare_container)
def _declare(frame: Frame, container: Typed, form: Typed) -> Typed:
    """A signature does not say which class an item has, so that is left to the container."""
    if not isinstance(container.type, Container) or container.type.declared:
        return container
    if _is_vague(form.object):
        return container
    target = type_of_form(frame, form.object)
    assert isinstance(target, Container)
    return cast_container(frame, container, target)


def _is_vague(form: Form) -> bool:
    return isinstance(form, tuple) and (form[:1] == ("opaque",) or any(map(_is_vague, form)))


@method(admit, TypedCollection)
def _admit(frame: Frame, container: Typed, *values: Typed) -> Typed:
    parts = type_of(container).parts
    if not type_of(container).declared:
        types = (value.type for value in values)
        make_room_for(
            frame, container, tuple(_needed(frame, *x) for x in zip(parts, types, strict=True))
        )
    pairs = zip(values, parts, strict=True)
    cast = [cast_for_storing(frame, value, part, truncates=False) for value, part in pairs]
    return cast[0] if len(cast) == 1 else compound("tuple", cast)


def _needed(frame: Frame, part: Type, given: Type) -> Type:
    """What a container that has no declared type must be able to hold, for this to be cast."""
    if isinstance(given, Number | Struct):
        return type_of_form(frame, form_of(frame, given)) if part == UNKNOWN else part
    if isinstance(given, Compound) and issubclass(given.cls, tuple):
        if part == UNKNOWN:
            return Compound(given.kind, (_needed(frame, part, x) for x in given.members), given.tag)
        if isinstance(part, Compound) and are_alike(given, part):
            pairs = zip(part.members, given.members, strict=True)
            return Compound(part.kind, (_needed(frame, *pair) for pair in pairs), part.tag)
    is_open = isinstance(part, Array | Container) and part.cls is given.cls
    return given if is_open or part == UNKNOWN else part


@method(as_sought, TypedCollection)
def _as_sought(frame: Frame, container: Typed, value: Typed) -> Typed:
    return _cast_numbers(frame, value, type_of(container).parts[0])


def _cast_numbers(frame: Frame, value: Typed, target: Type) -> Typed:
    """Anything else is compared as it is."""
    if isinstance(target, Number) and isinstance(as_number(value).type, Number):
        return cast_for_storing(frame, value, target, truncates=False)
    source = value.type
    if isinstance(source, Compound) and isinstance(target, Compound) and are_alike(source, target):
        pairs = zip(value.members, target.members, strict=True)
        return compound(source.kind, [_cast_numbers(frame, *pair) for pair in pairs], source.tag)
    return value


@method(dict.get, TypedDict, object, object)
def _get(frame: Frame, table: Typed, key: Typed, default: Typed, /) -> Typed:
    _cast_numbers(frame, default, type_of(table).parts[1])  # only to refuse what does not fit
    return frame.apply(dicts.get, table, key, default)


@method(list.index, TypedList)
def _index(
    frame: Frame, items: Typed, /, item: Typed, start: Typed = NONE, end: Typed = NONE
) -> Typed:
    start = weak_int(0) if start.object is None else start
    end = frame.apply(len, items) if end.object is None else end
    return frame.apply(list_routines.index, items, item, start, end)


for _classes in ((TypedCollection, np.generic), (np.generic, TypedCollection)):
    method(operator.eq, *_classes)(lambda frame, first, second: weak_bool(False))
    method(operator.ne, *_classes)(lambda frame, first, second: weak_bool(True))


@method(isinstance, TypedCollection, table=NUMBA)
def _isinstance(frame: Frame, container: Typed, classes: Typed, /) -> Typed:
    form = form_of(frame, container.type)

    def matches(each: Typed) -> bool:
        if each.kind == "tuple":
            return any(map(matches, each.members))
        if isinstance(each.type, Compound):
            return bool(each.type.tag == form)
        is_dict = each.object is dict and container.type.cls is TypedDict
        return is_dict or getattr(each.object, "_compiled_as", None) == form[0]

    return weak_bool(matches(classes))


@attribute("_dtype", TypedList)
def _dtype(frame: Frame, items: Typed) -> Typed:
    return type_as_value(form_of(frame, items.type)[1])


@method(iteration.start, TypedList)
def _start(frame: Frame, items: Typed) -> Typed:
    """The cursor has the next position, and the length that the list must keep."""
    return compound("tuple", [weak_int(0), frame.apply(len, items)])


@method(iteration.step, TypedList)
def _step(
    frame: Frame, items: Typed, cursor: Typed, on_end: Callable[[], NoReturn]
) -> tuple[Typed, Typed]:
    position, length = cursor.members
    is_unchanged = frame.ir.binary(op.EQUAL, frame.apply(len, items).leaf, length.leaf)
    require(frame, is_unchanged, RuntimeError, "list was mutated during iteration")
    item, position = lists.step_through(frame, items, position, on_end)
    return item, compound("tuple", [position, length])


# A copy or a slice has the type of the whole.


@method(list.extend, TypedList)
def _extend(frame: Frame, items: Typed, iterable: Typed, /) -> Typed:
    iterable = without_none(frame, iterable)
    if without_origins(iterable.type) != without_origins(items.type):
        return frame.apply(list_routines.append_each, items, iterable)
    extent = weak_int(0), weak_int(1), frame.apply(len, iterable)
    return frame.apply(list_routines.append_slice, items, iterable, *extent)


@method(list.copy, TypedList)
def _copy_list(frame: Frame, items: Typed, /) -> Typed:
    result = new_like(frame, items)
    _extend(frame, result, items)
    return result


@method(operator.getitem, TypedList, slice)
def _get_slice(frame: Frame, items: Typed, bounds: Typed, /) -> Typed:
    extent, result = lists.extent_of(frame, items, bounds), new_like(frame, items)
    frame.apply(list_routines.append_slice, result, items, *extent)
    return result


@method(dict.copy, TypedDict)
def _copy_dict(frame: Frame, table: Typed, /) -> Typed:
    result = new_like(frame, table)
    frame.apply(dict.update, result, table)
    return result


attribute("getitem_unchecked", TypedList)(
    lambda frame, items: bound_method(operator.getitem, items)
)
