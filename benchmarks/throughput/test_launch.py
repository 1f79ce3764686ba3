"""The cost of launching a compiled kernel, beside that of calling a serial Numba function."""

import numba
import numpy as np
import pytest

import prelit

SIZE = 64

pytestmark = pytest.mark.benchmark(group="launch of a 64-element saxpy")


@prelit.kernel
def saxpy(y, a, x):
    i = prelit.global_index()
    y[i] = a * x[i] + y[i]


@numba.njit
def numba_saxpy(y, a, x):
    for i in range(y.shape[0]):
        y[i] = a * x[i] + y[i]


@pytest.fixture
def arrays():
    return np.zeros(SIZE, np.float32), np.ones(SIZE, np.float32)


def test_prelit(benchmark, arrays):
    y, x = arrays
    saxpy(y, 2.0, x, ndrange=SIZE)
    assert (y == 2).all()
    before = prelit.stats()
    benchmark(lambda: saxpy(y, 2.0, x, ndrange=SIZE))
    assert prelit.stats() == before


def test_numba(benchmark, arrays):
    y, x = arrays
    numba_saxpy(y, 2.0, x)
    assert (y == 2).all()
    benchmark(lambda: numba_saxpy(y, 2.0, x))
    assert len(numba_saxpy.signatures) == 1
