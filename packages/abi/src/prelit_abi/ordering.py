"""The order in which NumPy sorts, for the array library and for the kernels of the algorithms."""

from __future__ import annotations

from typing import Any

import numpy as np


def comes_before(a: Any, b: Any) -> Any:
    """For NumPy numbers of one type. NaN and NaT are last, and so is a NaN real part."""
    if isinstance(a, np.complexfloating):
        a_nans, b_nans = (
            (a.real != a.real, a.imag != a.imag),
            (b.real != b.real, b.imag != b.imag),
        )
        if a_nans != b_nans:
            return np.bool_(a_nans < b_nans)
        return (a.real < b.real) | (~(b.real < a.real) & (a.imag < b.imag))
    return (a < b) | ((b != b) & (a == a))
