"""The quicker ways to gather, scatter and count keep their results and errors."""

import numpy as np
import pytest

import prelit
from prelit import atomic_add, barrier, global_index, group_index, local_array, local_index
from prelit_cpu import CPUBackend, runnable_machines


@pytest.fixture(scope="module", params=runnable_machines()[:2])
def machine(request):
    return CPUBackend(request.param)


def polynomial(x):
    for _ in prelit.unroll(range(12)):
        x = x * x + 3
    return x


@prelit.kernel
def mix_columns(out, x):
    i = global_index()
    out[i, 5] = polynomial(x[i, 0]) + polynomial(x[i - 1, 6])
    out[i, 0] = polynomial(x[i, 5])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32, np.uint64])
def test_strided_accesses_follow_any_stride(machine, dtype):
    whole = np.random.default_rng(0).integers(0, 200, (150, 7)).astype(dtype)
    for x in whole[:75], whole[::-2], np.broadcast_to(whole[0], (75, 7)):
        out, expected = np.zeros((2, 75, 9), dtype)
        mix_columns(out[::-1], x, ndrange=75, backend=machine)
        expected[::-1, 5] = polynomial(x[:, 0]) + polynomial(np.roll(x[:, 6], 1))
        expected[::-1, 0] = polynomial(x[:, 5])
        np.testing.assert_array_equal(out, expected)


@prelit.kernel
def pull(out, points, neighbours, counts):
    i = global_index()
    total = 0.0
    for k in range(counts[i]):
        j = neighbours[i, k]
        apart = points[i, 0] - points[j, 0] + 2 * (points[i, 1] - points[j, 1])
        if apart > 0:
            total += apart / (1 + points[i, 2] + points[j, 2]) + points[j, 1] / 3
    out[i] = total


def neighbour_list(dtype):
    random = np.random.default_rng(1)
    points, counts = random.random((70, 3)), random.integers(0, 21, 70)
    neighbours = random.integers(0, 70, (70, 20)).astype(dtype)
    neighbours[np.arange(20) >= counts[:, None]] = np.iinfo(dtype).max  # only idle lanes see these
    counts[11], neighbours[11] = 20, 5
    return points, neighbours, counts


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint32, np.int64])
def test_idle_lanes_load_nothing_of_their_own(machine, dtype):
    points, neighbours, counts = neighbour_list(dtype)
    neighbours[11, 3] = -2 if np.iinfo(dtype).min else 2
    out, expected = np.zeros((2, 70))
    pull(out, points, neighbours, counts, ndrange=70, backend=machine)
    pull(expected, points, neighbours, counts, ndrange=70, backend="interpreter")
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("index", [np.int32(70), np.int32(-71), np.uint32(2**32 - 1)])
def test_a_narrow_index_is_reported_whole(machine, index):
    points, neighbours, counts = neighbour_list(index.dtype)
    neighbours[11, 3] = index
    with pytest.raises(IndexError, match=f"index {index} "):
        pull(np.zeros(70), points, neighbours, counts, ndrange=70, backend=machine)


def test_a_gather_is_repeated_if_its_loop_may_change_it(machine):
    @prelit.kernel
    def double(out, x, turns):
        i = global_index()
        for _ in range(turns):
            out[i, 1] = polynomial(x[i, 1])

    x = np.arange(200, dtype=np.uint32).reshape(40, 5)
    expected = polynomial(polynomial(x[:, 1]))
    double(x, x, 2, ndrange=40, backend=machine)
    np.testing.assert_array_equal(x[:, 1], expected)


@prelit.kernel
def count(counts, x, spacing):
    item, own = local_index(), local_array(len(x[0, 0]), np.int32)
    barrier()
    for row in x[group_index()]:
        if row[item] != 3:
            atomic_add(own, int(row[item]), 1)
    barrier()
    atomic_add(counts, spacing * (group_index() // 3) + item, own[item])


@pytest.mark.parametrize("spacing", [0, 7])
@pytest.mark.parametrize("group", [64, 24, 1024])
def test_groups_add_their_counts_once_each(machine, spacing, group):
    x = np.random.default_rng(2).integers(-group, group, (40, 9, group)).astype(np.float32)
    counts, expected = np.ones((2, group + 13 * spacing), np.int32)
    count(counts, x, spacing, ndrange=40 * group, workgroup=group, backend=machine)
    for number, part in enumerate(x):
        np.add.at(expected, spacing * (number // 3) + part[part != 3].astype(int) % group, 1)
    np.testing.assert_array_equal(counts, expected)


@pytest.mark.parametrize("value", [64, -65, 2**31, 2**32, -(2**31)])
def test_a_float_beyond_32_bits_is_no_index(machine, value):
    x = np.zeros((2, 2, 64), np.float32)
    x[1, 1, 40] = value
    counts = np.zeros(64, np.int32)
    with pytest.raises(IndexError, match=f"index {value} "):
        count(counts, x, 0, ndrange=128, workgroup=64, backend=machine)
    assert counts.sum() == 128  # the first group's additions are not lost
