"""Metal's stack of method tables."""

import math

import numpy as np
import pytest

import prelit


@pytest.fixture(autouse=True)
def no_overloads(monkeypatch):
    monkeypatch.setattr("prelit.dispatch.method_tables", {})


def test_each_table_hides_those_below_it(gpu):
    @prelit.kernel
    def root(a):
        a[prelit.global_index()] = abs(math.isqrt(a[0]))  # from the device, base and Metal's tables

    def result(backend):
        a = np.int32([50])
        root(a, ndrange=1, backend=backend)
        return a[0]

    assert result(gpu) == 7
    prelit.overload(math.isqrt, np.int32)(lambda n: 1)
    assert (result(gpu), result("interpreter")) == (1, 1)
    prelit.overload(math.isqrt, np.integer, backend="metal")(lambda n: 2)
    assert (result(gpu), result("interpreter")) == (2, 1)
