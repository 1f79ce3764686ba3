"""Rolling, repeating, padding, inserting and deleting."""

import numpy as np
import pytest

import prelit
from prelit_test_support.as_numpy import check, sample, varied

sweep = pytest.mark.sweep(one_in=8)


def test_the_usual_forms():
    check(
        "np.roll(a, k, 1), a.repeat(k, axis=0), np.tile(a, k), np.pad(a, k), np.delete(a, 1, 1)",
        a=[sample((3, 4)), sample((0, 2))],
        k=2,
    )


@sweep
@pytest.mark.parametrize(
    "text",
    [
        "np.roll(a, k), np.roll(a, (1, k), (0, 1)), np.roll(a, k, (0, -1)), np.roll(a, [k, 1])",
        "np.roll(a, 1, k)",
        "np.roll(k, 1), np.tile(k, ()), np.pad(k, 1), np.array_split([1, 2, k], 2)",
        "np.repeat(a, k), np.repeat(a, k, -1), np.repeat(k, 2), np.repeat(a[None], 2, 1)",
        "np.repeat(a, [1, k, 2], 0), np.repeat(a[:, 0], np.array([k, 0, 1])), np.repeat(a, [k])",
        "np.repeat(a, 20 + k), np.repeat(a, 20, 1)",
        "np.tile(a, (k, 2)), np.tile(a, [2, 1, k]), np.tile(k, 3), np.tile([1, 2], k)",
        "np.resize(a, (k, 5)), np.resize(a[:0], 3), np.resize(k, 2)",
        "np.delete(a, k), np.delete(a, k, 0), np.delete(a, [k, 0, 0], 1), np.delete(a, [], 0)",
        "np.delete(a, slice(k, None, 2), 1), np.delete(a, a[:, 0] > 0, axis=0)",
        "np.delete(a, a[:, 0] > 0)",
        "np.insert(a, k, 9), np.insert(a, k, [1, 2, 3], axis=1), np.insert(a, [k], 5, 0)",
        "np.insert(a, [2, max(k, -3), 2], [7, 8, 9])",
        "np.insert(a, [0, abs(k)], [[1], [2], [3]], 1)",
        "np.insert(a[:, 0], slice(0, k), 4), np.insert(a[:, 0], [k], [1, 2])",
        "np.pad(a, (k, 1), constant_values=((1, 2), (3, 4))), np.pad([1], k, constant_values=7)",
        "np.pad(a, ((k, 1), (2, k)), 'edge'), np.pad(a, k, mode='wrap')",
        "np.pad(a, (k, 2), 'reflect'), np.pad(a, (1, k), 'symmetric')",
        "np.trim_zeros(np.pad(a[:, 0], 2)), np.trim_zeros(a[:, 0] * k, 'b')",
    ],
)
def test_other_forms(text):
    for k in (-5, -1, 0, 1, 3, 9):
        check(text, a=varied((3, 4), (3, 1), (0, 2), special=True), k=k)


@sweep
@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.int32, np.float16, np.complex64])
def test_dtypes(dtype):
    check(
        "np.roll(a, 2), np.repeat(a, 2), np.tile(a, 2), np.pad(a, 1), np.insert(a, 1, 1)",
        a=varied(5, dtype=dtype, special=True),
    )


def test_a_mode_that_is_missing_is_named():
    with pytest.raises(prelit.CompileError, match="mode='median' is not supported"):
        check("np.pad(a, 1, 'median')", a=sample())
