"""`jit`, `njit` and `jit_module`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

from prelit.numba import config
from prelit.numba.dispatcher import Dispatcher, note_definition


def jit(
    signature_or_function: Any = None,
    locals: Mapping[str, Any] | None = None,
    cache: bool = False,
    pipeline_class: Any = None,
    boundscheck: bool | None = None,
    **options: Any,
) -> Any:
    """Compile a function when it is first called, for the given signatures or else for any."""
    if options.get("nopython") and options.get("forceobj"):
        raise ValueError("Only one of 'nopython' or 'forceobj' can be True.")
    options = {"nopython": not options.get("forceobj"), **options, "boundscheck": boundscheck}
    is_signature = isinstance(signature_or_function, str | tuple) or hasattr(
        signature_or_function, "return_type"
    )
    signatures = [signature_or_function] if is_signature else signature_or_function

    def decorate(function: Callable[..., Any]) -> Any:
        if isinstance(function, Dispatcher):
            raise TypeError(
                f"A jit decorator was called on an already jitted function {function}. "
                "Its Python function is its .py_func"
            )
        if config.DISABLE_JIT:
            return function
        dispatcher = Dispatcher(function, locals, options)
        if isinstance(signatures, list):
            dispatcher.declare(signatures)
        note_definition("jit", function, dispatcher)
        return dispatcher

    return decorate if signatures is None or isinstance(signatures, list) else decorate(signatures)


def njit(*arguments: Any, **options: Any) -> Any:
    """`jit`, which never falls back to running the function in Python."""
    for name in ("nopython", "forceobj"):
        if name in options:
            import warnings

            warnings.warn(f"{name} is set for njit and is ignored", RuntimeWarning, stacklevel=2)
            del options[name]
    return jit(*arguments, **options)


def jit_module(**options: Any) -> None:
    """Decorate each function that the calling module has defined so far."""
    namespace = sys._getframe(1).f_globals
    for name, value in list(namespace.items()):
        if isinstance(value, FunctionType) and value.__module__ == namespace["__name__"]:
            namespace[name] = jit(value, **options)
