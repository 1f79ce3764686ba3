"""Functions of tuples and views, in the kernel language."""

from __future__ import annotations

from typing import Any


def fill(view: Any, value: Any) -> None:
    for position in range(len(view)):
        view[position] = value


def assign(view: Any, values: Any) -> None:
    if len(values) == 1:
        fill(view, values[0])
    elif len(values) != len(view):
        raise ValueError(f"cannot assign {len(values)} values to {len(view)} elements")
    else:
        position = 0
        for value in values:
            view[position] = value
            position += 1


def tuples_equal(first: Any, second: Any) -> bool:
    if len(first) != len(second):
        return False
    for a, b in zip(first, second):
        if not a == b:
            return False
    return True


def contains(sequence: Any, value: Any) -> bool:
    for item in sequence:
        if item == value:
            return True
    return False


def count(sequence: Any, value: Any, /) -> int:
    found = 0
    for item in sequence:
        found += 1 if item == value else 0
    return found


def index(sequence: Any, value: Any, /) -> int:
    for position, item in enumerate(sequence):
        if item == value:
            return position
    raise ValueError("tuple.index(x): x not in tuple")
