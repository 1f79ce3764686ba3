"""Find in a package's source the functions that Numba's decorators are meant for.

So a check also knows those that no process has defined: in a factory that was never called, under a
condition that is false, or in a module that cannot be imported.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from itertools import islice
from pkgutil import resolve_name
from typing import Any, NamedTuple

from prelit.numba.drop_in.placeholders import Placeholder
from prelit.precompiling.protocol import Finding
from prelit.precompiling.sources import DECORATOR_NAMES, Module

_KINDS = {
    **{name: name for name in DECORATOR_NAMES},
    **{f"overload{x}": "overload" for x in ("", "_attribute", "_classmethod", "_method")},
    "njit": "jit",
    "intrinsic": "intrinsic",
    "register_jitable": "register_jitable",
}


def declarations_in(modules: Sequence[Module]) -> Iterator[Finding]:
    """Each is "not tried", or else "fails" if the drop-in lacks its decorator."""
    modules = [each for each in modules if each.nodes]
    own = _own_decorators(modules)
    for module in modules:
        yield from _Reader(module, own).below(module.nodes[0], module.name, is_in_jitclass=False)


def _own_decorators(modules: Sequence[Module]) -> dict[str, str]:
    """The package's functions, classes and variables that apply one of Numba's, with its kind."""
    own: dict[str, str] = {}
    pending = [(x, *each) for x in modules if x.may_use_numba() for each in _definitions(x)]
    known = -1
    while len(own) > known:  # one may use another
        known = len(own)
        for module, name, uses in pending:
            if name not in own:
                found = (kind for x in uses for kind in _Reader(module, own).kinds_of(x))
                own.update((name, kind) for kind in islice(found, 1))
    return own


def _definitions(module: Module) -> Iterator[tuple[str, list[ast.expr]]]:
    """Each name that the module defines, and the names that its definition calls or passes on."""
    for node in ast.iter_child_nodes(module.nodes[0]):
        parts: list[Any]
        match node:
            case ast.Assign([ast.Name(name)], value):
                parts = [value]
            case ast.FunctionDef(name) | ast.ClassDef(name):
                parts = [*node.body, *getattr(node, "bases", ())]
            case _:
                continue
        inner = [each for part in parts for each in ast.walk(part)]
        yield name, [each for each in inner if isinstance(each, ast.Name | ast.Attribute)]


class _Reader(NamedTuple):
    module: Module
    own_decorators: dict[str, str]

    def below(self, parent: ast.AST, prefix: str, is_in_jitclass: bool) -> Iterator[Finding]:
        for node in ast.iter_child_nodes(parent):
            if not isinstance(node, ast.FunctionDef | ast.ClassDef):
                yield from self.below(node, prefix, is_in_jitclass)
                continue
            name, line = (
                f"{prefix}.{node.name}",
                min(x.lineno for x in [node, *node.decorator_list]),
            )
            found = [x for each in node.decorator_list for x in self._decorator(each)]
            kind, feature = next(iter(found), ("jitclass" * is_in_jitclass, ""))
            finding = Finding("not tried", name, str(self.module.path), line, kind)
            if feature:
                problem = f"prelit.numba does not support {feature}"
                yield finding._replace(status="fails", problem=problem, place=(finding.file, line))
            elif kind and isinstance(node, ast.FunctionDef):
                yield finding
            if isinstance(node, ast.ClassDef):
                yield from self.below(node, name, kind == "jitclass")
            elif not kind:  # a function within a compiled one is a part of that
                yield from self.below(node, f"{name}.<locals>", is_in_jitclass=False)

    def _decorator(self, decorator: ast.expr) -> Iterator[tuple[str, str]]:
        """The kind of function that it makes, and the feature if the drop-in lacks it."""
        keywords = decorator.keywords if isinstance(decorator, ast.Call) else []
        targets = {ast.unparse(each.value) for each in keywords if each.arg == "target"}
        for meaning in self.module.meanings_of(decorator):
            if not meaning.startswith("numba."):
                continue
            last = meaning.rpartition(".")[2]
            if meaning.startswith("numba.cuda.") or "'cuda'" in targets:
                yield "cuda", "numba.cuda"
            elif _is_lacking(meaning):
                yield last, meaning
            elif last in _KINDS:
                yield _KINDS[last], ""
        yield from ((kind, "") for kind in self.kinds_of(decorator))

    def kinds_of(self, node: ast.expr) -> Iterator[str]:
        """If an expression names a decorator that compiles for the CPU, what it makes."""
        while isinstance(node, ast.Call):
            node = node.func
        package = self.module.name.partition(".")[0]
        local = [f"{self.module.name}.{ast.unparse(node)}"]
        for meaning in (imported := self.module.meanings_of(node)) or local:
            root, *others = meaning.split(".")
            is_numbas = imported and root in ("numba", package) and "cuda" not in others
            if is_numbas and others and others[-1] in DECORATOR_NAMES:
                yield _KINDS[others[-1]]
            elif root == package:  # it may be a method, as in `@Wrapper.of(...)`
                yield from filter(None, map(self.own_decorators.get, others[-2:]))


def _is_lacking(name: str) -> bool:
    try:
        return isinstance(resolve_name(f"prelit.{name}"), Placeholder)
    except (ImportError, AttributeError):
        return True
