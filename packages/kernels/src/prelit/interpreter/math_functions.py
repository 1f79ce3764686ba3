"""`math` without its traps and with the dtype of its arguments, and NumPy's scalar functions."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from prelit.interpreter.builtin_functions import accumulate
from prelit.interpreter.conversions import (
    FLOATS,
    NUMBERS,
    WEAK,
    WHOLE,
    common_class,
    convert,
    meet,
    refusal,
    to_python_int,
)
from prelit.interpreter.exact_arithmetic import compute
from prelit.interpreter.integers import (
    PLAIN,
    Overflowed,
    as_plain,
    exactly,
    fitted,
    inherited_class,
)
from prelit.interpreter.operators import iterate, special, truth

Implementation = Callable[..., Any]

# Any product of this many consecutive integers is a multiple of 2**64.
_FACTORS_TO_ZERO = 66
#: The ufuncs that may wrap or divide by zero, as functions of Python ints.
_MAY_WRAP: dict[Any, Implementation] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.divmod: divmod,
    np.power: operator.pow,
    np.negative: operator.neg,
    np.absolute: abs,
    np.invert: operator.invert,
    np.left_shift: operator.lshift,
    np.right_shift: operator.rshift,
    np.square: lambda value: value * value,
    np.gcd: math.gcd,
    np.lcm: math.lcm,
}


def _as_floats(function: Implementation, values: tuple[Any, ...]) -> tuple[type, list[float]]:
    """The class of the result, and the arguments rounded to it."""
    if not all(type(value) in WHOLE or type(value) in FLOATS for value in values):
        raise refusal(function, *values)
    strong = [value for value in values if isinstance(value, np.floating)]
    cls = common_class(strong) if strong else float
    return cls, [float(meet(value, cls)) for value in values]


def _real(function: Implementation, instead: Implementation, *values: Any) -> Any:
    """Compute in float64 and round once. Where Python raises, `instead` gives C's result."""
    cls, floats = _as_floats(function, values)
    try:
        result = function(*floats)
    except (ValueError, OverflowError):
        result = instead(*floats)
    except TypeError:
        raise refusal(function, *values) from None
    return tuple(map(cls, result)) if type(result) is tuple else cls(result)


def _nan(*_: float) -> float:
    return math.nan


def _infinity(*_: float) -> float:
    return math.inf


def _gamma_pole(value: float) -> float:
    return math.nan if value <= -1 else math.copysign(math.inf, value)


def _failed_fma(first: float, second: float, third: float) -> float:
    return first * second + third


def _log(*values: Any) -> Any:
    cls, floats = _as_floats(math.log, values)
    logarithms = [_real(math.log, np.log, value) for value in floats]
    if len(logarithms) not in (1, 2):
        raise refusal(math.log, *values)
    return cls(reduce(np.divide, logarithms))


def _frexp(value: Any) -> tuple[Any, int]:
    cls, floats = _as_floats(math.frexp, (value,))
    fraction, exponent = math.frexp(*floats)
    return cls(fraction), exponent


def _ldexp(value: Any, exponent: Any) -> Any:
    if type(exponent) not in WHOLE:
        raise refusal(math.ldexp, value, exponent)
    cls, floats = _as_floats(math.ldexp, (value,))
    return cls(np.ldexp(floats[0], max(-4096, min(int(exponent), 4096))))


def _nextafter(start: Any, towards: Any, *, steps: Any = 1) -> Any:
    cls, (value, goal) = _as_floats(math.nextafter, (start, towards))
    for _ in range(steps):
        # Between two zeros of float16, NumPy before 2.5 keeps the first one's sign.
        value = goal if value == goal else np.nextafter(cls(value), cls(goal))
    return cls(value)


def _ulp(value: Any) -> Any:
    cls, floats = _as_floats(math.ulp, (value,))
    size = cls(abs(floats[0]))
    if not math.isfinite(size):
        return size
    above = np.nextafter(size, cls(math.inf))
    return cls(above - size if math.isfinite(above) else size - np.nextafter(size, cls(0)))


def _dist(first: Any, second: Any) -> Any:
    first, second = tuple(iterate(first)), tuple(iterate(second))
    cls, floats = _as_floats(math.dist, first + second)
    return cls(math.dist(floats[: len(first)], floats[len(first) :]))


def _prod(values: Any, /, *, start: Any = 1) -> Any:
    return accumulate(operator.mul, values, start)


