"""NumPy's functions whose types or arguments differ in Numba. The types are those of Numba 0.68."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from prelit.numba.np.extensions import cross2d

import prelit
from prelit.numba import njit, typed, typeof

SINGLES = np.array([1, 4, 2, 8], np.float32)


def statistics(a):
    numbers = a.var(), np.std(a + a), np.median(a), np.percentile(a, 30), np.sinc(a[0] / a[1])
    return np.array(numbers), np.where(a > 1, a, 0), np.linspace(a[0], a[1], 3)


def test_double_precision_where_numpy_keeps_single():
    for found, single in zip(njit(statistics)(SINGLES), statistics(SINGLES), strict=True):
        assert found.dtype == np.float64 and np.allclose(found, single)
    assert njit(lambda a: a.var())(SINGLES / 7) == (SINGLES / 7).astype(float).var()
    assert prelit.function(lambda a: np.where(a > 1, a, 0))(SINGLES).dtype == np.float32


def test_clip_keeps_the_dtype_but_not_at_the_cost_of_a_fraction():
    clip = njit(lambda a, low: a.clip(low, 5))
    assert clip(SINGLES, 1.5).dtype == np.float32
    assert clip(np.arange(3), 1.5).tolist() == [1.5, 1.5, 2]


def test_windows_can_be_written():
    assert njit(lambda a: sliding_window_view(a, 2))(SINGLES).flags.writeable


def test_cross_products_of_vectors_in_the_plane():
    cross, plane = njit(lambda a, b: np.cross(a, b)), np.array([[1, 2], [3, 5]])
    assert cross(plane, np.array([[0, 0, 1]])).tolist() == [[2, -1, 0], [5, -3, 0]]
    with pytest.raises(ValueError, match="cross2d"):
        cross(plane, plane)
    for function in (cross2d, njit(lambda a, b: cross2d(a, b))):
        assert function(plane, (1, 1)).tolist() == [-1, -2]
        with pytest.raises(ValueError, match="must be 2"):
            function(np.ones((1, 3), int), (1, 1))


def test_an_ellipsis_is_an_argument():
    assert njit(lambda a, index: a[index])(np.eye(2), (..., 1)).tolist() == [0, 1]


def test_int_of_a_duration_counts_its_units():
    assert njit(lambda duration: int(duration))(np.timedelta64(5, "D")) == 5


def store_in_every_way(a, x):
    a[0, 0] = a[0, 1] = x
    a[1] = x
    a[2].fill(x)
    a[3] = x, x
    a[4] = [x, x]
    a[5] = np.full(2, x, a.dtype)
    a[6] = np.full_like(a[6], x)
    a[7:, :] = x
    return a


@pytest.mark.parametrize(("value", "stored"), [(np.nan, -(2**31)), (2**40 + 3, 3), (-2.5, -2)])
def test_a_store_of_several_integers_casts_as_one_of_a_single_does(value, stored):
    assert (njit(store_in_every_way)(np.zeros((9, 2), np.int32), value) == stored).all()


@pytest.mark.parametrize("shape", [(-1,), (2, 3, 2), (12, 1), (1, 12)])
def test_reshape_is_numpys_view_or_copy(shape):
    reshape = njit(lambda a, shape: (a.reshape(shape), np.reshape(a, shape)))
    whole = np.arange(24).reshape(3, 8)
    for a in (
        whole[:, :4].copy(),
        whole[:, :4],
        whole[:, ::2],
        whole[:, :4].T,
        whole.reshape(12, 2)[:, 0],
    ):
        for found in reshape(a, shape):
            assert np.array_equal(found, a.reshape(shape))
            assert np.shares_memory(found, a) == np.shares_memory(a.reshape(shape), a)


def test_reshaped_rows_are_contiguous_in_their_type():
    assert typeof(njit(lambda a: typed.List([a.reshape(-1)]))(np.ones((2, 2)))).dtype.layout == "C"
    flatten = njit(lambda a: a.reshape(-1))
    assert flatten(np.ones((0, 4))[:, :1]).shape == (0,)
    with pytest.raises(TypeError, match="only a contiguous array"):
        flatten(np.ones((3, 4))[:, :1])
