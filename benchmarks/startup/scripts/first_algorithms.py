"""A first kernel, then a broadcast, then a sum, on the arrays of PRELIT_BACKEND."""

import os

import numpy as np

import prelit


@prelit.kernel
def saxpy(y, a, x):
    i = prelit.global_index()
    y[i] = a * x[i] + y[i]


backend = prelit.backend(os.environ.get("PRELIT_BACKEND", "cpu"))
x, y = backend.ones(64, np.float32), backend.zeros(64, np.float32)
saxpy(y, np.float32(2), x, ndrange=64)
table = prelit.algorithms.map(np.multiply, x[:, None], y)
assert prelit.algorithms.sum(table) == 2 * 64 * 64
