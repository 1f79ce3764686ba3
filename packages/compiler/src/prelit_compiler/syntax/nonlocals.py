"""Keep on the heap each variable that a nested function assigns with `nonlocal`.

A closure holds copies of the variables that it reads, so it cannot change them. Such a variable
`x` therefore becomes a list of at most one item, and each use of it becomes `x[Content("x")]`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from prelit_cache.keys.source import FunctionNode
from prelit_compiler.syntax.names import (
    Comprehension,
    Names,
    assigned_names,
    body_of,
    own_nodes,
    parameter_names,
)


class Content:
    """As an index, it stands for the value of the variable that the list holds."""

    def __init__(self, name: str) -> None:
        self.name = name


def move_to_heap(function: FunctionNode, places: dict[ast.AST, int]) -> None:
    """Rewrite the tree. Each new node gets the place in the source of the one that it serves."""
    _Rewriter(places).visit(function)


def _own_variables(function: FunctionNode) -> Names:
    body = body_of(function)
    declared = (x.names for x in own_nodes(body) if isinstance(x, ast.Nonlocal))
    return assigned_names(body).union(parameter_names(function.args)).difference(*declared)


def _declarations_within(function: FunctionNode) -> Iterator[tuple[str, ast.Nonlocal]]:
    """What the nested functions declare of this function's variables, or of outer ones."""
    for inner in own_nodes(body_of(function)):
        if isinstance(inner, ast.FunctionDef):
            for node in own_nodes(inner.body):
                if isinstance(node, ast.Nonlocal):
                    yield from ((name, node) for name in node.names)
            own = _own_variables(inner)
            yield from (pair for pair in _declarations_within(inner) if pair[0] not in own)


def _bound_without_target(function: FunctionNode) -> set[str | None]:
    """`def`, `except ... as` and `:=` take only a plain name, and so not a subscript."""
    names: set[str | None] = set()
    for node in ast.walk(function):
        if isinstance(node, ast.FunctionDef | ast.ExceptHandler) and node is not function:
            names.add(node.name)
        elif isinstance(node, ast.NamedExpr):
            names.add(node.target.id)
    return names


class _Rewriter(ast.NodeTransformer):
    def __init__(self, places: dict[ast.AST, int]) -> None:
        self._places = places
        self._moved: Names = frozenset()

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.Name) and node.id in self._moved:
            content: Any = Content(node.id)
            holder, index = ast.Name(node.id, ast.Load()), ast.Constant(content)
            return self._in_place_of(node, ast.Subscript(holder, index, node.ctx))
        if isinstance(node, ast.Nonlocal) and self._moved.issuperset(node.names):
            return self._in_place_of(node, ast.Pass())
        if isinstance(node, FunctionNode):
            return self._function(node)
        if isinstance(node, Comprehension):
            return self._comprehension(node)
        return self.generic_visit(node)

    def _function(self, node: Any) -> Any:
        # Its defaults and decorators belong to the scope around it.
        self.generic_visit(node.args)
        node.decorator_list = list(map(self.visit, getattr(node, "decorator_list", ())))
        own, outer = _own_variables(node), self._moved
        movable = own - _bound_without_target(node)
        moved = {name: where for name, where in _declarations_within(node) if name in movable}
        self._moved = (outer - own).union(moved)
        if isinstance(node, ast.Lambda):
            node.body = self.visit(node.body)
        else:
            first = [self._new_holder(node, name, where) for name, where in moved.items()]
            node.body = [*first, *map(self.visit, node.body)]
        self._moved = outer
        return node

    def _new_holder(self, function: FunctionNode, name: str, declaration: ast.Nonlocal) -> ast.AST:
        is_given = name in parameter_names(function.args)
        holder = ast.List([ast.Name(name, ast.Load())] if is_given else [], ast.Load())
        assignment = ast.Assign([ast.Name(name, ast.Store())], holder)
        self._in_place_of(declaration, assignment)
        # A list's position tells it from others, as the types of their items are settled.
        holder.col_offset += declaration.names.index(name)
        return assignment

    def _comprehension(self, node: Any) -> Any:
        first, outer = node.generators[0], self._moved
        iterable, first.iter = self.visit(first.iter), ast.Constant(None)
        self._moved = outer - assigned_names(clause.target for clause in node.generators)
        self.generic_visit(node)
        first.iter, self._moved = iterable, outer
        return node

    def _in_place_of(self, old: ast.AST, new: ast.AST) -> ast.AST:
        for node in ast.walk(new):
            ast.copy_location(node, old)
            if old in self._places:
                self._places[node] = self._places[old]
        return new
