"""Tuples, and the lists and dicts that a kernel captures."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from prelit_abi.describe import DICT_CLASSES, MAXIMUM_TUPLE
from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.conversions import as_index, meet, select, widen
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import method, no_method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.despecialised import require_constant
from prelit_compiler.ir.nodes import Constant
from prelit_compiler.library.containers import sequence_routines
from prelit_compiler.library.containers.iterables import items
from prelit_compiler.types.values import Typed, compound, static, weak_bool, weak_int


def _like(frame: Frame, model: Typed, members: list[Typed]) -> Typed:
    """A tuple, or a list if `model` is one."""
    if len(members) > MAXIMUM_TUPLE:
        raise frame.error(f"this tuple is over the limit of {MAXIMUM_TUPLE:,} items")
    return compound("tuple", members, list if model.is_list else None)


@method(operator.getitem, tuple)
def _get(frame: Frame, sequence: Typed, index: Typed, /) -> Typed:
    members, ir = items(frame, sequence), frame.ir
    if index.kind == "slice":
        bounds = [None if x.object is None else _constant(frame, x) for x in index.members]
        if bounds[2] == 0:
            raise frame.error("a slice's step cannot be zero")
        return _like(frame, sequence, members[slice(*bounds)])
    position, count = as_index(frame, index), len(members)
    require_constant(position)
    if isinstance(position, Constant) or not members:
        if not isinstance(position, Constant) or not -count <= position.value < count:
            raise frame.error(f"this index is out of range for a tuple of {count} items")
        chosen: Typed = members[position.value]
        return chosen
    common = meet(frame, members, "an item of a tuple that is indexed at run time").type
    inside = ir.binary(
        op.AND, ir.binary(op.LESS_EQUAL, -count, position), ir.binary(op.LESS, position, count)
    )
    pieces = "index ", weak_int(position), f" is out of range for a tuple of {count} items"
    require(frame, inside, IndexError, *pieces)
    position = ir.select(
        ir.binary(op.LESS, position, 0), ir.binary(op.ADD, position, count), position
    )
    result = widen(frame, members[0], common)
    for place, member in enumerate(members[1:], 1):
        result = select(
            frame, ir.binary(op.EQUAL, position, place), widen(frame, member, common), result
        )
    return result


def _constant(frame: Frame, value: Typed) -> int:
    number = as_index(frame, value)
    if not isinstance(number, Constant):
        raise frame.error("a tuple can be sliced or repeated only by constants")
    return int(number.value)


@method(operator.add, tuple, tuple)
def _concatenate(frame: Frame, first: Typed, second: Typed, /) -> Typed:
    return _like(frame, first, items(frame, first) + items(frame, second))


@method(operator.mul, tuple, np.integer)
def _repeat(frame: Frame, sequence: Typed, count: Typed, /) -> Typed:
    return _like(
        frame, sequence, items(frame, sequence) * min(_constant(frame, count), MAXIMUM_TUPLE + 1)
    )


method(operator.mul, np.integer, tuple)(
    lambda frame, count, sequence: _repeat(frame, sequence, count)
)
method(operator.truth, tuple)(lambda frame, sequence: weak_bool(bool(items(frame, sequence))))


def compare_tuples(function: Any, frame: Frame, first: Typed, second: Typed, /) -> Typed:
    if not (first.kind and second.kind):  # a captured object of a subclass that has no fields
        raise no_method(frame, function, [first, second], "make it a tuple or a named tuple")
    if first.is_list != second.is_list:
        hint = "a starred target is a list, which never equals a tuple; take tuple() of it"
        raise no_method(frame, function, [first, second], hint)
    first, second = (compound("tuple", each.members) for each in (first, second))
    if function not in (operator.eq, operator.ne):
        return frame.apply(sequence_routines.order_tuples, static(function), first, second)
    equal = frame.apply(sequence_routines.tuples_equal, first, second)
    return equal if function is operator.eq else weak_bool(frame.ir.invert(equal.leaf))


for _function in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
    method(_function, tuple, tuple)(partial(compare_tuples, _function))


@method(operator.contains, tuple)
@method(operator.contains, list)
@method(operator.contains, np.ndarray)
def _contains(frame: Frame, sequence: Typed, value: Typed, /) -> Typed:
    return frame.apply(sequence_routines.contains, sequence, value)


@method(len, list)
def _captured_length(frame: Frame, container: Typed, /) -> Typed:
    length = look_up(frame, container.object, "length", None)
    assert length is not None
    return length


@method(operator.getitem, list)
def _captured_item(frame: Frame, container: Typed, index: Typed, /) -> Typed:
    key = index.object if isinstance(index.object, str) else index.constant
    if key is None:
        if isinstance(container.object, DICT_CLASSES):
            raise frame.error("the key of a captured dict must be a constant string or number")
        return _get(frame, container, index)
    item = look_up(frame, container.object, "item", key)
    if item is None:
        raise frame.error(f"this {container.type} has no item {key!r}")
    return item


for _class in DICT_CLASSES:
    method(len, _class)(_captured_length)
    method(operator.getitem, _class)(_captured_item)
