"""The kernels as CuPy's raw kernels, without bounds checks."""

import cupy
import numpy as np

upload, download = cupy.asarray, cupy.asnumpy
synchronize = cupy.cuda.runtime.deviceSynchronize
TWO = np.float32(2)

SAXPY = """
extern "C" __global__ void saxpy(float *y, float a, const float *x, long long count) {
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) y[i] = a * x[i] + y[i];
}"""
STENCIL = """
extern "C" __global__ void stencil(float *out, const float *u, long long rows, long long columns) {
    long long i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
    long long k = i * columns + j;
    if (0 < i && i < rows - 1 && 0 < j && j < columns - 1)
        out[k] = u[k - columns] + u[k + columns] + u[k - 1] + u[k + 1] - 4 * u[k];
}"""
saxpy_kernel, stencil_kernel = cupy.RawKernel(SAXPY, "saxpy"), cupy.RawKernel(STENCIL, "stencil")


# CuPy passes a Python int as a long long.
def saxpy(y, x, count):
    saxpy_kernel(((count + 255) // 256,), (256,), (y, TWO, x, count))


def stencil(out, u, rows, columns):
    stencil_kernel((columns // 64, rows // 4), (64, 4), (out, u, rows, columns))
