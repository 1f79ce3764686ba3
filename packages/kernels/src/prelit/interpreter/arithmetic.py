"""Operators on numbers: NumPy's own, and for weak numbers Python's without its traps.

The scheduler has turned NumPy's floating-point warnings off.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from prelit.interpreter.conversions import WEAK, WHOLE, refusal, wrap

Operator = Callable[..., Any]

COMPARISONS: frozenset[Operator] = frozenset(
    {operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge}
)
_NEVER_TRAP: frozenset[Operator] = frozenset({operator.add, operator.sub, operator.mul})


def unary(function: Operator, value: Any) -> Any:
    cls = type(value)
    try:
        if cls is int or cls is bool:
            return wrap(function(wrap(int(value))))
        if cls is complex and function is abs:
            return float(abs(np.complex128(value)))
        return function(value)
    except TypeError:
        raise refusal(function, value) from None


def binary(function: Operator, left: Any, right: Any) -> Any:
    try:
        if type(left) in WEAK and type(right) in WEAK:
            return _weak(function, left, right)
        return _strong(function, left, right)
    except TypeError:
        raise refusal(function, left, right) from None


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
        return _ON_INTS.get(function, _wrapping)(function, wrap(left), wrap(right))
    is_complex = type(left) is complex or type(right) is complex
    weak: Any = complex if is_complex else float
    strong: Any = np.complex128 if is_complex else np.float64
    if function is operator.pow and _is_two(right):
        return left * left
    if function in _NEVER_TRAP:
        return function(weak(left), weak(right))
    result = function(strong(left), strong(right))
    return tuple(map(weak, result)) if function is divmod else weak(result)


def _wrapping(function: Operator, left: int, right: int) -> int:
    return wrap(function(left, right))


def _divide(function: Operator, left: int, right: int) -> int:
    return wrap(function(left, right)) if right else 0


def _divide_with_remainder(_: Operator, left: int, right: int) -> tuple[int, int]:
    return _divide(operator.floordiv, left, right), _divide(operator.mod, left, right)


def _divide_as_floats(_: Operator, left: int, right: int) -> float:
    return float(np.float64(left) / np.float64(right))


def _shift(function: Operator, left: int, right: int) -> int:
    return wrap(function(left, right if 0 <= right < 64 else 64))


def _power(_: Operator, left: int, right: int) -> int:
    if right < 0:
        raise ValueError("Integers to negative integer powers are not allowed.")
    return wrap(pow(left, right, 1 << 64))


_ON_INTS: dict[Operator, Callable[[Operator, int, int], Any]] = {
    operator.floordiv: _divide,
    operator.mod: _divide,
    divmod: _divide_with_remainder,
    operator.truediv: _divide_as_floats,
    operator.lshift: _shift,
    operator.rshift: _shift,
    operator.pow: _power,
}
