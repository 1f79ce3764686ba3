"""Ranges of floats to sample, and errors in units in the last place.

PRELIT_MATH_SAMPLES sets how many are drawn from each range.
"""

import ctypes
import ctypes.util
import math
import os

import mpmath as mp
import numpy as np

SAMPLES = int(os.environ.get("PRELIT_MATH_SAMPLES", "150"))
_C_LIBRARY = ctypes.CDLL(ctypes.util.find_library("m"))


def between(low, high):
    return lambda random, dtype: random.uniform(low, high, SAMPLES).astype(dtype)


def positive(random, dtype):
    """Every exponent is as likely as any other."""
    bits = np.array(np.inf, dtype).view(f"u{np.dtype(dtype).itemsize}")
    return random.integers(1, bits, SAMPLES, bits.dtype).view(dtype)


def anything(random, dtype):
    return positive(random, dtype) * random.choice(np.array([-1, 1], dtype), SAMPLES)


def subnormal(random, dtype):
    return between(-4, 4)(random, dtype) * np.finfo(dtype).smallest_normal


def near(*centres):
    def sample(random, dtype):
        distance = 2.0 ** random.uniform(-np.finfo(dtype).nmant, 0, SAMPLES)
        offset = distance * random.choice([-1, 1], SAMPLES)
        return (random.choice(centres, SAMPLES) + offset).astype(dtype)

    return sample


def exponents(factor):
    """A little more than the range of the type's binary exponents, times `factor`."""

    def sample(random, dtype):
        info = np.finfo(dtype)
        return between((info.minexp - info.nmant - 3) * factor, (info.maxexp + 3) * factor)(
            random, dtype
        )

    return sample


def both(first, second):
    return lambda random, dtype: (first(random, dtype), second(random, dtype))


def special_values(dtype):
    info = np.finfo(dtype)
    sizes = [
        0,
        info.smallest_subnormal,
        info.smallest_normal,
        0.5,
        1,
        1.5,
        2,
        3,
        2.0**info.nmant + 1,
    ]
    sizes = np.array([*sizes, info.max, np.inf], dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def draw(ranges, dtype):
    """Return an array for each argument, of finite numbers other than 0."""
    random = np.random.default_rng(7)
    columns = np.concatenate([np.atleast_2d(each(random, dtype)) for each in ranges], axis=1)
    return list(np.ascontiguousarray(columns[:, (np.isfinite(columns) & (columns != 0)).all(0)]))


def ulps(actual, expected, at_least=0):
    """The unit is that of `expected`, or of `at_least` if it is larger."""
    if np.isnan(actual):
        return math.inf
    info = np.finfo(actual.dtype)
    beyond = mp.ldexp(1, info.maxexp)  # stands for infinity
    expected, actual = (max(min(x, beyond), -beyond) for x in (expected, mp.mpf(float(actual))))
    size = max(abs(expected), at_least, float(info.smallest_normal))
    return float(abs(actual - expected) / mp.ldexp(1, mp.frexp(size)[1] - 1 - info.nmant))


def from_c_library(function, *arguments):
    """Apply the C function behind one of `math`, without going through a kernel."""
    dtype = arguments[0].dtype
    name = {"gamma": "tgamma"}.get(function.__name__, function.__name__)
    number = np.ctypeslib.as_ctypes_type(dtype)
    prototype = ctypes.CFUNCTYPE(number, *[number] * len(arguments))
    called = prototype((name + "f" * (dtype == np.float32), _C_LIBRARY))
    return np.array(list(map(called, *(each.tolist() for each in arguments))), dtype)


def is_same_special_value(actual, expected):
    """NaN, infinities, zeros and signs must be the same, and the rest close."""
    info = np.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        close = np.isclose(actual, expected, 8 * info.eps, info.smallest_subnormal)
    same = close & (np.signbit(actual) == np.signbit(expected))
    return same | np.isnan(actual) & np.isnan(expected)
