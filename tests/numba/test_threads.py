"""Numba's settings for threads, in Python and in compiled code."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from prelit import numba
from prelit.numba import njit
from prelit.runtime.pool import thread_pool


@pytest.fixture
def in_own_thread(monkeypatch):
    """Its settings end with it. The pool has four threads meanwhile."""
    pool = thread_pool()
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 4)
    monkeypatch.setattr(pool, "size", 4)
    with ThreadPoolExecutor(1) as executor:
        yield lambda function, *arguments: executor.submit(function, *arguments).result()


@njit(parallel=True)
def count_by_thread(limit, turns):
    numba.set_num_threads(limit)
    counts, seen = np.zeros(numba.get_num_threads(), np.int64), np.zeros(turns, np.int64)
    for turn in numba.prange(turns):
        own = counts[numba.get_thread_id() :]
        before = own[0]
        seen[turn] = numba.get_num_threads()
        own[0] = before + 1  # which would lose some, if two threads shared a number
    return len(counts), counts.sum(), seen.min(), seen.max()


def test_each_thread_has_a_number_of_its_own_below_the_limit(in_own_thread):
    for limit in (4, 2, 3, 1) * 20:
        assert in_own_thread(count_by_thread, limit, 50_000) == (limit, 50_000, limit, limit)


def test_a_limit_holds_for_the_calling_thread(in_own_thread):
    compiled = njit(lambda: numba.get_num_threads())
    in_own_thread(numba.set_num_threads, 2)
    assert (in_own_thread(numba.get_num_threads), in_own_thread(compiled)) == (2, 2)
    assert (numba.get_num_threads(), compiled()) == (4, 4)
    with pytest.raises(ValueError, match="between 1 and 4"):
        count_by_thread(5, 1)


def test_the_chunk_size_is_remembered(in_own_thread):
    @njit
    def sizes():
        first = numba.set_parallel_chunksize(3)
        with numba.parallel_chunksize(8):
            inside = numba.get_parallel_chunksize()
        return first, inside, numba.get_parallel_chunksize()

    assert (in_own_thread(sizes), in_own_thread(sizes.py_func)) == ((0, 8, 3), (3, 8, 3))
    assert numba.get_parallel_chunksize() == 0
