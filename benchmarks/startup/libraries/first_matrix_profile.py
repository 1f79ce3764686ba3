"""Find the matrix profile of 500 values with stumpy."""

import own_timers

own_timers.time_numba()

import numpy as np  # noqa: E402
import stumpy  # noqa: E402

series = np.random.default_rng(0).normal(size=500)
print(stumpy.stump(series, 20).shape)
