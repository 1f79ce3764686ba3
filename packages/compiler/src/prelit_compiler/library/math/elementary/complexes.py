"""Complex functions. Each takes the parts of its operands, and returns those of its result."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.math.elementary import pairs
from prelit_compiler.library.math.elementary.coefficients import LN2
from prelit_compiler.library.math.elementary.exponentials import unscaled_exp
from prelit_compiler.library.math.elementary.hyperbolic import unscaled_sinh_and_cosh
from prelit_compiler.library.math.elementary.powers import moderation
from prelit_compiler.library.math.elementary.primitives import by_width, constants, fma, select
from prelit_compiler.library.math.elementary.representation import clamp, power_of_two
from prelit_compiler.library.scalars.primitives import intrinsic, like

DIALECT = Dialect.MACHINE

# Scaling by 2 to this power makes any subnormal number normal.
_HEADROOM = 60


def _bounded(x: Any) -> Any:
    """At this limit, e^x overflows even when it is multiplied by the smallest float."""
    return clamp(x, by_width(x, 200.0, 1500.0))


def _scaled_product(a: Any, b: Any, exponent: Any) -> Any:
    """a b 2^exponent, where a subnormal factor keeps its digits."""
    return intrinsic("ldexp", a * (b * (1 << _HEADROOM)), np.int32(exponent - _HEADROOM))


def cexp(x: Any, y: Any) -> Any:
    mantissa, exponent = unscaled_exp(_bounded(x), -0.0)
    size = pairs.rounded(mantissa)
    real = _scaled_product(size, math.cos(y), exponent)
    imaginary = _scaled_product(size, math.sin(y), exponent)
    has_no_angle = math.isinf(x) & (real != real)
    real = select(has_no_angle, select(x < 0, 0, x), real)
    return real, select((y == 0) | has_no_angle & (x < 0), math.copysign(0, y), imaginary)


def _unit_excess(x: Any, y: Any) -> Any:
    """x^2 + y^2 - 1, with every digit right however near the point is to the unit circle."""
    first, second = pairs.exact_product(x, x), pairs.exact_product(y, y)
    total, error = pairs.exact_sum(first[0], second[0])
    low, lowest = pairs.exact_sum(first[1], second[1])
    low, lower = pairs.exact_sum(error, low)
    return ((total - 1) + low) + (lower + lowest)


def clog(x: Any, y: Any) -> Any:
    size = abs(x) + abs(y)
    factor = select(
        size > 1e30, 1 / (1 << _HEADROOM), select(size < 1e-30, 1 << _HEADROOM, like(x, 1))
    )
    octaves = select(size > 1e30, _HEADROOM, select(size < 1e-30, -_HEADROOM, like(x, 0)))
    length = math.hypot(x * factor, y * factor)
    far = fma(octaves, constants(x, LN2)[0], math.log(length))
    is_near = (length > 0.71) & (length < 2)
    return select(is_near, math.log1p(_unit_excess(x, y)) / 2, far), math.atan2(y, x)


def cpow(x: Any, y: Any, u: Any, v: Any) -> Any:
    size, angle = intrinsic("clog.0", x, y), intrinsic("clog.1", x, y)
    real, imaginary = fma(u, size, -v * angle), fma(u, angle, v * size)
    return intrinsic("cexp.0", real, imaginary), intrinsic("cexp.1", real, imaginary)


def csqrt(x: Any, y: Any) -> Any:
    factor, inverse = moderation(max(abs(x), abs(y)))
    a, b = abs(x) * factor, y * factor
    larger = math.sqrt((a + math.hypot(a, b)) / 2) * math.sqrt(inverse)
    smaller = select(larger == 0, 0, abs(y) / (2 * larger))
    real, imaginary = select(x < 0, smaller, larger), select(x < 0, larger, smaller)
    is_infinite = math.isinf(y)
    return select(is_infinite, math.inf, real), select(is_infinite, y, math.copysign(imaginary, y))


def _sinh_and_cosh(x: Any) -> Any:
    sinh, cosh, exponent = unscaled_sinh_and_cosh(abs(_bounded(x)))
    return math.copysign(sinh, x), cosh, exponent


def csinh(x: Any, y: Any) -> Any:
    sinh, cosh, exponent = _sinh_and_cosh(x)
    real = _scaled_product(sinh, math.cos(y), exponent)
    real = select((real != real) & ((x == 0) | math.isinf(x)), x, real)
    return real, select(y == 0, y, _scaled_product(cosh, math.sin(y), exponent))


def ccosh(x: Any, y: Any) -> Any:
    sinh, cosh, exponent = _sinh_and_cosh(x)
    real = _scaled_product(cosh, math.cos(y), exponent)
    imaginary = _scaled_product(sinh, math.sin(y), exponent)
    return (
        select((real != real) & math.isinf(x), math.inf, real),
        select((imaginary != imaginary) & ((x == 0) | (y == 0)), 0, imaginary),
    )


def ctanh(x: Any, y: Any) -> Any:
    """(sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), in which nothing cancels."""
    sinh, cosh, exponent = _sinh_and_cosh(x)
    cosine = math.cos(y)
    shrunk = cosine * power_of_two(-min(exponent, 100))
    divisor = fma(sinh, sinh, shrunk * shrunk)
    real = sinh * (1 << _HEADROOM) * cosh / divisor * (1 / (1 << _HEADROOM))
    imaginary = _scaled_product(cosine / divisor, math.sin(y), -2 * exponent)
    is_limit = math.isinf(x) & (real != real)
    real = select(is_limit, math.copysign(1, x), select(x == 0, x, real))
    return real, select(is_limit | (y == 0), math.copysign(0, y), imaginary)


def csin(x: Any, y: Any) -> Any:
    imaginary, real = csinh(y, x)
    return real, imaginary


def ccos(x: Any, y: Any) -> Any:
    return ccosh(-y, x)


def ctan(x: Any, y: Any) -> Any:
    imaginary, real = ctanh(y, x)
    return real, imaginary
