"""Atomics. One work-item runs at a time, so a plain read and write is one step."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from prelit.interpreter.arrays import check_index, prepare_write
from prelit.interpreter.conversions import convert_for_store, refusal
from prelit.interpreter.memory import EXCHANGE, UPDATE, memory_of
from prelit.interpreter.state import current
from prelit_abi import language
from prelit_abi.errors import CompileError

_BITWISE = (language.atomic_and, language.atomic_or, language.atomic_xor)


def least(old: Any, new: Any) -> Any:
    return new if new < old or (old != old and new == new) else old


def greatest(old: Any, new: Any) -> Any:
    return new if new > old or (old != old and new == new) else old


def _swap_if(old: Any, expected: Any, new: Any) -> Any:
    return new if old.tobytes() == expected.tobytes() else old


_COMBINE: dict[Any, Callable[..., Any]] = {
    language.atomic_add: operator.add,
    language.atomic_sub: operator.sub,
    language.atomic_min: least,
    language.atomic_max: greatest,
    language.atomic_and: operator.and_,
    language.atomic_or: operator.or_,
    language.atomic_xor: operator.xor,
    language.atomic_exchange: lambda _, new: new,
    language.atomic_cas: _swap_if,
}


def _atomic(function: Any, name: str, array: Any, key: Any, *values: Any) -> Any:
    if not isinstance(array, np.ndarray):
        raise refusal(function, array)
    cls = array.dtype.type
    allowed_floats = () if function in _BITWISE else (np.float32, np.float64)
    if array.dtype.kind not in "iu" and cls not in allowed_floats:
        raise CompileError(f"`{function.__name__}` does not take an array of {array.dtype}")
    index = check_index(array, key, name)
    if index is None:
        raise CompileError(f"`{function.__name__}` needs an integer for each axis of `{name}`")
    prepare_write(array, name)
    operands = [convert_for_store(value, cls) for value in values]
    kind = EXCHANGE if function is language.atomic_exchange else UPDATE
    memory_of(current.get()).touch(kind, array, index, name)
    old = array[index]
    array[index] = _COMBINE[function](old, *operands)
    return old


def _update(function: Any, name: str, /, array: Any, index: Any, value: Any) -> Any:
    return _atomic(function, name, array, index, value)


def _compare_and_swap(name: str, /, array: Any, index: Any, expected: Any, value: Any) -> Any:
    return _atomic(language.atomic_cas, name, array, index, expected, value)


#: Each takes the array's name in the source before the kernel's arguments.
ATOMICS: dict[Any, Callable[..., Any]] = {
    **{function: partial(_update, function) for function in _COMBINE},
    language.atomic_cas: _compare_and_swap,
}
