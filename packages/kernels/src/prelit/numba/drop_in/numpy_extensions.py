"""`numba.np.extensions`, which runs both in Python and in compiled code."""

from __future__ import annotations

from typing import Any

import numpy as np


def cross2d(a: Any, b: Any) -> Any:
    """The cross product of vectors in the plane, which lie along the last axis."""
    first, second = np.asarray(a), np.asarray(b)
    if first.shape[-1] != 2 or second.shape[-1] != 2:
        raise ValueError("Incompatible dimensions for 2D cross product (dimension must be 2)")
    return np.asarray(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0])
