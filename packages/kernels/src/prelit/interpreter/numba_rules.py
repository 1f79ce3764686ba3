"""What a function that Numba has decorated computes, where that differs from Python.

The rules are routines in the kernel language. Their operands are NumPy numbers, since Numba takes
a Python number for one of 64 bits.
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from prelit_abi.library_names import library_name


def _is_whole(x: Any) -> bool:
    return isinstance(x, (np.integer, np.bool_))


def _widened(x: Any) -> Any:
    if isinstance(x, np.unsignedinteger):
        return np.uint64(x)
    return np.int64(x) if _is_whole(x) else x


def _operands(a: Any, b: Any) -> Any:
    """Integers compute in 64 bits, which are unsigned only if both are."""
    if isinstance(a, np.unsignedinteger) and isinstance(b, np.unsignedinteger):
        return np.uint64(a), np.uint64(b)
    if _is_whole(a) and _is_whole(b):
        return np.int64(a), np.int64(b)
    # Beside a float32, Numba takes a uint16 for a float64, where NumPy does not.
    first = _widened(a) if isinstance(a, np.uint16) else a
    second = _widened(b) if isinstance(b, np.uint16) else b
    return first, second


def _arithmetic(function: Any, _: bool, a: Any, b: Any) -> Any:
    return function(*_operands(a, b))


def _division(function: Any, raises: bool, a: Any, b: Any) -> Any:
    if raises and b == 0:
        raise ZeroDivisionError("division by zero")
    return function(*_operands(a, b))


def _divmod(function: Any, raises: bool, a: Any, b: Any) -> Any:
    common = type(a * b)  # a float, for uint64 and a signed integer
    return _division(function, raises, common(a), common(b))


def _power(function: Any, _: bool, a: Any, b: Any) -> Any:
    if isinstance(a, np.floating) and _is_whole(b):
        return a ** int(b)
    return function(*_operands(a, b))


def _bitwise(function: Any, _: bool, a: Any, b: Any) -> Any:
    if isinstance(a, np.bool_) and isinstance(b, np.bool_):
        return function(a, b)
    return function(*_operands(a, b))


def _shift(function: Any, _: bool, a: Any, b: Any) -> Any:
    value = _widened(a)
    if not 0 <= b < 64:
        raise ValueError("Numba does not define a shift by a count outside 0 to 63")
    return function(value, type(value)(b))


def _unary(function: Any, _: bool, x: Any) -> Any:
    """An integer is negated at its own width, and only then widened."""
    return function(_widened(x)) if isinstance(x, np.bool_) else _widened(function(x))


def _invert(function: Any, _: bool, x: Any) -> Any:
    return ~x if isinstance(x, np.bool_) else _widened(~x)


def _int(function: Any, _: bool, x: Any) -> Any:
    return x if isinstance(x, np.integer) else np.int64(x)


def _float(function: Any, _: bool, x: Any) -> Any:
    return x if isinstance(x, np.floating) else np.float64(x)


def _in_common_type(function: Any, _: bool, first: Any, second: Any) -> Any:
    common = type(first * second)
    return function(common(first), common(second))


def _for_float_loop(x: Any) -> Any:
    """Numba has no float16, which NumPy's functions of floats choose for a byte."""
    return np.float32(x) if isinstance(x, (np.bool_, np.int8, np.uint8)) else x


def _float_ufunc(function: Any, _: bool, x: Any) -> Any:
    return function(_for_float_loop(x))


def _ufunc(function: Any, _: bool, a: Any, b: Any) -> Any:
    """Beside a float, an integer of any width takes the float's type."""
    if isinstance(a, np.integer) and isinstance(b, np.inexact):
        return function(type(b)(a), b)
    if isinstance(a, np.inexact) and isinstance(b, np.integer):
        return function(a, type(a)(b))
    return function(a, b)


def _float_ufunc_of_two(function: Any, raises: bool, a: Any, b: Any) -> Any:
    if _is_whole(a) and _is_whole(b):
        return function(_for_float_loop(a), _for_float_loop(b))
    return _ufunc(function, raises, a, b)


def _ufuncs(count: int, has_only_floats: bool) -> list[Any]:
    """NumPy lists a function's loops from the narrowest up, and "e" is float16."""
    return [
        each
        for each in vars(np).values()
        if isinstance(each, np.ufunc) and each.nin == count and each is not np.ldexp
        if each.types[0].startswith("e") == has_only_floats
    ]


#: By function and number of operands. A rule also takes that function, and whether a division by
#: zero raises.
RULES: dict[tuple[Any, int], Callable[..., Any]] = {
    (function, count): rule
    for rule, count, functions in (
        (_arithmetic, 2, (operator.add, operator.sub, operator.mul)),
        (_division, 2, (operator.truediv, operator.floordiv, operator.mod)),
        (_divmod, 2, (divmod,)),
        (_power, 2, (operator.pow, pow)),
        (_bitwise, 2, (operator.and_, operator.or_, operator.xor)),
        (_shift, 2, (operator.lshift, operator.rshift)),
        (_unary, 1, (operator.neg, operator.pos)),
        (_invert, 1, (operator.invert,)),
        (_int, 1, (int,)),
        (_float, 1, (float,)),
        (_in_common_type, 2, (min, max, math.atan2, math.hypot, math.pow)),
        (_float_ufunc, 1, _ufuncs(1, has_only_floats=True)),
        (_float_ufunc_of_two, 2, _ufuncs(2, has_only_floats=True)),
        (_ufunc, 2, _ufuncs(2, has_only_floats=False)),
    )
    for function in functions
}


def refusal(function: Any, is_on_number: bool) -> tuple[str, str] | None:
    """The problem and the cure, if a kernel cannot tell what this call gives under Numba."""
    if is_on_number and function is isinstance:
        problem = "Numba has its own rules for isinstance() of a number, which a kernel lacks"
        return problem, "give each type a method with @prelit.overload"
    is_helper = type(function) is FunctionType and library_name(function) is None
    if is_helper and _has_numba_overload(function):
        problem = f"Numba runs its own overload in place of {function.__name__}()"
        return problem, "give kernels the same method with @prelit.overload"
    return None


def _has_numba_overload(function: FunctionType) -> bool:
    """`register_jitable` also makes one, but from the function's own body."""
    registry = getattr(sys.modules.get("numba.core.typing.templates"), "builtin_registry", None)
    return any(
        getattr(template, "_overload_func", template).__module__ != "numba.core.extending"
        for known, type_ in getattr(registry, "globals", ())
        if known is function
        for template in getattr(type_, "templates", ())
    )


def converted(value: Any, classes: Any) -> Any:
    """Cast a value as a signature says. `classes` is what `classes_of` gives for it."""
    if classes is None:
        return value
    if isinstance(classes, tuple):
        return tuple(converted(item, cls) for item, cls in zip(value, classes))  # noqa: B905
    return classes(value)


def boxed(value: Any) -> Any:
    """What Python gets from a call: Numba returns Python's own numbers."""
    if type(value) is tuple:
        return tuple(boxed(item) for item in value)
    if isinstance(value, np.uint64):
        return int(value) & 0xFFFFFFFFFFFFFFFF
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, np.integer):
        return int(value)
    if isinstance(value, np.floating):
        return float(value)
    return complex(value) if isinstance(value, np.complexfloating) else value


def classes_of(form: Any) -> Any:
    if isinstance(form, str):
        return np.dtype(form).type
    return tuple(map(classes_of, form[1:])) if form[0] == "tuple" else None
