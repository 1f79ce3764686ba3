"""The error function and its complement."""

from __future__ import annotations

import math
from typing import Any

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.math.elementary import pairs
from prelit_compiler.library.math.elementary.coefficients import ERF, ERFC
from prelit_compiler.library.math.elementary.exponentials import unscaled_exp
from prelit_compiler.library.math.elementary.primitives import by_width, fma, polynomial, select
from prelit_compiler.library.math.elementary.representation import clamp, scale

DIALECT = Dialect.MACHINE


def _central(x: Any) -> Any:
    """erf(x) for |x| <= 1."""
    return fma(x, polynomial(x * x, ERF), x)


def _tail(size: Any) -> Any:
    """erfc(size) from 1/2 up: e^(-x^2) / (1 + 2 x), times a factor that stays near 1."""
    size = clamp(size, by_width(size, 11.0, 27.5))  # where the result is 0
    mantissa, exponent = unscaled_exp(*pairs.exact_product(size, -size))
    gaussian = pairs.rounded(mantissa)
    excess = polynomial((size - 3) / (size + 3), ERFC)
    return scale(fma(gaussian, excess, gaussian) / fma(2, size, 1), exponent)


def erf(x: Any) -> Any:
    return select(abs(x) < 1, _central(x), math.copysign(1 - _tail(abs(x)), x))


def erfc(x: Any) -> Any:
    tail = _tail(abs(x))
    return select(abs(x) < 0.5, 1 - _central(x), select(x < 0, 2 - tail, tail))
