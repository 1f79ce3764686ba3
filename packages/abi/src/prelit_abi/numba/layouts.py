"""Find the arrays whose layout decides which implementation an overload chooses.

The compiler's types say only whether an array's last axis is contiguous. With several axes, a
form's "C" may therefore have gaps between its rows, and its "A" may be in Fortran's order. Such an
array is *doubtful*. If an overload tells the layouts apart, compiled code chooses as it runs.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from prelit_abi.numba.implementations import Implementation, NumbaType, Question
from prelit_cache.edges import follow

#: For the layout in a doubtful array's form, the other one that the array may have.
_OTHER = {"C": "A", "A": "F"}
_EQUAL_BY_VALUE = bool, int, float, complex, str, bytes, np.generic, np.dtype, NumbaType


def with_other_layouts(call: Question, numbers: Collection[int]) -> Question:
    """Doubtful arrays are numbered in the order of the arguments, and of the items of tuples."""
    counter = itertools.count()

    def convert(form: Any) -> Any:
        match form:
            case ("array", element, rank, layout, is_read_only) if rank > 1:
                layout = _OTHER[layout] if next(counter) in numbers else layout
                return "array", element, rank, layout, is_read_only
            case ("tuple" | "named tuple" | "literal list" as kind, *parts):
                return kind, *map(convert, parts)
        return form

    positional, named = call
    return tuple(map(convert, positional)), tuple((name, convert(form)) for name, form in named)


def deciding_arrays(
    choose: Callable[[Question], object], call: Question, count: int
) -> tuple[bool, ...]:
    """Whether each of the `count` doubtful arrays affects the choice, or () if none does."""

    def differs(*numbers: int) -> bool:
        first, second = choose(call), choose(with_other_layouts(call, numbers))
        if isinstance(first, Implementation) or isinstance(second, Implementation):
            return not _are_alike(first, second, set())
        return False  # refusals differ only in their words

    alone = tuple(map(differs, range(count)))
    if any(alone):
        return alone
    return (True,) * count if count > 1 and differs(*range(count)) else ()


def _are_alike(first: Any, second: Any, compared: set[tuple[int, int]]) -> bool:
    """An overload makes new functions at each call, so they are compared by what they hold."""
    if first is second or (id(first), id(second)) in compared:
        return True
    if type(first) is not type(second):
        return False
    if isinstance(first, tuple):
        pairs = zip(first, second, strict=False)
        return len(first) == len(second) and all(_are_alike(*x, compared) for x in pairs)
    if isinstance(first, FunctionType):
        compared.add((id(first), id(second)))  # a function may be in its own closure
        is_same_code = first.__code__ is second.__code__
        return is_same_code and _are_alike(_held_by(first), _held_by(second), compared)
    if isinstance(first, np.ndarray):
        return first.dtype == second.dtype and np.array_equal(first, second)
    if isinstance(first, ModuleType):  # each function has its own frozen copy
        return bool(first.__name__ == second.__name__)
    if hasattr(first, "__wrapped__"):
        return _are_alike(first.__wrapped__, second.__wrapped__, compared)
    return isinstance(first, _EQUAL_BY_VALUE) and bool(first == second)


def _held_by(function: FunctionType) -> tuple[Any, ...]:
    cells = tuple(follow(function, "cell", name) for name in function.__code__.co_freevars)
    return cells, function.__defaults__, tuple((function.__kwdefaults__ or {}).values())
