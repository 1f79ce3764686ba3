"""`sum`, `min`, `max`, `any`, `all`, `tuple` and `math.prod`, over an iterable or a generator."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from types import GeneratorType
from typing import Any

from prelit_compiler.frontend import unions
from prelit_compiler.frontend.conversions import meet, select, widen
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.iteration import items
from prelit_compiler.frontend.messages import require_within_limits
from prelit_compiler.frontend.tables import F, intrinsic, method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.scalars import integer_range
from prelit_compiler.library.containers.templates import Template, run_template
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.numbers import PYTHON_INTS, Number
from prelit_compiler.types.values import NONE, Typed, compound, literal, static

_FOLD = Template("RESULT = APPLY(COMBINE, RESULT, ITEM)", "return RESULT")
#: A number cannot become an array in a loop, so from the first array on, the total is in ARRAYS.
_FOLD_FROM_NUMBER = Template(
    "if not IS_ARRAY(ITEM, ARRAYS): RESULT = APPLY(COMBINE, RESULT, ITEM)\n"
    "elif ARRAYS is None: ARRAYS = APPLY(COMBINE, RESULT, ITEM)\n"
    "else: ARRAYS = APPLY(COMBINE, ARRAYS, ITEM)",
    "return TOTAL(RESULT, ARRAYS)",
)
_TUPLE = Template("RESULT = (*RESULT, ITEM)", "return RESULT", is_unrolled=True)
_ANY = Template("if ITEM: return True", "return False")
_ALL = Template("if not ITEM: return False", "return True")
_BEST = Template(
    "if FOUND: BEST = APPLY(COMBINE, BEST, ITEM)\nelse: BEST = ITEM\nFOUND = True",
    "if not FOUND: raise EMPTY('the iterable is empty')\nreturn BEST",
)
_BY_KEY = (
    "SCORE = KEY(ITEM)\n"
    "if not FOUND or APPLY(WINS, SCORE, TOP): BEST, TOP = ITEM, SCORE\n"
    "FOUND = True"
)
_OR_DEFAULT = "return BEST if FOUND else DEFAULT"
_ZERO, _ONE = literal(0), literal(1)


def _reduction(function: Any) -> Callable[[F], F]:
    """A generator expression is allowed only where a method names its class."""
    return lambda implementation: method(function)(method(function, GeneratorType)(implementation))


@intrinsic
def _is_total_an_array(frame: Frame, item: Typed, arrays: Typed) -> Typed:
    return literal(isinstance(item.type, Array) or arrays.object is not None)


@intrinsic
def _total(frame: Frame, number: Typed, arrays: Typed) -> Typed:
    if arrays.kind == "union":
        has_array = frame.apply(operator.is_not, arrays, NONE).leaf
        problem = "without any arrays, this total would be a number; give an array as `start`"
        require_within_limits(frame, has_array, ValueError, problem)
    return number if arrays.object is None else unions.known_not_none(arrays)


def _fold(frame: Frame, function: Any, iterable: Typed, start: Typed) -> Typed:
    values = {"RESULT": start, "COMBINE": static(function)}
    if not isinstance(start.type, Number) or not frame.setting(IS_HOST_CODE):
        return run_template(frame, _FOLD, iterable, **values)
    values |= {"ARRAYS": NONE, "IS_ARRAY": static(_is_total_an_array), "TOTAL": static(_total)}
    return run_template(frame, _FOLD_FROM_NUMBER, iterable, **values)


@_reduction(sum)
def _sum(frame: Frame, iterable: Typed, /, start: Typed = _ZERO) -> Typed:
    return _fold(frame, operator.add, iterable, start)


@_reduction(math.prod)
def _product(frame: Frame, iterable: Typed, /, *, start: Typed = _ONE) -> Typed:
    return _fold(frame, operator.mul, iterable, start)


@_reduction(tuple)
def _tuple(frame: Frame, iterable: Typed | None = None, /) -> Typed:
    if iterable is not None and iterable.kind == "generator":
        return run_template(frame, _TUPLE, iterable, RESULT=literal(()))
    return compound("tuple", items(frame, iterable) if iterable else [])


_reduction(any)(lambda frame, iterable, /: run_template(frame, _ANY, iterable))
_reduction(all)(lambda frame, iterable, /: run_template(frame, _ALL, iterable))


def _extreme_of(
    function: Any, frame: Frame, iterable: Typed, key: Typed, default: Typed | None
) -> Typed:
    template, values = _BEST, {"FOUND": literal(False), "EMPTY": static(ValueError)}
    if key.object is None:
        values["COMBINE"] = static(function)
    else:
        template = template._replace(step=_BY_KEY)
        values |= {"KEY": key, "WINS": static(operator.lt if function is min else operator.gt)}
    if default is not None:
        template, values["DEFAULT"] = template._replace(ending=_OR_DEFAULT), default
    return run_template(frame, template, iterable, **values)


def _extreme(
    function: Any,
    frame: Frame,
    first: Typed,
    /,
    *others: Typed,
    key: Typed = NONE,
    default: Typed | None = None,
) -> Typed:
    if key.kind == "union":
        with_key = partial(_extreme, function, frame, first, *others, default=default)
        return unions.for_each(frame, key, lambda each: with_key(key=each))
    if not others:
        return _extreme_of(function, frame, first, key, default)
    if default is not None:
        raise frame.error(f"{function.__name__}() takes a default only with a single iterable")
    if key.object is not None:
        return _extreme_of(function, frame, compound("tuple", [first, *others]), key, None)
    candidates = [Typed(each.type, each.leaves) for each in (first, *others)]
    common = meet(frame, candidates, f"the result of {function.__name__}()").type

    if common in PYTHON_INTS and all(each.constant is not None for each in candidates):
        return literal(int(function(each.constant for each in candidates)))
    if isinstance(common, Number) and common.kind in "iu":
        candidates = [_clamped(frame, function, each, common) for each in candidates]

    def better(best: Typed, candidate: Typed) -> Typed:
        if best.kind in ("i", "u"):
            opcode = op.MINIMUM if function is min else op.MAXIMUM
            return Typed(common, [frame.ir.binary(opcode, best.leaf, candidate.leaf)])
        wins = frame.apply(operator.lt if function is min else operator.gt, candidate, best)
        return select(frame, frame.apply(operator.truth, wins).leaf, candidate, best)

    return reduce(better, [widen(frame, each, common) for each in candidates])


def _clamped(frame: Frame, function: Any, candidate: Typed, common: Number) -> Typed:
    """A weak int that is too far out to win need not fit: `min(byte, 1000)` is a byte."""
    if candidate.type not in PYTHON_INTS:
        return candidate
    bound = (max if function is min else min)(integer_range(common.scalar))
    if candidate.constant is not None:
        return literal(function(candidate.constant, bound))
    lowest, highest = integer_range(candidate.leaf.type)
    if not lowest < bound < highest:
        return candidate
    opcode = op.MINIMUM if function is min else op.MAXIMUM
    return Typed(candidate.type, [frame.ir.binary(opcode, candidate.leaf, bound)])


_reduction(min)(partial(_extreme, min))
_reduction(max)(partial(_extreme, max))
