"""Cumulative functions, the positions of extremes, and the methods of ufuncs."""

import numpy as np
import pytest

from prelit_test_support.as_numpy import check, sample, varied
from prelit_test_support.threads import use_threads

NAMES = "cumsum cumprod nancumsum nancumprod argmin argmax nanargmin nanargmax".split()


@pytest.mark.sweep(one_in=5)
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "float32", "complex128"])
@pytest.mark.parametrize("name", NAMES)
def test_each_function(name, dtype):
    a = varied((3, 5), (0, 2), (2, 0), dtype=dtype)[::2]
    if dtype == "float32":
        a += [np.where(np.isinf(x), np.nan, x) for x in varied((3, 5), dtype=dtype, special=True)]
    check(f"np.{name}(a), np.{name}(a, axis=0)", a=a, rtol=1e-6)
    check(f"np.{name}(a, axis)", a=a, axis=-1, rtol=1e-6)


def test_keywords():
    a, out = sample((3, 4), np.int8), sample((3, 4))
    check("a.cumsum(1, np.int8), a.cumprod(0, out=out)", a=a, out=out)
    check("a.argmax(1, keepdims=True), a.argmin(keepdims=True), a[0].argmin(0)", a=a)


def test_the_methods_of_ufuncs():
    a, b = varied((4, 3), dtype=int), sample(5, np.float32)
    check("np.maximum.accumulate(a), np.subtract.outer(a, b), np.add.outer(b, 1.5)", a=a, b=b)
    check("np.add.reduceat(a, k), np.maximum.reduceat(a, k, 1)", a=a, k=np.array([0, 2, 1, 1]))


def test_at_counts_every_repeat():
    a, k = varied((4, 3)), np.array([0, 3, 0, -1])
    check("np.add.at(a, k, 1), np.multiply.at(a, (k, k % 3), k), np.negative.at(a, 1)", a=a, k=k)
    check("np.minimum.at(a, (..., k % 3), a[:, :1])", a=a, k=k)
    check("np.add.at(a, k, 1)", a=sample(3), k=k)


def test_means_with_weights_and_masks():
    a, w = varied((3, 4)), abs(sample(4, int)) + 1
    check(
        "np.average(a), np.average(a, 1, w, True), np.average(w, weights=w)", a=a, w=w, rtol=1e-14
    )
    check(
        "a.mean(0, where=w > 3), np.mean((1, 2)), np.var(a, 1, out=a[:, 0])", a=a, w=w, rtol=1e-14
    )
    check("np.average(a, weights=a - a)", a=a)
    check("np.subtract.reduce(a, 1, keepdims=True)", a=a)


@pytest.mark.parametrize("update", ["np.add.at(a, k, 1)", "a[k[:2]] += 1"])
def test_the_turns_of_a_parallel_loop_lose_no_update(update):
    with use_threads(3):
        check(f"for _ in prange(50_000):\n    {update}", a=np.zeros(3), k=np.array([0, 2, 0]))
