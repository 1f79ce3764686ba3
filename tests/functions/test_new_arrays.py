"""Arrays on the heap. After each test, a fixture checks that no block is left."""

import gc
import tracemalloc
import weakref
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest

import prelit

from .as_python import check

X = np.arange(12.0).reshape(3, 4)
POINT = np.dtype([("x", "f4"), ("v", "i8", 2)])
Pair = namedtuple("Pair", "first second")


@dataclass
class Fit:
    weights: np.ndarray
    steps: int


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float16, float, np.complex64])
def test_creation(dtype):
    def make(n):
        empty = np.empty((n, 2), dtype)
        empty[:] = 1
        return empty, np.zeros(n, dtype), np.ones((2, n, 1), dtype=dtype), np.full((), 1, dtype)

    check(make, 0, 3, -1, 1 << 62)


def test_the_dtype_of_full_follows_its_value():
    check(lambda: (np.full(2, 1), np.full(2, 1.5), np.full(2, True), np.full(2, np.int8(3))))
    check(lambda v: np.full(2, v, np.uint8), 255, 256, np.int64(257))


def test_a_structured_dtype_and_its_element():
    def make(n):
        points = np.zeros(n, POINT)
        points[1]["v"][1] = 7
        return points, points["v"], points.copy()

    check(make, 3)
    element = prelit.function(lambda: np.zeros(2, POINT)[1])()
    assert type(element) is np.void and element.dtype == POINT and element["x"] == 0


@pytest.mark.parametrize("model", [X, X.T, X[::-1, ::2], np.zeros((2, 3, 4)).transpose(1, 2, 0)])
def test_order_follows_numpy(model):
    def make(a):
        like = np.zeros_like(a), np.ones_like(a, np.int16), np.full_like(a, 2, order="F")
        return *like, a.copy(), np.copy(a), a.copy("F"), np.zeros(a.shape, order="F")

    for ours, theirs in zip(prelit.function(make)(model), make(model), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
        assert ours.strides == theirs.strides and ours.flags.writeable


def test_an_impossible_size_raises_memory_error():
    with pytest.raises(MemoryError):
        prelit.function(lambda n: np.empty(n, np.uint8))(1 << 59)


def step(u):
    new = np.empty_like(u)
    for i in range(len(u)):
        new[i] = 0.5 * (u[i - 1] + u[(i + 1) % len(u)])
    return new


def iterate(u, steps):
    for _ in range(steps):
        u = step(u)
    return u


def test_arrays_are_rebound_swapped_and_put_in_tuples_and_records():
    def swap(n):
        a, b = np.zeros(3), np.ones(3)
        for k in range(n):
            a[k % 3] += b[0]
            a, b = b, a
            if k == 3:
                b = b[::-1].copy()
        return Pair(a, (b[1:], n)), Fit(b, n)

    check(swap, 0, 1, 6)
    check(iterate, (X[0], 0), (X[0], 5), (X[:, 0], 2))


def peak_bytes(function, *arguments):
    function(*arguments)
    tracemalloc.start()
    try:
        function(*arguments)
        gc.collect()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def test_memory_is_freed_as_soon_as_it_is_dead():
    size = 1 << 20

    def fails(n):
        kept = np.zeros(size, np.uint8)
        return kept[n] + fails(n + 1) if n < 0 else kept[size]

    def retries(n):
        for _ in range(n):
            try:
                fails(-1)
            except IndexError:
                pass

    left, peak = peak_bytes(prelit.function(iterate), np.zeros(size // 8), 20)
    assert left < size // 10 and 2 * size < peak < 2.2 * size
    left, peak = peak_bytes(prelit.function(retries), 20)
    assert left < size // 10 and size < peak < 2.2 * size


def test_an_argument_that_is_returned_is_the_same_object():
    assert prelit.function(iterate)(row := X[0], 0) is row
    both = prelit.function(lambda a, b, first: (a if first else b, b))
    other = X.copy()
    assert both(X, other, True)[0] is X and both(X, other, False)[0] is other
    fields = np.zeros(3, [("only", "f8")])
    assert prelit.function(lambda a: a["only"])(fields).dtype == np.float64


def test_a_returned_view_keeps_its_base_alive():
    base = np.arange(6.0)
    base.flags.writeable = False
    reference, view = weakref.ref(base), prelit.function(lambda a: a[1::2])(base)
    del base
    assert reference() is view.base and view.tolist() == [1, 3, 5] and not view.flags.writeable
    del view
    assert reference() is None

    def halves(n):
        whole = np.ones(n)
        return whole[: n // 2], whole[n // 2 - 1 :]

    first, second = prelit.function(halves)(4)
    first[-1] = 5
    del first
    assert second.tolist() == [5, 1, 1]


def test_an_array_is_printed(capsys):
    prelit.function(lambda a: print("a:", a[0], f"{np.ones(2)!r:>20}"))(X)
    assert capsys.readouterr().out == f"a: {X[0]} {np.ones(2)!r:>20}\n"


def test_a_work_item_may_allocate():
    @prelit.kernel
    def kernel(out, x):
        i = prelit.global_index()
        row = iterate(x[i % 3], i % 4)
        row = row.copy()
        row[0] += 1
        out[i] = sum(row)

    out = np.zeros(3000)
    kernel(out, X, ndrange=len(out))
    assert out.tolist() == [sum(iterate(X[i % 3], i % 4)) + 1 for i in range(len(out))]
    with pytest.raises(prelit.CompileError, match=r"(?s)not supported on opencl.*private_array"):
        kernel.compile(out, X, ndrange=1, target="opencl")


def test_a_shape_may_be_a_list_display():
    check(lambda n: (np.zeros([n, 2]), np.full([n], n)), 0, 3, -1)
