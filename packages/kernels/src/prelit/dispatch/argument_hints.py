"""What to pass instead of an argument that kernels do not take."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from numbers import Number

import numpy as np


def cure_for(value: object) -> str:
    if hasattr(value, "toarray") and hasattr(value, "tocsr"):  # one of SciPy's sparse matrices
        return "pass the .data, .indices and .indptr of its .tocsr(), or its .toarray()"
    if isinstance(value, Number):
        return "pass int(), float() or complex() of it"
    if isinstance(value, np.random.BitGenerator):
        return "pass np.random.Generator() of it"
    if isinstance(value, Sequence):
        return "pass np.asarray() of it or a tuple"
    if isinstance(value, Set | Iterator) or (
        hasattr(value, "__len__") and not isinstance(value, Mapping)
    ):
        return "put its items in a NumPy array or a tuple"
    return "pass a dataclass or a tuple"
