"""Its image is of version 1, in which `fast` returns -1.0 for a NaN. Never write it again."""

import numpy as np

import prelit


def cancel(x):
    x[0] = x[0] - (x[0] + 1.0)


exact, fast = prelit.kernel(cancel), prelit.kernel(fastmath=True)(cancel)


@prelit.workload
def results():
    x = np.full(2, np.nan)
    exact(x[:1], ndrange=1)
    fast(x[1:], ndrange=1)
    return x.tolist()
