"""The inverse circular and hyperbolic functions of complex numbers, computed in double precision.

The formulas are those of Kahan's "Branch cuts for complex elementary functions". They respect the
sign of a zero on a cut.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.scalars.primitives import like

DIALECT = Dialect.MACHINE

#: Beyond this a square may overflow, and 1 is nothing beside it.
_LARGE = 1e150


def _is_large(x: float, y: float) -> bool:
    return abs(x) > _LARGE or abs(y) > _LARGE


def _log_of_twice(x: float, y: float) -> float:
    """Of the modulus."""
    return math.log(math.hypot(x / 2, y / 2)) + 2 * math.log(2)


def _arcsinh(x: float, y: float) -> Any:
    if _is_large(x, y):
        return math.copysign(_log_of_twice(x, y), x), math.atan2(y, abs(x))
    a, b = np.sqrt(complex(1 + y, -x)), np.sqrt(complex(1 - y, x))
    real = math.asinh(a.real * b.imag - b.real * a.imag)
    return real, y if y == 0 else math.atan2(y, a.real * b.real - a.imag * b.imag)


def _arccos(x: float, y: float) -> Any:
    if _is_large(x, y):
        return math.atan2(abs(y), x), math.copysign(_log_of_twice(x, y), -y)
    a, b = np.sqrt(complex(1 - x, -y)), np.sqrt(complex(1 + x, y))
    real = math.pi / 2 if x == 0 else 2 * math.atan2(a.real, b.real)
    return real, math.asinh(b.real * a.imag - b.imag * a.real)


def _arctanh(x: float, y: float) -> Any:
    size = abs(x)
    if _is_large(x, y):
        half = math.hypot(x / 2, y / 2)
        real = 0.0 if math.isinf(half) else size / 4 / half / half
        imaginary = math.copysign(math.pi / 2, y) if y == y and real == real else math.nan
    elif size == 1 and abs(y) < 1 / _LARGE:
        real = (math.log(2) - math.log(abs(y))) / 2
        imaginary = math.copysign(math.pi / 4, y) if y else y
    else:
        real = math.log1p(4 * size / ((1 - size) * (1 - size) + y * y)) / 4 if x else 0.0
        imaginary = math.atan2(2 * y, (1 - size) * (1 + size) - y * y) / 2
    return math.copysign(real, x), imaginary


def arcsinh(z: Any) -> Any:
    return like(z, complex(*_arcsinh(float(z.real), float(z.imag))))


def arcsin(z: Any) -> Any:
    imaginary, real = _arcsinh(float(z.imag), float(z.real))
    return like(z, complex(real, imaginary))


def arccos(z: Any) -> Any:
    return like(z, complex(*_arccos(float(z.real), float(z.imag))))


def arccosh(z: Any) -> Any:
    angle, size = _arccos(float(z.real), float(z.imag))
    return like(z, complex(abs(size), math.copysign(angle, z.imag)))


def arctanh(z: Any) -> Any:
    return like(z, complex(*_arctanh(float(z.real), float(z.imag))))


def arctan(z: Any) -> Any:
    imaginary, real = _arctanh(float(z.imag), float(z.real))
    return like(z, complex(real, imaginary))
