"""Numba's powers with whole exponents, which multiply where Python calls `pow`."""

from __future__ import annotations

from typing import Any

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.scalars.primitives import like

DIALECT = Dialect.MACHINE

UNROLLED_POWER = 64
#: Beyond this, the errors of the multiplications would add up.
_LARGEST_EXPONENT = 1 << 16


def _by_squaring(base: Any, exponent: Any) -> Any:
    result = like(base, 1)
    while exponent != 0:
        if exponent & 1:
            result *= base
        exponent >>= 1
        base *= base
    return result


def whole_power(base: Any, exponent: Any, raises: bool) -> Any:
    """The result is whole even if the exponent is negative."""
    if exponent >= 0:
        return _by_squaring(base, exponent)
    if base == 0:
        if raises:
            raise ZeroDivisionError("0 cannot be raised to a negative power")
        return like(base, -(1 << 63))
    return _by_squaring(base, exponent & 1) if base == 1 or base == -1 else like(base, 0)


def real_power(base: Any, exponent: Any, raises: bool) -> Any:
    if not -_LARGEST_EXPONENT <= exponent <= _LARGEST_EXPONENT:
        return base ** like(base, exponent)
    result = _by_squaring(base, abs(exponent))
    if exponent >= 0:
        return result
    if raises and base == 0:
        raise ZeroDivisionError("0.0 cannot be raised to a negative power")
    return 1 / result


def complex_from(real: Any, imaginary: Any) -> Any:
    return complex(real.real - imaginary.imag, real.imag + imaginary.real)
