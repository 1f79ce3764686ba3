"""Reshaping, and the views that move, add, drop, reverse and stretch axes."""

import itertools

import numpy as np
import pytest

import prelit
from prelit_test_support.as_numpy import check, sample, varied

sweep = pytest.mark.sweep(one_in=8)


def test_reshape_is_a_view_just_where_numpys_is():
    @prelit.function
    def reshape(a, shape):
        return a.reshape(shape)

    whole = sample((4, 6, 4))
    cuts = slice(None), slice(None, None, 2), slice(2), slice(1), slice(None, None, -1), slice(0)
    for index in itertools.product(cuts, repeat=3):
        for a in whole[index], whole[index].transpose(1, 0, 2):
            for shape in itertools.product((1, 2, 3, 4), (-1,), (1, 2, 4, 6)):
                if a.size % (shape[0] * shape[2]) == 0:
                    actual, expected = reshape(a, shape), a.reshape(shape)
                    np.testing.assert_array_equal(actual, expected, strict=True)
                    assert np.may_share_memory(actual, a) == np.may_share_memory(expected, a)
    for shape in (-1, -1, 2), (5, -1, 1), (0, -1, 1), (2**62 + 24, 4, 1), (1, 1, 1):
        with pytest.raises(ValueError, match="cannot reshape array of size 96"):
            reshape(whole, shape)


def test_flat_forms():
    check(
        "a.ravel(), a.flatten(), np.ravel(a, 'F'), a.reshape([-1]), a.reshape(2, -1, order='F')",
        a=varied((3, 4), (0, 2), (4, 1)),
    )


def test_views_of_axes():
    check(
        "a.transpose(1, 0, 2), np.transpose(a), np.moveaxis(a, k, -1), a.swapaxes(k, 2), a.mT,"
        "np.expand_dims(a, (k, -1)), a[:1].squeeze(0), np.flip(a, k), np.flip(a),"
        "np.broadcast_to(a, (2, *a.shape)), np.atleast_3d(a[0], a[0, 0], 5)",
        a=varied((2, 3, 4), (1, 3, 0)),
        k=1,
    )


@sweep
@pytest.mark.parametrize(
    "text",
    [
        "a.ravel('K'), a.flatten('A'), a.transpose(1, 0, 2).ravel('K'), np.ravel(k)",
        "a.reshape(-1, order='A'), np.reshape(a, [2, k]), np.reshape([1, 2], (2, 1))",
        "a.reshape(-1, 4, order='A'), a[:1, :1, :1].reshape(()), a.astype('c8').reshape(4, -1)",
        "np.moveaxis(a, [0, k], [-1, 0])",
        "np.transpose(a, (k, 0, 2))",
        "np.rollaxis(a, k), np.rollaxis(a, 0, k), np.rollaxis(a, 2, k)",
        "np.squeeze(a[:, :1, :1], k)",
        "np.expand_dims(a, k), np.expand_dims(k, 0)",
        "np.flip(a, (0, k)), np.fliplr(a), np.flipud(a), np.flip(a[0, 0, 0])",
        "np.rot90(a, k), np.rot90(a, k, (2, 0)), np.rot90(a)",
        "np.atleast_1d(k), np.atleast_2d(a[0, 0], a), np.atleast_1d([1, 2])",
        "np.broadcast_to(a[:, :1], (2, k, 4))",
        "np.broadcast_arrays(a, a[0, 0], k), np.broadcast_shapes(a.shape, (k, 1), 4)",
    ],
)
def test_axes_that_are_known_only_at_run_time(text):
    for k in (-4, -1, 0, 1, 2, 3, 12):
        check(text, a=varied((2, 3, 4), special=True), k=k)


def test_a_broadcast_array_is_read_only():
    assert not check("np.broadcast_to(a, a.shape)[1:]", a=sample()).flags.writeable
    assert not check("np.broadcast_to(a, a.shape)", a=sample()).flags.writeable
    for store in "b[0, 0] = 1", "b += 1", "b[1][:] = a", "b[b > 0] = 1", "np.add(a, 1, out=b)":
        refusal = check(f"b = np.broadcast_to(a, (2, 7))\n{store}", a=sample())
        assert "read-only" in str(refusal)


def test_a_store_through_a_reshaped_argument_counts_as_a_write():
    @prelit.function
    def clear(a):
        a.reshape(-1)[0] = 0

    with pytest.raises(ValueError, match="read-only"):
        clear(np.broadcast_to(sample((2, 2)), (2, 2)))


def test_kernels_have_the_views():
    @prelit.kernel
    def gather(out, a):
        i = prelit.global_index()
        out[i] = np.flip(a[i].reshape(2, 3), 1).swapaxes(0, 1)[0, 1] + a.ravel()[i]

    out, a = np.zeros(4), sample((4, 6))
    gather(out, a, ndrange=4)
    np.testing.assert_array_equal(out, a[:, 5] + a[0, :4])


def test_questions_about_dtypes():
    check(
        "np.result_type(a, 1.0), np.result_type(a, np.int64), np.promote_types('i1', np.uint8),"
        "np.can_cast(a.dtype, float), np.can_cast(float, 'f4', 'same_kind'),"
        "np.issubdtype(a.dtype, np.floating), np.issubdtype(a.dtype, np.integer)",
        a=sample(dtype=np.float32),
    )