def _predicate(function: Implementation, *values: Any, **tolerances: Any) -> Any:
    _, floats = _as_floats(function, values)
    return function(*floats, **tolerances)


def _rounding(function: Implementation, value: Any) -> Any:
    if type(value) in WHOLE or type(value) in FLOATS:
        return to_python_int(value if type(value) in WHOLE else float(function(float(value))))
    if method := special(value, function.__name__):
        return method()
    raise refusal(function, value)


def _integral(function: Implementation, *values: Any) -> Any:
    if not all(type(value) in WHOLE for value in values):
        raise refusal(function, *values)
    integers = [int(value) for value in values]
    if function in (math.factorial, math.perm) and min(integers) >= _FACTORS_TO_ZERO:
        is_empty = integers[0] < integers[-1]
        return 0 if is_empty else Overflowed(int, 0, 64)
    if function is math.comb and min(integers[1], integers[0] - integers[1]) > 64:
        Overflowed(int, 0, 0).refuse()  # at once, since Python might take for ever
    return fitted(function(*integers))


def cast(cls: type, value: Any = 0) -> Any:
    return cls(value) if isinstance(value, str) else convert(value, cls)


def elementwise(function: Implementation, *values: Any, **keywords: Any) -> Any:
    """Call NumPy on numbers alone: given an array, it would read it unobserved."""
    if not all(value is None or type(value) in NUMBERS for value in values):
        raise refusal(function, *values)
    try:
        result = function(*(as_plain(exactly(value)) for value in values), **keywords)
    except TypeError:
        raise refusal(function, *values) from None
    if type(result) in WEAK:  # NumPy took an int beyond 64 bits for an object
        raise OverflowError("Python integer out of bounds for int64")
    cls = inherited_class(type(result[0] if function is np.divmod else result), values)
    if cls not in PLAIN:
        return result
    return compute(_MAY_WRAP[function], cls, *values) if function in _MAY_WRAP else cls(result)


def _where(condition: Any, first: Any, second: Any) -> Any:
    if type(first) not in NUMBERS or type(second) not in NUMBERS:
        raise refusal(np.where, condition, first, second)
    cls = np.result_type(*(type(as_plain(exactly(x)))(0) for x in (first, second))).type
    cls = inherited_class(cls, (first, second))
    first, second = meet(first, cls), meet(second, cls)
    return first if truth(condition) else second


_INSTEAD: dict[str, Implementation] = {
    **dict.fromkeys(("acos", "acosh", "asin", "cos", "sin", "tan", "sqrt"), _nan),
    **dict.fromkeys(("fmod", "remainder"), _nan),
    **dict.fromkeys(("cosh", "exp", "exp2", "expm1", "hypot", "lgamma"), _infinity),
    # These never raise.
    **dict.fromkeys(("asinh", "atan", "atan2", "cbrt", "copysign", "degrees", "erf"), _nan),
    **dict.fromkeys(("erfc", "fabs", "modf", "radians", "tanh", "fmax", "fmin"), _nan),
    "atanh": np.arctanh,
    "fma": _failed_fma,
    "gamma": _gamma_pole,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "pow": lambda base, power: np.float64(base) ** np.float64(power),
    "sinh": np.sinh,
}

MATH_FUNCTIONS: dict[Any, Implementation] = {
    **{
        getattr(math, name): partial(_real, getattr(math, name), instead)
        for name, instead in _INSTEAD.items()
        if hasattr(math, name)
    },
    **{
        getattr(math, name): partial(_predicate, getattr(math, name))
        for name in ("isnan", "isinf", "isfinite", "isclose", "isnormal", "issubnormal", "signbit")
        if hasattr(math, name)
    },
    **{function: partial(_rounding, function) for function in (math.floor, math.ceil, math.trunc)},
    **{
        function: partial(_integral, function)
        for function in (math.gcd, math.lcm, math.isqrt, math.factorial, math.comb, math.perm)
    },
    math.log: _log,
    math.frexp: _frexp,
    math.ldexp: _ldexp,
    math.nextafter: _nextafter,
    math.ulp: _ulp,
    math.dist: _dist,
    math.prod: _prod,
    **{cls: partial(cast, cls) for cls in NUMBERS - WEAK - {Overflowed, *PLAIN}},
    **{function: partial(elementwise, function) for function in (np.clip, np.round, np.around)},
    np.where: _where,
}
