"""Our own complex functions, against mpmath.

The front end computes complex functions in weak floats, so their float32 routines run only on a
target whose weak floats are float32.
"""

import itertools

import mpmath as mp
import numpy as np
import pytest

from .float_samples import (
    anything,
    between,
    both,
    draw,
    exponents,
    is_same_special_value,
    near,
    special_values,
    subnormal,
    ulps,
)
from .without_math import BACKEND, NARROW_BACKEND, evaluate

#: The most that either part may be wrong by, in units in its own last place.
BOUNDS = {
    np.sqrt: 3,
    np.exp: 4,
    np.log: 3,
    **dict.fromkeys((np.sin, np.cos, np.sinh, np.cosh), 4),
    **dict.fromkeys((np.tan, np.tanh), 7),
}
each_function = pytest.mark.parametrize("function", BOUNDS, ids=lambda function: function.__name__)
each_float = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def from_parts(real, imaginary):
    return np.stack([real, imaginary], 1).view(np.result_type(real, 1j)).flatten()


def compute(function, *arguments):
    backend = NARROW_BACKEND if arguments[0].dtype == np.complex64 else BACKEND
    return evaluate(function, *arguments, backend=backend)


def unit_circle(random, dtype):
    angle = between(-4, 4)(random, dtype)
    return np.cos(angle), np.sin(angle)


def reference(function, z):
    x, y = mp.mpf(float(z.real)), mp.mpf(float(z.imag))
    if function in (np.sin, np.cos, np.tan):
        y = max(min(y, 2000), -2000)
    elif function not in (np.sqrt, np.log):
        x = max(min(x, 2000), -2000)
    z = mp.mpc(x, y)
    if function in (np.tan, np.tanh):  # mpmath's own loses a tiny part
        sine, cosine = (mp.sin, mp.cos) if function is np.tan else (mp.sinh, mp.cosh)
        with mp.workprec(120 + 3 * int(abs(y if function is np.tan else x))):
            return sine(z) / cosine(z)
    return getattr(mp, function.__name__)(z)


@each_float
@each_function
def test_accuracy_of_each_part(function, dtype):
    parts = between(-4, 4), exponents(0.7), anything, subnormal
    ranges = [both(*pair) for pair in itertools.product(parts, parts)]
    z = from_parts(*draw([*ranges, unit_circle, both(near(-1, 1), near(0))], dtype))[::3].copy()
    errors = []
    with mp.workprec(120):
        for argument, actual in zip(z, compute(function, z), strict=True):
            expected = reference(function, argument)
            errors.append(max(ulps(actual.real, expected.real), ulps(actual.imag, expected.imag)))
    worst, at = max(errors), z[np.argmax(errors)]
    print(f"{function.__name__} {z.dtype}: {worst:.2f} ULP at {at}")
    assert worst <= BOUNDS[function], at


@each_float
def test_the_error_of_a_power_grows_with_its_logarithm(dtype):
    x, y, u, v = draw([lambda *state: [between(-5, 5)(*state) for _ in range(4)]], dtype)
    bases, powers = from_parts(x, y), from_parts(u, v)
    with mp.workprec(120):
        for base, power, actual in zip(
            bases, powers, compute(np.power, bases, powers), strict=True
        ):
            logarithm = mp.mpc(complex(power)) * mp.log(complex(base))
            error = abs(complex(actual) / mp.exp(logarithm) - 1) / float(np.finfo(dtype).eps)
            assert error <= 3 + 2 * abs(logarithm), (base, power)


@each_float
@each_function
def test_special_values_are_those_of_the_c_library(function, dtype):
    z = from_parts(*(each.flatten() for each in np.meshgrid(*[special_values(dtype)] * 2)))
    actual, expected = compute(function, z), evaluate(function, z, backend="cpu")
    # C leaves open the sign of a zero or an infinity that comes of an angle without a value.
    angle = z.real if function in (np.sin, np.cos, np.tan) else z.imag
    is_open = np.isnan(z) if function in (np.sqrt, np.log) else ~np.isfinite(angle)
    is_open |= np.isnan(z) & (function in (np.cos, np.cosh))
    for ours, theirs in ((actual.real, expected.real), (actual.imag, expected.imag)):
        is_unsigned = is_open & ((theirs == 0) | np.isinf(theirs)) & (abs(ours) == abs(theirs))
        wrong = ~(is_same_special_value(ours, theirs) | is_unsigned)
        assert not wrong.any(), np.stack([z, actual, expected], 1)[wrong]
