"""Operate on a value that is None or something else, or that is one of several functions.

`conversions` makes such a union where paths meet.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any

from prelit_abi.errors import CompileError
from prelit_compiler.frontend import fusion
from prelit_compiler.frontend.conversions import as_index, without_none
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame, Keywords
from prelit_compiler.frontend.messages import fail
from prelit_compiler.frontend.tables import is_numpys
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import FALSE
from prelit_compiler.ir.scalars import INT64, integer_range
from prelit_compiler.syntax.names import assigned_names
from prelit_compiler.types.values import NONE, Typed, weak_int

#: These have an answer for None too.
_ON_EACH = (
    *(operator.is_, operator.is_not, operator.eq, operator.ne, operator.truth, operator.not_),
    *(bool, isinstance, callable),
)


def narrow(frame: Frame, test: ast.expr, outcome: bool) -> None:
    """Drop None from the types of the variables that this outcome of a test shows to be set."""
    for name in _shown_not_none(test, outcome):
        if name in frame.variables and _is_optional(frame.variables[name]):
            frame.variables[name] = known_not_none(frame.variables[name])


def _shown_not_none(test: ast.expr, outcome: bool) -> list[str]:
    match test:
        case ast.Name(name) | ast.NamedExpr(ast.Name(name)) if outcome:
            return [name]
        case ast.UnaryOp(ast.Not(), operand):
            return _shown_not_none(operand, not outcome)
        case ast.BoolOp(kind, operands) if isinstance(kind, ast.And) == outcome:
            names: list[str] = []
            for operand in operands:
                names = [name for name in names if name not in assigned_names([operand])]
                names += _shown_not_none(operand, outcome)
            return names
        case ast.Compare(left, [ast.Is() | ast.IsNot() as kind], [ast.Constant(None)]):
            is_variable = isinstance(left, ast.Name | ast.NamedExpr)
            is_set = isinstance(kind, ast.IsNot) == outcome
            return _shown_not_none(left, True) if is_variable and is_set else []
    return []


def _is_optional(value: Typed) -> bool:
    types = [each.type for each in value.members] if value.kind == "union" else []
    return len(types) == 3 and types[1] == NONE.type


def known_not_none(value: Typed) -> Typed:
    """Unlike `without_none`, this checks nothing."""
    if not _is_optional(value):
        return value
    alternative = value.members[2]
    return Typed(alternative.type, alternative.leaves, value.origin)


def slice_bounds(frame: Frame, start: Typed, stop: Typed, step: Typed) -> list[Typed]:
    """Where a bound may be None, put an index in its place that means the same."""
    ir, (lowest, highest) = frame.ir, integer_range(INT64)

    def index_or(bound: Typed, forwards: int, backwards: int) -> Typed:
        if not _is_optional(bound):
            return bound
        is_backwards = FALSE
        if forwards != backwards and step.object is not None:
            is_backwards = ir.binary(op.LESS, as_index(frame, step), 0)
        default = ir.select(is_backwards, integer(backwards), integer(forwards))
        is_none = ir.binary(op.EQUAL, bound.leaf, 0)
        return weak_int(ir.select(is_none, default, as_index(frame, known_not_none(bound))))

    step = index_or(step, 1, 1)
    return [index_or(start, 0, highest), index_or(stop, highest, lowest), step]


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


def takes_none(function: object) -> bool:
    return any(function is each for each in _ON_EACH)


def apply(
    frame: Frame,
    function: Any,
    arguments: Sequence[Typed],
    apply_to: Callable[[Sequence[Typed]], Typed],
) -> Typed:
    """Apply a built-in function to arguments of which some are unions."""
    if takes_none(function):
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


def apply_with_options(
    frame: Frame, function: Any, arguments: Sequence[Typed], keywords: Keywords
) -> Typed | None:
    """Call one of NumPy's functions both ways if an option, such as `out` or `axis`, may be None.

    Give None if there is no such option, or if it is positional and cannot be None.
    """
    given: dict[Any, Typed] = {**dict(enumerate(arguments)), **keywords}
    key = next((key for key, value in given.items() if key != 0 and _is_optional(value)), None)
    if key is None or not is_numpys(function):
        return None

    def with_option(option: Typed) -> Typed:
        values = given | {key: option}
        positional = [values.pop(position) for position in range(len(arguments))]
        return fusion.force(frame, frame.apply(function, *positional, **values))

    length, variables = len(frame.ir.region), dict(frame.variables)
    try:
        return for_each(frame, given[key], with_option)
    except CompileError:
        if isinstance(key, str):
            raise
    del frame.ir.region[length:]
    frame.variables = variables
    return None


def _only_value(frame: Frame, union: Typed) -> Typed:
    value = without_none(frame, union)
    if value is union:
        raise frame.error(f"a value of type {union.type} can only be called or compared")
    return value
