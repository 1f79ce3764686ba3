"""Users' method tables. Registering a method loads no compiler."""

from __future__ import annotations

from _weakref import ref
from collections.abc import Iterable, Mapping
from types import FunctionType
from typing import TYPE_CHECKING, Any

from prelit_abi.describe import lineage

if TYPE_CHECKING:
    from prelit_cache.methods import Method, MethodTable


_tables: dict[str | None, MethodTable] = {}
_stacks: dict[str, list[MethodTable]] = {}
# Launches guard on this object's identity, so that a new method makes them replay their edges.
generation = {"current": object()}
#: The Python functions that have a method. Launches guard that a fresh closure is none of them.
overloaded: dict[object, bool] = {}


class _WeakKey(ref[FunctionType]):
    """A key that the function itself finds, as native code needs, but that lets the function go."""

    __slots__ = ()
    __hash__ = ref.__hash__

    def __eq__(self, other: object) -> bool:
        return self() is other


class MethodOwner:
    """Owns the methods of an overloaded function, and is kept in that function's `__dict__`.

    The methods are therefore freed with the function, and a pickler that copies the function by
    value meets this object and carries them too.
    """

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self.methods: dict[MethodTable, Any] = {}

    def __del__(self) -> None:
        # `functools.wraps` and `%autoreload` overwrite the `__dict__` of a function that lives on.
        # One that is freed together with this object has left `overloaded` by now.
        if self.function in overloaded:
            for table, methods in self.methods.items():
                table.keep(self.function, methods)


def method_owner(function: FunctionType) -> MethodOwner:
    """Return the function's `MethodOwner`, or a new one."""
    found = vars(function).get("_prelit_methods")
    # `functools.wraps` copies the `__dict__`, so what is found may be the wrapped function's.
    is_own = type(found) is MethodOwner and found.function is function
    return found if found is not None and is_own else MethodOwner(function)


def user_tables(backend: str) -> list[MethodTable]:
    """The users' tables that apply to a back-end, in the order of look-up.

    The list stays up to date, since a lazy import may add the first method during a compile.
    """
    stack = _stacks.setdefault(backend, [])
    stack[:] = [_tables[name] for name in (backend, None) if name in _tables]
    return stack


def has_overloads() -> bool:
    return bool(_tables)


def fitting_methods(function: object, classes: Iterable[type]) -> list[Method]:
    """The methods in any user's table that fit these arguments, the retired ones included."""
    tables = [table for table in list(_tables.values()) if table.knows(function)]
    lineages = list(map(lineage, classes)) if tables else []
    return [each for table in tables for each in table.fitting(function, lineages)]


def _table(backend: str | None) -> MethodTable:
    from prelit_cache.methods import MethodTable

    table = _tables.setdefault(backend, MethodTable(f"overloads for {backend or 'all back-ends'}"))
    for name in list(_stacks):
        user_tables(name)
    return table


def add_method(
    backend: str | None,
    function: object,
    classes: tuple[type, ...],
    implementation: object,
    namespace: Mapping[str, Any],
) -> None:
    """`namespace` is the globals of the module that adds it."""
    table = _table(backend)
    table.add(function, classes, implementation, namespace=namespace)
    if isinstance(function, FunctionType):
        if function not in overloaded:
            overloaded[_WeakKey(function, overloaded.pop)] = True
        owner = vars(function)["_prelit_methods"] = method_owner(function)
        owner.methods[table] = table.hand_over(function)
    generation["current"] = object()


def all_methods() -> list[tuple[str | None, Method]]:
    """Each method in force, with the back-end that it is for."""
    return [(name, each) for name, table in list(_tables.items()) for each in table.methods()]
