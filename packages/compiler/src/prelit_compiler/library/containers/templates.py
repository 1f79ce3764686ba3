"""Run a loop over an iterable or a generator expression, as a function made from a template.

Kernels have no generators, so `sum(f(x) for x in a if x)` becomes a function in which the clauses
are loops and tests around the template's step.
"""

from __future__ import annotations

import ast
import operator
from typing import Any, NamedTuple

from prelit_compiler.frontend import services
from prelit_compiler.frontend.closures import ClosureCode
from prelit_compiler.frontend.conversions import for_update
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.iteration import is_counted, length, prepare
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.ir.nodes import Constant
from prelit_compiler.syntax.names import Comprehension, element_of
from prelit_compiler.syntax.scopes import TEMPLATE, Scope
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.values import Typed, compound, static


class Template(NamedTuple):
    """Python text. Every name in it is its own, and `ITEM` is the present element."""

    step: str
    ending: str
    #: Whether its loops are unrolled, since its variables change their types.
    is_unrolled: bool = False
    beginning: str = ""


@intrinsic
def _apply(frame: Frame, function: Typed, *arguments: Typed) -> Typed:
    """A template is inferred as its caller's code, but its own calls must not see overloads."""
    total, item = arguments
    if function.object in (operator.add, operator.mul):
        item = for_update(total, item)
    if frame.dialect.is_numba:
        return frame.apply(services.operate_in_numba, function, total, item)
    return frame.apply(function.object, total, item)


@intrinsic
def _unrolled(frame: Frame, iterable: Typed) -> Typed:
    """A tuple's length is part of its type, so the loops that build one must be unrolled."""
    iterable = prepare(frame, iterable)
    if not is_counted(frame, iterable) or not isinstance(length(frame, iterable), Constant):
        hint = "pass the bound as prelit.Val(n), or fill a prelit.private_array()"
        raise frame.error("the length of this tuple is not known at compile time", hint)
    return compound("unroll", [iterable])


def run_template(frame: Frame, template: Template, iterable: Typed, **values: Typed) -> Typed:
    """`values` are what the template's variables start with."""
    values |= {"APPLY": static(_apply)}
    if template.is_unrolled:
        values["UNROLLED"] = static(_unrolled)
    source, cells = frame.scope.source, {}
    generator = _expression("(EACH for EACH in ITEMS)", frame)
    is_lazy = False
    if isinstance(iterable.type, Compound) and iterable.kind == "generator":
        code: ClosureCode = iterable.type.tag
        source, generator = code.source, code.node
        is_lazy = isinstance(generator, ast.GeneratorExp)
        *captured, iterable = iterable.members
        cells = dict(zip(code.captured, captured, strict=True))
    values["ITEMS"] = prepare(frame, iterable)
    arguments = {_hidden(name): value for name, value in values.items()}
    (function,) = _parse("def template(): pass", frame)
    function.name = TEMPLATE
    function.args.args = [ast.arg(name) for name in arguments]
    function.body = [
        *_parse(template.beginning, frame),
        *_loops(frame, template, generator),
        *_parse(template.ending, frame),
    ]
    scope = Scope(source, function)
    scope.is_lazy |= is_lazy
    cells = {name: cell for name, cell in cells.items() if name not in scope.locals}
    return frame.inference.call_instance(frame, scope, arguments, cells)


def _loops(frame: Frame, template: Template, generator: Comprehension) -> list[ast.stmt]:
    (assignment,) = _parse("ITEM = 0", frame)
    assignment.value = element_of(generator)
    body = [assignment, *_parse(template.step, frame)]
    for clause in reversed(generator.generators):
        for test in reversed(clause.ifs):
            body = [ast.copy_location(ast.If(test, body, []), test)]
        # Python evaluates the first iterable where the generator is made.
        over = _expression("ITEMS", frame) if clause is generator.generators[0] else clause.iter
        if template.is_unrolled:
            unrolled = _expression("UNROLLED()", frame)
            unrolled.args.append(over)
            over = unrolled
        body = [ast.copy_location(ast.For(clause.target, over, body, []), clause.iter)]
    return body


def _hidden(name: str) -> str:
    """A name that no variable of the user's can have."""
    return f"<{name}>"


def _expression(text: str, frame: Frame) -> Any:
    (statement,) = _parse(text, frame)
    return statement.value


def _parse(text: str, frame: Frame) -> list[Any]:
    """Parse a piece of a template as if it stood at the call that is being inferred."""
    statements = ast.parse(text).body
    site = frame.ir.site or frame.inference.definition_site
    for node in (node for statement in statements for node in ast.walk(statement)):
        ast.copy_location(node, site.node)
        site.source.places[node] = site.source.places.get(site.node, 0)
        if isinstance(node, ast.Name):
            node.id = _hidden(node.id)
    return statements
