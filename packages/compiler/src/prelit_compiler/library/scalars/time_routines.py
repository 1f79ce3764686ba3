"""Compute with the ticks of times, as int64s that wrap. An operand that is NaT gives NaT."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect

DIALECT = Dialect.MACHINE

_NAT = np.int64(-(1 << 63))
#: After so many days the calendar repeats.
DAYS_OF_400_YEARS = 146_097
#: The calendar is computed in years that start in March, so that a leap day is the last of its
#: year. From the March of the year 0 to January 1970, there are so many months and so many days.
_MONTHS_TO_EPOCH, _DAYS_TO_EPOCH = 1970 * 12 - 2, 719_468


def is_nat(a: Any) -> Any:
    return a == _NAT


def is_finite(a: Any) -> Any:
    return a != _NAT


def _are_finite(a: Any, b: Any) -> Any:
    return (a != _NAT) & (b != _NAT)


def sign_as_float(a: Any) -> Any:
    return np.float64(np.sign(a) if a != _NAT else np.nan)


def add(a: Any, b: Any) -> Any:
    return a + b if _are_finite(a, b) else _NAT


def subtract(a: Any, b: Any) -> Any:
    return a - b if _are_finite(a, b) else _NAT


def _truncated(real: Any) -> Any:
    return np.int64(real) if abs(real) < 2.0**63 else _NAT


def multiply(a: Any, factor: Any) -> Any:
    product = _truncated(a * factor) if factor.dtype.kind == "f" else a * factor
    return product if a != _NAT else _NAT


def multiply_reflected(factor: Any, a: Any) -> Any:
    return multiply(a, factor)


def divide(a: Any, divisor: Any) -> Any:
    """It rounds towards zero, even for `//`."""
    if a == _NAT or divisor == 0:
        return _NAT
    if divisor.dtype.kind == "f":
        return _truncated(a / divisor)
    return (a - np.fmod(a, divisor)) // divisor


def ratio(a: Any, b: Any) -> Any:
    return a / b if _are_finite(a, b) else np.float64(np.nan)


def whole_ratio(a: Any, b: Any) -> Any:
    return a // b if _are_finite(a, b) and b != 0 else np.int64(0)


def remainder(a: Any, b: Any) -> Any:
    return a % b if _are_finite(a, b) and b != 0 else _NAT


def divide_with_remainder(a: Any, b: Any) -> Any:
    return whole_ratio(a, b), remainder(a, b)


# NaT is the lowest count, and subtracting 1 makes it the highest.


def minimum(a: Any, b: Any) -> Any:
    return min(a, b)


def maximum(a: Any, b: Any) -> Any:
    return max(a - 1, b - 1) + 1


def fmin(a: Any, b: Any) -> Any:
    return min(a - 1, b - 1) + 1


def fmax(a: Any, b: Any) -> Any:
    return max(a, b)


def equal(a: Any, b: Any) -> Any:
    return (a == b) & _are_finite(a, b)


def less(a: Any, b: Any) -> Any:
    return (a < b) & _are_finite(a, b)


def less_equal(a: Any, b: Any) -> Any:
    return (a <= b) & _are_finite(a, b)


def greater(a: Any, b: Any) -> Any:
    return (a > b) & _are_finite(a, b)


def greater_equal(a: Any, b: Any) -> Any:
    return (a >= b) & _are_finite(a, b)


def not_equal(a: Any, b: Any) -> Any:
    return ~equal(a, b)


def rescale(a: Any, numerator: int, denominator: int) -> Any:
    return a * numerator // denominator if a != _NAT else _NAT


def _days_before_year(year: Any) -> Any:
    return 365 * year + year // 4 - year // 100 + year // 400


def days_from_months(months: Any) -> Any:
    """From March on, each five months have 153 days."""
    year, month = divmod(months + _MONTHS_TO_EPOCH, 12)
    days = _days_before_year(year) + (153 * month + 2) // 5 - _DAYS_TO_EPOCH
    return days if months != _NAT else _NAT


def months_from_days(days: Any) -> Any:
    cycle, day = divmod(days + _DAYS_TO_EPOCH, DAYS_OF_400_YEARS)
    year = day // 365  # the leap days of a cycle make this one too many at most
    if _days_before_year(year) > day:
        year -= 1
    month = (5 * (day - _days_before_year(year)) + 2) // 153
    return (400 * cycle + year) * 12 + month - _MONTHS_TO_EPOCH if days != _NAT else _NAT
