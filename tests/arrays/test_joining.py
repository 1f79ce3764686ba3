"""Joining and splitting."""

import numpy as np
import pytest

import prelit
from prelit_test_support.as_numpy import check, sample, varied

sweep = pytest.mark.sweep(one_in=8)


def test_joining():
    check(
        "np.concatenate([a, b]), np.concatenate((a, a), axis=k), np.stack([a, a], k),"
        "np.hstack((a, a)), np.vstack([a, [1, 2, 3]]), np.append(a, 1)",
        a=varied((2, 3), (0, 3), special=True),
        b=sample((1, 3), np.int32),
        k=-1,
    )


def test_splitting():
    check("np.array_split(a, 3, axis=1), np.split(a, [1, -1])", a=varied((4, 5), (0, 2)))


@sweep
@pytest.mark.parametrize(
    "text",
    [
        "np.concatenate((a, a[:1]), k)",
        "np.concatenate([a * n for n in range(k)], 1), np.hstack([a[0, :n] for n in range(k)])",
        "np.concatenate((a, a[0]))",
        "np.concatenate((k, k))",
        "np.concatenate(a), np.concatenate((a.astype('f4'), 1.0), None), np.vstack(a)",
        "np.concatenate((a, a), dtype=np.float32), np.hstack([a, a], dtype=int, casting='unsafe')",
        "np.concatenate((a, a), dtype=int)",
        "np.concatenate((a[1:], a[:1]), out=a)",
        "np.stack((a, a > 0), axis=k), np.stack([a[0] + n for n in range(3)], axis=-1)",
        "np.stack((a, a[1:]))",
        "np.dstack((a, a)), np.dstack((a[0], a[1])), np.column_stack((a[:, 0], a, range(4)))",
        "np.hstack((a[0], k, [1j])), np.append(a, a, k), np.append([1], [[k]])",
        "np.split(a, k), np.split(a, 2, k)",
        "np.array_split(a, k), np.array_split(a, np.array([3, k, 9]), 1)",
        "x, y = np.hsplit(a, 2)\nx, y, np.vsplit(a, (k,))",
        "np.dsplit(a[None], 3), np.hsplit(a[0], 3)",
    ],
)
def test_other_forms(text):
    for k in (-3, 0, 1, 2):
        check(text, a=varied((4, 6), special=True), k=k)


@sweep
def test_structured_arrays():
    a = np.zeros((2, 3), [("x", "f8"), ("y", "i4")])
    a["x"] = sample((2, 3))
    check("np.concatenate((a, a)), a.T.ravel(), np.roll(a, 1), np.array([a, a])", a=a)


@sweep
@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.uint64, np.float16, np.complex64])
def test_dtypes(dtype):
    check(
        "np.concatenate((a, b)), np.stack((a, a)), np.array_split(a, 2)",
        a=varied(5, dtype=dtype, special=True),
        b=sample(2, np.int8),
    )


def test_a_mismatch_names_its_axis():
    join = prelit.function(lambda a, b: np.concatenate((a, b)))
    with pytest.raises(ValueError, match=r"dimension 2 do not match: \(1, 2, 3\) and \(5, 2, 4\)"):
        join(np.ones((1, 2, 3)), np.ones((5, 2, 4)))
