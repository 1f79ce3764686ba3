"""Generated functions have the real Numba's types and values."""

import os
from contextlib import suppress

import pytest

from prelit_test_support.generated.random_numba_functions import (
    Listed,
    RandomNumbaFunction,
    Refused,
)

pytest.importorskip("numba")

COUNT = int(os.environ.get("PRELIT_GENERATED_FUNCTIONS", 16))
PARTS = 1 if COUNT < 100 else 20


@pytest.mark.parametrize("part", range(PARTS))
def test_there_is_no_difference(part):
    compared, seed = 0, part
    while compared < COUNT / PARTS:
        with suppress(Listed, Refused):
            assert RandomNumbaFunction(seed).difference() is None
            compared += 1
        seed += PARTS
        assert seed < 2 * COUNT + PARTS, "Numba refuses most of the functions"
