"""`sum`, `min`, `max`, `any`, `all`, `tuple` and `math.prod`, over an iterable or a generator."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from types import GeneratorType
from typing import Any

from prelit_compiler.frontend.conversions import meet, select, widen
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.iteration import items
from prelit_compiler.frontend.tables import F, method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.scalars import integer_range
from prelit_compiler.library.containers.templates import Template, run_template
from prelit_compiler.types.numbers import PYTHON_INTS, Number
from prelit_compiler.types.values import Typed, compound, literal, static

_FOLD = Template("RESULT = APPLY(COMBINE, RESULT, ITEM)", "return RESULT")
_TUPLE = Template("RESULT = (*RESULT, ITEM)", "return RESULT", is_unrolled=True)
_ANY = Template("if ITEM: return True", "return False")
_ALL = Template("if not ITEM: return False", "return True")
_BEST = Template(
    "if FOUND: BEST = APPLY(COMBINE, BEST, ITEM)\nelse: BEST = ITEM\nFOUND = True",
    "if not FOUND: raise EMPTY('the iterable is empty')\nreturn BEST",
)
_ZERO, _ONE = literal(0), literal(1)


def _reduction(function: Any) -> Callable[[F], F]:
    """A generator expression is allowed only where a method names its class."""
    return lambda implementation: method(function)(method(function, GeneratorType)(implementation))


@_reduction(sum)
def _sum(frame: Frame, iterable: Typed, /, start: Typed = _ZERO) -> Typed:
    return run_template(frame, _FOLD, iterable, RESULT=start, COMBINE=static(operator.add))


@_reduction(math.prod)
def _product(frame: Frame, iterable: Typed, /, *, start: Typed = _ONE) -> Typed:
    return run_template(frame, _FOLD, iterable, RESULT=start, COMBINE=static(operator.mul))


@_reduction(tuple)
def _tuple(frame: Frame, iterable: Typed | None = None, /) -> Typed:
    if iterable is not None and iterable.kind == "generator":
        return run_template(frame, _TUPLE, iterable, RESULT=literal(()))
    return compound("tuple", items(frame, iterable) if iterable else [])


_reduction(any)(lambda frame, iterable, /: run_template(frame, _ANY, iterable))
_reduction(all)(lambda frame, iterable, /: run_template(frame, _ALL, iterable))


def _extreme(function: Any, frame: Frame, first: Typed, /, *others: Typed) -> Typed:
    if not others:
        values = {"FOUND": literal(False), "COMBINE": static(function), "EMPTY": static(ValueError)}
        return run_template(frame, _BEST, first, **values)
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
