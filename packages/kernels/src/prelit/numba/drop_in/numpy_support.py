"""The small helpers of `numba.np.numpy_support` that overloads use."""

from __future__ import annotations

import numpy as np

from prelit.numba import types

numpy_version = tuple(map(int, np.__version__.split(".")[:2]))


def is_nonelike(ty: object) -> bool:
    """Whether an optional argument is None or was left out."""
    return ty is None or isinstance(ty, types.NoneType | types.Omitted)


def type_can_asarray(arr: object) -> bool:
    return isinstance(
        arr,
        types.Array | types.Sequence | types.Tuple | types.Number | types.Boolean | types.ListType,
    )
