"""The kernels in numba-cuda, without bounds checks."""

import numpy as np
from numba import cuda

upload, synchronize = cuda.to_device, cuda.synchronize
TWO, FOUR = np.float32(2), np.float32(4)


def download(array):
    return array.copy_to_host()


@cuda.jit(cache=True)
def saxpy_kernel(y, a, x):
    i = cuda.grid(1)
    if i < y.shape[0]:
        y[i] = a * x[i] + y[i]


@cuda.jit(cache=True)
def stencil_kernel(out, u):
    j, i = cuda.grid(2)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        out[i, j] = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - FOUR * u[i, j]


def saxpy(y, x, count):
    saxpy_kernel[(count + 255) // 256, 256](y, TWO, x)


def stencil(out, u, rows, columns):
    stencil_kernel[(columns // 64, rows // 4), (64, 4)](out, u)
