"""How many threads parallel loops use. As in Numba, each calling thread has its own settings."""

from __future__ import annotations

import operator
from _thread import _local
from typing import Any

from prelit.numba import config
from prelit.numba.extending.overloads import overload
from prelit.numba.object_mode import objmode
from prelit.runtime.pool import thread_pool
from prelit_abi.numba.forms import kind_of
from prelit_abi.numba.language import thread_count

_settings = _local()


def get_num_threads() -> int:
    return thread_pool().size_for_thread


def set_num_threads(n: int) -> None:
    if not hasattr(n, "__index__"):
        raise TypeError("The number of threads specified must be an integer")
    if not 1 <= n <= config.NUMBA_NUM_THREADS:
        raise ValueError(f"The number of threads must be between 1 and {config.NUMBA_NUM_THREADS}")
    thread_pool().size_for_thread = operator.index(n)


def threading_layer() -> str:
    """Libraries ask this to learn what is safe. The pool, like TBB, survives threads and forks."""
    chosen = config.THREADING_LAYER
    return chosen if chosen in ("omp", "workqueue") else "tbb"


def get_parallel_chunksize() -> int:
    return getattr(_settings, "chunk_size", 0)


def set_parallel_chunksize(n: int) -> int:
    """Return the earlier size. It is only remembered, since the pool balances turns by itself."""
    if not hasattr(n, "__index__"):
        raise TypeError("The parallel chunksize must be an integer")
    if n < 0:
        raise ValueError("chunksize must be greater than or equal to zero")
    earlier, _settings.chunk_size = get_parallel_chunksize(), operator.index(n)
    return earlier


class parallel_chunksize:
    """Sets the size for one `with` block."""

    #: What compiled code calls on entering the block, and again with its result on leaving.
    _setter = set_parallel_chunksize

    def __init__(self, chunksize: int) -> None:
        self._size = chunksize

    def __enter__(self) -> None:
        self._earlier = set_parallel_chunksize(self._size)

    def __exit__(self, *_: object) -> None:
        set_parallel_chunksize(self._earlier)


# In compiled code


def _require_integer(type_: Any, subject: str) -> None:
    if kind_of(type_.form) != "number" or "int" not in type_.form:
        raise TypeError(f"{subject} must be an integer")


@overload(get_num_threads)
def _get_num_threads() -> Any:
    thread_pool().size  # noqa: B018 (reading it applies the quotas)
    return lambda: thread_count()


@overload(set_num_threads)
def _set_num_threads(n: Any) -> Any:
    _require_integer(n, "The number of threads specified")

    def in_python(n: int) -> None:
        with objmode():
            set_num_threads(n)

    return in_python


@overload(get_parallel_chunksize)
def _get_parallel_chunksize() -> Any:
    def in_python() -> int:
        with objmode(size="intp"):
            size = get_parallel_chunksize()
        return size

    return in_python


@overload(set_parallel_chunksize)
def _set_parallel_chunksize(n: Any) -> Any:
    _require_integer(n, "The parallel chunksize")

    def in_python(n: int) -> int:
        with objmode(earlier="intp"):
            earlier = set_parallel_chunksize(n)
        return earlier

    return in_python
