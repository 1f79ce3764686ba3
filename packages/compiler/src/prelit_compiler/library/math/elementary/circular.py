"""Sine, cosine and tangent, of what is left of the argument after whole quarter turns."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.math.elementary import pairs
from prelit_compiler.library.math.elementary.coefficients import COS, HALF_PI, SIN, TWO_OVER_PI
from prelit_compiler.library.math.elementary.primitives import (
    by_width,
    choose,
    constants,
    fma,
    polynomial,
    select,
    to_bits,
)
from prelit_compiler.library.math.elementary.representation import (
    bias,
    fraction_bits,
    nearest_integer,
    power_of_two,
    times_sign,
    to_float,
)
from prelit_compiler.library.scalars.primitives import like

DIALECT = Dialect.MACHINE

_DIGITS_USED = 5


def _reduce(size: Any) -> Any:
    """Return an integer that ends in the quadrant's two bits, and the rest as a pair."""
    first, second, third = constants(size, HALF_PI)
    whole, quadrant = nearest_integer(size * (2 / math.pi))
    product, error = pairs.exact_product(whole, -second)
    high, low = pairs.exact_sum(fma(whole, -first, size), product)
    low += fma(whole, -third, error)
    if size > by_width(size, 1 << 16, 1 << 36):
        quadrant, high, low = _reduce_huge(size)
    return quadrant, high, low


def _reduce_huge(size: Any) -> Any:
    """Multiply by 2 / pi a digit at a time, from the first that gives more than whole turns.

    No float is nearer to a quarter turn than 2^-62, or 2^-30 in float32, so five digits are enough.
    """
    precision = fraction_bits(size) + 1
    spare = (to_bits(size) >> fraction_bits(size)) - (bias(size) + precision + 1)
    place, skipped = nearest_integer((to_float(size, max(spare, 0)) + 0.5) / precision - 0.5)
    factor = size * power_of_two(-precision * skipped)
    quarters = high = low = like(size, 0)
    last = place + _DIGITS_USED
    while place < last:
        factor *= 1 / (1 << precision)
        for term in pairs.exact_product(factor, choose(place, TWO_OVER_PI)):
            high, error = pairs.exact_sum(high, fma(np.rint(term / 4), -4, term))
            whole = np.rint(high)
            quarters += whole
            high, low = pairs.exact_sum(high - whole, low + error)
        place += 1
    high, low = pairs.multiply((high, low), constants(size, HALF_PI))
    return nearest_integer(quarters)[1], high, low


def _sine_and_cosine(high: Any, low: Any) -> Any:
    """For each, its leading term and the sum of the others."""
    square = high * high
    cosine = polynomial(square, COS)
    sine = fma(square, fma(high, polynomial(square, SIN), low * cosine), low)
    return (high, sine), (like(high, 1), fma(square, cosine, -high * low))


def _sine(quadrant: Any, high: Any, low: Any) -> Any:
    sine, cosine = _sine_and_cosine(high, low)
    value = select(quadrant & 1 == 0, pairs.rounded(sine), pairs.rounded(cosine))
    return select(quadrant & 2 == 0, value, -value)


def sin(x: Any) -> Any:
    return times_sign(_sine(*_reduce(abs(x))), x)


def cos(x: Any) -> Any:
    quadrant, high, low = _reduce(abs(x))
    return _sine(quadrant + 1, high, low)


def tan(x: Any) -> Any:
    quadrant, high, low = _reduce(abs(x))
    sine, cosine = _sine_and_cosine(high, low)
    even = quadrant & 1 == 0
    above = pairs.ordered_sum(select(even, sine[0], -cosine[0]), select(even, sine[1], -cosine[1]))
    below = pairs.ordered_sum(select(even, cosine[0], sine[0]), select(even, cosine[1], sine[1]))
    return times_sign(pairs.rounded(pairs.divide(above, below)), x)
