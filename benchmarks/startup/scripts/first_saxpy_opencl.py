"""The smallest use of a device: import, define, copy in, launch and copy back."""

import numpy as np

import prelit


@prelit.kernel
def saxpy(y, a, x):
    i = prelit.global_index()
    y[i] = a * x[i] + y[i]


gpu = prelit.backend("opencl")
x, y = gpu.ones(64, np.float32), gpu.zeros(64, np.float32)
saxpy(y, np.float32(2), x, ndrange=64)
assert y.to_numpy().tolist() == [2.0] * 64
