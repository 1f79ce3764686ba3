"""The matrix profile of a random walk."""

import numpy as np
import scipy.ndimage
import scipy.signal
import scipy.spatial

EDIT = "core.py", "_shift_insert_at_index", "a[idx - 1] = v", "a[idx - 1] = v * 0.99"


def profile(length):
    import stumpy

    walk = np.random.default_rng(0).normal(size=length).cumsum()
    return stumpy.stump(walk, m=50)[:, 0].astype(float)


def first():
    return profile(1000)


def prepare():
    return lambda: profile(15_000)
