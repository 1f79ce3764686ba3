"""Signs, exponents and neighbours of floats. An exponent is an integer as wide as its float."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.math.elementary.primitives import by_width, from_bits, select, to_bits
from prelit_compiler.library.scalars.primitives import like

DIALECT = Dialect.MACHINE


def fraction_bits(model: Any) -> Any:
    return by_width(model, 23, 52)


def bias(model: Any) -> Any:
    return by_width(model, 127, 1023)


def is_negative(x: Any) -> Any:
    """True for -0.0 too."""
    return to_bits(x) < 0


def is_ordinary(x: Any) -> Any:
    """Whether it is finite and not zero."""
    return (x != 0) & (abs(x) < math.inf)


def times_sign(x: Any, sign: Any) -> Any:
    return select(is_negative(sign), -x, x)


def clamp(x: Any, limit: Any) -> Any:
    """NaN stays NaN."""
    return select(abs(x) > limit, math.copysign(limit, x), x)


def to_float(model: Any, exponent: Any) -> Any:
    return like(model, np.int32(exponent))  # few machines convert vectors of 64-bit integers


def nearest_integer(x: Any) -> Any:
    """As a float and as an integer, for |x| < 2^22. Adding a large number rounds it."""
    large = like(x, 3 << (fraction_bits(x) - 1))
    shifted = x + large
    return shifted - large, to_bits(shifted) - to_bits(large)


def power_of_two(exponent: Any) -> Any:
    """The result must be a normal number."""
    return from_bits((exponent + bias(exponent)) << fraction_bits(exponent))


def scale(x: Any, exponent: Any) -> Any:
    """x * 2^exponent, for up to twice a float's exponents. Rounds once if x is near 1."""
    half = exponent >> 1
    return x * power_of_two(half) * power_of_two(exponent - half)


def split(x: Any, lowest: Any = 0.7071067811865476) -> Any:
    """Return m and e such that a positive x is m * 2^e, and lowest <= m < 2 * lowest."""
    subnormal = x < by_width(x, 1.1754943508222875e-38, 2.2250738585072014e-308)
    bits = to_bits(select(subnormal, x * (1 << 60), x))
    exponent = (bits - to_bits(like(x, lowest))) >> fraction_bits(x)
    mantissa = from_bits(bits - (exponent << fraction_bits(x)))
    return mantissa, select(subnormal, exponent - 60, exponent)


def ldexp(x: Any, exponent: Any) -> Any:
    mantissa, own = split(abs(x))
    limit = bias(x) + 60
    scaled = scale(mantissa, min(max(own + exponent, -limit), limit))
    return select(is_ordinary(x), math.copysign(scaled, x), x)


def logb(x: Any) -> Any:
    exponent = to_float(x, split(abs(x), 1.0)[1])
    return select(is_ordinary(x), exponent, select(x == 0, -math.inf, abs(x)))


def nextafter(x: Any, towards: Any) -> Any:
    bits = to_bits(x)
    stepped = from_bits(select((x < towards) == (x > 0), bits + 1, bits - 1))
    stepped = select(x == 0, math.copysign(from_bits(like(bits, 1)), towards), stepped)
    return select(
        (x != x) | (towards != towards), x + towards, select(x == towards, towards, stepped)
    )
