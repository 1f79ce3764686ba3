"""Arithmetic in about twice the precision, on *pairs*: a float, and a small correction to it."""

from __future__ import annotations

import math
from typing import Any

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.math.elementary.primitives import fma

DIALECT = Dialect.MACHINE


def exact_sum(a: Any, b: Any) -> Any:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def ordered_sum(larger: Any, smaller: Any) -> Any:
    """Exact too, if the first operand is 0 or has the higher exponent."""
    total = larger + smaller
    return total, smaller - (total - larger)


def exact_product(a: Any, b: Any) -> Any:
    product = a * b
    return product, fma(a, b, -product)


def add(a: Any, b: Any) -> Any:
    total, error = exact_sum(a[0], b[0])
    return total, error + (a[1] + b[1])


def multiply(a: Any, b: Any) -> Any:
    product, error = exact_product(a[0], b[0])
    return product, fma(a[0], b[1], fma(a[1], b[0], error))


def divide(a: Any, b: Any) -> Any:
    inverse = 1 / b[0]
    quotient = a[0] * inverse
    return quotient, fma(-quotient, b[1], fma(-quotient, b[0], a[0]) + a[1]) * inverse


def square_root(a: Any) -> Any:
    """The correction is NaN for 0."""
    root = math.sqrt(a[0])
    return root, (fma(-root, root, a[0]) + a[1]) / (root + root)


def rounded(a: Any) -> Any:
    return a[0] + a[1]
