"""first_saxpy.py in serial Numba. Its cache slows a cold start, so only `--cache` turns it on."""

import sys

# NumPy comes first, so that its import is timed alike on both sides.
import numpy as np

sys.modules["scipy"] = None  # if it is installed, Numba spends time on importing it

import numba  # noqa: E402


@numba.njit(cache="--cache" in sys.argv)
def saxpy(y, a, x):
    for i in range(y.shape[0]):
        y[i] = a * x[i] + y[i]


x, y = np.ones(64, np.float32), np.zeros(64, np.float32)
saxpy(y, np.float32(2), x)
assert y.tolist() == [2.0] * 64
