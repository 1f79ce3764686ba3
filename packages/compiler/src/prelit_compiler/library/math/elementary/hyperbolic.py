"""Hyperbolic functions and their inverses, in forms that neither cancel nor overflow early."""

from __future__ import annotations

import math
from typing import Any

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.math.elementary import pairs
from prelit_compiler.library.math.elementary.coefficients import LN2
from prelit_compiler.library.math.elementary.exponentials import saturation, unscaled_expm1
from prelit_compiler.library.math.elementary.primitives import constants, fma, select
from prelit_compiler.library.math.elementary.representation import clamp, power_of_two, scale

DIALECT = Dialect.MACHINE

# Adding 1 to this changes nothing, and a float32 holds its square.
_LARGE = 1e18


def unscaled_sinh_and_cosh(size: Any) -> Any:
    """Return both, and the power of two that scales them."""
    (high, low), exponent = unscaled_expm1(size)
    one = power_of_two(-min(exponent, 100))
    # With t = e^x - 1, they are t - excess and 1 + excess, where excess = t^2 / (2 t + 2).
    square = pairs.multiply((high, low), (high, low))
    excess = pairs.divide(square, pairs.add((2 * high, 2 * low), (2 * one, -0.0)))
    sinh = pairs.add((high, low), (-excess[0], -excess[1]))
    return pairs.rounded(sinh), pairs.rounded(pairs.add((one, -0.0), excess)), exponent


def sinh(x: Any) -> Any:
    mantissa, _, exponent = unscaled_sinh_and_cosh(clamp(abs(x), saturation(x)))
    return math.copysign(scale(mantissa, exponent), x)


def cosh(x: Any) -> Any:
    _, mantissa, exponent = unscaled_sinh_and_cosh(clamp(abs(x), saturation(x)))
    return scale(mantissa, exponent)


def tanh(x: Any) -> Any:
    """t / (t + 2), where t = e^2x - 1."""
    above, exponent = unscaled_expm1(2 * clamp(abs(x), 20.0))
    below = pairs.add(above, (power_of_two(1 - exponent), -0.0))
    ratio = pairs.rounded(pairs.divide(above, below))
    return select(abs(x) < 1e-9, x, math.copysign(ratio, x))


def _log1p_or_doubled(size: Any, argument: Any) -> Any:
    """log1p(argument), or log(2 size) if `size` is large."""
    is_large = size > _LARGE
    logarithm = math.log1p(select(is_large, size, argument))
    return select(is_large, logarithm + constants(size, LN2)[0], logarithm)


def asinh(x: Any) -> Any:
    size = abs(x)
    argument = fma(size, size / (1 + math.sqrt(fma(size, size, 1))), size)
    return math.copysign(_log1p_or_doubled(size, argument), x)


def acosh(x: Any) -> Any:
    excess = select(x < 1, math.nan, x - 1)
    return _log1p_or_doubled(x, excess + math.sqrt(fma(excess, excess, 2 * excess)))


def atanh(x: Any) -> Any:
    size = abs(x)
    argument = select(size > 1, math.nan, 2 * fma(size, size / (1 - size), size))
    return math.copysign(math.log1p(argument) / 2, x)
