"""Compile a dispatcher for a signature without calling it, and report on what it has compiled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from prelit.numba import types
from prelit.numba.signatures import Signature
from prelit.numba.unsupported import unsupported
from prelit_abi.boundary import build_dtype
from prelit_abi.numba.forms import Form, kind_of
from prelit_cache.events import record
from prelit_cache.store.reader import default_store

_HAS_STAR = 0x04

#: By the kind of a form, what makes a value of it from the form's details. Families add theirs.
EXAMPLES: dict[str, Callable[..., Any]] = {}


class NoExample(Exception):
    """Code for such a type is compiled when a call first brings a value of it."""


def example_of(form: Form) -> Any:
    """Code is looked up by the values of a call, so a signature needs some."""
    if isinstance(form, str) and form[0] in "SU":
        return b"" if form[0] == "S" else ""
    if isinstance(form, str):
        return {"bool_": False, "int64": 0, "float64": 0.0}.get(form, np.zeros((), form)[()])
    if form[0] not in EXAMPLES:
        raise NoExample
    return EXAMPLES[form[0]](*form[1:])


def _array(element: Form, rank: int, layout: str, is_read_only: bool) -> Any:
    dtype = build_dtype(element if isinstance(element, str) else element[1])
    array = np.zeros((4,) * rank, dtype, order="F" if layout == "F" else "C")
    array = array[..., ::2] if layout == "A" and rank else array
    array.flags.writeable = not is_read_only
    return array


def _instance(cls: Any) -> Any:
    handle_class = cls[1].class_type.handle_class
    return handle_class.__new__(handle_class)


EXAMPLES |= {
    "array": _array,
    "bytes": lambda: b"",
    "dict": lambda key, value: {example_of(key): example_of(value)},
    "list": lambda item: [example_of(item)],
    "literal": lambda value: value,
    "named tuple": lambda cls, *items: cls[1]._make(map(example_of, items)),
    "instance": _instance,
    "none": lambda: None,
    "object": lambda value: value,
    "omitted": lambda value: value,
    "optional": example_of,
    "set": lambda item: {example_of(item)},
    "slice": lambda members: slice(0, 1, 1 if members == 3 else None),
    "str": lambda: "",
    "struct": lambda description: np.zeros(1, build_dtype(description))[0],
    "tuple": lambda *items: tuple(map(example_of, items)),
}


def compile_overload(dispatcher: Any, overload: Any) -> Callable[..., Any]:
    """Return what calls the function with this signature."""
    try:
        values = list(map(example_of, overload.parameters))
    except NoExample:
        return partial(dispatcher.call_overload, overload)
    call = dispatcher._prepare(*as_arguments(dispatcher.py_func, values), overload)
    if call.found and (event := call.found[-1]).kind:
        record(event)
    return partial(dispatcher.call_overload, overload)


def as_arguments(function: Any, values: list[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The positional and the named arguments that give the parameters these values."""
    code = function.__code__
    positional, others = values[: code.co_argcount], values[code.co_argcount :]
    if code.co_flags & _HAS_STAR and others:
        rest = others.pop(0)
        positional += rest if type(rest) is tuple else [rest, *others]
    names = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    return tuple(positional), dict(zip(names, others, strict=False))


def argument_types(overload: Any) -> tuple[Any, ...]:
    return tuple(map(_type_of, overload.parameters))


def _type_of(form: Form) -> Any:
    found: Any = types.from_form(form)
    return found.copy(reflected=True) if kind_of(form) in ("list", "set") else found


class CacheStatistics(NamedTuple):
    """By signature, how often a call from Python has loaded code, and how often compiled it."""

    cache_path: str | None
    cache_hits: Counter[tuple[Any, ...]]
    cache_misses: Counter[tuple[Any, ...]]


def cache_statistics(overloads: Iterable[Any]) -> CacheStatistics:
    found = CacheStatistics(default_store().folder, Counter(), Counter())
    for overload in overloads:
        for kind in overload.arrivals:
            counts = found.cache_hits if kind == "loaded" else found.cache_misses
            counts[argument_types(overload)] += 1
    return found


class CompileResult:
    """An item of `Dispatcher.overloads`."""

    objectmode = False
    fndesc = unsupported("CompileResult.fndesc")
    library = unsupported("CompileResult.library")
    metadata = unsupported("CompileResult.metadata")
    type_annotation = unsupported("CompileResult.type_annotation")

    def __init__(self, dispatcher: Any, overload: Any) -> None:
        self._dispatcher, self._overload = dispatcher, overload
        self.entry_point = partial(dispatcher.call_overload, overload)

    @property
    def signature(self) -> Signature:
        overload = self._overload
        if overload.found_result is None:  # so far only compiled code has called it
            compile_overload(self._dispatcher, overload)
        result = types.from_form(overload.found_result or ("none",))
        return Signature(result, argument_types(overload))
