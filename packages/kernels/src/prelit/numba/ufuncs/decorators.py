"""`vectorize` and `guvectorize`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from prelit.numba.dispatcher import note_definition
from prelit.numba.ufuncs.base import Ufunc
from prelit.numba.ufuncs.elementwise import DUFunc
from prelit.numba.ufuncs.generalized import GUFunc


def vectorize(
    ftylist_or_function: Any = (),
    target: str = "cpu",
    identity: Any = None,
    cache: bool = False,
    **options: Any,
) -> Any:
    """Make a ufunc from a function of numbers. Without signatures it adds loops as it is called."""
    is_function = hasattr(ftylist_or_function, "__code__")

    def decorate(function: Callable[..., Any]) -> Any:
        ufunc = DUFunc(function, identity, cache, options, target == "parallel")
        return _with_loops(ufunc, () if is_function else ftylist_or_function)

    if unsupported := _for_target(target, "vectorize"):
        return unsupported
    return decorate(ftylist_or_function) if is_function else decorate


def guvectorize(
    *arguments: Any,
    target: str = "cpu",
    identity: Any = None,
    cache: bool = False,
    writable_args: Sequence[int | str] = (),
    **options: Any,
) -> Any:
    """Make a generalized ufunc. It takes any signatures, and then a layout such as "(n)->()"."""
    if len(arguments) not in (1, 2):
        raise TypeError("guvectorize() takes at most 2 positional arguments, and at least 1")
    *signatures, layout = arguments
    options.pop("is_dynamic", None)

    def decorate(function: Callable[..., Any]) -> Any:
        ufunc = GUFunc(function, layout, identity, options, writable_args, target == "parallel")
        return _with_loops(ufunc, signatures[0] if signatures else ())

    return _for_target(target, "guvectorize") or decorate


def _with_loops(ufunc: Ufunc, signatures: Any) -> Ufunc:
    is_one = isinstance(signatures, str) or hasattr(signatures, "return_type")
    for signature in [signatures] if is_one else signatures:
        ufunc.add(signature)
    if signatures:
        ufunc.disable_compile()
    kind = "vectorize" if isinstance(ufunc, DUFunc) else "guvectorize"
    note_definition(kind, ufunc._dispatcher.py_func, ufunc)
    return ufunc


def _for_target(target: str, name: str) -> Any:
    """For a GPU, a decorator whose result refuses to be called."""
    if target == "cuda":
        from prelit.numba.drop_in.placeholders import placeholder

        return lambda _: placeholder(f"numba.cuda's {name}")
    if target not in ("cpu", "parallel"):
        raise ValueError(f"Unsupported target: {target}")
    return None
