"""The interpreter's numbers are NumPy's, but for the departures on the language page."""

import itertools
import math
import operator
import warnings

import numpy as np
import pytest

import prelit

INF, NAN = math.inf, math.nan
SMALLEST, LARGEST = -(2**63), 2**63 - 1
INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
FLOATS = [np.float16, np.float32, np.float64]
UFUNCS = {
    operator.add: np.add,
    operator.sub: np.subtract,
    operator.mul: np.multiply,
    operator.truediv: np.true_divide,
    operator.floordiv: np.floor_divide,
    operator.mod: np.remainder,
    operator.lshift: np.left_shift,
    operator.rshift: np.right_shift,
    operator.and_: np.bitwise_and,
    operator.xor: np.bitwise_xor,
    operator.lt: np.less,
    operator.eq: np.equal,
}


def run(function, *arguments):
    with warnings.catch_warnings(action="error"):
        return prelit.function(function)(*arguments, backend="interpreter")


def edges(cls):
    if cls in (bool, np.bool_):
        return [cls(False), cls(True)]
    if cls is float or cls in FLOATS:
        return [cls(value) for value in (-0.0, 0.1, -7.5, INF, NAN)]
    limits = np.iinfo(cls)
    return [cls(value) for value in {limits.min, limits.max, 0, 3, 64, -1 if limits.min else 1}]


def outcome(function, *arguments):
    """The type and value, with the sign of a zero, or the kind of error."""
    try:
        return repr(function(*arguments))
    except (TypeError, prelit.CompileError):
        return "refused"
    except OverflowError:
        return "overflow"
    except (ValueError, ZeroDivisionError) as error:
        return type(error)


@prelit.function
def apply(function, left, right):
    return function(left, right)


@pytest.mark.parametrize("function", UFUNCS)
def test_operators_give_the_type_and_value_of_the_ufunc(function):
    weak = (bool, int, float)
    classes = [*weak, np.bool_, np.int8, np.int64, np.uint8, np.uint64, *FLOATS]

    def interpreted(left, right):
        return apply(function, left, right, backend="interpreter")

    for first, second in itertools.product(classes, repeat=2):
        if first in weak and second in weak:
            continue
        for left, right in itertools.product(edges(first), edges(second)):
            with np.errstate(all="ignore"):
                expected = outcome(UFUNCS[function], left, right)
            assert outcome(interpreted, left, right) == expected, (left, right)


@pytest.mark.parametrize("function", UFUNCS)
def test_weak_floats_compute_as_64_bit_ones(function):
    for left, right in itertools.product(edges(float), repeat=2):
        with np.errstate(all="ignore"):
            expected = outcome(lambda *pair: UFUNCS[function](*pair).item(), left, right)
        actual = outcome(lambda *pair: apply(function, *pair, backend="interpreter"), left, right)
        assert actual == expected, (left, right)


@pytest.mark.parametrize("function", UFUNCS)
def test_weak_ints_compute_as_in_python_while_they_fit(function):
    def in_python(left, right):
        result = function(left, min(right, 100) if function is operator.lshift else right)
        return int(np.int64(result)) if type(result) is int else result

    for left, right in itertools.product(edges(int), repeat=2):
        actual = outcome(lambda *pair: apply(function, *pair, backend="interpreter"), left, right)
        assert actual == outcome(in_python, left, right), (left, right)


MASK = 2**64 - 1

