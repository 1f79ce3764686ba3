"""Functions of complex numbers, in the machine dialect. The operands of each have one type."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.scalars.primitives import from_parts, intrinsic, like

DIALECT = Dialect.MACHINE

_LARGEST_WHOLE_POWER = 100  # NumPy and Python multiply up to here


def real(z: Any) -> Any:
    return z.real


def imaginary(z: Any) -> Any:
    return z.imag


def add(a: Any, b: Any) -> Any:
    return from_parts(a.real + b.real, a.imag + b.imag)


def subtract(a: Any, b: Any) -> Any:
    return from_parts(a.real - b.real, a.imag - b.imag)


def multiply(a: Any, b: Any) -> Any:
    return from_parts(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def divide(a: Any, b: Any) -> Any:
    """Smith's method, which scales by the larger part of the divisor."""
    if b == 0:
        return from_parts(a.real / abs(b.real), a.imag / abs(b.real))
    if abs(b.real) >= abs(b.imag):
        ratio = b.imag / b.real
        scale = 1 / (b.real + b.imag * ratio)
        return from_parts((a.real + a.imag * ratio) * scale, (a.imag - a.real * ratio) * scale)
    ratio = b.real / b.imag
    scale = 1 / (b.imag + b.real * ratio)
    return from_parts((a.real * ratio + a.imag) * scale, (a.imag * ratio - a.real) * scale)


def negative(z: Any) -> Any:
    return from_parts(-z.real, -z.imag)


def conjugate(z: Any) -> Any:
    return from_parts(z.real, -z.imag)


def absolute(z: Any) -> Any:
    return intrinsic("hypot", z.real, z.imag)


def quick_absolute(z: Any) -> Any:
    """For arrays, where NumPy too gives up a fraction of a ULP for speed."""
    square = z.real * z.real + z.imag * z.imag
    is_safe = np.finfo(square.dtype).tiny / np.finfo(square.dtype).eps < square < math.inf
    return math.sqrt(square) if is_safe or z == 0 else absolute(z)


def sign(z: Any) -> Any:
    return z if z == 0 else from_parts(z.real / abs(z), z.imag / abs(z))


def round_parts(z: Any, digits: int) -> Any:
    return from_parts(np.round(z.real, digits), np.round(z.imag, digits))


def power(base: Any, exponent: Any) -> Any:
    if exponent == 0:
        return like(base, 1)
    if base == 0:
        return like(base, 0 if exponent.real > 0 else complex(math.nan, math.nan))
    whole = int(exponent.real)
    if exponent != whole or not -_LARGEST_WHOLE_POWER < whole < _LARGEST_WHOLE_POWER:
        parts = float(base.real), float(base.imag), float(exponent.real), float(exponent.imag)
        return like(base, complex(intrinsic("cpow.0", *parts), intrinsic("cpow.1", *parts)))
    if 0 < whole <= 3:  # multiplying by 1 would turn an infinity's zero into NaN
        return base if whole == 1 else base * base if whole == 2 else base * (base * base)
    result, remaining = like(base, 1), abs(whole)
    while remaining:
        if remaining & 1:
            result *= base
        base *= base
        remaining >>= 1
    return result if whole > 0 else 1 / result


def from_library(name: str, z: Any) -> Any:
    """A C function of a complex double; "name.0" is the real part of its result."""
    parts = float(z.real), float(z.imag)
    return like(z, complex(intrinsic(name + ".0", *parts), intrinsic(name + ".1", *parts)))


def _scaled(z: Any, factor: float) -> Any:
    """Multiplying by a complex number would turn an infinity's zero into NaN."""
    return from_parts(z.real * factor, z.imag * factor)


def log2(z: Any) -> Any:
    return _scaled(np.log(z), 1 / math.log(2))


def log10(z: Any) -> Any:
    return _scaled(np.log(z), 1 / math.log(10))


def log1p(z: Any) -> Any:
    return np.log(from_parts(z.real + 1, z.imag))


def exp2(z: Any) -> Any:
    return np.exp(_scaled(z, math.log(2)))


def expm1(z: Any) -> Any:
    half = np.sin(z.imag / 2)
    real = np.expm1(z.real) * np.cos(z.imag) - 2 * half * half
    return from_parts(real, np.exp(z.real) * np.sin(z.imag))


def rint(z: Any) -> Any:
    return from_parts(np.rint(z.real), np.rint(z.imag))


def is_infinite(z: Any) -> bool:
    return math.isinf(z.real) or math.isinf(z.imag)


def is_finite(z: Any) -> bool:
    return math.isfinite(z.real) and math.isfinite(z.imag)


def equal(a: Any, b: Any) -> Any:
    return (a.real == b.real) & (a.imag == b.imag)


def equals_integer(z: complex, whole: int) -> bool:
    return (z.real == whole) & (z.imag == 0)


def not_equal(a: Any, b: Any) -> Any:
    return not equal(a, b)


def less(a: Any, b: Any) -> Any:
    return a.imag < b.imag if a.real == b.real else a.real < b.real


def less_equal(a: Any, b: Any) -> Any:
    return a.imag <= b.imag if a.real == b.real else a.real < b.real
