"""Inverse sine, cosine and tangent: some quarter turns, plus or minus a polynomial."""

from __future__ import annotations

import math
from typing import Any

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.math.elementary import pairs
from prelit_compiler.library.math.elementary.coefficients import ASIN, ATAN, HALF_PI
from prelit_compiler.library.math.elementary.primitives import constants, fma, polynomial, select
from prelit_compiler.library.math.elementary.representation import is_negative
from prelit_compiler.library.scalars.primitives import like

DIALECT = Dialect.MACHINE


def _turned(quarters: Any, factor: Any, high: Any, low: Any) -> Any:
    """quarters * pi / 2 + factor * (high + low), where both multipliers are exact."""
    first, second, _ = constants(high, HALF_PI)
    total, error = pairs.ordered_sum(quarters * first, factor * high)
    return total + (error + fma(quarters, second, factor * low))


def _arcsine(size: Any) -> Any:
    """Above 1/2 this gives half of the arccosine instead, which has no singularity at 1."""
    is_outer = size > 0.5
    square = select(is_outer, (1 - size) / 2, size * size)
    root, error = pairs.square_root((square, -0.0))
    high, low = select(is_outer, root, size), select(is_outer & (root > 0), error, 0)
    return is_outer, high, fma(high * square, polynomial(square, ASIN), low)


def asin(x: Any) -> Any:
    is_outer, high, low = _arcsine(abs(x))
    quarters = like(x, is_outer)
    return math.copysign(_turned(quarters, fma(quarters, -3, 1), high, low), x)


def acos(x: Any) -> Any:
    is_outer, high, low = _arcsine(abs(x))
    sign = math.copysign(1, x)
    return _turned(select(is_outer, 1 - sign, 1), select(is_outer, 2 * sign, -sign), high, low)


def atan2(y: Any, x: Any) -> Any:
    rise, run = abs(y), abs(x)
    is_steep, is_left = rise > run, is_negative(x)
    ratio = select(is_steep, run, rise) / select(is_steep, rise, run)
    ratio = select(rise == run, like(x, rise != 0), ratio)  # two zeros, or two infinities
    square = ratio * ratio
    quarters = select(is_steep, 1, 2 * like(x, is_left))
    factor = select(is_steep == is_left, 1, like(x, -1))
    return math.copysign(
        _turned(quarters, factor, ratio, ratio * square * polynomial(square, ATAN)), y
    )


def atan(x: Any) -> Any:
    return atan2(x, like(x, 1))
