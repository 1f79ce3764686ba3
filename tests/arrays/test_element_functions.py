"""Tests of elements, special functions and complex ufuncs, compared with NumPy."""

import itertools

import numpy as np
import pytest

import prelit
from prelit_test_support.as_numpy import check, sample, varied


def test_closeness():
    a = sample((5, 6), special=True)
    text = "np.isclose(a, b), np.isclose(a, b[0], 0.5, 1, True), np.allclose(a, b, equal_nan=True)"
    check(text, a=a, b=[a.copy(), a * (1 + 9e-6), a * (1 + 2e-5), a[:2]])


def test_equality():
    a = [sample((2, 3)), sample((2, 3), special=True), np.ones((1, 3)), np.ones((0, 3))]
    text = """(
    np.array_equal(a, b), np.array_equal(a, b, equal_nan=True), np.array_equal(a, 1),
    np.array_equiv(a, b), np.array_equiv(a, [1, 1, 1]), np.array_equiv(a, (1, 1)),
)"""
    check(text, a=a, b=[a[0], a[1], np.ones((2, 3)), a[0]])


@pytest.mark.parametrize("x", [0, 2.5, np.float32(-np.inf)])
def test_numbers(x):
    text = """(
    np.isclose(x, 2.5), np.allclose(0, x), np.nan_to_num(x), np.sinc(x), np.angle(x), np.fix(x),
    np.iscomplex(x), np.isreal(x), np.isposinf(x), np.isneginf(x),
)"""
    check(text, x=x, rtol=1e-14)


def test_i0():
    x = np.concatenate([np.linspace(-40, 40, 321), [1e-200, 700, 800, np.inf, np.nan]])
    check("np.i0(x)", x=x, rtol=1e-14)


@pytest.mark.sweep(one_in=8)
@pytest.mark.parametrize("dtype", ["uint8", "int64", "float32", "float64", "complex64"])
@pytest.mark.parametrize(
    "text",
    [
        "np.nan_to_num(a), np.nan_to_num(a * 2, nan=1, posinf=2, neginf=-3) + 1",
        "np.nan_to_num(a, False)",
        "np.sinc(np.where(np.isfinite(a), a, 0)), np.angle(a), np.angle(a, deg=True)",
        "np.iscomplex(a), np.isreal(a), np.isclose(a, a[::-1], atol=3), np.allclose(a, 1)",
        "np.isposinf(a), np.isneginf(a, np.zeros(a.shape, np.bool_)), np.fix(a), np.i0(a)",
    ],
)
def test_each_dtype(text, dtype):
    check(text, a=varied((4, 5), (0, 2), dtype=dtype, special=True)[3::4], rtol=1e-5, atol=1e-6)


_SIZES = 0.0, 1e-200, 1e-9, 0.5, 1.0, 1.5, 30.0, 1e200, np.inf
_PARTS = [np.nan, *_SIZES, *(-each for each in _SIZES)]
GRID = np.array([complex(x, y) for x, y in itertools.product(_PARTS, repeat=2)])


@pytest.mark.sweep(one_in=3)
@pytest.mark.parametrize("name", ["arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"])
def test_complex_inverses_on_their_cuts_and_at_infinity(name):
    function = getattr(np, name)
    with np.errstate(all="ignore"):
        actual, expected = prelit.function(lambda z: function(z))(GRID), function(GRID)
    actual, expected = actual.view(float).reshape(-1, 2), expected.view(float).reshape(-1, 2)
    is_open = np.isnan(GRID)  # and so, in some cases, is the sign of the result
    np.testing.assert_allclose(abs(actual), abs(expected), rtol=2e-15, atol=1e-300)
    assert np.array_equal(np.signbit(actual[~is_open]), np.signbit(expected[~is_open]))
    check(f"np.{name}(a), np.{name}(2j)", a=sample(20, np.complex64), rtol=1e-6)


@pytest.mark.parametrize(
    "dtype", ["complex128", pytest.param("complex64", marks=pytest.mark.sweep(one_in=2))]
)
def test_other_complex_ufuncs(dtype):
    text = "np.log2(a), np.log10(a), np.log1p(a), np.exp2(a), np.expm1(a), np.rint(a)"
    check(text, a=np.append(sample(40, dtype), np.zeros(1, dtype)), rtol=20 * np.finfo(dtype).eps)
