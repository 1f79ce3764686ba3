"""Method tables and multiple dispatch over a flat stack of them.

An argument is given as its *lineage*: the classes that it matches, most specific first. The first
table with a match wins. Within a table the most specific method does, so the order of
registration never matters.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Lineage = tuple[type, ...]


class Method:
    """An implementation for some argument classes; with `variadic`, for any further ones too."""

    __slots__ = ("classes", "function", "implementation", "namespace", "spec", "variadic")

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

    @property
    def is_current(self) -> bool:
        return self.namespace.get("__spec__") is self.spec

    def distances(self, lineages: Sequence[Lineage]) -> list[int] | None:
        """Return how far up each lineage this method matches, or None if it does not."""
        extra = len(lineages) - len(self.classes)
        if extra < 0 or (extra and not self.variadic):
            return None
        try:
            found = [line.index(cls) for cls, line in zip(self.classes, lineages, strict=False)]
        except ValueError:
            return None
        return [*found, *map(len, lineages[len(self.classes) :]), self.variadic]

    def __str__(self) -> str:
        classes = ", ".join(cls.__name__ for cls in self.classes)
        return f"{_origin(self.implementation)}({classes})"


def _origin(implementation: Any) -> str:
    return f"{implementation.__module__}.{getattr(implementation, '__qualname__', '?')}"


class AmbiguousMethods(Exception):
    def __init__(self, methods: Iterable[Method]) -> None:
        super().__init__(" and ".join(sorted(map(str, methods))))


class MethodTable:
    def __init__(self, name: str) -> None:
        self.name = name
        # By identity, as functions need not be hashable; each method keeps its function alive.
        self._methods: dict[int, list[Method]] = {}

    def __bool__(self) -> bool:
        return bool(self._methods)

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
        kept = [
            method
            for method in self._methods.get(id(function), ())
            if (method.classes, method.variadic) != (classes, variadic)
            or method.namespace.get("__name__") != namespace.get("__name__")
        ]
        added = Method(function, classes, implementation, variadic, namespace)
        self._methods[id(function)] = [*(method for method in kept if method.is_current), added]

    def methods(self, function: object) -> list[Method]:
        return [method for method in self._methods.get(id(function), ()) if method.is_current]

    def knows(self, function: object) -> bool:
        return id(function) in self._methods

    def find(self, function: object, lineages: Sequence[Lineage]) -> Method | None:
        matches = [
            (distances, method)
            for method in self.methods(function)
            if (distances := method.distances(lineages)) is not None
        ]
        best = [
            method
            for distances, method in matches
            if not any(_is_closer(other, distances) for other, _ in matches)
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
