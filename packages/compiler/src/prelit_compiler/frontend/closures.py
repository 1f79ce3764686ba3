"""Functions and generator expressions that are made inside a kernel.

A closure is a value that holds a *cell* for each variable that it captures. Python reads a cell
when the closure is called, so the function that owns the variable brings its cells up to date
whenever it reads or passes on a value. While any other function runs, they cannot change.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, NamedTuple

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import Instance
from prelit_compiler.syntax.names import (
    Comprehension,
    assigned_names,
    defaults_of,
    element_of,
    free_names,
)
from prelit_compiler.syntax.scopes import Source
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.values import UNBOUND, Typed, compound, static

#: What a closure captures in place of itself.
ITSELF = static(type("Itself", (), {})())


class ClosureCode(NamedTuple):
    """After the cells, a closure holds its defaults, and a generator its first iterable."""

    source: Source
    node: Any
    captured: tuple[str, ...]
    defaults: tuple[str, ...]


class Variable(NamedTuple):
    """Whose variable a cell holds."""

    owner: Instance
    name: str


def make(
    frame: Frame,
    node: ast.FunctionDef | ast.Lambda | Comprehension,
    evaluate: Callable[[Frame, ast.expr], Typed],
) -> Typed:
    if isinstance(node, Comprehension):
        if assigned_names(
            [element_of(node), *(x for clause in node.generators for x in clause.ifs)]
        ):
            raise frame.error("`:=` is not supported in a generator expression or a comprehension")
        kind, evaluated = "generator", {"<ITEMS>": node.generators[0].iter}
    else:
        kind, evaluated = "closure", defaults_of(node)
    names = tuple(sorted(free_names(node) & frame.scope.locals.union(frame.captured)))
    frame.has_closures = True
    values = [evaluate(frame, each) for each in evaluated.values()]
    cells = [
        _cell(frame, name, ()) if name in frame.scope.locals else frame.captured[name]
        for name in names
    ]
    return compound(
        kind, [*cells, *values], ClosureCode(frame.scope.source, node, names, tuple(evaluated))
    )


def refresh(frame: Frame, value: Typed, opened: tuple[str, ...] = ()) -> Typed:
    if not frame.has_closures or not isinstance(value.type, Compound):
        return value
    frame.spend()
    if value.kind == "cell" and value.type.tag.owner is frame.instance:
        return _cell(frame, value.type.tag.name, opened)
    members = [refresh(frame, member, opened) for member in value.members]
    return compound(value.kind, members, value.type.tag)


def read(cell: Typed) -> Typed:
    """The value in a cell. Where that holds `ITSELF` in the same cell, it is put in once more.

    A nested function that calls itself thus passes on the same cells that it was given.
    """
    assert isinstance(cell.type, Compound)
    variable = cell.type.tag

    def unfold(value: Typed) -> Typed:
        if not isinstance(value.type, Compound):
            return value
        if value.kind == "cell" and value.type.tag == variable:
            return cell if value.type.members == (ITSELF.type,) else value
        return compound(value.kind, list(map(unfold, value.members)), value.type.tag)

    return unfold(cell.members[0])


def require_fixed(frame: Frame, value: Typed, is_used_at_once: bool = False) -> None:
    """Refuse a closure whose variables may change, since `refresh` cannot reach where it is going.

    If it `is_used_at_once`, only an assignment further down matters.
    """
    pending = [value.type]
    for type_ in pending:
        if not isinstance(type_, Compound):
            continue
        pending += type_.members
        if type_.kind == "cell":
            owner, name = type_.tag
            site = frame.ir.site if is_used_at_once and owner is frame.instance else None
            if owner.scope.may_change(name, site.node if site else None):
                problem = (
                    f"`{name}` may change while a generator or a stored function still reads it"
                )
                raise frame.error(problem, "pass it as an argument, or as a default")


def _cell(frame: Frame, name: str, opened: tuple[str, ...]) -> Typed:
    value = frame.variables.get(name, UNBOUND)
    value = ITSELF if name in opened else refresh(frame, value, (*opened, name))
    return compound("cell", [value], Variable(frame.instance, name))
