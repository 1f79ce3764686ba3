"""Our own real functions, against mpmath."""

import math

import mpmath as mp
import numpy as np
import pytest

from .float_samples import (
    anything,
    between,
    draw,
    exponents,
    from_c_library,
    is_same_special_value,
    special_values,
    subnormal,
    ulps,
)
from .math_table import assert_same_bits
from .real_cases import (
    CASES,
    each_float,
    each_function,
    inputs,
    special_arguments,
)
from .without_math import evaluate


def error_in_ulps(function, arguments, actual):
    try:
        expected = CASES[function].reference(*(mp.mpf(float(each)) for each in arguments))
    except ValueError:  # a pole
        return math.inf if np.isfinite(actual) else 0
    if isinstance(expected, mp.mpc):
        return 0 if np.isnan(actual) else math.inf
    # Below -2, lgamma has zeros at which its terms cancel.
    return ulps(actual, expected, int(function is math.lgamma and arguments[0] < -2))


@each_float
@each_function
def test_accuracy(function, dtype):
    arguments = inputs(function, dtype)
    results = evaluate(function, *arguments)
    with mp.workprec(120):
        worst, at = max(
            (error_in_ulps(function, each, result), each)
            for *each, result in zip(*arguments, results, strict=True)
        )
    print(f"{function.__name__} {dtype.__name__}: {worst:.2f} ULP at {at}")
    assert worst <= CASES[function].ulps, at


@each_float
@each_function
def test_special_values_are_those_of_the_c_library(function, dtype):
    arguments = special_arguments(function, dtype)
    actual = evaluate(function, *arguments)
    expected = from_c_library(function, *arguments)
    wrong = ~is_same_special_value(actual, expected)
    assert not wrong.any(), np.stack([*arguments, actual, expected], 1)[wrong]


@each_float
@each_function
def test_fastmath_changes_no_bit(function, dtype):
    arguments = list(map(np.append, inputs(function, dtype), special_arguments(function, dtype)))
    expected = evaluate(function, *arguments)
    assert_same_bits(evaluate(function, *arguments, fastmath=True), expected)


@each_float
@pytest.mark.parametrize("function", [math.sin, math.gamma, math.fmod])
def test_a_lane_does_not_depend_on_its_neighbours(function, dtype):
    arguments = inputs(function, dtype)
    order = np.random.default_rng(1).permutation(len(arguments[0]))[:-3]
    shuffled = evaluate(function, *(each[order] for each in arguments))
    np.testing.assert_array_equal(shuffled, evaluate(function, *arguments)[order])


@each_float
def test_results_that_are_whole_powers_or_factorials_are_exact(dtype):
    limit = 2 ** (np.finfo(dtype).nmant + 1)
    powers = [(b, e, b**e) for b in range(2, 200) for e in range(54) if b**e < limit]
    base, exponent, power = np.array(powers, dtype).T.copy()
    np.testing.assert_array_equal(evaluate(math.pow, base, exponent), power)
    for logarithm, chosen in ((math.log2, base == 2), (math.log10, base == 10)):
        np.testing.assert_array_equal(evaluate(logarithm, power[chosen]), exponent[chosen])
    np.testing.assert_array_equal(evaluate(math.cbrt, power[exponent == 3]), base[exponent == 3])
    counts = [n for n in range(30) if math.factorial(n) < limit]
    factorials = evaluate(math.gamma, np.array(counts, dtype) + 1)
    assert factorials.tolist() == list(map(math.factorial, counts))


def scaled(x, exponent):
    return np.ldexp(x, int(exponent))


def mantissa(x):
    return np.frexp(x)[0]


def binary_exponent(x):
    return np.frexp(x)[1]


@each_float
def test_functions_of_the_representation_are_exact(dtype):
    x = np.concatenate([*draw([anything, subnormal], dtype), special_values(dtype)])
    shifts = np.concatenate([*draw([exponents(2), between(-60, 60)], dtype), [-1e6, 1e6]])
    shifts = np.resize(shifts, len(x)).astype(np.int64)
    grid = [each.flatten() for each in np.meshgrid(*[special_values(dtype)] * 2)]
    calls = [(scaled, x, shifts), (mantissa, x), (binary_exponent, x), (np.nextafter, *grid)]
    for function, *arguments in calls:
        with np.errstate(all="ignore"):
            expected = np.array(list(map(function, *arguments)), dtype)
        actual = evaluate(function, *arguments)
        np.testing.assert_array_equal(actual, expected)
        assert is_same_special_value(actual, expected).all()
