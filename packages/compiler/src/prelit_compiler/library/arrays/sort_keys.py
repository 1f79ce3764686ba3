"""*Keys* are uint64s that have the order in which NumPy sorts numbers.

Sorting keys in place of the numbers lets one compiled sort serve every dtype.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.scalars.primitives import reinterpret

DIALECT = Dialect.MACHINE

_TOP_BIT = np.uint64(1 << 63)


def nan_rank(z: Any) -> int:
    return 2 * int(z.real != z.real) + int(z.imag != z.imag)


def key_of(value: Any) -> Any:
    """`value_of` undoes it, but for the sign of a NaN. So -0.0 is before 0.0."""
    if value.dtype.kind == "f":
        bits = reinterpret(np.float64(value), np.int64)
        bits = bits if value == value else bits & 0x7FFF_FFFF_FFFF_FFFF
        return np.uint64(bits) ^ (np.uint64(bits >> 63) | _TOP_BIT)
    if value.dtype.kind in "mM":  # NaT wraps from the lowest count to the highest
        return np.uint64(value.view(np.int64) - 1) ^ _TOP_BIT
    return np.uint64(np.int64(value)) ^ _TOP_BIT if value.dtype.kind == "i" else np.uint64(value)


def value_of(key: Any, dtype: Any) -> Any:
    if dtype.kind == "f":
        bits = key ^ (np.uint64(np.int64(~key) >> 63) | _TOP_BIT)
        return dtype.type(reinterpret(bits, np.float64))
    if dtype.kind in "mM":
        return (np.int64(key ^ _TOP_BIT) + 1).view(dtype)
    return dtype.type(np.int64(key ^ _TOP_BIT) if dtype.kind == "i" else key)


def tied_key_of(value: Any) -> Any:
    """The zeros have one key, and so have all NaNs."""
    if value.dtype.kind != "f":
        return key_of(value)
    return key_of(np.float64(value) + 0.0 if value == value else np.float64(np.nan))
