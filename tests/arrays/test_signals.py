"""Differences, convolutions, interpolation, windows and polynomials, compared with NumPy."""

import numpy as np
import pytest
from numpy.polynomial import polynomial, polyutils

import prelit
from prelit_test_support.as_numpy import check, sample, varied

CLOSE = {"rtol": 1e-12, "atol": 1e-12}


def test_diff():
    arrays = varied((3, 5), (0, 1), special=True)
    for n, axis in ((1, -1), (2, 0), (7, 1), (-1, 0), (1, 2)):
        check("np.diff(a, n, axis)", a=arrays[::4], n=n, axis=axis)
    check("np.diff(a > 0), np.diff(a, 0), np.diff(a, prepend=0, append=a[:, :2])", a=arrays[1:4])


def test_gradient():
    arrays = [sample(n) for n in (9, 3, 2, 1)]
    text = "np.gradient(a), np.gradient(a, np.arange(len(a)) ** 2, edge_order=order)"
    for order in (1, 2):
        check(text, a=arrays, order=order, **CLOSE)


@pytest.mark.parametrize("mode", ["full", pytest.param("same", marks=pytest.mark.sweep(one_in=2))])
def test_convolve_and_correlate(mode):
    lengths = (1, 1), (5, 4), (4, 5), (3, 40), (4, 40), (1300, 7), (700, 300), (300, 298), (0, 2)
    a, v = ([sample(pair[k], seed=k) for pair in lengths] for k in (0, 1))
    text = f"np.convolve(a, v, {mode!r}), np.correlate(a, v, {mode!r}), np.correlate(a, v)"
    check(text, a=a, v=v, rtol=1e-12, atol=1e-10)


def test_interp():
    xp = [np.array(each, float) for each in ([-5, 0, 0, 0.7, 6], [1], [-np.inf, 0, 1, 2, 3], [])]
    fp = [np.array(each, float) for each in ([1, 2, 4, -3, 0], [7], [1, 1, np.inf, np.inf, 0], [])]
    text = "np.interp(x, xp, fp), np.interp(x, xp, fp, -1, 99), np.interp(0.3, xp, fp)"
    check(text, x=sample((9, 9), special=True), xp=xp, fp=fp)


@pytest.mark.sweep(one_in=3)
def test_roots():
    real = [np.array(each) for each in ([1.0, -3, 2], [0.0, 2, -1, 0, 0], [0.0, 0], [5.0, 0])]
    check("np.roots(p)", p=real, **CLOSE)
    check("np.roots(p)", p=np.array([1, 0, 1j, 0]), **CLOSE)
    with pytest.raises(ValueError, match=r"astype\(complex\)"):
        prelit.function(lambda p: np.roots(p))(np.array([1.0, 0, 1]))


def test_windows():
    text = "np.bartlett(n), np.blackman(n), np.hamming(n), np.hanning(n), np.kaiser(n, 24)"
    for n in (-1, 1, 2, 12, 13):
        check(text, n=n, rtol=1e-13, atol=1e-15)


@pytest.mark.sweep(one_in=24)
@pytest.mark.parametrize("dtype", ["int16", "float32", "float64", "complex128"])
@pytest.mark.parametrize(
    "text",
    [
        "np.ediff1d(a), np.ediff1d(a[:0], a[0, 0], a[1]), np.diff(a, 2, 0, a[:1]), np.diff([1, 4])",
        "np.gradient(a), np.gradient(a, 0.5, [0, 1, 3, 7, 8], edge_order=2)",
        "np.gradient(a, 2, axis=-1), np.gradient(a, axis=(1, 0))",
        "np.gradient(a, axis=(1, -1))",
        "np.trapezoid(a), np.trapezoid(a, a[:, 0], axis=0), np.trapezoid(a[0, :1], dx=3)",
        "np.trapezoid(a, a * a, axis=0), np.unwrap(a.real, axis=0), np.unwrap(a.real, period=4)",
        "np.convolve(a.ravel(), a[1], 'valid'), np.correlate(a[0, :2], a.ravel(), 'same')",
        "np.convolve(a.ravel() != 0, a[0] == 0), np.convolve(a[0], 2), np.correlate(a[0], [1, 2])",
        "np.interp(a.real, [0, 1, 4, 5, 8], a[0]), np.interp([9], (5, 1, 3), a[0, :3], period=7)",
        "np.polyval(a[0], a), np.polyval(a[1], 0.5), np.polyval([1, 2], a[0])",
        "np.polyadd(a[0], a[:, 0]), np.polysub([1], a[0]), np.polymul([0, 1, 2], a[0])",
        "P.polyadd(a[0], a[:, 0]), P.polysub(a[0], a[0]), P.polymul(a[0], (1, 2, 0))",
        "P.polydiv(a[0], [1, 2]), P.polydiv(a[0], 2), P.polydiv(a[0, :2], a[1])",
        "P.polyval(2, a[0]), P.polyval(a[0], a), P.polyval(a[0], a, False), P.polyint(a, 2)",
        "U.trimseq(a[0] * 0), U.trimseq(a[1]), U.as_series(a), U.as_series((a[0], a[1, :2]))",
    ],
)
def test_each_dtype(text, dtype):
    tolerance = 1e-5 if dtype == "float32" else 1e-12
    a, names = sample((4, 5), dtype, "strided"), {"P": polynomial, "U": polyutils}
    check(text, a=a, names=names, rtol=tolerance, atol=tolerance)
