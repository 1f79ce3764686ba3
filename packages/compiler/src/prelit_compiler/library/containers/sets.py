"""Sets, and the operators that a dict's keys and items share with them."""

from __future__ import annotations

import operator
from functools import partial
from itertools import product
from types import GeneratorType
from typing import Any

from prelit_compiler.frontend import services
from prelit_compiler.frontend.attributes import attribute, bound_method
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, method, routine
from prelit_compiler.library.containers.common import in_place, method_of, negation, routine_of
from prelit_compiler.library.containers.hash_tables import KEY, find, pop_last, remove_at, store
from prelit_compiler.library.containers.item_types import (
    admit,
    new_container,
    type_of,
    without_origins,
)
from prelit_compiler.library.containers.table_views import Keys, Pairs
from prelit_compiler.library.containers.templates import Template, run_template
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.types.heap import List, Set
from prelit_compiler.types.values import NONE, Typed, weak_bool

DIALECT = Dialect.MACHINE
SPECIALISES = False

_COLLECT = Template("RESULT.add(ITEM)", "return RESULT", beginning="RESULT = {*()}")
_SET_LIKE = Set, Keys, Pairs


# Making sets


@method(services.set_display)
def _display(frame: Frame, values: Typed) -> Typed:
    if len(values.members) > 1:  # through a list, so that the code of an insertion is there once
        return _set(frame, frame.apply(list, values))
    result = new_container(frame, Set, *((each.type,) for each in values.members))
    for each in values.members:
        frame.apply(add, result, each)
    return result


@method(set)
@method(set, GeneratorType)
def _set(frame: Frame, iterable: Typed | None = None, /) -> Typed:
    if iterable is None:
        return new_container(frame, Set)
    if iterable.type.cls not in (Set, List):
        return run_template(frame, _COLLECT, iterable)
    return in_place(_add_each, frame, new_container(frame, Set, type_of(iterable).parts), iterable)


method_of(Set, "copy")(lambda frame, items, /: _set(frame, items))


def _searchable(frame: Frame, iterable: Typed) -> Typed:
    return iterable if iterable.type.cls in _SET_LIKE else frame.apply(set, iterable)


# Items


@routine_of(Set, "add")
def add(items: Any, item: Any, /) -> None:
    store(items, admit(items, item), None, False)


@routine_of(Set, "discard")
def discard(items: Any, item: Any, /) -> None:
    if (position := find(items, item)) >= 0:
        remove_at(items, position)


@routine_of(Set, "remove")
def remove(items: Any, item: Any, /) -> None:
    if (position := find(items, item)) < 0:
        raise KeyError(item)
    remove_at(items, position)


@routine_of(Set, "pop")
def pop(items: Any, /) -> Any:
    if not items:
        raise KeyError("pop from an empty set")
    return pop_last(items)[KEY]


# Combining sets. The second may be the first, so the routines that remove work from a list.


@out_of_line
def _add_each(items: Any, iterable: Any) -> None:
    for item in iterable:
        add(items, item)


@out_of_line
def _discard_each(items: Any, iterable: Any) -> None:
    for item in list(iterable):
        discard(items, item)


@out_of_line
def _keep_shared(items: Any, other: Any) -> None:
    _discard_each(items, [item for item in items if item not in other])


@out_of_line
def _toggle_each(items: Any, other: Any) -> None:
    for item in list(other):
        if item in items:
            discard(items, item)
        else:
            add(items, item)


@out_of_line
def _add_those(result: Any, items: Any, other: Any, are_in_other: bool) -> None:
    for item in items:
        if (item in other) == are_in_other:
            add(result, item)


def _add_shared(result: Any, first: Any, second: Any) -> None:
    """It takes time only for the smaller set, if the types allow."""
    if _are_alike(first, second) and len(second) < len(first):
        _add_those(result, second, first, True)
    else:
        _add_those(result, first, second, True)


def _add_unshared(result: Any, first: Any, second: Any) -> None:
    _add_those(result, first, second, False)


_are_alike = intrinsic(
    lambda frame, first, second: weak_bool(
        without_origins(first.type) == without_origins(second.type)
    )
)


def _change(change: Any, frame: Frame, items: Typed, /, *others: Typed) -> Typed:
    for other in others:
        is_searched = change in (_keep_shared, _toggle_each)
        frame.apply(change, items, _searchable(frame, other) if is_searched else other)
    return NONE


def _combine(change: Any, frame: Frame, first: Typed, /, *others: Typed) -> Typed:
    """A new set. One that can only lose items of the first does not start as a copy of that."""
    fill = {_keep_shared: _add_shared, _discard_each: _add_unshared}.get(change)
    if fill and others and first.type.cls is Set:
        result = new_container(frame, Set, type_of(first).parts)
        frame.apply(fill, result, first, _searchable(frame, others[0]))
        others = others[1:]
    else:
        result = _set(frame, first)
    _change(change, frame, result, *others)
    return result


for _name, _operator, _in_place, _routine in (
    ("union", operator.or_, operator.ior, _add_each),
    ("intersection", operator.and_, operator.iand, _keep_shared),
    ("difference", operator.sub, operator.isub, _discard_each),
    ("symmetric_difference", operator.xor, operator.ixor, _toggle_each),
):
    method_of(Set, _name)(partial(_combine, _routine))
    method_of(Set, "update" if _name == "union" else f"{_name}_update")(partial(_change, _routine))
    method(_in_place, Set, Set)(partial(in_place, _routine))
    for _classes in product(_SET_LIKE, repeat=2):
        method(_operator, *_classes)(partial(_combine, _routine))


# Comparing them


@out_of_line
def _all_are(items: Any, other: Any, are_in_other: bool) -> bool:
    for item in items:
        if (item in other) != are_in_other:
            return False
    return True


def _is_subset(first: Any, second: Any) -> bool:
    return len(first) <= len(second) and _all_are(first, second, True)


def _is_proper_subset(first: Any, second: Any) -> bool:
    return len(first) < len(second) and _all_are(first, second, True)


def _equal(first: Any, second: Any) -> bool:
    return len(first) == len(second) and _all_are(first, second, True)


@routine_of(Set, "issuperset")
def issuperset(items: Any, iterable: Any, /) -> bool:
    return _all_are(iterable, items, True)


@routine_of(Set, "isdisjoint")
def isdisjoint(items: Any, iterable: Any, /) -> bool:
    return _all_are(iterable, items, False)


@method_of(Set, "issubset")
def _issubset(frame: Frame, items: Typed, iterable: Typed, /) -> Typed:
    return frame.apply(_is_subset, items, _searchable(frame, iterable))


for _class in (Keys, Pairs):
    attribute("isdisjoint", _class)(lambda frame, view: bound_method(isdisjoint, view))
for _classes in product(_SET_LIKE, repeat=2):
    routine(operator.eq, *_classes)(_equal)
    routine(operator.le, *_classes)(_is_subset)
    routine(operator.lt, *_classes)(_is_proper_subset)
    method(operator.ne, *_classes)(partial(negation, operator.eq))
    method(operator.ge, *_classes)(lambda frame, a, b: frame.apply(_is_subset, b, a))
    method(operator.gt, *_classes)(lambda frame, a, b: frame.apply(_is_proper_subset, b, a))
