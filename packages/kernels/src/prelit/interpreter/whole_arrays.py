"""Let NumPy compute on whole views, and tell `memory` of each element that is read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from prelit.interpreter import arrays
from prelit.interpreter.memory import READ, Array, memory_of
from prelit.interpreter.state import current
from prelit_abi.errors import CompileError

_NAME = "the array"


def has_array(*values: Any) -> bool:
    return any(isinstance(value, np.ndarray) for value in values)


def apply(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    if (out := keywords.pop("out", None)) is not None:
        assign(out, apply(function, *arguments, **keywords), _NAME)
        return out
    for value in (getattr(function, "__self__", None), *arguments, *keywords.values()):
        _read(value)
    try:
        with np.errstate(all="ignore"):
            return function(*arguments, **keywords)
    except TypeError as error:
        raise CompileError(str(error)) from None


def _read(value: Any) -> None:
    if isinstance(value, np.ndarray):
        memory = memory_of(current.get())
        for index in np.ndindex(value.shape):
            memory.touch(READ, value, index, _NAME)


def assign(view: Array, source: Any, name: str) -> None:
    arrays.prepare_write(view, name)
    values = np.empty_like(view)
    _read(source)
    with np.errstate(all="ignore"):
        values[...] = source
    for index in np.ndindex(view.shape):
        memory_of(current.get()).write(view, index, values[index], name)


def update(in_place: Callable[..., Any], view: Array, source: Any) -> Array:
    """`view += source` and the like, of which each element's update is indivisible."""
    arrays.prepare_write(view, _NAME)
    values = apply(in_place, view.copy(), source)
    for index in np.ndindex(view.shape):
        arrays.Update(view, index, _NAME).finish(values[index])
    return view
