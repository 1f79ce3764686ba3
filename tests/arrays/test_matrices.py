"""Diagonals, triangles and grids."""

import numpy as np
import pytest

from prelit_test_support.as_numpy import check, sample, varied

sweep = pytest.mark.sweep(one_in=8)


def test_diagonals_and_triangles():
    check(
        "np.eye(3, 4, k), np.diag(a, k), np.diag(a[:, 0], k), np.triu(a * 2, k), np.tril(a)",
        a=varied((3, 4), (0, 2), special=True),
        k=-1,
    )


def test_grids():
    check("i, j = np.mgrid[0:n, 1:4]\ni, j, np.meshgrid(a, [1, 2])", n=2, a=sample(3))


@sweep
@pytest.mark.parametrize(
    "text",
    [
        "np.eye(k), np.identity(2, int), np.eye(2, k=k, dtype=bool, order='F')",
        "np.diagflat(a, k), a.diagonal(k), np.diagonal(a[None], k, 2, 1), np.diag([1, 2])",
        "np.diagonal(a, 0, 0, k)",
        "np.diag(a[None])",
        "np.tri(3, k=k), np.tri(k, 2, dtype=int), np.tril(a[None], k), np.triu(a[0], k)",
        "np.tril_indices(3, k), np.triu_indices(k, 1, 4), np.triu_indices_from(a, k)",
        "np.tril_indices_from(a), np.diag_indices(k), np.diag_indices_from(a[:2, :2])",
        "np.vander(a[0]), np.vander([1, 2, 3], k, increasing=True)",
        "np.fill_diagonal(a, k)",
        "np.fill_diagonal(a.T, [1, 2], wrap=True)\nnp.fill_diagonal(a[None, :1, :1], 7)",
        "np.meshgrid(a, a[0], [k], indexing='ij'), np.meshgrid(a[0], a[1], sparse=True)",
        "np.indices((2, k)), np.indices([k, 3], float, sparse=True)",
        "a[np.ix_([0, 1], [k, 0])], np.ix_(a[0] > 0, [])",
        "np.mgrid[0:k], np.mgrid[-1:1:5j], np.mgrid[0:1:0.3, :k], np.mgrid[0:k:3j, 1:2:1j]",
        "np.ogrid[0:k, 1:2:0.5], np.ogrid[k:9:2]",
        "np.r_[a[0], k, 1:4, [2.5]], np.r_[a, a], np.r_[0:1:3j], np.r_[a[0].astype('f4'), 1.0]",
        "np.c_[a, a[:, 0]], np.c_[1:3, [k, 4]], np.c_[a[0]]",
        "np.unravel_index(k, a.shape), np.unravel_index([1, k], (2, 3, 4), 'F')",
        "np.ravel_multi_index((1, k), a.shape)",
        "np.ravel_multi_index(([0, 1], k), (2, 9), order='F')",
        "np.ravel_multi_index(np.array([[1, 5], [k, 2]]), (2, 3), mode='wrap')",
        "np.ravel_multi_index(([1, 5], [k, 2]), (2, 3), 'clip')",
    ],
)
def test_other_forms(text):
    for k in (-7, -1, 0, 1, 3, 11):
        check(text, a=varied((2, 5), special=True), k=k)


@sweep
@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.int32, np.float16, np.complex64])
def test_dtypes(dtype):
    check(
        "np.triu(a), np.diag(a[0]), np.eye(2, dtype=a.dtype), np.vander(a[0]), np.meshgrid(a, a)",
        a=varied((3, 3), dtype=dtype),
        rtol=1e-15,
    )


def test_a_diagonal_is_read_only():
    assert not check("np.diag(a)", a=sample((2, 2))).flags.writeable
    assert "read-only" in str(check("a.diagonal()[0] = 1", a=sample((2, 2))))
