"""Powers and roots."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.math.elementary import pairs
from prelit_compiler.library.math.elementary.coefficients import CBRT
from prelit_compiler.library.math.elementary.exponentials import exp_of_pair
from prelit_compiler.library.math.elementary.logarithms import precise_log, with_special_values
from prelit_compiler.library.math.elementary.primitives import by_width, fma, polynomial, select
from prelit_compiler.library.math.elementary.representation import (
    is_negative,
    is_ordinary,
    nearest_integer,
    power_of_two,
    split,
    to_float,
)
from prelit_compiler.library.scalars.primitives import like

DIALECT = Dialect.MACHINE


def pow(x: Any, y: Any) -> Any:
    high, low = precise_log(abs(x))
    product, error = pairs.exact_product(y, with_special_values(abs(x), high))
    size = select(
        (y == 0) | (abs(x) == 1) & (y == y) | (x == 1), 1, exp_of_pair(product, fma(y, low, error))
    )
    is_whole = np.trunc(y) == y
    is_odd = is_whole & (np.trunc(y / 2) != y / 2)
    signed = select(is_odd & is_negative(x), -size, size)
    return select((x < 0) & (x > -math.inf) & ~is_whole, math.nan, signed)


def cbrt(x: Any) -> Any:
    mantissa, exponent = split(abs(x))
    _, third = nearest_integer(to_float(x, exponent) * (1 / 3))
    cube = mantissa * power_of_two(exponent - 3 * third)
    root = polynomial(cube, CBRT)
    # A step of Halley's method, then one of Newton's whose residual is exact.
    power = root * root * root
    root = fma(root, (cube - power) / fma(2, power, cube), root)
    square, error = pairs.exact_product(root, root)
    root += fma(-error, root, fma(-square, root, cube)) / (3 * square)
    return select(is_ordinary(x), math.copysign(root * power_of_two(third), x), x)


def moderation(size: Any) -> Any:
    """An even power of two that brings the square of `size` well into range, and its inverse."""
    limit, factor = (
        like(size, by_width(size, 1 << 48, 1 << 400)),
        like(size, by_width(size, 1 << 100, 1 << 700)),
    )
    large, small = size > limit, size < 1 / limit
    return (
        select(large, 1 / factor, select(small, factor, 1)),
        select(large, factor, select(small, 1 / factor, 1)),
    )


def hypot(x: Any, y: Any) -> Any:
    x, y = abs(x), abs(y)
    factor, inverse = moderation(select(x > y, x, y))
    a, b = x * factor, y * factor
    root = pairs.square_root(pairs.add(pairs.exact_product(a, a), pairs.exact_product(b, b)))
    length = select(root[0] == 0, 0, pairs.rounded(root) * inverse)
    return select((x == math.inf) | (y == math.inf), math.inf, length)
