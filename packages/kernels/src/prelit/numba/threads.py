"""How many threads parallel loops use."""

from __future__ import annotations

import operator

from prelit.numba import config
from prelit.runtime.pool import thread_pool

_chunk_size = 0


def get_num_threads() -> int:
    return thread_pool().size


def set_num_threads(n: int) -> None:
    """Unlike Numba's, this holds for all threads of the process."""
    if not hasattr(n, "__index__"):
        raise TypeError("The number of threads specified must be an integer")
    if not 1 <= n <= config.NUMBA_NUM_THREADS:
        raise ValueError(f"The number of threads must be between 1 and {config.NUMBA_NUM_THREADS}")
    thread_pool().size = operator.index(n)
