"""Functions and generator expressions that are made inside a kernel.

A closure is a value that holds the variables which it captures. Python reads those when the closure
is called, so its maker brings them up to date whenever it reads the closure. While any other
function has the closure, the maker is not running and they cannot change.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, NamedTuple

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import Instance
from prelit_compiler.frontend.scopes import defaults_of, free_names
from prelit_compiler.frontend.types import UNBOUND, Compound, Typed, compound, static

#: What a closure captures in place of itself.
ITSELF = static(type("Itself", (), {})())


class Code(NamedTuple):
    maker: Instance
    node: Any
    captured: tuple[str, ...]
    defaults: tuple[str, ...]


def make(
    frame: Frame,
    node: ast.FunctionDef | ast.Lambda | ast.GeneratorExp,
    evaluate: Callable[[Frame, ast.expr], Typed],
) -> Typed:
    is_generator = isinstance(node, ast.GeneratorExp)
    defaults = {} if isinstance(node, ast.GeneratorExp) else defaults_of(node)
    names = tuple(sorted(free_names(node) & frame.scope.locals.union(frame.captured)))
    code = Code(frame.instance, node, names, tuple(defaults))
    frame.has_closures = True
    values = [evaluate(frame, default) for default in defaults.values()]
    members = [*_current(frame, code, (code,)), *values]
    return compound("generator" if is_generator else "closure", members, code)


def refresh(frame: Frame, value: Typed, opened: tuple[Code, ...] = ()) -> Typed:
    if not frame.has_closures or not isinstance(value.type, Compound):
        return value
    code = value.type.tag
    if value.kind == "closure" and code.maker is frame.instance:
        if code in opened:
            return ITSELF
        members = [*_current(frame, code, (*opened, code)), *value.members[len(code.captured) :]]
    else:
        members = [refresh(frame, member, opened) for member in value.members]
    return compound(value.kind, members, code)


def _current(frame: Frame, code: Code, opened: tuple[Code, ...]) -> list[Typed]:
    return [
        refresh(frame, frame.variables.get(name, UNBOUND), opened)
        if name in frame.scope.locals
        else frame.captured[name]
        for name in code.captured
    ]
