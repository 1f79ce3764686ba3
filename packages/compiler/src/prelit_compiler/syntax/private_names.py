"""Python renames `__x` to `_C__x` throughout the text of a class `C`, but not in syntax trees."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable
from itertools import pairwise
from types import CodeType
from typing import TypeVar

Node = TypeVar("Node", bound=ast.AST)

# The keywords of a call are not renamed.
_NAME_FIELDS = {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg", ast.FunctionDef: "name"}


def class_around(code: CodeType) -> str:
    """The name of the innermost class whose text holds the function, or nothing."""
    pairs = pairwise(code.co_qualname.split("."))
    classes = [outer for outer, inner in pairs if outer.isidentifier() and inner != "<locals>"]
    return classes[-1] if classes else ""


def _is_private(node: ast.AST) -> bool:
    name = getattr(node, _NAME_FIELDS[type(node)]) if type(node) in _NAME_FIELDS else ""
    return name.startswith("__") and not name.endswith("__")


def has_private_names(nodes: Iterable[ast.AST]) -> bool:
    return any(map(_is_private, nodes))


def mangled(function: Node, class_name: str) -> Node:
    """Return a copy of a function's tree, with its private names as Python compiles them."""
    function = copy.deepcopy(function)
    if prefix := class_name.lstrip("_"):
        for node in ast.walk(function):
            if node is not function and _is_private(node):
                field = _NAME_FIELDS[type(node)]
                setattr(node, field, f"_{prefix}{getattr(node, field)}")
    return function
