"""The kernels in prelit: as one would first write them, and tuned."""

import numpy as np

import prelit
from prelit import global_index, unroll

gpu = prelit.backend("cuda")
upload, synchronize = gpu.asarray, gpu.synchronize
TWO = np.float32(2)


def download(array):
    return array.to_numpy()


@prelit.kernel
def saxpy_kernel(y, a, x):
    i = global_index()
    y[i] = a * x[i] + y[i]


@prelit.kernel
def stencil_kernel(out, u):
    i, j = global_index()
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        out[i, j] = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4 * u[i, j]


# A GPU's memory is busy only while each thread has several loads under way.


@prelit.kernel
def saxpy_tuned_kernel(y, a, x):
    """Each item takes four elements."""
    i, step = global_index(), prelit.ndrange()
    sums = ()
    for k in unroll(range(4)):
        sums += (a * x[i + k * step] + y[i + k * step],)
    for k in unroll(range(4)):
        y[i + k * step] = sums[k]


@prelit.kernel(boundscheck=False)
def stencil_tuned_kernel(out, u):
    """Each item takes eight rows. The last strip reaches back into the one before."""
    strip, j = global_index()
    top = max(min(8 * strip, u.shape[0] - 10), 0)
    if 0 < j < u.shape[1] - 1:
        column, sums, left = (), (), max(j - 1, 0)
        for k in unroll(range(10)):
            column += (u[top + k, j],)
        for k in unroll(range(1, 9)):
            sides = u[top + k, left] + u[top + k, j + 1]
            sums += (column[k - 1] + column[k + 1] + sides - 4 * column[k],)
        for k in unroll(range(1, 9)):
            out[top + k, j] = sums[k - 1]


def saxpy(y, x, count):
    saxpy_kernel(y, TWO, x, ndrange=count)


def stencil(out, u, rows, columns):
    stencil_kernel(out, u, ndrange=(rows, columns))


def saxpy_tuned(y, x, count):
    saxpy_tuned_kernel(y, TWO, x, ndrange=count // 4)


def stencil_tuned(out, u, rows, columns):
    stencil_tuned_kernel(out, u, ndrange=(rows // 8, columns))
