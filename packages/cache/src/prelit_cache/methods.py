"""Method tables and multiple dispatch over a flat stack of them.

An argument is given as its *lineage*: the classes that it matches, most specific first. The first
table with a match wins. Within a table the most specific method does, so the order of
registration never matters.
"""

from __future__ import annotations

import sys
from _weakref import ref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any

Lineage = tuple[type, ...]


class Method:
    """An implementation for some argument classes; with `variadic`, for any further ones too."""

    __slots__ = (
        "classes",
        "function",
        "homes",
        "implementation",
        "module",
        "namespace",
        "spec",
        "variadic",
    )

    def __init__(
        self,
        function: object,
        classes: tuple[type, ...],
        implementation: Any,
        variadic: bool,
        namespace: Mapping[str, Any],
    ) -> None:
        self.function = function
        self.classes = classes
        self.implementation = implementation
        self.variadic = variadic
        # Reloading a module gives it a new spec, which retires the methods that it added before.
        self.namespace = namespace
        self.spec = namespace.get("__spec__")
        #: The name of its own module, if a new import of that can retire it.
        self.module: str | None = None
        #: Then also the name and spec of each module that its function and classes are in.
        self.homes: list[tuple[str, Any]] = []
        own = str(namespace.get("__name__"))
        homes = {str(getattr(each, "__module__", None)) for each in (function, *classes)}
        if self.spec is not None and _imported_spec(own) is self.spec and own not in homes:
            self.module = own
            self.homes = [(name, _imported_spec(name)) for name in sorted(homes)]

    @property
    def is_current(self) -> bool:
        return self.namespace.get("__spec__") is self.spec and not self._is_superseded()

    def retire(self) -> None:
        self.spec = object()  # which its namespace can never hold

    def _is_superseded(self) -> bool:
        """Whether its module was dropped from `sys.modules` and has been imported anew.

        If its function or a class went the same way, only old code can call it, and that keeps it.
        """
        return self._has_new_module() and not any(_is_imported_anew(*x) for x in self.homes)

    def _has_new_module(self) -> bool:
        return self.module is not None and _is_imported_anew(self.module, self.spec)

    def deciding_items(self) -> list[tuple[Mapping[str, Any], str]]:
        """The items of dicts that `is_current` depends on, for a launch to guard."""
        modules = [] if self.module is None else [self.module]
        if self._has_new_module():
            modules += [name for name, _ in self.homes]
        return [(self.namespace, "__spec__"), *((sys.modules, name) for name in modules)]

    def distances(self, lineages: Sequence[Lineage]) -> list[int]:
        """Return how far up each of the lineages that it matches this method's class is."""
        found = [line.index(cls) for cls, line in zip(self.classes, lineages, strict=False)]
        return [*found, *map(len, lineages[len(self.classes) :]), self.variadic]

    def __str__(self) -> str:
        classes = ", ".join(cls.__name__ for cls in self.classes)
        return f"{_origin(self.implementation)}({classes})"


def _imported_spec(name: str) -> Any:
    module = sys.modules.get(name)
    if not issubclass(type(module), ModuleType):
        return None
    # Asking a lazy module in the usual way would make it load itself.
    return object.__getattribute__(module, "__dict__").get("__spec__")


def _is_imported_anew(name: str, spec: Any) -> bool:
    """A stand-in with no spec, or another script that runs as `__main__`, is no new import."""
    present = _imported_spec(name)
    if present is None or present is spec:
        return False
    return bool(getattr(present, "name", None) == getattr(spec, "name", None))


def _origin(implementation: Any) -> str:
    return f"{implementation.__module__}.{getattr(implementation, '__qualname__', '?')}"


class AmbiguousMethods(Exception):
    def __init__(self, methods: Iterable[Method]) -> None:
        super().__init__(" and ".join(sorted(map(str, methods))))


class _Node:
    """The methods of a function whose classes start alike. Look-ups pass by all other branches."""

    __slots__ = ("__weakref__", "children", "methods")

    def __init__(self) -> None:
        self.children: dict[type, _Node] = {}
        self.methods: dict[tuple[bool, object], Method] = {}  # by variadic, and by module

    def reachable(self, lineages: Sequence[Lineage]) -> Iterator[Method]:
        yield from list(self.methods.values())
        for cls in lineages[0] if lineages else ():
            if cls in self.children:
                yield from self.children[cls].reachable(lineages[1:])


class MethodTable:
    def __init__(self, name: str) -> None:
        self.name = name
        # By identity, as functions need not be hashable; each method keeps its function alive.
        self._functions: dict[int, ref[_Node]] = {}
        self._kept: dict[int, _Node] = {}

    def __bool__(self) -> bool:
        return bool(self._functions)

    def add(
        self,
        function: object,
        classes: tuple[type, ...],
        implementation: Any,
        variadic: bool = False,
        namespace: Mapping[str, Any] | None = None,
    ) -> None:
        """Add a method. It replaces one that the same module added for the same classes.

        `namespace` is the globals of that module, by default the implementation's own.
        """
        namespace = namespace or getattr(implementation, "__globals__", None) or {}
        node = self._root(function) or _Node()
        self.keep(function, node)
        for cls in classes:
            node = node.children.setdefault(cls, _Node())
        method = Method(function, classes, implementation, variadic, namespace)
        node.methods[variadic, namespace.get("__name__")] = method

    def keep(self, function: object, methods: _Node) -> None:
        """Hold a function's methods for as long as the table lives. This undoes `hand_over`."""
        key, functions = id(function), self._functions
        self._kept[key] = methods
        if self._root(function) is not methods:
            functions[key] = ref(methods, lambda _: functions.pop(key, None))

    def hand_over(self, function: object) -> _Node:
        """Return a function's methods, which from now on last only while the caller holds them."""
        methods = self._root(function)
        assert methods is not None
        self._kept.pop(id(function), None)
        return methods

    def _root(self, function: object) -> _Node | None:
        reference = self._functions.get(id(function))
        return reference() if reference else None

    def methods(self) -> list[Method]:
        nodes = [root for each in self._functions.copy().values() if (root := each())]
        for node in nodes:  # which grows
            nodes += node.children.values()
        return [each for node in nodes for each in list(node.methods.values()) if each.is_current]

    def knows(self, function: object) -> bool:
        return id(function) in self._functions

    def fitting(self, function: object, lineages: Sequence[Lineage]) -> list[Method]:
        """The methods for these arguments, whether or not they are still current."""
        root = self._root(function)
        return [
            method
            for method in (root.reachable(lineages) if root else ())
            if method.variadic or len(method.classes) == len(lineages)
        ]

    def matches(self, function: object, lineages: Sequence[Lineage]) -> list[Method]:
        return [method for method in self.fitting(function, lineages) if method.is_current]

    def find(self, function: object, lineages: Sequence[Lineage]) -> Method | None:
        matches = {each: each.distances(lineages) for each in self.matches(function, lineages)}
        best = [
            method
            for method, distances in matches.items()
            if not any(_is_closer(other, distances) for other in matches.values())
        ]
        if len(best) > 1:
            raise AmbiguousMethods(best)
        return best[0] if best else None


def _is_closer(first: list[int], second: list[int]) -> bool:
    return first != second and all(a <= b for a, b in zip(first, second, strict=True))


def dispatch(
    stack: Iterable[MethodTable], function: object, lineages: Sequence[Lineage]
) -> Method | None:
    for table in stack:
        method = table.find(function, lineages)
        if method is not None:
            return method
    return None
