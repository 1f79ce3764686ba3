"""Shortcuts on the CPU, for NumPy's arrays that are too small to pay for a series of launches."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit.algorithms.folds import corrected, is_recording, two_sum
from prelit.algorithms.operands import is_usual
from prelit.backends import default_backend
from prelit.decorators import function

#: Up to so many elements, one thread is done before several launches on all threads would be.
SMALL = 1 << 20
#: How many running sums a short array has, and how many a longer one.
_FEW_SUMS, _MANY_SUMS = 32, 256
#: These never round, so the order of the elements makes no difference. Nor does it for integers.
_EXACT = frozenset({np.minimum, np.maximum, np.logical_and, np.logical_or})


def is_small(array: Any) -> bool:
    """While `precompile` watches, none is."""
    if type(array) is not np.ndarray or array.size > SMALL or is_recording():
        return False
    return is_usual(array) and default_backend().name == "cpu"


def reduce_whole(ufunc: np.ufunc, array: Any, init: Any = None) -> Any:
    """Return None if only the kernels can give the result. An `init` has the result's type."""
    dtype = array.dtype
    if ufunc is np.add and dtype.char in "fd":
        if not array.flags.forc or not (init is None or type(init) is dtype.type):
            return None
        return sum_floats(array.ravel("K"), dtype.type(0) if init is None else init)
    if ufunc not in _EXACT and not (dtype.kind in "biu" and _is_integer_or_none(init)):
        return None
    if init is None:
        return ufunc.reduce(array, None)
    return ufunc.reduce(array, None, type(init), initial=init)


def _is_integer_or_none(init: Any) -> bool:
    return init is None or isinstance(init, np.integer | np.bool_)


@function(boundscheck=False)
def sum_floats(values: Any, total: Any) -> Any:
    """With Knuth's two-sum, as in `folds`, and in an order that depends on the length alone."""
    error = values.dtype.type(0)
    width = _FEW_SUMS if len(values) < 16 * _MANY_SUMS else _MANY_SUMS
    blocks = len(values) // width if len(values) >= 4 * width else 0
    if blocks:
        totals, errors = np.full(width, -0.0, values.dtype), np.zeros(width, values.dtype)
        for block in range(blocks):
            row = values[block * width :]
            for k in range(width):
                totals[k], errors[k] = two_sum(totals[k], errors[k], row[k])
        for k in range(width):
            total, error = two_sum(total, error + errors[k], totals[k])
    for value in values[blocks * width :]:
        total, error = two_sum(total, error, value)
    return corrected(total, error)
