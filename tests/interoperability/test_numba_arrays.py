"""Array expressions in a function that Numba has decorated have Numba's dtypes."""

import numpy as np
import pytest

import prelit

numba = pytest.importorskip("numba")


@numba.njit
def mixed(floats, ints, small):
    return floats + 1, floats * ints, floats * 0.1, small / small, np.sqrt(small), np.ones(2)


def test_an_integer_beside_a_float_takes_its_type():
    arguments = np.float32([0.1, 3]), np.array([4, 5]), np.uint8([3, 200])
    actual = prelit.function(lambda *given: mixed(*given))(*arguments)
    for ours, theirs in zip(actual, mixed(*arguments), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
