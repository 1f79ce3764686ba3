"""The smallest use of prelit: import, define and launch."""

import numpy as np

import prelit


@prelit.kernel
def saxpy(y, a, x):
    i = prelit.global_index()
    y[i] = a * x[i] + y[i]


x, y = np.ones(64, np.float32), np.zeros(64, np.float32)
saxpy(y, np.float32(2), x, ndrange=64)
assert y.tolist() == [2.0] * 64
