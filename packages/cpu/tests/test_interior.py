"""Whichever version of a body runs a work-item, the results and the errors are the same."""

import math
import random

import numpy as np
import pytest

import prelit
from prelit import barrier, global_index, group_index, local_array, local_index
from prelit_cpu import CPUBackend, runnable_machines

HUGE = (2**20, 2**39, -(2**39) - 1, 2**61, 2**62, 2**63 - 1, -(2**63))


@pytest.fixture(scope="module", params=runnable_machines()[:2])
def machine(request):
    return CPUBackend(request.param)


def shifted(x, i, a, b):
    return x[i + a] + x[b - i] + x[2 * i - b]


def clamped(x, i, a, b):
    return x[min(max(i + a, 0), len(x) - 1)] + x[(i + b) % len(x)] + min(b, i) + max(i - 20, a)


def guarded(x, i, a, b):
    if i == 0 or i + a >= len(x) or i == b:
        return -1
    return x[i + a] + (i > 3) + 2 * (i <= b) + 4 * (i >= 16) + 8 * (a < i) + 16 * (i != 40)


def windowed(x, i, a, b):
    total = 0
    for k in range(min(a, 5)):
        total += x[i + k] - x[i - 3 * k + b]
        if 0 <= i + k - 2 < b:
            total += k
    return total


def flattened(x, i, a, b):
    total = 0
    for k in range(3):
        total += x[k * a + i] + x[(i >= 0) * b * k]
    return total


@prelit.kernel
def apply(function, out, x, a, b):
    i = global_index()
    out[i] = function(x, i, a, b)


def outcome(backend, function, x, a, b, items, workgroup=None):
    out = np.zeros(items, np.int64)
    try:
        apply(function, out, x, a, b, ndrange=items, workgroup=workgroup, backend=backend)
    except (IndexError, OverflowError):
        return None
    return out.tolist()


@pytest.mark.parametrize("function", [shifted, clamped, guarded, windowed, flattened])
def test_indices_at_and_beyond_the_edges(machine, function):
    chance, finished = random.Random(0), 0
    for _ in range(60):
        items = chance.choice((32, 33, 64, 97))
        # A view, so that a read beyond either end would find other numbers.
        x = np.arange(1000)[400 : 400 + chance.choice((items, items + 1, items + 4, 2 * items))]
        near = (-1, 0, 0, 1, 1, 2, 4, 17, items - 1, items, len(x) - 1, len(x), -len(x))
        a, b = (chance.choice(HUGE if chance.random() < 0.1 else near) for _ in range(2))
        expected = outcome("interpreter", function, x, a, b, items)
        finished += expected is not None
        for workgroup in (1, 16, 33, 128):
            assert outcome(machine, function, x, a, b, items, workgroup) == expected, (a, b, len(x))
    assert finished >= 8


def test_short_loops_carry_their_values_when_unrolled(machine):
    def unrolled(x, i, a, b):
        first, second, last = x[i], a, -1
        for last in range(2, 7):
            first, second = second + x[i + last] * last, first
        for _ in range(0):
            first += 1
        return first * 3 + second * 5 + last + int(b / 4 * 8)

    x = np.arange(100) ** 2
    expected = outcome("interpreter", unrolled, x, 3, 9, 64)
    assert outcome(machine, unrolled, x, 3, 9, 64, 64) == expected != [0] * 64


def test_an_unrolled_loop_may_repeat_its_own_test(machine):
    def repeated(x, i, a, b):
        total, inside = 0, False
        for k in range(3):
            inside = k < 3
            total += x[i + k] * inside
        return total + inside

    expected = [3 * i + 4 for i in range(64)]
    assert outcome(machine, repeated, np.arange(66), 0, 0, 64, 64) == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_truncate_alike_whether_or_not_their_vector_fits_32_bits(machine, dtype):
    @prelit.kernel
    def truncate(out, x):
        out[global_index()] = int(x[global_index()])

    limits = np.array([2.0**31, -(2.0**31)], dtype)
    for odd in (*limits, *np.nextafter(limits, 0), -(2.0**31) - 300, 1e18, -(2.0**63)):
        x = np.arange(-20, 21, dtype=dtype) * 0.75
        x[[3, 39]] = odd
        results = np.zeros((2, len(x)), int)
        for out, backend in zip(results, ("interpreter", machine), strict=True):
            truncate(out, x, ndrange=len(x), backend=backend)
        np.testing.assert_array_equal(*results)


def test_an_index_that_wraps_into_range_at_both_ends_is_still_refused(machine):
    @prelit.kernel
    def read(out, x, stride):
        i = global_index()
        for k in range(3):
            out[i] += x[i + k * stride]

    with pytest.raises(IndexError):
        read(np.zeros(64), np.ones(64), -(2**63), ndrange=64, workgroup=64, backend=machine)


