"""The gamma function and its logarithm, from Stirling's series in pairs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.math.elementary import pairs
from prelit_compiler.library.math.elementary.coefficients import (
    LGAMMA_AT_1,
    LGAMMA_AT_2,
    SIN_PI,
    STIRLING,
    STIRLING_OFFSET,
)
from prelit_compiler.library.math.elementary.exponentials import unscaled_exp
from prelit_compiler.library.math.elementary.logarithms import precise_log
from prelit_compiler.library.math.elementary.primitives import (
    by_width,
    constants,
    polynomial,
    select,
)
from prelit_compiler.library.math.elementary.representation import clamp, scale
from prelit_compiler.library.scalars.primitives import like

DIALECT = Dialect.MACHINE

_STIRLING_FROM = 8
# Below this, gamma(x) is 1 / x.
_TINY = 1e-18


def _log_of_pair(x: Any) -> Any:
    high, low = precise_log(x[0])
    return high, low + x[1] / x[0]


def _stirling(x: Any) -> Any:
    """lgamma(x) = (x - 1/2) (log(x) - 1) + a constant + a series in 1 / x."""
    leading = pairs.multiply(pairs.add(x, (-0.5, -0.0)), pairs.add(_log_of_pair(x), (-1.0, -0.0)))
    inverse = 1 / x[0]
    series = inverse * polynomial(inverse * inverse, STIRLING)
    return pairs.add(leading, pairs.add(constants(inverse, STIRLING_OFFSET), (series, -0.0)))


def _factors(x: Any, size: Any) -> Any:
    """Return pairs f and g such that |gamma(x)| = f e^g. `size` is |x|, or less if that is huge."""
    steps, product = like(x, 0), (like(x, 1), like(x, 0))
    while size + steps < _STIRLING_FROM:
        product = pairs.multiply(product, pairs.exact_sum(size, steps))
        steps += 1
    high, low = _stirling(pairs.exact_sum(size, steps))
    if x > 0:
        return pairs.divide((1.0, 0.0), product), (high, low)
    # gamma(x) gamma(-x) = -pi / (x sin(pi x))
    rest = abs(x - np.rint(x))
    square = rest * rest
    sine = pairs.ordered_sum(rest, rest * square * polynomial(square, SIN_PI))
    return pairs.divide(product, pairs.multiply((size, 0.0), sine)), (-high, -low)


def tgamma(x: Any) -> Any:
    factor, logarithm = _factors(x, clamp(abs(x), by_width(x, 50.0, 200.0)))
    mantissa, exponent = unscaled_exp(*logarithm)
    size = scale(pairs.rounded(pairs.multiply(factor, pairs.ordered_sum(*mantissa))), exponent)
    below = np.floor(x)
    reflected = select(below == x, math.nan, select(np.floor(below / 2) * 2 == below, size, -size))
    return select(abs(x) < _TINY, 1 / x, select(x < 0, reflected, size))


def lgamma(x: Any) -> Any:
    size = abs(x)
    factor, logarithm = _factors(x, size)
    is_tiny = size < _TINY
    high, low = _log_of_pair((select(is_tiny, size, factor[0]), select(is_tiny, 0, factor[1])))
    value = select(is_tiny, -high, pairs.rounded(pairs.add(logarithm, (high, low))))
    # At its zeros the terms above cancel. Adding 0 makes both of them positive.
    value = select(abs(x - 1) < 0.25, (x - 1) * polynomial(x - 1, LGAMMA_AT_1) + 0, value)
    value = select(abs(x - 2) < 0.25, (x - 2) * polynomial(x - 2, LGAMMA_AT_2), value)
    # A pair that overflows becomes NaN.
    is_infinite = (value != value) | (x <= 0) & (np.floor(x) == x)
    return select(x != x, x, select(is_infinite, math.inf, value))