CASES = [
    # Weak numbers
    (lambda n: ((n + 1) & 7, n * 2 % 8, -(-n - 1) >> 60 & 15), LARGEST, (0, 6, 8)),
    (lambda n: (divmod(n, 3), ~n), SMALLEST, (divmod(SMALLEST, 3), LARGEST)),
    (lambda n: (n**64 & 255, 3**n, n**-1, pow(n, -2), pow(n, 5, 7)), 2, (0, 9, 0.5, 0.25, 4)),
    (lambda b: (b + b, b & b, b ^ True, ~b, -b, b // True), True, (2, True, False, -2, -1, 1)),
    (lambda x: (x**0.5, (-x) ** 400, 0.0**x, divmod(x, 0)), -8.0, (NAN, INF, INF, (-INF, NAN))),
    (lambda z: (z / 0, z**2, abs(z * 1e308 + 1.7e308)), 1j, (complex(NAN, INF), -1 + 0j, INF)),
    (lambda n: (n == 2.0**53, n / 1), 2**53 + 1, (False, 2.0**53)),
    (lambda x: (1j * x, 1j == x), np.float64(2), (np.complex128(2j), np.False_)),
    (lambda x: (x**2, not x), np.float32(0.1), (np.float32(0.1) * np.float32(0.1), False)),
    (lambda x: x ** np.int8(1), np.float32(-0.0), np.float32(-0.0)),
    # Large constants
    (lambda x: (x & (2**64 - 1), x & MASK), np.uint64(MASK), (np.uint64(MASK),) * 2),
    (lambda n: (n & MASK, n < 2**64, n * 1.0 * 2**70), -1, (MASK, True, -(2.0**70))),
    (lambda n: ((1 << 70) >> 68, n * MASK, (MASK + 1) * 4, 2**-1), 0, (4, 0, 2**66, 0.5)),
    (lambda b: (b < 2**70, np.int8(1) == 257), np.True_, (np.True_, np.False_)),
    # Conversions
    (lambda x: (round(x), math.floor(x), math.trunc(x)), np.float32(-2.5), (-2, -3, -2)),
    (lambda x: (int(x) & 7, float(x)), np.uint64(MASK), (7, 2.0**64)),
    (lambda x: (math.ceil(x), round(x)), np.int64(LARGEST - 1), (LARGEST - 1,) * 2),
    (lambda x: (np.uint64(x), np.int64(-x)), 2.0**63, (np.uint64(2**63), np.int64(SMALLEST))),
    (lambda x: (x.dtype.type(1e9), round(x, 1)), np.float16(2), (np.float16(INF), np.float16(2))),
    # min and max
    (lambda x: (min(x, 1), max(x, 2.5)), np.float32(2), (np.float32(1), np.float32(2.5))),
    (lambda x: (min(x, 1.0), min(1.0, x), max(0.0, -0.0), max(3, 1.0)), NAN, (NAN, 1.0, 0.0, 3.0)),
    (lambda x: max(x, np.int8(-1)), np.uint8(200), np.int16(200)),
    (lambda x: min((x, -2), key=abs), -3, -2),
    # math
    (
        lambda x: (math.sqrt(x), math.log(x), math.log(x + 1), math.asin(2)),
        -1,
        (NAN, NAN, -INF, NAN),
    ),
    (lambda x: (math.exp(x), math.sinh(-x), math.pow(-x, 999)), 1e3, (INF, -INF, -INF)),
    (lambda x: (math.gamma(x), math.gamma(x - 1), math.lgamma(x)), -0.0, (-INF, NAN, INF)),
    (lambda x: (math.atanh(x), math.log1p(x), math.fmod(x, 0)), -1.0, (-INF, -INF, NAN)),
    (lambda x: (math.sqrt(x), math.hypot(x, 3)), np.float32(4), (np.float32(2), np.float32(5))),
    (
        lambda x: (math.sqrt(x), np.sqrt(x), np.sqrt(4)),
        np.int8(4),
        (2.0, np.float16(2), np.sqrt(4)),
    ),
    (lambda x: (math.frexp(x), math.isnan(x)), np.float16(8), ((np.float16(0.5), 4), False)),
    (lambda x: math.nextafter(x, 2) - 1 == math.ulp(x) == 2**-23, np.float32(1), np.True_),
    (lambda x: (math.ldexp(x, 2**40), math.log(8, x), math.log(x, 1)), 2.0, (INF, 3.0, INF)),
    (
        lambda n: (math.gcd(n, 6), math.factorial(10**9) & 7, math.prod((n, n))),
        np.int8(4),
        (2, 0, np.int8(16)),
    ),
    (lambda x: np.where(x > 0, x, 0.5), np.float32(-1), np.float32(0.5)),
    (lambda x: (np.clip(x, 0, 1), np.round(x)), 2.5, (np.float64(1), np.float64(2))),
]


@pytest.mark.parametrize(("function", "argument", "expected"), CASES)
def test_departures(function, argument, expected):
    assert repr(run(function, argument)) == repr(expected)


@pytest.mark.parametrize(
    ("function", "argument", "error"),
    [
        (lambda x: x + 300, np.int8(1), OverflowError),
        (lambda x: np.where(True, x, 300), np.int8(1), OverflowError),
        (lambda n: math.factorial(n), 65, OverflowError),
        (lambda n: math.comb(n, n // 2), 10**15, OverflowError),
        (lambda n: print((n + 1,)), LARGEST, OverflowError),
        (lambda n: math.sqrt(n + 1), LARGEST, OverflowError),
        (lambda n: n + 1 == 0, LARGEST, OverflowError),
        (lambda x: round(x), INF, OverflowError),
        (lambda x: math.ceil(x), NAN, ValueError),
        (lambda n: pow(2, 5, n), 0, ValueError),
        (lambda n: 2**n, -1, ValueError),
        (lambda x: x**-1, np.int32(2), ValueError),
        (lambda n: math.isqrt(n), -1, ValueError),
        (lambda n: math.perm(100, n), -1, ValueError),
        (lambda x: -x, np.True_, prelit.CompileError),
        (lambda x: x & 1, 1.0, prelit.CompileError),
        (lambda z: z < z, 1j, prelit.CompileError),
        (lambda z: float(z), np.complex64(1), prelit.CompileError),
        (lambda z: np.float32(z), 1j, prelit.CompileError),
        (lambda x: max(x, 0.5), np.int64(2**53 + 1), OverflowError),
        (lambda x: max(x, np.int8(1)), np.uint64(1), prelit.CompileError),
        (lambda x: x & 1, np.ones(2), prelit.CompileError),
    ],
)
def test_errors_show_the_line(function, argument, error):
    with pytest.raises(error, match=f"line {function.__code__.co_firstlineno}, in <lambda>"):
        run(function, argument)


@pytest.mark.parametrize("cls", INTEGERS)
def test_stores_convert_as_numpy_does_or_raise(cls):
    def store(value):
        out = np.ones(1, cls)
        out[0] = value
        return out[0]

    def interpreted(value):
        out = np.ones(1, cls)
        run(lambda out, value: operator.setitem(out, 0, value), out, value)
        return out[0]

    for value in (INF, NAN, 7.9, -0.9, 300.5, -1, 2**40, np.uint64(MASK), np.int16(-200)):
        assert outcome(interpreted, value) == outcome(store, value), value
    assert outcome(interpreted, np.float32(-1e30)) == "overflow"


def test_a_wide_integer_is_rounded_once():
    def store(out, value):
        out[0] = value

    out = np.zeros(1, np.float32)
    run(store, out, np.int64(2**60 + 2**36 + 1))  # through float64 it would become a tie
    assert int(out[0]) == 2**60 + 2**37
