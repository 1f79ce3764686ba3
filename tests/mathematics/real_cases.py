"""For each real function: its reference in mpmath, its bound, and the arguments to try."""

import math
from fractions import Fraction
from typing import NamedTuple

import mpmath as mp
import numpy as np
import pytest

from .float_samples import (
    SAMPLES,
    anything,
    between,
    both,
    draw,
    exponents,
    near,
    positive,
    special_values,
    subnormal,
)

FLOATS = [np.float32, np.float64]


def quarter_turns(random, dtype):
    """The floats that come nearest to multiples of pi / 2, by continued fractions."""
    info, found = np.finfo(dtype), []
    hardest = {np.float32: [-16, 72], np.float64: [-47, 797]}[dtype]
    chosen = random.integers(-info.nmant, info.maxexp - info.nmant - 1, SAMPLES // 2)
    for exponent in map(int, [*hardest, *range(-info.nmant, 0), *chosen]):
        with mp.workprec(1400):
            turns = Fraction(int(mp.ldexp(2 / mp.pi, exponent + 200)), 2**200)
        whole = turns.limit_denominator(2 ** (info.nmant + 1)).denominator
        found.append(math.ldexp(whole, exponent))
    return np.array(found, dtype)


def powers_in_range(bases):
    def sample(random, dtype):
        base = bases(random, dtype)
        with np.errstate(all="ignore"):
            return base, exponents(1)(random, dtype) / np.log2(base)

    return sample


def whole_numbers(random, dtype):
    return np.rint(between(-30, 30)(random, dtype))


def exact_remainder(rounding):
    def remainder(x, y):
        x, y = Fraction(float(x)), Fraction(float(y))
        rest = x - rounding(x / y) * y
        return mp.mpf(rest.numerator) / rest.denominator

    return remainder


def bounded(reference, limit):
    """For a function that is constant or out of range beyond `limit`, where mpmath is slow."""
    return lambda x: reference(max(min(x, limit), -limit))


class Case(NamedTuple):
    ulps: float
    reference: object
    ranges: list


LOG_RANGE, SMALL = exponents(math.log(2)), between(-2, 2)
TURNS = [between(-7, 7), between(-1e5, 1e5), between(-1e11, 1e11), quarter_turns]
LOGS = [positive, between(0.5, 2), between(0, 20), near(1)]
UNIT = [between(-1, 1), near(-1, -0.5, 0, 0.5, 1)]
GROWTH = [LOG_RANGE, SMALL, between(-20, 20), near(0)]
PLANE = [both(anything, anything), both(SMALL, SMALL), both(subnormal, subnormal)]
DIVISIONS = [*PLANE, both(anything, subnormal), both(between(-1e9, 1e9), SMALL)]
GAMMAS = [between(-9, 9), between(-45, 36), between(-190, 172), near(0, -1, -7, -40)]
POWERS = [
    *map(powers_in_range, [positive, near(1), between(0.5, 2), between(1.38, 1.44)]),
    both(between(-9, 9), whole_numbers),
    both(positive, SMALL),
]
#: The most that each may be wrong by, in units in the last place. docs/numbers.md repeats it.
CASES = {
    math.exp: Case(1, bounded(mp.exp, 2000), GROWTH),
    math.exp2: Case(1, bounded(lambda x: 2**x, 2000), [exponents(1), SMALL]),
    math.expm1: Case(1.5, bounded(mp.expm1, 2000), GROWTH),
    math.log: Case(1.5, mp.log, LOGS),
    math.log2: Case(1.5, lambda x: mp.log(x, 2), LOGS),
    math.log10: Case(1.5, mp.log10, LOGS),
    math.log1p: Case(1.5, mp.log1p, [positive, between(-1, 2), near(-1, 0)]),
    math.pow: Case(1.5, mp.power, POWERS),
    math.cbrt: Case(1, lambda x: mp.sign(x) * mp.cbrt(abs(x)), [between(-9, 9)]),
    math.hypot: Case(1, mp.hypot, PLANE),
    math.sin: Case(1.5, mp.sin, TURNS),
    math.cos: Case(1.5, mp.cos, TURNS),
    math.tan: Case(2.5, mp.tan, TURNS),
    math.asin: Case(1, mp.asin, UNIT),
    math.acos: Case(1, mp.acos, UNIT),
    math.atan: Case(2, mp.atan, [SMALL, between(-20, 20), near(1)]),
    math.atan2: Case(2, mp.atan2, PLANE),
    math.sinh: Case(1.5, bounded(mp.sinh, 2000), GROWTH),
    math.cosh: Case(1, bounded(mp.cosh, 2000), GROWTH),
    math.tanh: Case(1.5, bounded(mp.tanh, 2000), GROWTH),
    math.asinh: Case(2.5, mp.asinh, GROWTH),
    math.acosh: Case(2.5, mp.acosh, [positive, between(1, 9), near(1)]),
    math.atanh: Case(2.5, mp.atanh, UNIT),
    math.erf: Case(2, bounded(mp.erf, 30), [SMALL, between(-7, 7), near(0, 1)]),
    math.erfc: Case(4, bounded(mp.erfc, 30), [SMALL, between(-7, 11), between(9, 28)]),
    math.gamma: Case(3, mp.gamma, GAMMAS),
    math.lgamma: Case(2.5, lambda x: mp.loggamma(x).real, [*GAMMAS, between(0, 4), near(1, 2)]),
    math.fmod: Case(0, exact_remainder(math.trunc), DIVISIONS),
    math.remainder: Case(0, exact_remainder(round), DIVISIONS),
}
each_function = pytest.mark.parametrize("function", CASES, ids=lambda function: function.__name__)
each_float = pytest.mark.parametrize("dtype", FLOATS)


def arity(function):
    return 2 if function in (math.pow, math.hypot, math.atan2, math.fmod, math.remainder) else 1


def inputs(function, dtype):
    everywhere = [anything, subnormal] if arity(function) == 1 else []
    return draw(CASES[function].ranges + everywhere, dtype)


def special_arguments(function, dtype):
    return [x.flatten() for x in np.meshgrid(*[special_values(dtype)] * arity(function))]
