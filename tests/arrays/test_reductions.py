"""Reductions along axes."""

import numpy as np
import pytest

import prelit
from prelit_test_support.as_numpy import check, sample, varied

DTYPES = "bool uint8 int32 uint64 float16 float32 float64 complex64".split()
SUMS = "sum mean var std nansum nanmean nanvar nanstd".split()
OTHERS = "prod min max any all nanmin nanmax nanprod ptp count_nonzero".split()


def tolerance(dtype):
    eps = np.finfo(np.result_type(dtype, np.float16) if dtype[0] in "fc" else float).eps
    return {"rtol": 16 * eps, "atol": 64 * eps}


@pytest.mark.sweep(one_in=24)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", SUMS + OTHERS)
def test_each_function(name, dtype):
    shapes = [(3, 19), (0, 2), (2, 0)] if "prod" not in name else [(2, 2), (0, 2)]
    a = [*varied(*shapes, dtype=dtype)[::2], sample(shapes[0], dtype, special=dtype[0] == "f")]
    for arguments in ("a", "a, axis=0", "a, axis=-1, keepdims=True"):
        check(f"np.{name}({arguments})", a=a, **tolerance(dtype))


@pytest.mark.parametrize("name", ["nanmean", "max", "any"])
def test_windows_on_both_sides_of_the_size_that_is_folded_on_the_spot(name):
    whole = sample((9, 12), "float32", special=True)
    windows = [whole[1 : 1 + rows, 2 : 2 + columns] for rows in (1, 3, 4) for columns in (3, 8, 9)]
    check(f"np.{name}(a)", a=windows, **tolerance("float32"))


@pytest.mark.sweep(one_in=2)
@pytest.mark.parametrize("axis", [0, 1, 2, (0, 2), (1, 0), (2, 1), (), (0, 1, 2)])
def test_each_choice_of_axes(axis):
    a = varied((2, 3, 20), (1, 1, 1), dtype=int)[1:]
    check(f"(a * b).sum({axis}), a.max({axis}, keepdims=True)", a=a, b=sample((1, 1), int))


def test_an_axis_that_is_known_at_run_time():
    a = sample((2, 3, 4), int)
    for axis in (0, -2, 2, 3):
        check("a.sum(axis), a.min(axis, keepdims=True)", a=a, axis=axis)


def test_short_and_long_vectors():
    a = varied(0, 1, 7, 8, 100, 5000, special=True) + varied(3, 40, 5000)
    check("a.sum(), (a * a).mean(), (a > 1).any(), (a > -99).all()", a=a, rtol=1e-13)
    check("a.max(), abs(a).min()", a=a)


def test_keywords():
    a, out = sample((3, 4), np.int8), sample(4, np.float32)
    check("np.sum(a, 0, out=out), a.sum(dtype=np.int8), a.prod(1, float, initial=2)", a=a, out=out)
    check(
        "a.max(initial=3), a.min(1, where=a > 0, initial=99), a.sum(where=a[0] < 0)", a=[a, a[:1]]
    )
    check("a.max(initial=3), a.std(ddof=1)", a=sample(0, int))
    check("np.max(a, where=a > 0)", a=a)


def test_the_reduce_of_a_ufunc():
    a = varied((3, 4), (0, 4), dtype=int)[::3]
    check("np.bitwise_or.reduce(a), np.add.reduce(a, None), np.gcd.reduce(a, 1)", a=a)
    check("np.subtract.reduce(a), np.subtract.reduce(a[:, 0], initial=5)", a=a)
    check("np.logaddexp.reduce(a)", a=sample(), rtol=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_long_sum_is_accurate_and_the_same_on_any_number_of_threads(dtype, monkeypatch):
    x = np.random.default_rng(0).random((1500, 2001)).astype(dtype)
    function, results = prelit.function(lambda x: (x.sum(), x.sum(0), x[:, 1:].sum(1))), set()
    for threads in (1, 2, 5):
        monkeypatch.setattr(prelit.backend("cpu"), "num_threads", threads)
        whole, columns, rows = function(x)
        results.add((whole, columns.tobytes(), rows.tobytes()))
    assert len(results) == 1
    eps = np.finfo(dtype).eps
    assert abs(whole / x.astype(np.longdouble).sum() - 1) <= 2 * eps
    np.testing.assert_array_equal(columns, x.sum(0))
    np.testing.assert_allclose(rows, x[:, 1:].sum(1), rtol=8 * eps)


def test_a_reduction_of_an_expression_is_one_loop_in_lanes():
    compiled = prelit.function(lambda a, b: np.sum((a - b) ** 2)).compile(sample(), sample())
    text = compiled.code("llvm")
    assert text.count("fsub <") == 1 and "store <" not in text


@pytest.mark.parametrize("axes", [(0, 2), (-1, 1), (1, -2), (0, 3)])
def test_a_tuple_of_axes_may_be_known_only_at_run_time(axes):
    a = np.arange(24).reshape(2, 3, 4)
    check("a.sum(axes), np.max(a + 1, axes, keepdims=True), a.mean(axes)", a=a, axes=axes)


def test_the_sum_of_a_negative_zero_has_no_sign():
    check("np.signbit(np.sum(x)), np.signbit(np.mean(np.asarray(x)))", x=-0.0)
