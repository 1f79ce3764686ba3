"""Add users' overloads to the method tables, and keep each for as long as its function lives."""

from __future__ import annotations

from _weakref import ref
from collections.abc import Mapping
from types import FunctionType
from typing import TYPE_CHECKING, Any

from prelit import dispatch
from prelit.dispatch import generation, overloaded, table_for

if TYPE_CHECKING:
    from prelit_cache.methods import Method, MethodTable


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


def add_method(
    backend: str | None,
    function: object,
    classes: tuple[type, ...],
    implementation: object,
    namespace: Mapping[str, Any],
) -> None:
    """`namespace` is the globals of the module that adds it."""
    table = table_for(backend)
    table.add(function, classes, implementation, namespace=namespace)
    if isinstance(function, FunctionType):
        if function not in overloaded:
            overloaded[_WeakKey(function, overloaded.pop)] = True
        owner = vars(function)["_prelit_methods"] = method_owner(function)
        owner.methods[table] = table.hand_over(function)
    generation["current"] = object()


def all_methods() -> list[tuple[str | None, Method]]:
    """Each method in force, with the back-end that it is for."""
    return [
        (name, each)
        for name, table in list(dispatch.method_tables.items())
        for each in table.methods()
    ]
