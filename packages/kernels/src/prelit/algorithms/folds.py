"""One level of a reduction: each work-item folds a short run of elements into a partial result.

The runs depend on the shape alone, so results do not depend on the threads or on the back-end.
Data is seen as *rows* (outer, n) or as *columns* (outer, n, inner), and n is what shrinks.
"""

from __future__ import annotations

import operator
from functools import lru_cache
from typing import Any

import numpy as np

from prelit.algorithms.operands import Place, Shape, apply_at
from prelit.decorators import kernel
from prelit_abi.language import global_index, ndrange
from prelit_cache.images import PRECOMPILE_FOLDER

#: The elements that one work-item folds.
RUN = 64
#: The work-items that share a tile of a row: one vector on a CPU, 64 bytes of float32 on a GPU.
LANES = 16
TILE = RUN * LANES

_OPERATORS = {
    operator.add: np.add,
    operator.mul: np.multiply,
    operator.and_: np.bitwise_and,
    operator.or_: np.bitwise_or,
    operator.xor: np.bitwise_xor,
}
#: These are associative, and commute.
_UFUNCS = frozenset(
    {
        *_OPERATORS.values(),
        *(np.minimum, np.maximum, np.fmin, np.fmax, np.gcd, np.lcm),
        *(np.logical_and, np.logical_or, np.logical_xor, np.hypot, np.logaddexp, np.logaddexp2),
    }
)


def checked_operator(name: str, op: Any) -> Any:
    """Return the ufunc that `op` stands for, if there is one, and else `op`."""
    if not callable(op):
        raise TypeError(f"{name}() needs a function of two values, not a {type(op).__name__}")
    if isinstance(op, np.ufunc):
        is_refused = op not in _UFUNCS and getattr(np, op.__name__, None) is op
    else:
        is_refused = getattr(op, "__module__", None) == "_operator" and op not in _OPERATORS
    if is_refused:
        raise ValueError(f"{name}() needs an associative function, which {op.__name__} is not")
    return _OPERATORS.get(op, op) if type(op) is type(operator.add) else op


def without_nan(op: Any, dtype: np.dtype[Any]) -> Any:
    """Python's `min` and `max` keep a NaN only in first place, and a tree has many first places."""
    if dtype.kind == "f" and (op is min or op is max):
        return _least_number if op is min else _greatest_number
    return op


def commutes(op: Any) -> bool:
    return type(op) is np.ufunc and op in _UFUNCS


@lru_cache(256)
def ufunc_dtype(ufunc: np.ufunc, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """NumPy's own rule, by which small integers add up in 64 bits."""
    if dtype.kind not in "biufc":
        raise TypeError(f"{ufunc.__name__} combines numbers, not elements of dtype {dtype}")
    return ufunc.accumulate(np.zeros(1, dtype)).dtype


def is_recording() -> bool:
    """While `precompile` watches, a small array must launch all that a large one would."""
    return bool(PRECOMPILE_FOLDER)


def fold_level(
    place: Place, op: Any, init: Any, function: Any, operands: Any, sizes: Shape, dtype: Any
) -> Any:
    """Return the partial results. A level that leaves just one also folds in `init`, or None."""
    outer, size, *inner = sizes
    count = -(-size // RUN)
    if inner:
        out = place.empty((outer, count, *inner), dtype)
        fold_columns(
            out, op, init, function, operands, size, ndrange=out.shape, backend=place.backend
        )
        return out
    launched, items = fold_rows, (outer, -(-size // TILE), LANES if count > 1 else 1)
    if commutes(op):
        launched = fold_interleaved_rows
        if count > 1:
            count = size // TILE * LANES + min(size % TILE, LANES)
    out = place.empty((outer, count), dtype)
    launched(out, op, init, function, operands, size, ndrange=items, backend=place.backend)
    return out


# Kernel code


def two_sum(total: Any, error: Any, value: Any) -> Any:
    """Add a float to a total, and what that loses by rounding to the error."""
    combined = total + value
    taken = combined - total
    return combined, error + ((total - (combined - taken)) + (value - taken))


def corrected(total: Any, error: Any) -> Any:
    """An infinite total leaves no number as its error. Adding a zero would lose the sign of -0."""
    zero = error - error
    return total - (zero - error) if zero == 0 else total


def _least_number(first: Any, second: Any) -> Any:
    return second if second < first or first != first else first


def _greatest_number(first: Any, second: Any) -> Any:
    return second if second > first or first != first else first


@kernel
def fold_columns(out: Any, op: Any, init: Any, function: Any, operands: Any, size: int) -> None:
    outer, run, inner = global_index()

    def read(step: int) -> Any:
        return apply_at(function, operands, (outer, run * RUN + step, inner))

    _fold(out, (outer, run, inner), op, init, read, min(RUN, size - run * RUN), 0)


@kernel
def fold_rows(out: Any, op: Any, init: Any, function: Any, operands: Any, size: int) -> None:
    """Keeps the order of the elements."""
    row, tile, lane = global_index()
    run = tile * LANES + lane

    def read(step: int) -> Any:
        return apply_at(function, operands, (row, run * RUN + step))

    if run < out.shape[1]:
        shared = RUN if (tile + 1) * TILE <= size else 0
        _fold(out, (row, run), op, init, read, shared, min(RUN, size - run * RUN))


@kernel
def fold_interleaved_rows(
    out: Any, op: Any, init: Any, function: Any, operands: Any, size: int
) -> None:
    """Neighbouring work-items read neighbouring elements."""
    row, tile, lane = global_index()
    lanes, left = ndrange()[2], min(TILE, size - tile * TILE)

    def read(step: int) -> Any:
        return apply_at(function, operands, (row, tile * TILE + step * lanes + lane))

    if lane < left:
        shared = left if lanes == 1 else left // LANES
        steps = shared + 1 if shared * lanes + lane < left else shared
        _fold(out, (row, tile * LANES + lane), op, init, read, shared, steps)


def _fold(out: Any, index: Any, op: Any, init: Any, read: Any, shared: int, steps: int) -> None:
    """The first `shared` steps are those of all neighbouring work-items too, and need no masks.

    A sum of floats also adds up its rounding errors (Knuth's two-sum), and so rounds only once.
    """
    cast = out.dtype.type
    is_compensated = op is np.add and isinstance(cast(0), np.inexact)

    def advance(total: Any, error: Any, step: int) -> Any:
        value = cast(read(step))
        return two_sum(total, error, value) if is_compensated else (cast(op(total, value)), error)

    total, error = cast(read(0)), cast(0)
    for step in range(1, shared):
        total, error = advance(total, error, step)
    for step in range(max(shared, 1), steps):
        total, error = advance(total, error, step)
    if is_compensated:
        total = corrected(total, error)
    out[index] = cast(op(init, total)) if init is not None and out.shape[1] == 1 else total
