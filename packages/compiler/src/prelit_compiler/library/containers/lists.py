"""Lists. Whatever makes a new one is a method, so that its origin is the user's expression."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from types import GeneratorType
from typing import Any, NoReturn

import numpy as np

from prelit_compiler.frontend import iteration, services
from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import fail, require
from prelit_compiler.frontend.tables import method, no_method, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Message
from prelit_compiler.ir.scalars import INT64
from prelit_compiler.library.containers import list_routines as routines
from prelit_compiler.library.containers import range_routines
from prelit_compiler.library.containers.common import expose, in_place, method_of, routine_of
from prelit_compiler.library.containers.item_types import (
    admit,
    make_room_for,
    new_container,
    new_like,
    share_a_type,
    type_of,
    without_origins,
)
from prelit_compiler.library.containers.templates import Template, run_template
from prelit_compiler.library.memory.items import get_field, set_field
from prelit_compiler.types.heap import List
from prelit_compiler.types.values import NONE, Typed, compound, literal, static, weak_bool, weak_int

_COLLECT = Template("RESULT.append(ITEM)", "return RESULT", beginning="RESULT = []")
_ORDERS = operator.lt, operator.le, operator.gt, operator.ge
_ZERO, _ONE = weak_int(0), weak_int(1)

for _name in ("append", "insert", "remove", "clear", "reverse", "index", "count"):
    routine_of(List, _name)(getattr(routines, _name))
expose(List, "sort")
routine(operator.contains, List)(routines.contains)
routine(operator.eq, List, List)(routines.equal)


def _order(function: Any, frame: Frame, first: Typed, second: Typed, /) -> Typed:
    return frame.apply(routines.order, static(function), first, second)


_function: Any
for _function in _ORDERS:
    method(_function, List, List)(partial(_order, _function))


# Making lists


@method(services.list_display)
def _display(frame: Frame, values: Typed) -> Typed:
    """Numba takes items that share no type too, as a list that cannot change."""
    if frame.dialect.is_numba and not share_a_type(values.members):
        return compound("tuple", values.members, list)
    result = _from_tuple(frame, values)
    frame.displays[result.leaf] = values
    return result


def _from_tuple(frame: Frame, values: Typed) -> Typed:
    members = values.members
    result = new_container(frame, List, *dict.fromkeys((each.type,) for each in members))
    if members:
        members = [frame.apply(admit, result, each) for each in members]
        frame.apply(routines.reserve, result, weak_int(len(members)))
        buffer = get_field(frame, result, "buffer")
        for position, member in enumerate(members):
            frame.apply(operator.setitem, buffer, weak_int(position), member)
        set_field(frame, result, "length", weak_int(len(members)))
    return result


@method(list)
@method(list, GeneratorType)
def _list(frame: Frame, iterable: Typed | None = None, /) -> Typed:
    if iterable is None:
        return new_container(frame, List)
    if iterable.type.cls is List:
        return _copy(frame, iterable)
    if iterable.kind == "tuple" or type(iterable.object) is list:
        return _from_tuple(frame, iteration.prepare(frame, iterable))
    return run_template(frame, _COLLECT, iterable)


@method_of(List, "copy")
def _copy(frame: Frame, items: Typed, /) -> Typed:
    return _concatenate(frame, items)


@method(operator.add, List, List)
def _concatenate(frame: Frame, *lists: Typed) -> Typed:
    result = new_container(frame, List, *(type_of(each).parts for each in lists))
    for each in lists:
        _extend(frame, result, each)
    return result


@method(operator.mul, List, np.integer)
def _repeat(frame: Frame, items: Typed, times: Typed, /) -> Typed:
    return in_place(routines.repeat, frame, _copy(frame, items), times)


method(operator.mul, np.integer, List)(lambda frame, times, items: _repeat(frame, items, times))
method(operator.imul, List, np.integer)(partial(in_place, routines.repeat))


@method_of(List, "extend")
def _extend(frame: Frame, items: Typed, iterable: Typed, /) -> Typed:
    if iterable.type.cls is List:
        make_room_for(frame, items, type_of(iterable).parts)
    if without_origins(iterable.type) != without_origins(items.type):
        return frame.apply(routines.append_each, items, iterable)
    length = frame.apply(len, iterable)
    return frame.apply(routines.append_slice, items, iterable, _ZERO, _ONE, length)


@method(operator.iadd, List)
def _add_in_place(frame: Frame, items: Typed, iterable: Typed, /) -> Typed:
    return in_place(list.extend, frame, items, iterable)


# A captured list and a starred target are lists too, though they cannot change.


def _with_fixed(function: Any, frame: Frame, *operands: Typed) -> Typed:
    if all(x.type.python_class is list or x.is_list for x in operands):
        lists = (x if issubclass(x.type.cls, List) else _list(frame, x) for x in operands)
        return frame.apply(function, *lists)
    if function in (operator.eq, operator.ne) and any(x.kind == "tuple" for x in operands):
        return weak_bool(function is operator.ne)
    raise no_method(frame, function, operands)


def _refuse_change(frame: Frame, fixed: Typed, items: Typed, /) -> Typed:
    raise frame.error(f"this {fixed.type} cannot be changed", "take list() of it first")


for _class in (list, tuple):
    method(operator.iadd, _class, List)(_refuse_change)
    for _function in (operator.add, operator.eq, operator.ne, *_ORDERS):
        method(_function, List, _class)(partial(_with_fixed, _function))
        method(_function, _class, List)(partial(_with_fixed, _function))


# Items


def _position(frame: Frame, items: Typed, index: Typed, problem: str) -> Typed:
    """An index that has been checked, even without `boundscheck`, and counts from the start."""
    position = as_index(frame, index, "an index of a list")
    if type_of(items).is_empty:
        fail(frame, IndexError, problem)
    operands = [position, get_field(frame, items, "length").leaf]
    message = Message("raise", "builtins:IndexError", (problem,))
    return weak_int(frame.ir.emit(op.WRAP_INDEX, INT64, operands, message))


def _item(frame: Frame, items: Typed, position: Typed) -> Typed:
    return frame.apply(operator.getitem, get_field(frame, items, "buffer"), position)


@method(operator.getitem, List)
def _get(frame: Frame, items: Typed, index: Typed, /) -> Typed:
    return _item(frame, items, _position(frame, items, index, "list index out of range"))


@method(operator.setitem, List)
def _set(frame: Frame, items: Typed, index: Typed, value: Typed, /) -> Typed:
    position = _position(frame, items, index, "list assignment index out of range")
    value = frame.apply(admit, items, value)
    return frame.apply(operator.setitem, get_field(frame, items, "buffer"), position, value)


@method(operator.delitem, List)
def _delete(frame: Frame, items: Typed, index: Typed, /) -> Typed:
    position = _position(frame, items, index, "list assignment index out of range")
    frame.apply(routines.pop_at, items, position)
    return NONE


@method_of(List, "pop")
def _pop(frame: Frame, items: Typed, index: Typed | None = None, /) -> Typed:
    if index is None:
        return frame.apply(routines.pop_last, items)
    position = _position(frame, items, index, "pop index out of range")
    return frame.apply(routines.pop_at, items, position)


# Slices


def extent_of(frame: Frame, items: Typed, bounds: Typed) -> list[Typed]:
    """The first position of a slice, its step, and how many items it has."""
    start, stop, step = (
        each if each.object is None else weak_int(as_index(frame, each)) for each in bounds.members
    )
    step, length = _ONE if step.object is None else step, frame.apply(len, items)
    first, count = frame.apply(range_routines.slice_extent, start, stop, step, length).members
    return [weak_int(frame.ir.binary(op.MINIMUM, first.leaf, length.leaf)), step, count]


@method(operator.getitem, List, slice)
def _get_slice(frame: Frame, items: Typed, bounds: Typed, /) -> Typed:
    extent, result = (
        extent_of(frame, items, bounds),
        new_container(frame, List, type_of(items).parts),
    )
    if without_origins(result.type) == without_origins(items.type):
        frame.apply(routines.append_slice, result, items, *extent)
    else:  # the slice has been widened by its own use
        part = new_like(frame, items)
        frame.apply(routines.append_slice, part, items, *extent)
        _extend(frame, result, part)
    return result


@method(operator.setitem, List, slice)
def _set_slice(frame: Frame, items: Typed, bounds: Typed, iterable: Typed, /) -> Typed:
    values = new_like(frame, items)
    frame.apply(list.extend, values, iterable)
    return frame.apply(routines.assign_slice, items, *extent_of(frame, items, bounds), values)


@method(operator.delitem, List, slice)
def _delete_slice(frame: Frame, items: Typed, bounds: Typed, /) -> Typed:
    return frame.apply(routines.delete_slice, items, *extent_of(frame, items, bounds))


@method(services.unpack_with_star)
def _unpack_with_star(frame: Frame, iterable: Typed, before: Typed, after: Typed) -> Typed:
    items, least = _list(frame, iterable), before.constant + after.constant
    length = frame.apply(len, items)
    problem = f"not enough values to unpack (expected at least {least}, got "
    require(
        frame, frame.ir.binary(op.LESS_EQUAL, least, length.leaf), ValueError, problem, length, ")"
    )
    last = [_pop(frame, items) for _ in range(after.constant)]
    first = [_item(frame, items, weak_int(position)) for position in range(before.constant)]
    frame.apply(routines.delete_slice, items, _ZERO, _ONE, before)
    return compound("tuple", [*first, items, *reversed(last)])


# Iteration. A loop sees the changes that its body makes, as in Python.


class Backwards:
    """The class of a view of a list and of its last position, which `reversed` runs over."""

    python_class: type = type(reversed([]))


method(iteration.start, List)(lambda frame, items: _ZERO)
method(iteration.start, Backwards)(lambda frame, view: view.members[1])


@method(iteration.step, List)
def step_through(
    frame: Frame, items: Typed, cursor: Typed, on_end: Callable[[], NoReturn], step: int = 1
) -> tuple[Typed, Typed]:
    ir = frame.ir
    branch(
        frame, ir.binary(op.LESS, cursor.leaf, frame.apply(len, items).leaf), lambda: None, on_end
    )
    return _item(frame, items, cursor), weak_int(ir.binary(op.ADD, cursor.leaf, step))


@method(reversed, List)
def _reversed(frame: Frame, items: Typed, /) -> Typed:
    if type_of(items).is_empty:
        return frame.apply(reversed, literal(()))
    last = weak_int(frame.ir.binary(op.SUBTRACT, frame.apply(len, items).leaf, 1))
    return compound("reversed", [compound("view", [items, last], Backwards)])


@method(iteration.step, Backwards)
def _step_back(
    frame: Frame, view: Typed, cursor: Typed, on_end: Callable[[], NoReturn]
) -> tuple[Typed, Typed]:
    branch(frame, frame.ir.binary(op.LESS, cursor.leaf, 0), on_end, lambda: None)
    return step_through(frame, view.members[0], cursor, on_end, -1)
