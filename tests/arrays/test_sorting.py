"""Sorting, partitioning, searching and sets, compared with NumPy."""

import numpy as np
import pytest

import prelit
from prelit_test_support.as_numpy import check, sample, varied

DTYPES = "bool", "int8", "uint16", "int32", "uint64", "float16", "float32", "complex128"


def awkward(length):
    """Floats that take each path of the sort, and that defeat simple pivots."""
    random, ramp = np.random.default_rng(length), np.arange(length, dtype=float)
    return [
        random.normal(size=length),
        random.integers(0, 1 << 64, length, np.uint64).view(np.float64),
        np.where(ramp % 50 == 0, -1e300, 1 + random.integers(0, 99, length) * 2.0**-52),
        2.0 ** -(ramp % 1000),
        np.minimum(ramp, ramp[::-1]),
        ramp % max(length // 24, 1),
        ramp,
        -ramp,
        np.ones(length),
        sample(length, special=True),
    ]


LINES = [each for length in (0, 1, 2, 3, 4, 5, 24, 25, 700, 40_000) for each in awkward(length)]


def test_sorts_of_any_length_and_distribution():
    check("np.sort(a), a.argsort(kind='stable'), np.signbit(np.sort(a, stable=True))", a=LINES)


def test_sorts_along_axes_and_in_place():
    arrays = varied((3, 4, 30), (2, 0, 3), (40, 30, 20), special=True)[1:]
    text = "b = np.sort(a, axis), np.argsort(a, axis, stable=True); a.sort(axis); b"
    for axis in (0, -1, 3):
        check(text, a=[each for each in arrays if not each.flags.c_contiguous], axis=axis)


def test_lexsort():
    text = "np.lexsort((a, b)), np.lexsort(m)"
    check(text, a=sample(50), b=[sample(50, int), sample(49, int)], m=sample((3, 40), int) // 5)


def assert_partitioned(result, given, wanted):
    ordered = np.sort(given)
    for position in wanted:
        np.testing.assert_array_equal(result[position], ordered[position])
        np.testing.assert_array_equal(np.sort(result[:position]), ordered[:position])
    np.testing.assert_array_equal(np.sort(result), ordered)


@prelit.function
def partitions(a, kth):
    b = a.copy()
    b.partition(kth)
    return np.partition(a, kth), b, np.argpartition(a, kth)


def test_partitions():
    for a in filter(len, LINES):
        for kth in (0, len(a) // 2, -1, np.array([-1, len(a) // 3, 0])):
            copied, in_place, order = partitions(a, kth)
            assert np.array_equal(np.sort(order), np.arange(len(a)))
            for result in (copied, in_place, a[order]):
                assert_partitioned(result, a, np.ravel(kth))
    with pytest.raises(ValueError, match="out of bounds"):
        partitions(np.ones(3), 3)


def test_searches():
    text = "a.searchsorted(v), np.searchsorted(a, v, 'right'), np.searchsorted(a, 2, side='right')"
    arrays = [np.sort(sample(length, special=True)) for length in (0, 1, 2, 7, 64, 999)]
    values = sample((100, 90), special=True)
    for v in (values, np.sort(values)):
        check(text, a=arrays, v=v)
    text = "np.searchsorted(a, [1, 5], sorter=s), np.searchsorted(a, 0.7, sorter=s)"
    a = sample(9, np.float32)
    check(text, a=a, s=[np.argsort(a), np.arange(8), np.full(9, -1)])


def test_rows_are_sorted_in_a_parallel_loop():
    text = "for k in prange(len(a)):\n    a[k].sort()"
    check(text, a=sample((50, 40)), names={"prange": prelit.prange})


def test_a_kernel_can_search_for_a_number():
    @prelit.kernel
    def search(a, values, found):
        k = prelit.global_index()
        found[k] = np.searchsorted(a, values[k])

    a, values, found = np.sort(sample(20)), sample(30, seed=1), np.zeros(30, int)
    search(a, values, found, ndrange=30)
    assert np.array_equal(found, np.searchsorted(a, values))


def test_digitize():
    bins = [np.array(each, float) for each in ([0, 1, 1, 4], [4, 1, -2], [1, 3, 2], [2, 2], [])]
    check("np.digitize(x, b), np.digitize(1, b, right=True)", x=sample(30, special=True), b=bins)


def test_unique():
    text = "np.unique(a), np.unique(a, True, True, True), np.unique(a, equal_nan=False)"
    check(text, a=[sample(shape, special=True) for shape in ((9, 8), (0, 2), (1, 1))])


def test_operations_on_sets():
    text = """
np.isin(a, b), np.intersect1d(a, b), np.union1d(a, b), np.setdiff1d(a, b), np.setxor1d(a, b)
"""
    a = [sample(12, int), sample(12, int) << 59, sample(0, int), sample(5, int)]
    check(text, a=a, b=[sample(9, int, seed=1), sample(9, int, seed=1) << 59, a[0], a[2]])


@pytest.mark.sweep(one_in=8)
@pytest.mark.parametrize("dtype", DTYPES)
def test_each_dtype(dtype):
    a, b = (sample(n, dtype, "strided", n, special=True) for n in (90, 12))
    check("np.sort(a), np.argsort(a, stable=True), np.searchsorted(np.sort(a), b)", a=a, b=b)
    check("np.isin(a, b), np.setxor1d(a, b), np.sort_complex(a)", a=a, b=b)
    check("np.unique(a, return_counts=True)[1], np.lexsort((a, a[::-1]))", a=a)
    for result in partitions(a, 40)[:2]:
        assert_partitioned(result, a, [40])


@pytest.mark.sweep(one_in=6)
@pytest.mark.parametrize(
    "text",
    [
        "np.sort(a, None), np.sort([3, 1, 2]), np.argsort(-a, None, 'mergesort')",
        "np.unique(a // 6, True, True, True, axis=0), np.unique(a // 6, axis=1)",
        "np.intersect1d(a, a[0] + 1, return_indices=True), np.setdiff1d(a[0], [1], True)",
        "np.isin(a, (1, 2.5), invert=True), np.isin(3, a), np.isin(a, a.astype(np.uint64))",
        "np.partition(a, 2, axis=0)[2], np.lexsort((a, a // 4), axis=0)",
        "a[::-1, 1].sort(); a[:, 0].searchsorted(np.array(3), side='middle')",
    ],
)
def test_other_forms(text):
    check(text, a=sample((20, 3), int))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: np.sort(a, kind="bogus"), "kind=.* is not supported"),
        (lambda a: np.sort(a, order="x"), "order"),
        (lambda a: np.unique(a, a[0] > 0), "`return_index` must be a constant"),
        (lambda a: np.partition(a, 1.5), "`kth` must be an integer"),
    ],
)
def test_what_is_refused(function, message):
    with pytest.raises(prelit.CompileError, match=message):
        prelit.function(function)(np.ones(3))


def test_a_step_to_nan_makes_bins_fall():
    bins = [np.array([1.5, np.nan]), np.array([1, 2, np.nan]), np.array([np.nan, 2, 1])]
    check("np.digitize(x, bins)", x=np.array([np.nan, 1]), bins=bins)
