"""`sum`, `min`, `max`, `any`, `all`, `tuple` and `math.prod`, over an iterable or a generator.

Each is a template of a function, with the generator's clauses as loops around its `STEP`.
"""

from __future__ import annotations

import ast
import math
import operator
from functools import partial, reduce
from typing import Any

from prelit_compiler.frontend.closures import Code
from prelit_compiler.frontend.conversions import for_update, meet, select, widen
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Constant
from prelit_compiler.ir.scalars import integer_range
from prelit_compiler.library.containers.iterables import items, length, prepare
from prelit_compiler.syntax.scopes import TEMPLATE, Scope
from prelit_compiler.types.values import (
    PYTHON_INTS,
    Compound,
    Number,
    Typed,
    compound,
    literal,
    static,
)

# The step, and what follows the loops. Names in capitals are the template's own.
_TEMPLATES = {
    "fold": ("RESULT = APPLY(COMBINE, RESULT, ITEM)", "return RESULT"),
    "tuple": ("RESULT = (*RESULT, ITEM)", "return RESULT"),
    "any": ("if ITEM: return True", "return False"),
    "all": ("if not ITEM: return False", "return True"),
    "best": (
        "if FOUND: BEST = APPLY(COMBINE, BEST, ITEM)\nelse: BEST = ITEM\nFOUND = True",
        "if not FOUND: raise EMPTY('the iterable is empty')\nreturn BEST",
    ),
}


def is_reduction(function: object) -> bool:
    return any(function is each for each in (sum, min, max, any, all, tuple, math.prod))


def _apply(frame: Frame, function: Typed, *arguments: Typed) -> Typed:
    """A template is inferred as its caller's code, but its own calls must not see overloads."""
    total, item = arguments
    if function.object in (operator.add, operator.mul):
        item = for_update(total, item)
    return frame.apply(function.object, total, item)


method(_apply)(_apply)


def _unrolled(frame: Frame, iterable: Typed) -> Typed:
    """A tuple's length is part of its type, so the loops that build one must be unrolled."""
    iterable = prepare(frame, iterable)
    if not isinstance(length(frame, iterable), Constant):
        hint = "pass the bound as prelit.Val(n), or fill a prelit.private_array()"
        raise frame.error("the length of this tuple is not known at compile time", hint)
    return compound("unroll", [iterable])


method(_unrolled)(_unrolled)


def _reduce(frame: Frame, template: str, iterable: Typed, **values: Typed) -> Typed:
    values = {f"<{name}>": value for name, value in (values | {"APPLY": static(_apply)}).items()}
    source, cells = frame.scope.source, {}
    generator = plain = _parse("(EACH for EACH in ITEMS)", frame)[0].value
    if isinstance(iterable.type, Compound) and iterable.kind == "generator":
        code: Code = iterable.type.tag
        source, generator = code.source, code.node
        *captured, iterable = iterable.members
        cells = dict(zip(code.captured, captured, strict=True))
    values["<ITEMS>"] = prepare(frame, iterable)
    step, ending = (_parse(text, frame) for text in _TEMPLATES[template])
    assignment = _parse("ITEM = 0", frame)[0]
    assignment.value = generator.elt
    body = [assignment, *step]
    for clause in reversed(generator.generators):
        for test in reversed(clause.ifs):
            body = [ast.copy_location(ast.If(test, body, []), test)]
        over = plain.generators[0].iter if clause is generator.generators[0] else clause.iter
        if template == "tuple":
            unrolled = _parse("UNROLLED()", frame)[0].value
            unrolled.args.append(over)
            over = unrolled
        body = [ast.copy_location(ast.For(clause.target, over, body, []), clause.iter)]
    function = _parse("def template(): pass", frame)[0]
    function.name, function.body = TEMPLATE, [*body, *ending]
    function.args.args = [ast.arg(name) for name in values]
    scope = Scope(source, function)
    cells = {name: cell for name, cell in cells.items() if name not in scope.locals}
    return frame.inference.call_instance(frame, scope, values, cells)


def _parse(text: str, frame: Frame) -> list[Any]:
    """Parse a piece of a template at the call's place, with names that no user's can match."""
    statements = ast.parse(text).body
    site = frame.ir.site or frame.inference.definition_site
    for node in (node for statement in statements for node in ast.walk(statement)):
        ast.copy_location(node, site.node)
        site.source.places[node] = site.source.places.get(site.node, 0)
        if isinstance(node, ast.Name):
            node.id = f"<{node.id}>"
    return statements


_ZERO, _ONE = literal(0), literal(1)


@method(sum)
def _sum(frame: Frame, iterable: Typed, /, start: Typed = _ZERO) -> Typed:
    return _reduce(frame, "fold", iterable, RESULT=start, COMBINE=static(operator.add))


@method(math.prod)
def _product(frame: Frame, iterable: Typed, /, *, start: Typed = _ONE) -> Typed:
    return _reduce(frame, "fold", iterable, RESULT=start, COMBINE=static(operator.mul))


@method(tuple)
def _tuple(frame: Frame, iterable: Typed | None = None, /) -> Typed:
    if iterable is not None and iterable.kind == "generator":
        return _reduce(frame, "tuple", iterable, RESULT=literal(()), UNROLLED=static(_unrolled))
    return compound("tuple", items(frame, iterable) if iterable else [])


method(any)(lambda frame, iterable, /: _reduce(frame, "any", iterable))
method(all)(lambda frame, iterable, /: _reduce(frame, "all", iterable))


def _extreme(function: Any, frame: Frame, first: Typed, /, *others: Typed) -> Typed:
    if not others:
        values = {"FOUND": literal(False), "COMBINE": static(function), "EMPTY": static(ValueError)}
        return _reduce(frame, "best", first, **values)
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


method(min)(partial(_extreme, min))
method(max)(partial(_extreme, max))
