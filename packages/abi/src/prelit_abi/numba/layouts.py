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

Answer = Implementation | str | None

#: For the layout in a doubtful array's form, the other one that the array may have.
_OTHER = {"C": "A", "A": "F"}
_CONTAINERS = "list", "dict", "typed list", "typed dict"
_EQUAL_BY_VALUE = bool, int, float, complex, str, bytes, np.generic, np.dtype, NumbaType


def with_other_layouts(call: Question, numbers: Collection[int]) -> Question:
    """Doubtful arrays are numbered in the order of the arguments, and of the parts of each."""
    counter = itertools.count()

    def convert(form: Any) -> Any:
        match form:
            case ("array", element, rank, layout, is_read_only) if rank > 1:
                layout = _OTHER[layout] if next(counter) in numbers else layout
                return "array", element, rank, layout, is_read_only
            case ("tuple" | "named tuple" | "literal list" | "optional" as kind, *parts):
                return kind, *map(convert, parts)
        return form

    positional, named = call
    return tuple(map(convert, positional)), tuple((name, convert(form)) for name, form in named)


def deciding_arrays(
    choose: Callable[[Question], Answer], call: Question, count: int
) -> tuple[bool, ...]:
    """Whether each of the `count` doubtful arrays affects the choice, or () if none does."""

    def differs(*numbers: int) -> bool:
        first, second = choose(call), choose(with_other_layouts(call, numbers))
        if isinstance(first, Implementation) or isinstance(second, Implementation):
            return not _are_alike(first, second)
        return False  # refusals differ only in their words

    alone = tuple(map(differs, range(count)))
    if any(alone):
        return alone
    return (True,) * count if count > 1 and differs(*range(count)) else ()


def choose_for_any_items(choose: Callable[[Question], Answer], call: Question) -> Answer:
    """No test before a call covers the arrays in a container, so they count as having any layout.

    That is unless the overload then refuses them, as it would under Numba if they had gaps.
    """
    answer, loose = choose(call), _with_loose_items(call, False)
    if loose != call and isinstance(other := choose(loose), Implementation):
        # One that merely holds the items' type would no longer fit the container.
        return answer if _are_alike(answer, other, ignores_types=True) else other
    return answer


def _with_loose_items(form: Any, is_inside: bool) -> Any:
    if type(form) is not tuple or not form or form[0] in ("object", "omitted", "literal"):
        return form
    if is_inside and form[0] == "array" and form[2] > 1:
        return *form[:3], "A", form[4]
    return tuple(_with_loose_items(each, is_inside or form[0] in _CONTAINERS) for each in form)


def _are_alike(first: Any, second: Any, ignores_types: bool = False) -> bool:
    """An overload makes new functions at each call, so they are compared by what they hold."""
    pending, functions = [(first, second)], set()
    for one, other in pending:
        if one is other or (id(one), id(other)) in functions:
            continue
        if type(one) is not type(other):
            return False
        if isinstance(one, tuple) and len(one) == len(other):
            pending += zip(one, other, strict=True)
        elif isinstance(one, FunctionType) and one.__code__ is other.__code__:
            functions.add((id(one), id(other)))  # a function may be in its own closure
            pending.append((_held_by(one), _held_by(other)))
        elif not isinstance(one, FunctionType) and hasattr(one, "__wrapped__"):
            pending.append((one.__wrapped__, other.__wrapped__))
        elif not ((ignores_types and isinstance(one, NumbaType)) or _are_equal(one, other)):
            return False
    return True


def _are_equal(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray):
        return one.dtype == other.dtype and np.array_equal(one, other)
    if isinstance(one, ModuleType):  # each function has its own frozen copy
        return bool(one.__name__ == other.__name__)
    return isinstance(one, _EQUAL_BY_VALUE) and bool(one == other)


def _held_by(function: FunctionType) -> tuple[Any, ...]:
    cells = tuple(follow(function, "cell", name) for name in function.__code__.co_freevars)
    return cells, function.__defaults__, tuple((function.__kwdefaults__ or {}).values())
