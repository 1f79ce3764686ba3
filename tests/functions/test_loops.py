"""Loops keep their results when an element is carried from one iteration to the next."""

import itertools

import numpy as np
import pytest

import prelit

from .as_python import check

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


def accumulate(first, total, last, x):
    for k in range(len(x)):
        first[k] += 1
        total[1] += x[k] * total[0]
        total[0] -= 1
        last[k] += 2


@pytest.mark.parametrize("dtype", [np.int64, np.uint8])
@pytest.mark.parametrize("first", [0, 2, 3, 6])
@pytest.mark.parametrize("last", [0, 3, 5])
def test_an_accumulator_sees_every_store_that_overlaps_it(dtype, first, last):
    def run(function):
        memory = np.arange(40)
        others = (memory[start:].view(dtype) for start in (first, last))
        function(next(others), memory[3:], next(others), np.arange(30))
        return memory.tolist()

    assert run(prelit.function(accumulate)) == run(accumulate)


def test_an_accumulator_has_its_stores_when_a_later_iteration_fails():
    def add(out, x, n):
        for k in range(n):
            out[0] += x[k]

    check(
        add,
        (np.ones(1), np.arange(5.0), 9),
        (np.ones(0), np.ones(1), 0),
        (np.ones(0), np.ones(1), 1),
    )


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_loops_over_every_other_element_see_what_overlaps(dtype):
    def shifted(x, to, start):
        for k in range(70):
            x[to + 2 * k] = x[start + 2 * k] + x[2 * k + 1]

    x = np.arange(220, dtype=dtype)
    check(shifted, *((x, to, start) for to in (0, 1, 2, 3, 30, 33) for start in (0, 1, 2, 40, 81)))


def test_complex_numbers_in_lanes():
    def turn(out, z):
        for k in range(len(z)):
            out[k] = z[k] * z[k] + out[k]

    z = np.arange(101) * (1 + 2j)
    check(turn, (z + 1, z), (z, z))


def count_in_row(table, row, columns):
    for k in range(columns):
        table[0, k] += 1
        table[row, k] += 10
    return table


def test_a_row_that_the_loop_does_not_change_is_checked_only_when_it_is_reached():
    rows = (2, -1, -3, 3, -4, -(2**63), np.uint64(2), np.uint64(3))
    check(count_in_row, *((np.zeros((3, 70)), row, n) for row in rows for n in (0, 1, 70)))


@pytest.mark.parametrize("index", [3, 2**63, 2**63 + 1, 2**64 - 1])
def test_an_unsigned_index_never_counts_from_the_end(index):
    with pytest.raises(IndexError, match=f"index {index} is out of bounds"):
        prelit.function(lambda a, i: a[i])(np.zeros(3), np.uint64(index))


STEPS, SCALES = (0, 1, -1, 2, -2), (0.5, 2.0, 4.0, 8.0, 16.0)


def test_short_loops_of_a_constant_count_keep_their_results_and_errors_when_unrolled():
    def blend(x, i):
        total = 0.0
        for k in range(5):
            if x[i + STEPS[k]] == 3:
                continue
            if total > 40:
                break
            total += SCALES[k] * x[i + STEPS[k]]
        else:
            total = -total
        for k in range(3):
            x[k] += total
        return total

    compiled = prelit.function(blend)
    for i in range(7):
        ours, pythons = np.arange(9.0), np.arange(9.0)
        assert (compiled(ours, i), *ours) == (blend(pythons, i), *pythons)
    with pytest.raises(IndexError, match="index 9 "):
        compiled(np.arange(9.0), 8)


def smooth(first, out, last, x):
    for i in range(1, len(x)):
        first[i] += 1
        out[i] = out[i - 1] / 2 + x[i]
        last[i] -= 2


def substitute_back(first, out, last, x):
    for i in range(len(x) - 2, -3, -1):  # the last indices wrap round
        first[i] += 1
        out[i] = x[i] - out[i + 1] / 2
        last[i] -= 2


@pytest.mark.parametrize("function", [smooth, substitute_back])
@pytest.mark.parametrize("dtype", [np.float64, np.uint8])
def test_a_recurrence_sees_every_store_that_overlaps_it(function, dtype):
    def run(function, first, last):
        memory = np.arange(70.0)
        others = (memory[start:].view(dtype) for start in (first, last))
        function(next(others), memory[3:], next(others), np.arange(30.0))
        return memory.tobytes()

    compiled = prelit.function(function)
    for starts in itertools.product([0, 2, 3, 4, 36], repeat=2):
        assert run(compiled, *starts) == run(function, *starts)


def test_a_while_loop_that_counts_ends_where_pythons_does():
    def count(x, i, limit, stop):
        while i < limit:
            if i == stop:
                break
            x[i] += 1
            i += 1
        return i

    x, largest = np.zeros(20), 2**63 - 1
    bounds = (0, 20, 99), (5, 2, 99), (-7, 3, 99), (-7, largest, 4), (3, 21, 99), (4, -largest, 0)
    check(count, *((x, *each) for each in bounds))


def test_the_index_of_an_extreme_is_the_first_ones():
    def extremes(x):
        largest = least = 0
        for i in range(len(x)):
            if x[i] > x[largest]:
                largest = i
            least = least if x[least] <= x[i] else i
        return largest, least

    check(extremes, np.array([2, 9, 9, np.nan, 0, 0, 5]), np.arange(50.0), np.zeros(0))
