"""Operate on a value that is None or something else, or that is one of several functions.

`conversions` makes such a union where paths meet.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from prelit_abi.errors import CompileError
from prelit_compiler.frontend.conversions import without_none
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import fail
from prelit_compiler.ir import opcodes as op
from prelit_compiler.types.values import NONE, Typed

#: These have an answer for None too.
_ON_EACH = (
    *(operator.is_, operator.is_not, operator.eq, operator.ne, operator.truth, operator.not_),
    *(bool, isinstance, callable),
)


def for_each(frame: Frame, union: Typed, action: Callable[[Typed], Typed]) -> Typed:
    """Branch on the alternative, and merge what `action` makes of each."""
    chosen, *alternatives = union.members

    def from_position(position: int) -> Typed:
        if position == len(alternatives) - 1:
            return action(alternatives[position])
        is_this = frame.ir.binary(op.EQUAL, chosen.leaf, position)
        return branch(
            frame,
            is_this,
            lambda: action(alternatives[position]),
            lambda: from_position(position + 1),
        )

    return from_position(0)


def call(frame: Frame, callee: Typed, call_one: Callable[[Typed], Typed]) -> Typed:
    def call_or_fail(function: Typed) -> Typed:
        if function.type == NONE.type:
            fail(frame, TypeError, "'NoneType' object is not callable")
        return call_one(function)

    return for_each(frame, callee, call_or_fail)


def apply(
    frame: Frame,
    function: Any,
    arguments: Sequence[Typed],
    apply_to: Callable[[Sequence[Typed]], Typed],
) -> Typed:
    """Apply a built-in function to arguments of which some are unions."""
    if any(function is each for each in _ON_EACH):
        place = next(n for n, argument in enumerate(arguments) if argument.kind == "union")

        def with_alternative(value: Typed) -> Typed:
            return frame.apply(function, *arguments[:place], value, *arguments[place + 1 :])

        return for_each(frame, arguments[place], with_alternative)
    if function is type:
        raise frame.error(f"the class of {arguments[0].type} is not known at compile time")
    # A few functions pass a value on, as `print` does. For the others, None is an error.
    length = len(frame.ir.region)
    try:
        return apply_to(arguments)
    except CompileError:
        del frame.ir.region[length:]
    first, *others = arguments
    if first.kind == "union" and any(each.kind == "union" for each in others):
        return frame.apply(function, _only_value(frame, first), *others)
    return apply_to([without_none(frame, each) for each in arguments])


def _only_value(frame: Frame, union: Typed) -> Typed:
    value = without_none(frame, union)
    if value is union:
        raise frame.error(f"a value of type {union.type} can only be called or compared")
    return value
