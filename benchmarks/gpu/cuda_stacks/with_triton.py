"""The kernels in Triton, on PyTorch's arrays. Each thread takes eight elements."""

import torch
import triton
import triton.language as tl

synchronize = torch.cuda.synchronize


def upload(array):
    return torch.from_numpy(array).cuda()


def download(array):
    return array.cpu().numpy()


@triton.jit
def saxpy_kernel(y, a, x, count):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    inside = i < count
    tl.store(y + i, a * tl.load(x + i, inside) + tl.load(y + i, inside), inside)


@triton.jit
def stencil_kernel(out, u, rows, columns):
    i, j = tl.program_id(1), tl.program_id(0) * 1024 + tl.arange(0, 1024)
    inside = (i > 0) & (i < rows - 1) & (j > 0) & (j < columns - 1)
    k = i * columns + j
    total = tl.load(u + k - columns, inside) + tl.load(u + k + columns, inside)
    total += tl.load(u + k - 1, inside) + tl.load(u + k + 1, inside)
    tl.store(out + k, total - 4 * tl.load(u + k, inside), inside)


def saxpy(y, x, count):
    saxpy_kernel[((count + 1023) // 1024,)](y, 2.0, x, count)


def stencil(out, u, rows, columns):
    stencil_kernel[((columns + 1023) // 1024, rows)](out, u, rows, columns)
