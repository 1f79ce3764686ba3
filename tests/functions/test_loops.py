"""Loops keep their results when an element is carried from one iteration to the next."""

import numpy as np
import pytest

import prelit

from .as_python import check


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
