"""Operators on numbers: NumPy's own, Python's on ints, and on floats Python's without its traps.

The scheduler has turned NumPy's floating-point warnings off.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from prelit.interpreter.conversions import WEAK, WHOLE, refusal
from prelit.interpreter.exact_arithmetic import compute, on_low_bits
from prelit.interpreter.integers import (
    PLAIN,
    Overflowed,
    as_plain,
    inherited_class,
    is_python_int,
    standing_for,
)

Operator = Callable[..., Any]

COMPARISONS: frozenset[Operator] = frozenset(
    {operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge}
)
_NEVER_TRAP: frozenset[Operator] = frozenset({operator.add, operator.sub, operator.mul})


def unary(function: Operator, value: Any) -> Any:
    cls = type(value)
    try:
        if cls is int or cls is bool or cls in PLAIN:
            return standing_for(compute(function, int if cls is bool else cls, value), value)
        if cls is Overflowed:
            return on_low_bits(function, value)
        if cls is complex and function is abs:
            return float(abs(np.complex128(value)))
        return function(value)
    except TypeError:
        raise refusal(function, value) from None


def binary(function: Operator, left: Any, right: Any) -> Any:
    try:
        if type(left) in WEAK and type(right) in WEAK:
            return _weak(function, left, right)
        if type(left) is Overflowed or type(right) is Overflowed:
            return on_low_bits(function, left, right)
        if type(left) in PLAIN or type(right) in PLAIN:
            return _mixed(function, left, right)
        return _strong(function, left, right)
    except TypeError:
        raise refusal(function, left, right) from None


def _mixed(function: Operator, left: Any, right: Any) -> Any:
    """NumPy gives the class of the result, and refuses a Python int that does not fit it."""
    result = _strong(function, as_plain(left), as_plain(right))
    if function in COMPARISONS and all(type(x) in WEAK or is_python_int(x) for x in (left, right)):
        return bool(result)  # Python's, which adds up as an int
    cls = inherited_class(type(result[0] if function is divmod else result), (left, right))
    return (
        standing_for(compute(function, cls, left, right), left, right) if cls in PLAIN else result
    )


def _strong(function: Operator, left: Any, right: Any) -> Any:
    if type(left) is complex and type(right) is np.float64:
        left = np.complex128(left)  # `complex` would take the float64 for a Python float
    if function in COMPARISONS and type(left) in WHOLE and type(right) in WHOLE:
        return np.True_ if function(int(left), int(right)) else np.False_
    result = function(left, right)
    if function is operator.pow and isinstance(result, np.inexact):
        # On mixed types NumPy runs its array loop, whose short cuts differ from C's `pow`.
        cls = type(result)
        return cls(left) * cls(left) if _is_two(right) else cls(left) ** cls(right)
    return result


def _is_two(power: Any) -> bool:
    return type(power) is int and power == 2


def _weak(function: Operator, left: Any, right: Any) -> Any:
    if function in COMPARISONS:
        return function(left, right)
    if isinstance(left, int) and isinstance(right, int):
        if function is operator.truediv:  # each is rounded first, as compiled code has to
            return float(left) / float(right)
        return compute(function, int, left, right)
    is_complex = type(left) is complex or type(right) is complex
    weak: Any = complex if is_complex else float
    strong: Any = np.complex128 if is_complex else np.float64
    if function is operator.pow and _is_two(right):
        return left * left
    if function in _NEVER_TRAP:
        return function(weak(left), weak(right))
    result = function(strong(left), strong(right))
    return tuple(map(weak, result)) if function is divmod else weak(result)
