"""Launches leak no references and keep no argument alive."""

import contextlib
import gc
import sys
import weakref
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest

import prelit


@dataclass
class Box:
    array: np.ndarray
    number: float


@prelit.kernel
def add(out, box, index, *, extra):
    out[index] = box.array[0] + box.number + extra[0]


@pytest.mark.parametrize("outcome", ["success", "failure", "refusal"])
def test_many_launches_leave_counts_and_memory_as_they_were(outcome):
    out, box, extra, sizes = np.zeros(1), Box(np.ones(1), float("2.5")), (np.ones(1)[0],), [1]
    watched = [out, box, box.array, box.number, extra, extra[0], sizes, out.dtype, Box]

    def launch(times):
        for _ in range(times):
            with contextlib.suppress(IndexError, ValueError):
                add(out, box, int(outcome == "failure") * 999, extra=extra, ndrange=sizes)
        gc.collect()
        # The cache of types keeps a few hundred names, by their addresses.
        (sys._clear_internal_caches if sys.version_info >= (3, 13) else sys._clear_type_cache)()
        return list(map(sys.getrefcount, watched)), sys.getrefcount(None), sys.getallocatedblocks()

    add(out, box, 0, extra=extra, ndrange=sizes)
    sizes[0] = -1 if outcome == "refusal" else 1
    launch(20)
    rounds = list(pairwise(launch(500) for _ in range(3)))
    assert out[0] == 4.5
    assert all(after[0] == before[0] for before, after in rounds)
    # A leak shows in every round, whereas xdist's thread allocates only when it gets more tests.
    assert min(abs(after[1] - before[1]) for before, after in rounds) < 100
    assert min(after[2] - before[2] for before, after in rounds) < 50


def test_result_of_a_function_has_one_owner():
    @prelit.function
    def pair(x):
        return x, x + 1.0

    for x in (1.0, 2.0):
        result, plain = pair(x), (x, x + 1.0)
        assert result == plain
        assert sys.getrefcount(result) == sys.getrefcount(plain)


def test_arguments_die_with_their_last_user_whichever_path_ran():
    @prelit.kernel
    def copy(out, box, rest):
        out[0] = box.array[0] + rest[0][0] + rest[1]()

    for path in ("compiled", "planned"):
        arrays = [np.ones(1) for _ in range(3)]
        copy(arrays[0], Box(arrays[1], 1.0), rest=(arrays[2], one), ndrange=1)
        assert arrays[0][0] == 3
        references = list(map(weakref.ref, arrays))
        del arrays
        gc.collect()
        assert [each() for each in references] == [None] * 3, path


def one():
    return 1


def test_captured_array_dies_when_its_name_is_rebound():
    table = np.ones(1)

    @prelit.function
    def read():
        return table[0]

    assert read() == 1
    reference, table = weakref.ref(table), np.zeros(1)
    gc.collect()
    assert (reference(), read()) == (None, 0)
