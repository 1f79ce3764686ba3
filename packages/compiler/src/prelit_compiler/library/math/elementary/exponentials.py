"""Exponentials: e^x is 2^k e^r, where r = x - k log(2) is small enough for a polynomial."""

from __future__ import annotations

from typing import Any

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.math.elementary import pairs
from prelit_compiler.library.math.elementary.coefficients import EXP, LN2, LOG2_E
from prelit_compiler.library.math.elementary.primitives import (
    by_width,
    constants,
    fma,
    polynomial,
    select,
)
from prelit_compiler.library.math.elementary.representation import (
    clamp,
    nearest_integer,
    power_of_two,
    scale,
)

DIALECT = Dialect.MACHINE


def saturation(model: Any) -> Any:
    """An argument for which e^x is far out of range, and 2^k is still within reach of `scale`."""
    return by_width(model, 160.0, 1000.0)


def _reduce(x: Any, correction: Any) -> Any:
    """Return k, and r as a pair."""
    high, low = constants(x, LN2)
    whole, exponent = nearest_integer(x * constants(x, LOG2_E)[0])
    return exponent, fma(whole, -high, x), fma(whole, -low, correction)


def _beyond_linear(high: Any, low: Any) -> Any:
    """e^r - 1 - high, for r = high + low."""
    r = high + low
    return fma(r * r, polynomial(r, EXP), low)


def _exp_of_small(high: Any, low: Any) -> Any:
    total, error = pairs.ordered_sum(1, high)
    return total, error + _beyond_linear(high, low)


def unscaled_exp(x: Any, correction: Any) -> Any:
    """Return a pair near 1, and the power of two that scales it to e^(x + correction)."""
    exponent, high, low = _reduce(x, correction)
    return _exp_of_small(high, low), exponent


def unscaled_expm1(x: Any) -> Any:
    """The same for e^x - 1, where x > -50."""
    exponent, high, low = _reduce(x, -0.0)
    one = power_of_two(-min(exponent, 100))
    total, error = pairs.add(pairs.exact_sum(1, -one), (high, _beyond_linear(high, low)))
    return pairs.ordered_sum(total, error), exponent


def exp_of_pair(x: Any, correction: Any) -> Any:
    limit = saturation(x)
    mantissa, exponent = unscaled_exp(clamp(x, limit), select(abs(x) < limit, correction, 0))
    return scale(pairs.rounded(mantissa), exponent)


def exp(x: Any) -> Any:
    mantissa, exponent = unscaled_exp(clamp(x, saturation(x)), -0.0)
    return scale(pairs.rounded(mantissa), exponent)


def exp2(x: Any) -> Any:
    x = clamp(x, by_width(x, 160.0, 1100.0))
    whole, exponent = nearest_integer(x)
    high, low = pairs.multiply((x - whole, 0.0), constants(x, LN2))
    return scale(pairs.rounded(_exp_of_small(high, low)), exponent)


def expm1(x: Any) -> Any:
    mantissa, exponent = unscaled_expm1(select(x < -45, -45, clamp(x, saturation(x))))
    return select(x == 0, x, scale(mantissa[0], exponent))
