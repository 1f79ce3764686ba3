"""Operators on strings, indexing and iteration.

Between constants, `==`, `+`, `in` and truth are in `library.objects`, as kernels have those too.
"""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend import iteration, services, unions
from prelit_compiler.frontend.capture import ask_for_data
from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import method, no_method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Message
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.despecialised import Despecialised, NeedsConstant
from prelit_compiler.ir.nodes import FALSE, Constant, Operation, Value, constant_of
from prelit_compiler.ir.scalars import BOOL, INT64
from prelit_compiler.library.strings import building_routines, inline_routines, searching_routines
from prelit_compiler.library.strings.views import (
    as_string,
    constant_string,
    is_string,
    length_of,
    part_of,
    require_host_code,
)
from prelit_compiler.types.objects import DESPECIALISED_STRING, STRING, Characters
from prelit_compiler.types.values import NONE, Typed, static, weak_bool, weak_int

_OUT_OF_RANGE = Message("raise", "builtins:IndexError", ("string index out of range",))


def _for_any_computed(function: Any, implementation: Any) -> None:
    """Register a method for two strings that are not both constants."""
    for classes in ((Characters, str), (str, Characters), (Characters, Characters)):
        method(function, *classes)(implementation)


def _could_be_constant(*strings: Typed) -> bool:
    return all(each.type != STRING for each in strings)


def _operands(frame: Frame, *strings: Typed) -> list[Typed]:
    """A constant that only meets despecialised strings is no reason to ask for data."""
    if not _could_be_constant(*strings):
        return [as_string(frame, each) for each in strings]
    return [
        constant_string(frame, each.object) if not each.leaves else as_string(frame, each)
        for each in strings
    ]


def _decision(frame: Frame, holds: Value, *strings: Typed) -> Typed:
    """Mark a test that would have been settled at compile time, were its strings constants."""
    if isinstance(holds, Constant) or not _could_be_constant(*strings):
        return weak_bool(holds)
    caller: Frame | None = frame
    while caller is not None:
        # Such a string chooses what a loop does, and the loop is faster without the test.
        if not caller.built_in and caller.loops and any(not each.leaves for each in strings):
            raise NeedsConstant
        caller = caller.caller
    marked = Despecialised(BOOL, 1)
    frame.ir.append(Operation(op.OR, [holds, FALSE], marked))
    return weak_bool(marked)


def _equality(function: Any, frame: Frame, first: Typed, second: Typed, /) -> Typed:
    holds = frame.apply(inline_routines.are_equal, *_operands(frame, first, second)).leaf
    holds = holds if function is operator.eq else frame.ir.invert(holds)
    return _decision(frame, holds, first, second)


def _contains(frame: Frame, string: Typed, wanted: Typed, /) -> Typed:
    holds = frame.apply(inline_routines.contains, *_operands(frame, string, wanted)).leaf
    return _decision(frame, holds, string, wanted)


def _concatenate(frame: Frame, first: Typed, second: Typed, /) -> Typed:
    result = frame.apply(building_routines.concatenate, *_operands(frame, first, second))
    return Typed(
        DESPECIALISED_STRING if _could_be_constant(first, second) else STRING, result.leaves
    )


_for_any_computed(operator.eq, partial(_equality, operator.eq))
_for_any_computed(operator.ne, partial(_equality, operator.ne))
_for_any_computed(operator.contains, _contains)
_for_any_computed(operator.add, _concatenate)


@method(operator.truth, Characters)
def _truth(frame: Frame, string: Typed, /) -> Typed:
    return _decision(frame, frame.ir.binary(op.NOT_EQUAL, length_of(string), 0), string)


def _order(function: Any, frame: Frame, first: Typed, second: Typed, /) -> Typed:
    require_host_code(frame, function, first, second)
    strings = as_string(frame, first), as_string(frame, second)
    if not first.leaves and not second.leaves:
        return weak_bool(function(str(first.object), str(second.object)))
    return frame.apply(inline_routines.are_ordered, static(function), *strings)


for _function in (operator.lt, operator.le, operator.gt, operator.ge):
    method(_function, str, str)(partial(_order, _function))


@method(operator.mul, str, np.integer)
def _repeat(frame: Frame, string: Typed, count: Typed, /) -> Typed:
    require_host_code(frame, operator.mul, string, count)
    times = weak_int(as_index(frame, count))
    return frame.apply(building_routines.repeat, as_string(frame, string), times)


method(operator.mul, np.integer, str)(lambda frame, count, string: _repeat(frame, string, count))


@method(services.hash_string)
def _hash(frame: Frame, string: Typed) -> Typed:
    return frame.apply(searching_routines.hash_of, as_string(frame, string))


@method(len, str)
def _len(frame: Frame, string: Typed, /) -> Typed:
    require_host_code(frame, len, string)
    return weak_int(length_of(as_string(frame, string)))


@method(operator.getitem, str)
def _get(frame: Frame, string: Typed, index: Typed, /) -> Typed:
    require_host_code(frame, operator.getitem, string, index)
    if not is_string(string):
        raise no_method(frame, operator.getitem, [string, index])
    ask_for_data(frame, string)
    if index.kind == "slice":
        return _slice(frame, string, *index.members)
    position, constant = as_index(frame, index), string.object
    is_known = not string.leaves and isinstance(position, Constant)
    if is_known and -len(constant) <= constant_of(position) < len(constant):
        return static(constant[constant_of(position)])
    string = as_string(frame, string)
    position = frame.ir.emit(op.WRAP_INDEX, INT64, [position, length_of(string)], _OUT_OF_RANGE)
    return _character(frame, string, position)


def _slice(frame: Frame, string: Typed, *given: Typed) -> Typed:
    place = next((n for n, bound in enumerate(given) if bound.kind == "union"), None)
    if place is not None:
        before, after = given[:place], given[place + 1 :]
        return unions.for_each(
            frame, given[place], lambda bound: _slice(frame, string, *before, bound, *after)
        )
    bounds = [NONE if x.object is None else weak_int(as_index(frame, x)) for x in given]
    start, stop, step = bounds
    are_known = all(each is NONE or constant_of(each.leaf) is not None for each in bounds)
    if not string.leaves and are_known and step.constant != 0:
        return static(string.object[slice(*(each.constant for each in bounds))])
    string = as_string(frame, string)
    if step is not NONE and step.constant != 1:
        return frame.apply(building_routines.take_steps, string, *bounds)
    start = weak_int(0) if start is NONE else start
    stop = weak_int(length_of(string)) if stop is NONE else stop
    return frame.apply(inline_routines.take_slice, string, start, stop)


@method(iteration.prepare, str)
def _prepare(frame: Frame, string: Typed) -> Typed | None:
    return as_string(frame, string) if is_string(string) and frame.setting(IS_HOST_CODE) else None


method(iteration.length, Characters)(lambda frame, string: length_of(string))


@method(iteration.element, Characters)
def _character(frame: Frame, string: Typed, position: Value) -> Typed:
    return part_of(frame, string, position, integer(1))
