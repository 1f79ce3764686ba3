"""Numba's functions that mean more in compiled code. These bodies are what Python runs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


def prange(*bounds: Any) -> range:
    """A `range` whose turns run on several threads, in a function with `parallel=True`."""
    return range(*bounds)


def pndindex(*sizes: Any) -> Iterable[tuple[int, ...]]:
    """The same as `np.ndindex`."""
    import numpy as np

    return np.ndindex(*sizes)


def literal_unroll(items: Any) -> Any:
    """Repeat a loop's body at compile time for each item of a tuple, whose types may differ."""
    return items


def literally(value: Any) -> Any:
    """Compile the function for this argument's value, and not only for its type."""
    return value


def get_thread_id() -> int:
    """The running thread's number in the pool, which is 0 outside a parallel loop."""
    return 0
