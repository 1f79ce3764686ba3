"""Numba's own functions, and those of Python's that it gives another meaning."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from prelit_abi import heap
from prelit_abi.language import prange
from prelit_abi.numba import language
from prelit_abi.numba.implementations import Specialiser
from prelit_compiler.frontend.conversions import as_numba_number
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import CONSTANT_ARGUMENTS, IS_HOST_CODE
from prelit_compiler.frontend.tables import NUMBA, method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.despecialised import NeedsConstant, require_constant
from prelit_compiler.ir.nodes import Constant
from prelit_compiler.ir.scalars import INT64
from prelit_compiler.library.memory.primitives import context
from prelit_compiler.library.numba.overloads import initial_items
from prelit_compiler.library.scalars.casts import cast_as_numba
from prelit_compiler.types.numbers import NUMBERS, Number
from prelit_compiler.types.objects import DESPECIALISED_STRING
from prelit_compiler.types.values import Typed, weak_bool, weak_int


@method(range, table=NUMBA)
def _range(frame: Frame, /, *bounds: Typed) -> Typed:
    return frame.apply(range, *_whole(frame, bounds))


def _whole(frame: Frame, bounds: tuple[Typed, ...]) -> list[Typed]:
    """Numba takes a float for a bound, and drops its fraction."""
    int64 = NUMBERS["int64"]
    return [cast_as_numba(frame, x, int64) if x.kind in ("b", "f") else x for x in bounds]


@method(language.prange)
def _prange(frame: Frame, /, *bounds: Typed) -> Typed:
    return frame.apply(prange if frame.options.uses_threads else range, *_whole(frame, bounds))


@method(language.pndindex)
def _pndindex(frame: Frame, /, *sizes: Typed) -> Typed:
    return frame.apply(np.ndindex, *sizes)


@method(language.literal_unroll)
def _literal_unroll(frame: Frame, items: Typed, /) -> Typed:
    """A loop over a tuple is unrolled anyway."""
    return items


@method(language.literally)
def _literally(frame: Frame, value: Typed, /) -> Typed:
    """Follow the value up through the callers to an argument of the launch, and start again."""
    if value.type is DESPECIALISED_STRING:
        raise NeedsConstant
    require_constant(*value.leaves)
    if all(isinstance(leaf, Constant) for leaf in value.leaves):
        return value
    if _has_initial_value(frame, value):
        return value
    callee, name = frame, None
    while callee.caller and value.is_integer():
        name = next((k for k, x in callee.arguments.items() if x.leaves == value.leaves), None)
        if name is None:
            break
        callee = callee.caller
        value = callee.outgoing[name]
    known = frame.inference.settings.get(CONSTANT_ARGUMENTS) or frozenset()
    if name is None or name in known:
        raise frame.error("literally() takes a constant, or an argument that is an int or a string")
    frame.revise(CONSTANT_ARGUMENTS, known | {name})


def _has_initial_value(frame: Frame, value: Typed) -> bool:
    """Whether it is a parameter, for which the caller has passed a display of literals."""
    names = [name for name, each in frame.arguments.items() if each.leaves == value.leaves]
    caller = frame.caller
    return any(caller and initial_items(caller, caller.outgoing[name]) for name in names)


@method(operator.eq, Specialiser, Specialiser, table=NUMBA)
def _same_function(frame: Frame, first: Typed, second: Typed, /) -> Typed:
    return frame.apply(operator.is_, first, second)


@method(operator.ne, Specialiser, Specialiser, table=NUMBA)
def _other_function(frame: Frame, first: Typed, second: Typed, /) -> Typed:
    return frame.apply(operator.is_not, first, second)


def _thread_number() -> int:
    return max(context()[heap.CONTEXT_THREAD] - 1, 0)


@method(language.get_thread_id)
def _get_thread_id(frame: Frame) -> Typed:
    return frame.apply(_thread_number) if frame.setting(IS_HOST_CODE) else weak_int(0)


@method(language.thread_count)
def _thread_count(frame: Frame) -> Typed:
    if not frame.setting(IS_HOST_CODE):
        return weak_int(1)
    operands = frame.apply(context).leaves
    return weak_int(frame.ir.emit(op.FOREIGN, INT64, operands, heap.THREAD_COUNT))


@method(isinstance, np.generic, table=NUMBA)
def _isinstance(frame: Frame, value: Typed, classes: Typed, /) -> Typed | None:
    """`int` stands for int64 alone, and so on."""
    number = as_numba_number(frame, value).type
    if not isinstance(number, Number):
        return None

    def matches(each: Typed) -> Any:
        if each.kind == "tuple":
            return any(map(matches, each.members))
        if each.object in (bool, int, float, complex):
            return number.dtype == np.dtype(each.object)
        return each.kind != "numba type" and frame.apply(isinstance, value, each).constant

    return weak_bool(bool(matches(classes)))
