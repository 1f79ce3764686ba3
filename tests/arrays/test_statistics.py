"""Quantiles and histograms, compared with NumPy."""

import numpy as np
import pytest

import prelit
from prelit_test_support.as_numpy import check, sample, varied

METHODS = """
linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf closest_observation
interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased
""".split()
LINES = [sample(n, seed=n, special=special) for n in (1, 2, 5, 8, 301) for special in (False, True)]
Q = np.array([0.5, 0, 1, 0.25, 0.1, 0.999, 0.375])


def test_medians():
    check("np.median(a), np.nanmedian(a)", a=[*LINES, np.zeros(0), np.full(3, np.nan)])


def test_quantiles():
    check("np.quantile(a, q), np.nanpercentile(a, 30)", a=LINES, q=Q)
    check("np.percentile(a, q)", a=[sample(), np.zeros(0)], q=[np.array([101.0]), Q])


@pytest.mark.sweep(one_in=2)
def test_axes():
    a = sample((4, 5, 6), layout="strided")
    a[1, 2, 3] = np.nan
    text = "np.nanmedian(a, axis), np.quantile(a, [0.2, 0.7], axis, keepdims=True)"
    for axis in (0, -1, 3):
        check(text, a=a, axis=axis)
    check("np.median(a, (2, 0)), np.median(a, keepdims=True), np.median(a[:0], 1)", a=a)


@pytest.mark.sweep(one_in=13)
@pytest.mark.parametrize("method", METHODS)
def test_each_method(method):
    check(f"np.nanquantile(a, q, method={method!r})", a=LINES[::2], q=Q, rtol=1e-14)
    check(f"np.percentile(a, 50, method={method!r})", a=sample(10, np.int16))


@pytest.mark.sweep(one_in=5)
@pytest.mark.parametrize("dtype", ["int8", "uint64", "int64", "float16", "float32"])
def test_each_dtype(dtype):
    a = sample((6, 7), dtype, "reversed")
    check("np.median(a), np.median(a, 0, np.zeros(7))", a=a)
    text = "np.quantile(a, 0.3), np.percentile(a, [10, 45], 1), np.quantile(a, 1)"
    check(text, a=a, rtol=1e-6)
    check("np.histogram(a, 7), np.histogram(a, 3, (-2, 5), weights=a)", a=a)


def test_bincount():
    x = [sample(40, int) + 9, sample(0, int), sample(40, int), sample(39, int) + 9]
    check("np.bincount(x), np.bincount(x, minlength=30)", x=x)
    check("np.bincount(x, w)", x=x[::3], w=sample(40, np.float32))


def test_histograms():
    random = np.random.default_rng(0)
    arrays = [*LINES, np.zeros(0), random.random(150_000), np.arange(71) / 10]
    check("np.histogram(a, 7), np.histogram(a, weights=a)", a=arrays)
    text = "np.histogram(a, 70, (0, 7), density=True), np.histogram(a, [-3, 0, 0, 0.7, 7, 7])"
    check(text, a=arrays)


@pytest.mark.sweep(one_in=4)
@pytest.mark.parametrize(
    "text",
    [
        "np.histogram2d(a[0], a[1], 3), np.histogram2d(a[0], a[2], (2, [0, 1, 3]), weights=a[1])",
        "np.histogram2d(a[0], a[1], [3, 4], [[-5, 5], [0, 9]], density=True)",
        "np.histogram_bin_edges(a, 4), np.histogram(a, np.arange(5), weights=a, density=True)",
        "np.histogram(a > 0), np.bincount(a[0] > 0), np.median(a > 0), np.median([1, 4])",
        "np.histogram(a, len(a) - 3)",
        "np.histogram(a, a[0])",
        "np.histogram(a, 3, (2, 1))",
    ],
)
def test_other_forms(text):
    check(text, a=varied((3, 40))[::2], rtol=1e-13)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: np.histogram(a, "auto"), "a rule for `bins`"),
        (lambda a: np.quantile(a, 0.5, method="cubic"), "method=.* is not supported"),
        (lambda a: np.quantile(a, 0.5, weights=a), "weights"),
        (lambda a: np.bincount(a), "integers"),
    ],
)
def test_what_is_refused(function, message):
    with pytest.raises(prelit.CompileError, match=message):
        prelit.function(function)(np.ones(3))
