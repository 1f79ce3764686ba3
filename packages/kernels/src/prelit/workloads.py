"""`@workload`."""

from __future__ import annotations

from collections.abc import Callable
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import FunctionType
from typing import TypeVar

F = TypeVar("F", bound=Callable[[], object])

#: In the order of their definition.
marked: list[FunctionType] = []


def workload(function: F, /) -> F:
    """Mark a function whose launches are compiled ahead of time and shipped with its package.

    The function needs no arguments. `prelit precompile` runs it, and importing does not.
    """
    if not isinstance(function, FunctionType):
        raise TypeError(f"@workload decorates a Python function, not {function!r}")
    code = function.__code__
    defaults = len(function.__defaults__ or ()) + len(function.__kwdefaults__ or ())
    if code.co_argcount + code.co_kwonlyargcount > defaults:
        raise TypeError(f"the workload {function.__name__}() must need no arguments")
    if code.co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR):
        raise TypeError(
            f"calling the workload {function.__name__}() must run it: no yield or async"
        )
    marked.append(function)
    return function
