"""The names that a piece of syntax assigns, uses and takes from the scopes around it."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from prelit_cache.keys.source import FunctionNode

Names = frozenset[str]
Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp
_NESTED = FunctionNode | Comprehension
#: Nothing inside these runs in the scope around them.
_CLOSED = ast.Name | ast.Constant | Comprehension
#: Fields that only say which kind of access or operator their node is.
_TAGS = frozenset({"ctx", "op", "ops"})


def parameter_names(arguments: ast.arguments) -> list[str]:
    """The parameters in the order of a code object's: positional, keyword-only, then `*args`."""
    starred = [each for each in (arguments.vararg, arguments.kwarg) if each]
    ordered = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]
    return [parameter.arg for parameter in ordered]


def body_of(node: FunctionNode) -> list[ast.stmt]:
    if isinstance(node, ast.Lambda):
        return [ast.copy_location(ast.Return(node.body), node.body)]
    return node.body


def defaults_of(node: FunctionNode) -> dict[str, ast.expr]:
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(reversed(positional), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return {parameter.arg: default for parameter, default in pairs if default is not None}


def element_of(node: Comprehension) -> ast.expr:
    """What a comprehension computes each time. For a dict, that is a pair."""
    if isinstance(node, ast.DictComp):
        return ast.copy_location(ast.Tuple([node.key, node.value], ast.Load()), node)
    return node.elt


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Walk the nodes that run in one scope, without entering nested ones or annotations."""
    pending: list[object] = list(roots)
    while pending:
        node = pending.pop()
        if not isinstance(node, ast.AST):
            pending += node if isinstance(node, list) else ()
            continue
        yield node
        if isinstance(node, _CLOSED):
            continue
        if isinstance(node, FunctionNode):
            pending += [*defaults_of(node).values(), *getattr(node, "decorator_list", ())]
        elif isinstance(node, ast.AnnAssign):
            pending += node.target, node.value
        else:
            pending += [getattr(node, name, None) for name in node._fields if name not in _TAGS]


def assigned_names(roots: Iterable[ast.AST]) -> Names:
    return frozenset(
        node.id if isinstance(node, ast.Name) else str(node.name)
        for node in own_nodes(roots)
        if isinstance(node, ast.FunctionDef)
        or (isinstance(node, ast.ExceptHandler) and node.name)
        or (isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load))
    )


def used_names(roots: Iterable[ast.AST]) -> Names:
    names: set[str] = set()
    for node in own_nodes(roots):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            names.add(node.target.id)
        elif isinstance(node, _NESTED):
            names |= free_names(node)
    return frozenset(names)


def free_names(node: FunctionNode | Comprehension) -> Names:
    if isinstance(node, Comprehension):
        targets = assigned_names(clause.target for clause in node.generators)
        return used_names(ast.iter_child_nodes(node)) - targets | used_names(
            [node.generators[0].iter]
        )
    body = body_of(node)
    return used_names(body) - assigned_names(body) - set(parameter_names(node.args))
