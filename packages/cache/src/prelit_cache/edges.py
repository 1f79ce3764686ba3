"""Edges: the look-ups that a compile made, as paths from a root that any process can follow.

The edges of one compile are numbered in the order in which they were found. Number 0 is the root.
"""

from __future__ import annotations

import sys
import types
from collections import _tuplegetter  # type: ignore[attr-defined]
from collections.abc import Callable, Iterable, Sequence
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prelit_cache.methods import Lineage, MethodTable

#: An `Edge` as plain tuples, which is how the store keeps it.
StoredEdge = tuple[int, str, Any, str, tuple[Any, ...]]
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


def field(position: int) -> Any:
    """Name an item of a tuple's subclass as a NamedTuple does, which takes 0.2 ms to define."""
    return _tuplegetter(position, None)


class Description(tuple[Any, ...]):
    """What compiled code may assume about a value: a kind, and then details.

    The compiler defines the kinds, apart from "root" and "same". The second stands for the very
    object that an earlier edge found. What is "named" must be so in every mode.
    """

    __slots__ = ()
    kind: str = field(0)
    #: Of the kind "same": the number of that earlier edge.
    first_edge: int = field(1)

    @property
    def details(self) -> tuple[Any, ...]:
        return self[1:]


class Edge(tuple[Any, ...]):
    """Taking `step` with `key` from the value of edge number `parent` finds what `target` says.

    `mode` tells the compiler how to describe that value, and `target` is its `Description`.
    """

    __slots__ = ()
    parent: int = field(0)
    step: str = field(1)
    key: Any = field(2)
    mode: str = field(3)
    target: Any = field(4)

    def stored(self) -> StoredEdge:
        return self.parent, self.step, self.key, self.mode, tuple(self.target)


_ROOT = Edge((0, "root", None, "", Description(("root",))))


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
    return getattr(sys.modules.get(module) or __import__(module, fromlist=[attribute]), attribute)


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
    "contained": lambda call, key: call.contained(*key),
    "nogil": lambda call, _: call.owner.is_nogil,
    "mentioned": lambda value, position: value._mentioned_objects[position],
    "promotion": lambda call, rules: call.promotes_by(rules),
}


def follow(owner: object, step: str, key: object) -> Any:
    """Take one step. Finding nothing is an answer like any other."""
    try:
        return _STEPS[step](owner, key)
    except NOT_FOUND:
        return MISSING


def with_objects(question: Any, replace: Callable[[Any], Any]) -> Any:
    """Replace `x` in each pair ("object", x) within nested tuples. An edge holds references."""
    if type(question) is not tuple:
        return question
    if len(question) == 2 and question[0] == "object":
        return "object", replace(question[1])
    return tuple([with_objects(x, replace) if type(x) is tuple else x for x in question])


def find_implementation(
    tables: Sequence[MethodTable], function: object, lineages: Sequence[Lineage]
) -> Any:
    from prelit_cache.methods import AmbiguousMethods, dispatch

    try:
        method = dispatch(tables, function, lineages)
    except AmbiguousMethods:
        return AMBIGUOUS
    return MISSING if method is None else method.implementation


class EdgeGraph:
    """Edges together with the values that they lead to in this process."""

    def __init__(self, root: object, describe: Callable[[Any, str], Description]) -> None:
        self.edges: list[Edge] = [_ROOT]
        self.values: list[Any] = [root]
        #: By its id, the first edge to each object that is told apart by identity.
        self.numbers: dict[int, int] = {}
        #: By the number of such an edge to a function, the code that it had when it was described.
        self.codes: dict[int, CodeType] = {}
        self._describe = describe
        #: By their ids, the libraries' objects so far. Most helpers use the same few.
        self._named: dict[int, Description] = {}

    def extend(self, parent: int, step: str, key: object, mode: str, value: object) -> int:
        """Add the edge that found `value`, and return its number."""
        number, identity = len(self.values), id(value)
        if identity in self.numbers:
            target = Description(("same", self.numbers[identity]))
        elif identity in self._named:
            target = self._named[identity]
        else:
            if type(value) is FunctionType:
                self.codes[number] = value.__code__
            target = self._describe(value, mode)
            if target.kind in IDENTITY_KINDS:
                self.numbers[identity] = number
            elif target.kind == "named":
                self._named[identity] = target
        self.edges.append(Edge((parent, step, key, mode, target)))
        self.values.append(value)
        return number

    def stored(self) -> tuple[StoredEdge, ...]:
        """The edges that `replay` takes, which are all but the root."""
        return tuple(edge.stored() for edge in self.edges[1:])

    def resolve(self, reference: Reference) -> Any:
        return self.values[reference] if isinstance(reference, int) else find_named(reference)

    def replay(
        self,
        edges: Iterable[StoredEdge],
        tables: Sequence[MethodTable],
        lineage: Callable[[type], Lineage],
    ) -> StoredEdge | None:
        """Follow stored edges, and return the first that fails. The graph then ends at its step.

        A "method" step asks the users' `tables` about (function, *argument classes). A
        "subclass" step asks its parent about the class that its key refers to, and a "question"
        step puts its key to its parent's method `_answer`.
        """
        nothing = self._describe(MISSING, "")
        for edge in edges:
            parent, step, key, mode, expected = edge
            if step == "subclass":
                value = is_subclass(self.resolve(key), self.values[parent])
            elif step == "question":
                value = self.values[parent]._answer(with_objects(key, self.resolve))
            elif step != "method":
                value = follow(self.values[parent], step, key)
            elif tables and any(table.knows(self.resolve(key[0])) for table in tables):
                function, *classes = map(self.resolve, key)
                value = find_implementation(tables, function, list(map(lineage, classes)))
            elif expected == nothing:  # a short cut, since about half of all edges are such
                self.edges.append(Edge((parent, step, key, mode, nothing)))
                self.values.append(MISSING)
                continue
            else:
                value = MISSING
            if self.edges[self.extend(parent, step, key, mode, value)] != edge:
                return edge
        return None
