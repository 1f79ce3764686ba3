"""Dispatch: the way from a call that no plan serves to running code, and to a plan for the next.

`call` checks the arguments, `keys` makes the compile job, and `identity` says which compiler this
is. `lookup` finds the job's code, or has `compile` make it and `explain` say why. `launch` then
runs it with a plan that `guards` builds.

This module has what they all consult: the state of each kernel, and the users' method tables.
"""

from __future__ import annotations

from collections.abc import Iterable
from types import FunctionType
from typing import TYPE_CHECKING, Any

from prelit.runtime import PLANS_KEPT, PlanHolder
from prelit_abi.describe import lineage
from prelit_abi.language import Wrapper
from prelit_cache.edges import Edge

if TYPE_CHECKING:
    from prelit_cache.methods import Method, MethodTable

#: The users' overloads, by the back-end that they are for, or None for all.
method_tables: dict[str | None, MethodTable] = {}
_stacks: dict[str, list[MethodTable]] = {}
# Launches guard on this object's identity. They replay their edges after a method is added, and
# after a dispatcher is given another function or other options.
generation = {"current": object()}
#: The Python functions that have a method. Launches guard that a fresh closure is none of them.
overloaded: dict[object, bool] = {}


class Dispatcher(PlanHolder, Wrapper):
    """A Python function with its compile options, and what its earlier launches have left."""

    # Not in `__dict__`, which `functools.wraps` copies from one kernel over another's.
    __slots__ = ("_boundscheck", "_fastmath", "_function", "_last_edges", "_typed")

    sequential: bool
    #: Whether it lets other threads run while it uses blocks that they may hold too.
    is_nogil = False

    def __init__(self, function: FunctionType, fastmath: bool, boundscheck: bool) -> None:
        is_renewed = hasattr(self, "_function")  # as by %autoreload
        super().__init__()
        self._function = function
        self._fastmath = bool(fastmath)
        self._boundscheck = bool(boundscheck)
        self._typed: tuple[object, ...] = ()
        #: Those of the code that was last looked up, to tell which captured numbers change.
        self._last_edges: tuple[Edge, ...] = ()
        if is_renewed:
            generation["current"] = object()

    @property
    def function(self) -> Any:
        """The plain Python function that was decorated. It cannot be replaced."""
        return self._function

    @property
    def fastmath(self) -> bool:
        """Whether float operations may be fused, reordered and approximated."""
        return self._fastmath

    @property
    def boundscheck(self) -> bool:
        """Whether indices are checked."""
        return self._boundscheck

    def _refusal(self, problem: str) -> Exception:
        """The error for an argument that its code cannot take."""
        return ValueError(problem)

    def _keep_typed(self, instance: object) -> None:
        """Keep a compile's typed functions alive, for other signatures and back-ends to share."""
        self._typed = (instance, *self._typed[: PLANS_KEPT - 1])

    def _forget_typed(self) -> None:
        self._typed = ()


def user_tables(backend: str) -> list[MethodTable]:
    """The users' tables that apply to a back-end, in the order of look-up.

    The list stays up to date, since a lazy import may add the first method during a compile.
    """
    stack = _stacks.setdefault(backend, [])
    stack[:] = [method_tables[name] for name in (backend, None) if name in method_tables]
    return stack


def has_overloads() -> bool:
    return bool(method_tables)


def fitting_methods(function: object, classes: Iterable[type]) -> list[Method]:
    """The methods in any user's table that fit these arguments, the retired ones included."""
    tables = [table for table in list(method_tables.values()) if table.knows(function)]
    lineages = list(map(lineage, classes)) if tables else []
    return [each for table in tables for each in table.fitting(function, lineages)]


def table_for(backend: str | None) -> MethodTable:
    """The table to add a method to. The first method makes it."""
    from prelit_cache.methods import MethodTable

    name = f"overloads for {backend or 'all back-ends'}"
    table = method_tables.setdefault(backend, MethodTable(name))
    for each in list(_stacks):
        user_tables(each)
    return table
