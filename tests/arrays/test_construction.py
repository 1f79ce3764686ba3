"""Arrays from sequences and other arrays, and evenly spaced numbers."""

import numpy as np
import pytest

from prelit_test_support.as_numpy import check, sample, varied

DTYPES = [np.bool_, np.uint8, np.int32, np.uint64, np.float16, np.float32, np.complex64]
sweep = pytest.mark.sweep(one_in=8)


def test_displays_may_mix_types():
    check(
        "np.array([[1, 2.5], [x, y]]), np.array((True, y)), np.array(x), np.array([]),"
        "np.array([[], []]), np.array([1.9, x], dtype=np.int8), np.array([y], ndmin=3),"
        "np.array([[1, 2], (3, x)], order='F').T.ravel(), np.array(TABLE), np.array([*(x, 1), 2])",
        x=3,
        y=np.float32(2),
        names={"TABLE": [[1, 2], [3, 4]]},
    )


@pytest.mark.parametrize("n", [2, 3])
def test_lists_ranges_and_arrays_nest(n):
    check(
        """
rows = [[i * j for i in range(n)] for j in range(2)]
lists = np.array(rows), np.array([*rows[0], 7]), np.array([a + k for k in range(2)])
lists, np.array(range(1, n)), np.asarray([a, range(n)])
""",
        n=n,
        a=sample(3),
    )


def test_an_array_is_copied_only_where_numpy_copies_it():
    check(
        "np.asarray(a), np.array(a), np.asarray(a, np.float32), np.ascontiguousarray(a),"
        "np.asfortranarray(a), np.array(a, copy=None, ndmin=3)",
        a=varied((3, 4), (0, 2), (1, 3), special=True),
    )


def test_the_items_of_a_list_may_be_settled_later():
    check(
        """
sums, pairs = [], []
for i in range(3):
    sums.append(np.array(sums).sum() + i)
    pairs.append((i, 2.5))
np.array(sums), np.vstack(pairs)
"""
    )


def test_sequences_are_indices_and_values():
    check(
        "a[:] = [[1, 2], [3, 4]]\na[[]], np.full((3, 2), a[0]), np.full((2, 2), [1, 2], float)",
        a=sample((2, 2)),
    )


@sweep
@pytest.mark.parametrize(
    "text",
    [
        "np.array([300], dtype=np.uint8)",
        "np.array([[1, 2], [3]])",
        "np.array([1, [2]])",
        "np.array(np.int64(300), np.uint8), np.array(2**63), np.array([1j, 2]), np.array(a[0])",
        "np.asarray(a, order='C', copy=False)",
        "np.array([1], copy=False)",
        "np.asanyarray(a), np.array(a * 2), np.copy([1, 2]), np.zeros_like([1.0, 2])",
        "np.float32([1, 2]), np.int8((1, 2)), np.uint8(range(3)), np.bool_([x for x in a[0]])",
        "np.asarray_chkfinite(a)",
        "np.asarray_chkfinite(a / 0)",
        "np.fromiter((i * i for i in range(40)), float), np.fromiter(range(9), np.int8, count=3)",
        "np.fromiter(range(2), int, 3)",
        "np.ndarray((2, 3), np.int8).shape, np.ndarray(4).dtype",
    ],
)
def test_other_constructions(text):
    check(text, a=varied((2, 3)))


@sweep
@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(dtype):
    check(
        "np.array([a, a]), np.array([a[0], 1]), np.array(a, np.float64), np.array([a[1], a[2]])",
        a=varied(3, dtype=dtype, special=True),
    )


def test_even_spacing():
    check(
        "np.arange(n), np.arange(n, 0, -2), np.arange(0.1, n, 0.3), np.linspace(-2.25, 0.75, n),"
        "np.linspace(0, 1, n, endpoint=False, retstep=True)",
        n=7,
    )


@sweep
@pytest.mark.parametrize(
    "text",
    [
        "np.arange(n, dtype=np.float32), np.arange(np.int8(n)), np.arange(1, np.float32(n), 0.1)",
        "np.arange(0, 3, 0.1, np.float32), np.arange(n, dtype='u1'), np.arange(stop=n, step=2)",
        "np.arange(0, 9, 0.7, np.float16), np.arange(-3, n, 1.5, int), np.arange(0, n, np.inf)",
        "np.arange(0, 5, n)",
        "np.arange(n, np.nan)",
        "np.arange(n, np.inf)",
        "np.linspace(1, 9, n), np.linspace(np.float32(0.1), 3, n), np.linspace(1j, 2, n)",
        "np.linspace(-4, 9, n, dtype=int), np.linspace(0, 1e-323, n), np.linspace(2, 2, n)",
        "np.linspace([1, 2], 7, n), np.linspace(0, np.arange(3), n, axis=-1)",
        "np.logspace(0, 2, n), np.logspace(1, 3, n, False, 2, np.float32)",
        "np.geomspace(1, 1000, n), np.geomspace(-2.0, -64, n, endpoint=False)",
        "np.geomspace(n, 5)",
    ],
)
def test_other_spacings(text):
    for n in (-1, 0, 1, 6):
        check(text, n=n, rtol=1e-6 if "logspace" in text or "geomspace" in text else 0)


def test_arrays_like_a_scalar():
    check(
        "np.zeros_like(x), np.full_like(2, 4.5), np.zeros_like(a[0]), np.copy(x)",
        x=np.float32(2),
        a=np.ones(1, [("n", "i2"), ("x", "f4")]),
    )


def test_limits_of_a_number_and_trimming_in_capitals():
    check("np.finfo(a[0]).eps, np.trim_zeros(a, 'B')", a=np.array([0, 1, 0], np.float32))
