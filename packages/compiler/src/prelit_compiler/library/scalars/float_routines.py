"""Functions of floats, in the machine dialect. The operands of each have one type."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.scalars.primitives import intrinsic, like, reinterpret

DIALECT = Dialect.MACHINE

_EXPONENT_LIMIT = 100_000  # beyond any float's range, and within a C int's
_SMALLEST_NORMAL = 2.0**-1022


def divide_with_remainder(a: Any, b: Any) -> Any:
    rest = math.fmod(a, b)
    if b == 0:
        return a / b, rest
    quotient = (a - rest) / b
    if rest == 0:
        rest = math.copysign(0, b)
    elif (rest < 0) != (b < 0):
        rest += b
        quotient -= 1
    if quotient == 0:
        return math.copysign(0, a / b), rest
    # The quotient is within rounding of a whole number, on either side.
    whole = intrinsic("floor", quotient)
    return (whole + 1 if quotient - whole > 0.5 else whole), rest


def floor_divide(a: Any, b: Any) -> Any:
    return divide_with_remainder(a, b)[0]


def remainder(a: Any, b: Any) -> Any:
    """The quotient's branches would stay in the code, and with them its division."""
    rest = math.fmod(a, b)
    if rest == 0:
        rest = math.copysign(0, b)
    elif (rest < 0) != (b < 0):
        rest += b
    return rest


def sign(x: Any) -> Any:
    return x if x != x else like(x, int(x > 0) - int(x < 0))


def square(x: Any) -> Any:
    return x * x


def reciprocal(x: Any) -> Any:
    return 1 / x


def minimum(a: Any, b: Any) -> Any:
    return a if a < b or a != a else b


def maximum(a: Any, b: Any) -> Any:
    return a if a > b or a != a else b


def minimum_number(a: Any, b: Any) -> Any:
    return a if a <= b or b != b else b


def maximum_number(a: Any, b: Any) -> Any:
    return a if a >= b or b != b else b


def is_nan(x: Any) -> Any:
    return x != x


def is_infinite(x: Any) -> Any:
    return abs(x) == math.inf


def is_finite(x: Any) -> Any:
    return abs(x) < math.inf


def is_normal(x: Any) -> Any:
    return x != 0 and is_finite(x) and not is_subnormal(x)


def is_subnormal(x: Any) -> Any:
    # Python asks this of a float64, and no narrower float is too small for one.
    return 0 < abs(x) < like(x, _SMALLEST_NORMAL)


def is_close(a: Any, b: Any, relative: Any, absolute: Any) -> Any:
    if relative < 0 or absolute < 0:
        raise ValueError("tolerances must be non-negative")
    allowed = max(relative * max(abs(a), abs(b)), absolute)
    return a == b or (is_finite(a) and is_finite(b) and abs(a - b) <= allowed)


def signbit(x: Any) -> Any:
    return math.copysign(1, x) < 0


def degrees(x: Any) -> Any:
    return x * (180 / like(x, math.pi))


def radians(x: Any) -> Any:
    return x * (like(x, math.pi) / 180)


def heaviside(x: Any, at_zero: Any) -> Any:
    if x == 0:
        return at_zero
    return x if x != x else like(x, x > 0)


def logarithm(x: Any, base: Any) -> Any:
    return math.log(x) / math.log(base)


def logaddexp(a: Any, b: Any) -> Any:
    if a == b:  # infinities too
        return a + math.log(2.0)
    return maximum(a, b) + math.log1p(math.exp(-abs(a - b)))


def logaddexp2(a: Any, b: Any) -> Any:
    if a == b:
        return a + 1
    return maximum(a, b) + math.log1p(math.exp2(-abs(a - b))) / math.log(2.0)


def norm(*coordinates: Any) -> Any:
    length = abs(coordinates[0]) if coordinates else 0.0
    for coordinate in coordinates[1:]:
        length = intrinsic("hypot", length, coordinate)
    return length


def distance(*both: Any) -> Any:
    count = len(both) // 2
    length = 0.0
    for a, b in zip(both[:count], both[count:]):
        length = norm(like(a, length), a - b)
    return length


def ldexp(x: Any, exponent: Any) -> Any:
    return intrinsic("ldexp", x, np.int32(min(max(exponent, -_EXPONENT_LIMIT), _EXPONENT_LIMIT)))


def frexp(x: Any) -> Any:
    exponent = int(intrinsic("logb", x)) + 1 if x != 0 and is_finite(x) else 0
    return ldexp(x, -exponent), exponent


def modf(x: Any) -> Any:
    whole = intrinsic("trunc", x)
    return math.copysign(0 if is_infinite(x) else x - whole, x), whole


def nextafter(x: Any, towards: Any) -> Any:
    if not isinstance(x, np.float16):
        return intrinsic("nextafter", x, towards)
    if x != x or towards != towards:
        return x + towards
    if x == towards:
        return towards
    if x == 0:
        return math.copysign(reinterpret(np.int16(1), np.float16), towards)
    outwards = (x < towards) == (x > 0)
    return reinterpret(reinterpret(x, np.int16) + (1 if outwards else -1), np.float16)


def spacing(x: Any) -> Any:
    if is_infinite(x):
        return x - x
    # NumPy steps away from zero, but always upwards in float16.
    downwards = x < 0 and not isinstance(x, np.float16)
    return nextafter(x, like(x, -math.inf if downwards else math.inf)) - x


def ulp(x: Any) -> Any:
    x = abs(x)
    if not is_finite(x):
        return x
    above = nextafter(x, like(x, math.inf))
    return above - x if is_finite(above) else x - nextafter(x, like(x, 0))


def round_scaled(x: Any, digits: int) -> Any:
    """Round as NumPy does."""
    scale = like(x, 10.0 ** abs(digits))
    return (
        intrinsic("rint", x * scale) / scale
        if digits >= 0
        else intrinsic("rint", x / scale) * scale
    )


def round_exactly(x: Any, digits: int) -> Any:
    """Round as Python does, which differs where scaling itself rounds to a tie."""
    scale = 10.0 ** min(abs(digits), 308)
    scaled = x * scale if digits >= 0 else x / scale
    if not abs(scaled) < 2.0**53:
        return x
    error = (
        intrinsic("fma", x, scale, -scaled) if digits >= 0 else intrinsic("fma", -scaled, scale, x)
    )
    whole = intrinsic("rint", scaled)
    if abs(scaled - whole) == 0.5 and error != 0:
        whole = math.copysign(scaled + math.copysign(0.5, error), x)
    return whole / scale if digits >= 0 else whole * scale


def rounding_error(whole: Any) -> float:
    """An integer of 64 bits less its nearest float."""
    rounded = float(whole)
    saturates = rounded == (2.0**64 if isinstance(whole, np.uint64) else 2.0**63)
    return float(np.int64(whole - like(whole, rounded))) - saturates
