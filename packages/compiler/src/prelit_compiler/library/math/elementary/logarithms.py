"""Logarithms: log(m 2^e) is e log(2) + 2 atanh(s), where s = (m - 1) / (m + 1) is small."""

from __future__ import annotations

import math
from typing import Any

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.math.elementary import pairs
from prelit_compiler.library.math.elementary.coefficients import (
    LN2,
    LOG,
    LOG2_E,
    LOG10_E,
    PRECISE_LOG,
    TWO_THIRDS,
)
from prelit_compiler.library.math.elementary.primitives import constants, fma, polynomial, select
from prelit_compiler.library.math.elementary.representation import split, to_float

DIALECT = Dialect.MACHINE


def _plus_octaves(high: Any, low: Any, exponent: Any) -> Any:
    """The pair high + low + exponent * log(2)."""
    whole, ln2 = to_float(high, exponent), constants(high, LN2)
    product, error = pairs.exact_product(whole, ln2[0])
    total, rest = pairs.ordered_sum(product, high)
    return total, (rest + fma(whole, ln2[1], error)) + low


def _log(x: Any) -> Any:
    """A pair that is good to a little more than one float."""
    mantissa, exponent = split(x)
    excess = mantissa - 1
    s = excess / (mantissa + 1)
    square = s * s
    # 2 s = excess - s * excess, which keeps the rounding of s out of the leading term.
    return _plus_octaves(excess, s * fma(square, polynomial(square, LOG), -excess), exponent)


def precise_log(x: Any) -> Any:
    """A pair with 11 bits more than a float, which is what exponentiating it may cost."""
    mantissa, exponent = split(x)
    s = pairs.divide((mantissa - 1, -0.0), pairs.ordered_sum(1, mantissa))
    square = pairs.multiply(s, s)
    leading, rest = constants(x, TWO_THIRDS)
    series = pairs.ordered_sum(
        leading, fma(pairs.rounded(square), polynomial(square[0], PRECISE_LOG), rest)
    )
    cubic = pairs.multiply(pairs.multiply(square, s), series)
    high, low = pairs.ordered_sum(2 * s[0], cubic[0])
    return pairs.ordered_sum(*_plus_octaves(high, low + fma(2, s[1], cubic[1]), exponent))


def with_special_values(x: Any, logarithm: Any) -> Any:
    special = select(x == 0, -math.inf, select(x < 0, math.nan, x))
    return select((x > 0) & (x < math.inf), logarithm, special)


def log(x: Any) -> Any:
    return with_special_values(x, pairs.rounded(_log(x)))


def _scaled_log(x: Any, factor: Any) -> Any:
    return with_special_values(
        x, pairs.rounded(pairs.multiply(pairs.ordered_sum(*_log(x)), factor))
    )


def log2(x: Any) -> Any:
    return _scaled_log(x, constants(x, LOG2_E))


def log10(x: Any) -> Any:
    return _scaled_log(x, constants(x, LOG10_E))


def log1p(x: Any) -> Any:
    total, error = pairs.exact_sum(1, x)
    high, low = _log(total)
    return select(total == 1, x, with_special_values(total, high + (low + error / total)))