@pytest.mark.parametrize("shape", [(32, 64), (37, 50), (5, 16)])
def test_groups_with_barriers_inside_and_at_the_edge(machine, shape):
    @prelit.kernel
    def smooth(out, x):
        i, j = global_index()
        row, column = local_index()
        tile = local_array((4, 16), x.dtype)
        own = x[i - 1, j] + x[i, (j + 1) % x.shape[1]]
        for _ in range(2):
            tile[row, column] = own
            barrier()
            own += tile[0, 0]
            barrier()
        out[i, j] = own + group_index()[1]

    x = np.arange(math.prod(shape)).reshape(shape)
    results = [np.zeros_like(x) for _ in range(2)]
    for out, backend in zip(results, ("interpreter", machine), strict=True):
        smooth(out, x, ndrange=shape, workgroup=(4, 16), backend=backend)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(("shape", "widths"), [((2048, 1024), (8, 16)), ((2, 1 << 18), (512,))])
def test_a_transpose_runs_in_tiles_of_the_usual_size(shape, widths):
    @prelit.kernel
    def transpose(out, x, sizes):
        i, j = global_index()
        out[i, j] = x[j, i]
        if i + j == 0:
            sizes[0], sizes[1] = prelit.workgroup_size()

    x, sizes = np.arange(math.prod(shape)).reshape(shape[::-1]), np.zeros(2, int)
    out = np.zeros(shape, x.dtype)
    transpose(out, x, sizes, ndrange=shape)
    np.testing.assert_array_equal(out, x.T)
    assert sizes[1] in widths
    assert sizes.prod() == 1024


def test_a_transpose_may_index_by_its_lane():
    @prelit.kernel
    def transpose(out, x, weights):
        i, j = global_index()
        out[i, j] = x[j, i] * weights[prelit.subgroup_lane() & 3]

    x, weights = np.arange(64 * 32).reshape(64, 32), np.array([2, 3, 5, 7])
    out = np.zeros((32, 64), x.dtype)
    transpose(out, x, weights, ndrange=out.shape)
    np.testing.assert_array_equal(out, x.T * np.tile(weights, 16))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_function_has_one_value_in_every_lane_in_the_tail_and_when_uniform(machine, dtype):
    def functions(x):
        return (
            *(math.exp(x), math.log(x), math.sin(x), math.cos(x), math.tanh(x), math.erf(x)),
            x**1.7,
        )

    @prelit.kernel
    def evaluate(out, x, repeats):
        i = global_index()
        for _ in range(repeats):
            for row, value in enumerate(functions(x[i]) + functions(x[0])):
                out[row, i] = value

    tiny = np.finfo(dtype).smallest_subnormal
    special = [0, -0.0, 5 * tiny, 1e30, -3e20, np.inf, -np.inf, np.nan]
    numbers = np.append(np.random.default_rng(0).normal(0, 4, 29), special).astype(dtype)

    def results(shift, workgroup):
        out = np.zeros((14, len(numbers)), dtype)
        x = np.roll(numbers, -shift)
        evaluate(out, x, 1, ndrange=len(x), workgroup=workgroup, backend=machine)
        return np.roll(out, shift, axis=1)

    alone = results(0, 1)[:7]
    np.testing.assert_allclose(alone[2, :29], np.sin(numbers[:29]), rtol=1e-6)
    for shift in range(len(numbers)):
        varying, uniform = np.split(results(shift, 64), 2)
        np.testing.assert_array_equal(varying, alone)
        np.testing.assert_array_equal(uniform[:, 0], alone[:, shift])


@pytest.mark.parametrize("width", [1, 2, 3, 17, 18, 19, 34, 50])
def test_each_item_at_the_ends_of_a_row_runs_once(machine, width):
    @prelit.kernel
    def add_neighbours(out, x, reach):
        i, j = global_index()
        out[i, j] += x[i, max(j - 3, 0)] + x[i - 1, (j + reach) % x.shape[1]]
        if 0 < j < x.shape[1] - 1:
            out[i, j] += x[i, j + 1]

    x, columns = np.arange(3 * width).reshape(3, width) ** 2, np.arange(width)
    for reach, workgroup in (1, None), (2, (1, 64)), (5, (2, 19)), (-1, (3, 2)):
        out = np.ones_like(x)
        add_neighbours(out, x, reach, ndrange=x.shape, workgroup=workgroup, backend=machine)
        expected = 1 + x[:, np.maximum(columns - 3, 0)] + np.roll(x, (1, -reach), (0, 1))
        expected[:, 1:-1] += x[:, 2:]
        np.testing.assert_array_equal(out, expected)


def test_a_loop_makes_each_turn_once_however_its_polls_fall():
    @prelit.function
    def total(start, stop):
        result = 0
        for number in range(start, stop):
            result += number
        return result

    for stop in (-(2**63), -1, *range(9000)):
        assert total(3, stop) == max(stop * (stop - 1) // 2 - 3, 0) * (stop > 3)
