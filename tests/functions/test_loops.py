"""Loops keep their results when an element is carried from one iteration to the next."""

import numpy as np
import pytest

import prelit

from .as_python import check

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


def accumulate(first, total, last, x):
    for k in range(len(x)):
        first[k] += 1
        total[1] += x[k] * total[0]
        total[0] -= 1
        last[k] += 2


@pytest.mark.parametrize("dtype", [np.int64, np.uint8])
@pytest.mark.parametrize("first", [0, 2, 3, 6])
@pytest.mark.parametrize("last", [0, 3, 5])
def test_an_accumulator_sees_every_store_that_overlaps_it(dtype, first, last):
    def run(function):
        memory = np.arange(40)
        others = (memory[start:].view(dtype) for start in (first, last))
        function(next(others), memory[3:], next(others), np.arange(30))
        return memory.tolist()

    assert run(prelit.function(accumulate)) == run(accumulate)


def test_an_accumulator_has_its_stores_when_a_later_iteration_fails():
    def add(out, x, n):
        for k in range(n):
            out[0] += x[k]

    check(
        add,
        (np.ones(1), np.arange(5.0), 9),
        (np.ones(0), np.ones(1), 0),
        (np.ones(0), np.ones(1), 1),
    )


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_loops_over_every_other_element_see_what_overlaps(dtype):
    def shifted(x, to, start):
        for k in range(70):
            x[to + 2 * k] = x[start + 2 * k] + x[2 * k + 1]

    x = np.arange(220, dtype=dtype)
    check(shifted, *((x, to, start) for to in (0, 1, 2, 3, 30, 33) for start in (0, 1, 2, 40, 81)))


def test_complex_numbers_in_lanes():
    def turn(out, z):
        for k in range(len(z)):
            out[k] = z[k] * z[k] + out[k]

    z = np.arange(101) * (1 + 2j)
    check(turn, (z + 1, z), (z, z))
