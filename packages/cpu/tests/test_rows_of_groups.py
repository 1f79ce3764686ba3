"""Rows that run together, or that start with an alignment, run each work-item exactly once."""

import numpy as np
import pytest

import prelit
from prelit import barrier, global_index, local_array, local_index
from prelit_cpu import CPUBackend, runnable_machines


@pytest.fixture(scope="module", params=runnable_machines()[:2])
def machine(request):
    return CPUBackend(request.param)


def random(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def product_in_order(a, b):
    return sum(a[..., k, None] * b[k] for k in range(len(b)))


@prelit.kernel
def add_product(c, a, b):
    n, i, j = global_index()
    first_row = i - local_index()[1]  # the same for all of a group's rows
    total = np.float32(0)
    for k in range(a.shape[2]):
        if k != first_row:
            total += a[n, i, k] * b[k, j]
    c[n, i, j] = c[n, i, j] + total


@pytest.mark.parametrize("group", [(1, 4, 32), (2, 7, 64), (1, 3, 32), (1, 8, 40)])
def test_jammed_rows_keep_their_own_sums(machine, group):
    a, b, c = random(2, 23, 9), random(9, 140), np.ones((2, 23, 140), np.float32)
    add_product(c, a, b, ndrange=c.shape, workgroup=group, backend=machine)
    a *= np.arange(9) != np.arange(23)[:, None] // group[1] * group[1]
    np.testing.assert_array_equal(c, 1 + product_in_order(a, b))


def test_a_row_out_of_range_is_reported(machine):
    a, b, c = random(1, 14, 9), random(9, 64), np.zeros((1, 16, 64), np.float32)
    with pytest.raises(IndexError, match="index 14 "):
        add_product(c, a, b, ndrange=c.shape, workgroup=(1, 4, 32), backend=machine)


@prelit.kernel
def nearest_axis(out, points):
    i, j = global_index()
    least = np.float32(2)
    for axis in range(points.shape[1]):
        apart = abs(points[i, axis] - points[j, axis])
        least = min(least, apart)
    out[i, j] = least


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 20])
def test_jammed_rows_share_narrow_ones(machine, width):
    points, out = random(270, width), np.zeros((270, 270), np.float32)
    nearest_axis(out, points, ndrange=out.shape, backend=machine)
    np.testing.assert_array_equal(out, abs(points[:, None] - points).min(2))


@prelit.kernel
def add_differences(out, x):
    i, j = global_index()
    if 0 < j < x.shape[1] - 1:
        out[i, j] = out[i, j] + (x[i, j + 1] - x[i, j - 1])


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("width", [129, 131, 145, 333])
def test_rows_of_every_alignment(machine, dtype, width):
    x = (100 * random(70, width)).astype(dtype)
    out, expected = np.ones((2, 70, width), dtype)
    add_differences(out, x, ndrange=x.shape, workgroup=(2, 200), backend=machine)
    expected[:, 1:-1] += x[:, 2:] - x[:, :-2]
    np.testing.assert_array_equal(out, expected)


@prelit.kernel
def flip_tiles(out, x):
    (i, j), (row, column) = global_index(), local_index()
    tile = local_array((2, 32), x.dtype)
    tile[row, column] = x[i, j]
    barrier()
    out[i, j] = tile[1 - row, column]


@pytest.mark.parametrize("width", [8, 16, 32])
def test_a_group_may_be_narrower_than_its_tile(machine, width):
    x, out = random(4, 64), np.zeros((4, 64), np.float32)
    flip_tiles(out, x, ndrange=x.shape, workgroup=(2, width), backend=machine)
    np.testing.assert_array_equal(out, x[[1, 0, 3, 2]])
