"""Follow paths through live Python objects, and number them as the edges of one compile."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from prelit_abi.describe import ARGUMENT, CONSTANT, VARYING, Describer, describe, lineage
from prelit_abi.library_names import library_name
from prelit_cache.edges import (
    IDENTITY_KINDS,
    MISSING,
    EdgeGraph,
    Reference,
    find_implementation,
    follow,
    is_subclass,
    with_objects,
)
from prelit_cache.methods import MethodTable
from prelit_compiler.frontend.changes import Changes, StringArguments
from prelit_compiler.types.objects import Static


class Path(NamedTuple):
    """A step from a known object, from the end of another path, or (None) from the launch.

    Typed IR names paths and never edge numbers, so that later compiles can share it.
    """

    owner: Static | Path | None
    step: str
    key: Any = None
    mode: str = CONSTANT

    def __str__(self) -> str:
        if isinstance(self.owner, Path):
            return f"{self.owner}.{self.key}"
        return self.step if self.key is None else f"{self.step} {self.key}"


class Recorder:
    def __init__(
        self,
        root: object,
        user_tables: Sequence[MethodTable],
        changes: Changes | None = None,
        describe: Describer = describe,
        strings: StringArguments | None = None,
    ) -> None:
        """Without `strings`, each string is a constant."""
        self._changes, self.strings = changes, strings
        self.graph = EdgeGraph(root, describe)
        self._user_tables = user_tables
        self._numbers: dict[object, int | None] = {}

    def reference(self, value: object) -> Reference | None:
        """Name an object for stored code, if it is a library's or an edge has led to it."""
        return library_name(value) or self.graph.numbers.get(id(value))

    def number(self, path: Path) -> int | None:
        """Follow a path, once for each compile. A dispatch that no user can affect has no edge."""
        # Whoever asks, a dispatch has one answer; the first to ask is named in explanations.
        memory = path.key if path.step == "method" else path
        if memory not in self._numbers:
            self._numbers[memory] = self._follow(path)
        return self._numbers[memory]

    def value(self, path: Path) -> Any:
        number = self.number(path)
        return MISSING if number is None else self.graph.values[number]

    def is_despecialised(self, path: Path) -> bool:
        return self.graph.edges[self.number(path) or 0].mode == VARYING

    def finding(self, path: Path) -> object:
        """All that inference can have learnt at the end of a path, in a form that compares."""
        number = self.number(path)
        description = describe(MISSING, "") if number is None else self.graph.edges[number].target
        if description.kind == "same" or description.kind in IDENTITY_KINDS:
            return Static(self.value(path))
        return description

    def _follow(self, path: Path) -> int | None:
        parent, key = self._parent(path.owner), path.key
        if path.step == "subclass":
            value, key = is_subclass(key, self.graph.values[parent]), self.reference(key)
        elif path.step == "question":
            value = self.graph.values[parent]._answer(with_objects(key, lambda each: each.value))
            key = with_objects(key, lambda each: self.reference(each.value))
        elif path.step != "method":
            value = follow(self.graph.values[parent], path.step, key)
        else:
            function, classes = key[0].value, key[1:]
            key = tuple(map(self.reference, (function, *classes)))
            if None in key:
                return None
            value = find_implementation(self._user_tables, function, list(map(lineage, classes)))
        mode = path.mode
        is_string = type(value) is str
        if is_string and mode == ARGUMENT and self.strings is not None and value in self.strings:
            mode = VARYING
        elif self._changes is not None and not (is_string and self.strings is None):
            mode = self._changes.mode_for(self.graph.edges, (parent, path.step, key, mode), value)
        return self.graph.extend(parent, path.step, key, mode, value)

    def _parent(self, owner: Static | Path | None) -> int:
        if isinstance(owner, Static):
            reference = self.reference(owner.value)
            if not isinstance(reference, str):
                return reference or 0
            owner = Path(None, "named", reference)
        return (self.number(owner) or 0) if owner else 0
