"""Edges: the look-ups that a compile made, as paths from a root that any process can follow.

An edge is (parent, step, key, mode, description): take `step` with `key` from the value of edge
number `parent`, and find something that fits `description`. Number 0 is the root. What a
description says, and what `mode` changes about it, is up to the compiler.
"""

from __future__ import annotations

import sys
import types
from collections.abc import Callable, Iterable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prelit_cache.methods import Lineage, MethodTable

Description = tuple[Any, ...]
Edge = tuple[int, str, Any, str, Description]
# An object as stored code names it: an edge's number, or "module:name" for a library's object.
Reference = int | str

MISSING: Any = type("Missing", (), {})()
AMBIGUOUS: Any = type("Ambiguous", (), {})()
#: What a step raises when it finds nothing.
NOT_FOUND = AttributeError, LookupError, TypeError, ValueError

# Objects of these kinds are told apart by identity, and later look-ups start from them.
IDENTITY_KINDS = frozenset({"function", "class", "module", "object"})
#: From Python 3.15, what `lazy import` leaves in a module's globals until the name is first used.
LAZY_IMPORT: Any = getattr(types, "LazyImportType", None)


def _global(function: Any, name: str) -> object:
    if name in function.__code__.co_freevars:
        return MISSING
    value = function.__globals__.get(name, MISSING)
    if type(value) is LAZY_IMPORT:
        value = function.__globals__[name] = value.resolve()  # as Python does on reading it
    return function.__builtins__.get(name, MISSING) if value is MISSING else value


def find_cell(function: FunctionType, name: str) -> Any:
    return (function.__closure__ or ())[function.__code__.co_freevars.index(name)]


def default_position(function: FunctionType, name: str) -> int | None:
    """Return a positional parameter's place in `__defaults__`, counted back from its end."""
    code = function.__code__
    position = code.co_varnames.index(name) - code.co_argcount
    return position if position < 0 else None


def _default(function: FunctionType, name: str) -> object:
    position = default_position(function, name)
    if position is None:
        return (function.__kwdefaults__ or {})[name]
    return (function.__defaults__ or ())[position]


def _member(cls: type, name: str) -> object:
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), MISSING)


def _item(container: Any, key: Any) -> object:
    # What a tuple holds is read as native code reads it, whatever its class overrides.
    return tuple.__getitem__(container, key) if isinstance(container, tuple) else container[key]


def is_subclass(cls: type, base: type) -> Any:
    try:
        return issubclass(cls, base)
    except TypeError:  # as a protocol with data members raises
        return MISSING


def find_named(name: str) -> Any:
    module, _, attribute = name.partition(":")
    return getattr(sys.modules.get(module) or __import__(module), attribute)


_STEPS: dict[str, Callable[[Any, Any], object]] = {
    "global": _global,
    "cell": lambda function, name: find_cell(function, name).cell_contents,
    "default": _default,
    "attribute": getattr,
    "member": _member,
    "item": _item,
    "length": lambda container, _: len(container),
    "type": lambda value, _: type(value),
    "address": lambda value, _: value,
    "named": lambda _, name: find_named(name),
    "argument": lambda call, position: call.values[position],
    "function": lambda call, _: call.function,
    "promotion": lambda call, rules: call.promotes_by(rules),
}


def follow(owner: object, step: str, key: object) -> Any:
    """Take one step. Finding nothing is an answer like any other."""
    try:
        return _STEPS[step](owner, key)
    except NOT_FOUND:
        return MISSING


def find_implementation(
    tables: Sequence[MethodTable], function: object, lineages: Sequence[Lineage]
) -> Any:
    from prelit_cache.methods import AmbiguousMethods, dispatch

    try:
        method = dispatch(tables, function, lineages)
    except AmbiguousMethods:
        return AMBIGUOUS
    return MISSING if method is None else method.implementation


class Trail:
    """Edges together with the values that they lead to in this process."""

    def __init__(self, root: object, describe: Callable[[Any, str], Description]) -> None:
        self.edges: list[Edge] = [(0, "root", None, "", ("root",))]
        self.values: list[Any] = [root]
        self.numbers: dict[int, int] = {}
        self._describe = describe

    def extend(self, parent: int, step: str, key: object, mode: str, value: object) -> int:
        """Add the edge that found `value`, and return its number."""
        number = len(self.values)
        if id(value) in self.numbers:
            description: Description = ("same", self.numbers[id(value)])
        else:
            description = self._describe(value, mode)
            if description[0] in IDENTITY_KINDS:
                self.numbers[id(value)] = number
        self.edges.append((parent, step, key, mode, description))
        self.values.append(value)
        return number

    def resolve(self, reference: Reference) -> Any:
        return self.values[reference] if isinstance(reference, int) else find_named(reference)

    def replay(
        self,
        edges: Iterable[Edge],
        tables: Sequence[MethodTable],
        lineage: Callable[[type], Lineage],
    ) -> Edge | None:
        """Follow stored edges, and return the first that fails; the trail then ends with it.

        A "method" step asks the users' `tables` about (function, *argument classes). A
        "subclass" step asks its parent about the class that its key refers to.
        """
        nothing = self._describe(MISSING, "")
        for edge in edges:
            parent, step, key, mode, description = edge
            if step == "subclass":
                value = is_subclass(self.resolve(key), self.values[parent])
            elif step != "method":
                value = follow(self.values[parent], step, key)
            elif tables and any(table.knows(self.resolve(key[0])) for table in tables):
                function, *classes = map(self.resolve, key)
                value = find_implementation(tables, function, list(map(lineage, classes)))
            elif description == nothing:  # about half of all edges
                self.edges.append(edge)
                self.values.append(MISSING)
                continue
            else:
                value = MISSING
            if self.edges[self.extend(parent, step, key, mode, value)] != edge:
                return edge
        return None
