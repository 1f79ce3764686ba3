"""first_smoothing.py in serial Numba. Its cache slows a cold start, so `--cache` turns it on."""

import sys

# NumPy comes first, so that its import is timed alike on both sides.
import numpy as np

sys.modules["scipy"] = None  # if it is installed, Numba spends time on importing it

import numba  # noqa: E402


@numba.njit(cache="--cache" in sys.argv)
def moving_average(signal, radius):
    out = np.empty_like(signal)
    for i in range(len(signal)):
        total = np.float32(0)
        for offset in range(-radius, radius + 1):
            total += signal[min(max(i + offset, 0), len(signal) - 1)]
        out[i] = total / (2 * radius + 1)
    return out


assert moving_average(np.ones(64, np.float32), 1).tolist() == [1.0] * 64
