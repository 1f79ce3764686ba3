"""Find how far a stencil reaches, from the constant indices in its kernel's text."""

from __future__ import annotations

import ast
from collections.abc import Collection
from types import FunctionType
from typing import Any

from prelit.numba.errors import NumbaValueError
from prelit_cache.edges import MISSING, follow
from prelit_cache.keys.source import find_definition


def find_neighborhood(kernel: FunctionType, arrays: Collection[str]) -> tuple[tuple[int, int], ...]:
    """The lowest and the highest offset on each axis."""
    nodes = list(ast.walk(find_definition(kernel).node))
    stores = [x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)]
    definitions = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name) and stores.count(target.id) == 1
    }

    def value_of(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int(value)):
                return value
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return value_of(operand) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                return value_of(left) + value_of(right) * (-1 if isinstance(sign, ast.Sub) else 1)
            case ast.Tuple(items):
                return tuple(map(value_of, items))
            case ast.Name(name) if name in definitions:
                return value_of(definitions[name])
            case ast.Name(name) if name not in kernel.__code__.co_varnames:
                step = "cell" if name in kernel.__code__.co_freevars else "global"
                if (found := follow(kernel, step, name)) is not MISSING:
                    return found
        raise NumbaValueError(
            "stencil kernel index is not constant, 'neighborhood' option required"
        )

    offsets = []
    for node in nodes:
        if isinstance(node, ast.Subscript) and getattr(node.value, "id", None) in arrays:
            if not isinstance(node.ctx, ast.Load):
                raise NumbaValueError(
                    "Assignments to arrays passed to stencil kernels is not allowed."
                )
            index = value_of(node.slice)
            offsets.append(index if isinstance(index, tuple) else (index,))
    if not offsets:
        raise NumbaValueError("Stencil kernel with no accesses to relatively indexed arrays.")
    if len(set(map(len, offsets))) > 1:
        raise NumbaValueError("Stencil index does not match array dimensionality.")
    return tuple((min(0, *axis), max(0, *axis)) for axis in zip(*offsets, strict=True))
