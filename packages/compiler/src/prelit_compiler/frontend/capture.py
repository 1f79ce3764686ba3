"""Look things up in live Python objects. This is the only way, and each look-up is an edge."""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

from prelit_cache.edges import MISSING, Reference, Trail, find_implementation, follow
from prelit_cache.methods import MethodTable
from prelit_compiler.frontend.types import (
    NUMBERS,
    REFERENCE,
    Array,
    Struct,
    Type,
    Typed,
    compound,
    element_of,
    literal,
    static,
)
from prelit_compiler.ir.nodes import GLOBAL, OBJECT, Value
from prelit_compiler.specialisation import ADDRESS
from prelit_compiler.values import (
    CELL,
    CONSTANT,
    MAXIMUM_NESTING,
    describe,
    library_name,
    lineage,
    parts,
)

if TYPE_CHECKING:
    from prelit_compiler.frontend.frame import Frame


class Recorder:
    def __init__(self, root: object, user_tables: Sequence[MethodTable]) -> None:
        self.trail = Trail(root, describe)
        self._user_tables = user_tables
        self._numbers: dict[tuple[int, str, Any], int] = {}

    def edge(self, parent: int, step: str, key: Any, mode: str = CONSTANT) -> int:
        """Follow one step, once for each compile, and return the edge's number."""
        if (parent, step, key) not in self._numbers:
            value = follow(self.trail.values[parent], step, key)
            self._numbers[parent, step, key] = self.trail.extend(parent, step, key, mode, value)
        return self._numbers[parent, step, key]

    def reference(self, value: object) -> Reference | None:
        """Name an object for stored code, if it is a library's or an edge has led to it."""
        return library_name(value) or self.trail.numbers.get(id(value))

    def owner(self, value: object) -> int | None:
        reference = self.reference(value)
        return self.edge(0, "named", reference) if isinstance(reference, str) else reference

    def user_method(self, function: object, classes: Sequence[type]) -> Any:
        """Ask the users' tables, and record the answer for these concrete classes."""
        key = tuple(map(self.reference, (function, *classes)))
        if None in key:  # the compiler's own object, which no user can have named
            return MISSING
        if (0, "method", key) not in self._numbers:
            method = find_implementation(self._user_tables, function, list(map(lineage, classes)))
            self._numbers[0, "method", key] = self.trail.extend(0, "method", key, CONSTANT, method)
        return self.trail.values[self._numbers[0, "method", key]]


def look_up(frame: Frame, owner: object, step: str, key: Any) -> Typed | None:
    """Return what a step from a static object finds, or None if it finds nothing."""
    recorder = frame.inference.recorder
    is_own = frame.built_in and (isinstance(owner, ModuleType) or library_name(owner))
    parent = None if is_own else recorder.owner(owner)
    if parent is None:
        # The compiler's identity covers what its own functions see, and the objects that it made.
        value = follow(owner, step, key)
        return None if value is MISSING else literal(value)
    number = recorder.edge(parent, step, key, CELL if step == "cell" else CONSTANT)
    if recorder.trail.values[number] is MISSING:
        return None
    return capture(frame, number, f"`{key}`" if isinstance(key, str) else "this value")


def capture(frame: Frame, number: int, name: str, depth: int = 0) -> Typed:
    """Return the typed value at the end of an edge."""
    recorder = frame.inference.recorder
    value = recorder.trail.values[number]
    *_, mode, description = recorder.trail.edges[number]
    kind = description[0]
    if kind == "unsupported":
        raise frame.error(f"{name} is {description[1]}")
    if depth > MAXIMUM_NESTING:
        raise frame.error(f"{name} is nested over {MAXIMUM_NESTING} deep")
    if (type_ := _data_type(description)) is not None:
        leaves = [
            frame.ir.emit("input", scalar, (), (number, leaf))
            for leaf, scalar in enumerate(type_.scalars)
        ]
        return Typed(type_, leaves)
    if kind == "constant":
        return literal(value)
    if kind == "object":
        recorder.edge(number, "type", None)  # so that a dispatch can name its class
    members = [
        capture(frame, recorder.edge(number, *part), name, depth + 1)
        for part in parts(value, description, mode)
    ]
    if kind == "record":
        return compound(kind, members[1:], type(value))
    if kind in ("val", "wrapper"):
        return members[0]
    return compound(kind, members) if members or kind == "tuple" else static(value)


def _data_type(description: tuple[Any, ...]) -> Type | None:
    kind, *details = description
    if kind == "array":
        return Array(element_of(details[0]), details[1], details[2], GLOBAL)
    if kind == "number":
        return NUMBERS[details[0]]
    if kind == "struct":
        return Struct(details[0])
    return REFERENCE if kind == "reference" else None


def address_of(frame: Frame, value: object) -> Value | None:
    """A reference to a static object. Each launch is told the address; the code never holds it."""
    recorder = frame.inference.recorder
    parent = recorder.owner(value)
    if parent is None:
        return None
    return frame.ir.emit("input", OBJECT, (), (recorder.edge(parent, ADDRESS, None), 0))
