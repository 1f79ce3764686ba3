"""The compiled functions."""

import math

import numpy as np
from numba import njit, vectorize


@njit("float64[::1](float64[::1], float64)", cache=True)
def smooth(signal, weight):
    """Return the exponential moving average, in which each new sample has this weight."""
    result = signal.copy()
    for i in range(1, len(signal)):
        result[i] = weight * signal[i] + (1 - weight) * result[i - 1]
    return result


@vectorize(["float64(float64)"], cache=True)
def decibels(amplitude):
    """Return the level of an amplitude, relative to 1."""
    return 20 * math.log10(amplitude)


@njit(cache=True)
def _is_peak(signal, i, reach):
    for j in range(max(i - reach, 0), min(i + reach + 1, len(signal))):
        if j != i and signal[j] >= signal[i]:
            return False
    return True


@njit(cache=True)
def find_peaks(signal, reach):
    """Return the positions of the samples that are higher than all others within reach."""
    positions, count = np.empty(len(signal), np.int64), 0
    for i in range(len(signal)):
        if _is_peak(signal, i, reach):
            positions[count] = i
            count += 1
    return positions[:count]
