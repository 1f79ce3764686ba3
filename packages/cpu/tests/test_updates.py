"""Augmented assignments lose nothing between threads, and say so where they cannot be one step."""

import numpy as np
import pytest

import prelit
from prelit import global_index

ITEMS = 1 << 18
PACKED = np.dtype([("tag", "u1"), ("count", "i8")])
PLAIN = np.dtype([("count", "i8")])


@pytest.fixture(autouse=True)
def four_threads():
    backend = prelit.backend("cpu")
    before, backend.num_threads = backend.num_threads, 4
    yield
    backend.num_threads = before


def total(a, i):
    a[0] += 1


def scatter(a, i):
    a[i * i % 2] += 1


def wide_operand(a, i):
    a[i * i % 2] += np.float64(1)


def turn(a, i):
    a[i * i % 2] += 1j
    a[i * i % 2] *= 1 + 0j


def field(a, i):
    a[i * i % 2].count += 1


@pytest.mark.parametrize(
    ("update", "start", "expected"),
    [
        (total, np.zeros(2, np.float32), [ITEMS, 0]),
        (scatter, np.zeros(2, np.int32), [ITEMS // 2] * 2),
        (wide_operand, np.zeros(2, np.float32), [ITEMS // 2] * 2),
        (wide_operand, np.zeros(2, np.int32), [ITEMS // 2] * 2),
        (turn, np.zeros(2, np.complex64), [ITEMS * 0.5j] * 2),
        (turn, np.zeros(2, np.complex128), [ITEMS * 0.5j] * 2),
        (field, np.zeros(2, PACKED), [(0, ITEMS // 2)] * 2),
        (field, np.zeros(17, np.uint8)[1:].view(PLAIN), [(ITEMS // 2,)] * 2),
    ],
)
def test_threads_lose_no_update(update, start, expected):
    prelit.kernel(lambda a: update(a, global_index()))(start, ndrange=ITEMS)
    assert start.tolist() == expected


def test_rows_that_share_memory_are_refused():
    @prelit.kernel
    def count(a):
        a[global_index()] += 1

    row = np.zeros(4)
    with pytest.raises(ValueError, match=r"(?s)rows share memory.*atomic_add"):
        count(np.lib.stride_tricks.as_strided(row, (3, 4), (0, 8)), ndrange=(3, 4))
    assert not row.any()


def test_a_right_side_that_writes_the_shared_element_is_refused():
    def bump(a, k):
        a[k] += 10
        return 1

    @prelit.kernel
    def count(a, places, k):
        a[places[global_index()]] += bump(a, k)

    a, places = np.zeros(2, int), np.zeros(9, int)
    count(a, places, 1, ndrange=9)
    assert a.tolist() == [9, 90]
    with pytest.raises(ValueError, match="statement of its own"):
        count(a, places, 0, ndrange=9)
