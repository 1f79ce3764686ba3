"""Generators that Python iterates."""

import numpy as np
import pytest

from prelit.numba import TypingError, njit, types


@njit
def windows(array, width=2, label="w"):
    for start in range(len(array) - width + 1):
        if array[start] < 0:
            raise ValueError("negative")
        yield label, array[start : start + width] * 2


def test_items_come_one_at_a_time():
    array = np.arange(4)
    first, second = windows(array), windows(array, label="x", width=3)
    assert (next(first)[1].tolist(), next(second)[0]) == ([0, 2], "x")
    array[2] = -1
    assert [(label, x.tolist()) for label, x in second] == [("x", [2, -2, 6])]
    assert next(first)[1].tolist() == [2, -2]
    with pytest.raises(ValueError, match="negative"):
        next(first)
    assert list(first) == []


def test_one_that_is_dropped_frees_what_it_holds():
    @njit
    def remainders(items):
        scratch = np.ones(3, np.int64)
        for item in items:
            yield None if item % 2 else item * scratch[0]

    generator = remainders([1, 2, 3])
    assert [next(generator), next(generator)] == [None, 2]


def test_a_function_returns_the_generator_of_another():
    @njit
    def counted(calls):
        calls[0] += 1
        return (calls[0] + step for step in range(3))

    calls = np.zeros(1, np.int64)
    assert (list(counted(calls)), calls[0]) == ([1, 2, 3], 1)


def test_signatures_and_errors_belong_to_the_call():
    @njit((types.float32,))
    def once(value):
        yield value

    assert (list(once(0.1)), once.signatures) == ([np.float32(0.1)], [(types.float32,)])
    with pytest.raises(TypeError, match="No matching definition"):
        once("text")
    with pytest.raises(TypingError):
        windows(1)
