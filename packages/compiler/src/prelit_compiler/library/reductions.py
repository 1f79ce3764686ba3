"""`sum`, `min`, `max`, `any`, `all` and `math.prod`, over an iterable or a generator expression.

Each is a template of a function, with the generator's clauses as loops around its `STEP`.
"""

from __future__ import annotations

import ast
import math
import operator
from functools import partial, reduce
from typing import Any

from prelit_compiler.frontend.closures import Code
from prelit_compiler.frontend.conversions import meet, select, widen
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.scopes import Scope
from prelit_compiler.frontend.types import Compound, Typed, literal, static
from prelit_compiler.library.iteration import prepare
from prelit_compiler.library.tables import method

# The step, and what follows the loops. Names in capitals are the template's own.
_TEMPLATES = {
    "fold": ("RESULT = COMBINE(RESULT, ITEM)", "return RESULT"),
    "any": ("if ITEM: return True", "return False"),
    "all": ("if not ITEM: return False", "return True"),
    "best": (
        "if FOUND: BEST = COMBINE(BEST, ITEM)\nelse: BEST = ITEM\nFOUND = True",
        "if not FOUND: raise EMPTY('the iterable is empty')\nreturn BEST",
    ),
}


def _reduce(frame: Frame, template: str, iterable: Typed, **values: Typed) -> Typed:
    values = {f"<{name}>": value for name, value in values.items()}
    source = frame.scope.source
    if isinstance(iterable.type, Compound) and iterable.kind == "generator":
        code: Code = iterable.type.tag
        source, generator = code.maker.scope.source, code.node
        values.update(zip(code.captured, iterable.members, strict=True))
    else:
        values["<ITEMS>"] = prepare(frame, iterable)
        generator = _parse("(EACH for EACH in ITEMS)", frame)[0].value
    step, ending = (_parse(text, frame) for text in _TEMPLATES[template])
    assignment = _parse("ITEM = 0", frame)[0]
    assignment.value = generator.elt
    body = [assignment, *step]
    for clause in reversed(generator.generators):
        for test in reversed(clause.ifs):
            body = [ast.copy_location(ast.If(test, body, []), test)]
        body = [ast.copy_location(ast.For(clause.target, clause.iter, body, []), clause.iter)]
    function = _parse("def reduction(): pass", frame)[0]
    function.args.args = [ast.arg(name) for name in values]
    function.body = [*body, *ending]
    return frame.inference.call_instance(frame, Scope(source, function), values, {})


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


method(any)(lambda frame, iterable, /: _reduce(frame, "any", iterable))
method(all)(lambda frame, iterable, /: _reduce(frame, "all", iterable))


def _extreme(function: Any, frame: Frame, first: Typed, /, *others: Typed) -> Typed:
    if not others:
        values = {"FOUND": literal(False), "COMBINE": static(function), "EMPTY": static(ValueError)}
        return _reduce(frame, "best", first, **values)
    candidates = [Typed(each.type, each.leaves) for each in (first, *others)]
    common = meet(frame, candidates, f"the result of {function.__name__}()").type

    def better(best: Typed, candidate: Typed) -> Typed:
        if best.kind in ("i", "u"):
            opcode = "minimum" if function is min else "maximum"
            return Typed(common, [frame.ir.binary(opcode, best.leaf, candidate.leaf)])
        wins = frame.apply(operator.lt if function is min else operator.gt, candidate, best)
        return select(frame, frame.apply(operator.truth, wins).leaf, candidate, best)

    return reduce(better, [widen(frame, each, common) for each in candidates])


method(min)(partial(_extreme, min))
method(max)(partial(_extreme, max))
