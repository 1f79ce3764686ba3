"""Try a user's operator on a few of the data, before a tree relies on its being associative.

Each sample is up to three neighbouring elements, which are combined both one after another and as
a tree would. The check is a kernel, so on a GPU it fails at the next wait and makes none itself.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit.algorithms.operands import Place, Shape, apply_at
from prelit.decorators import kernel

_SAMPLES = 32
#: A prime, by which the samples step through the rows and the columns.
_STEP = 7919
# What two groupings give: the same, what rounding may explain, or what it cannot.
_EQUAL, _CLOSE, _FAR = range(3)


def check_associative(
    place: Place, op: Any, init: Any, function: Any, operands: Any, sizes: Shape, dtype: Any
) -> None:
    """The operands are rows or columns of these `sizes`, as for `fold_level`."""
    count = min(math.prod(sizes), _SAMPLES)
    cast = np.dtype(dtype).type
    try_operator(op, init, function, operands, sizes, cast, count, ndrange=1, backend=place.backend)


# Kernel code


@kernel
def try_operator(
    op: Any, init: Any, function: Any, operands: Any, sizes: Any, cast: Any, count: int
) -> None:
    length = min(sizes[1], 3)
    differing = far = 0
    for sample in range(count):
        row, start = sample * _STEP % sizes[0], sample * (sizes[1] - length) // max(count - 1, 1)
        column = (sample * _STEP % sizes[2],) if len(sizes) == 3 else ()
        first = apply_at(function, operands, (row, start, *column))
        second = apply_at(function, operands, (row, start + min(length - 1, 1), *column))
        third = apply_at(function, operands, (row, start + length - 1, *column))
        verdict = _regroup(op, cast, first, second, third) if length == 3 else _EQUAL
        if init is not None:
            verdict = max(verdict, _regroup_start(op, cast, init, (first, second, third), length))
        differing += verdict != _EQUAL
        far += verdict == _FAR
    # Rounding makes many small differences, and a large one only where an operator is unstable.
    if far and 4 * far >= differing:
        raise ValueError(
            "`op` is not associative on this data, so a tree of calls would not give what a loop "
            "does; pass the work on single elements to mapreduce() as `f`, or loop in a @function"
        )


def _regroup(op: Any, cast: Any, first: Any, second: Any, third: Any) -> Any:
    """Compare (a op b) op c with a op (b op c)."""
    left, left_size = _combine(op, cast, cast(first), second)
    right, right_size = _combine(op, cast, cast(second), cast(third))
    in_turn, in_turn_size = _combine(op, cast, left, third)
    as_tree, tree_size = _combine(op, cast, cast(first), right)
    size = max(left_size, right_size, in_turn_size, tree_size, _size(cast(first)))
    return _compare(in_turn, as_tree, size, first)


def _regroup_start(op: Any, cast: Any, init: Any, elements: Any, length: int) -> Any:
    """Compare a loop from `init` with a tree, which combines `init` last."""
    total = cast(elements[0])
    in_turn, size = _combine(op, cast, init, elements[0])
    # A large `init` adds rounding errors only if an element is large enough to cancel it.
    size = max(size, min(_size(total), _size(init)))
    for position in range(1, length):
        in_turn, in_turn_size = _combine(op, cast, in_turn, elements[position])
        total, total_size = _combine(op, cast, total, cast(elements[position]))
        size = max(size, in_turn_size)
        if total_size == math.inf:
            return _EQUAL
    as_tree, tree_size = _combine(op, cast, init, total)
    return _compare(in_turn, as_tree, max(size, tree_size), elements[0])


def _combine(op: Any, cast: Any, first: Any, second: Any) -> Any:
    """Return the result and its size, which is infinite if it may have lost all its digits."""
    result = cast(op(first, second))
    size = _size(result)
    if isinstance(result, np.inexact):
        may_have_underflowed = size < np.finfo(cast).tiny and first != 0 and second != 0
        size = math.inf if may_have_underflowed else size
    return result, size


def _size(value: Any) -> Any:
    """What a number's rounding errors are in proportion to."""
    if not isinstance(value, np.inexact):
        return 0.0
    return abs(value) if value == value else math.inf


def _compare(in_turn: Any, as_tree: Any, size: Any, element: Any) -> Any:
    """`size` is that of the largest number on the way to either result."""
    if in_turn == as_tree or size == math.inf:
        return _EQUAL
    if not isinstance(in_turn, np.inexact):
        return _FAR
    difference, epsilon = abs(in_turn - as_tree), np.finfo(in_turn.dtype).eps  # type: ignore[type-var]
    # However small its operands, `1 - (1 - a) * (1 - b)` errs in the last place of 1.
    if epsilon / 4 <= difference <= 4 * epsilon:
        return _CLOSE
    tolerance = max(_tolerance(in_turn), _tolerance(element))
    return _FAR if difference > tolerance * size else _CLOSE


def _tolerance(value: Any) -> float:
    """It is generous, as an operator may cancel digits inside."""
    if isinstance(value, np.float16):
        return 0.1
    return 3e-3 if isinstance(value, np.float32 | np.complex64) else 1e-5
