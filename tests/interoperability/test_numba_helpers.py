"""A function that Numba has decorated gives Numba's value in a kernel, or raises."""

import itertools
import math

import numpy as np
import pytest

import prelit
from prelit_test_support.kernel_text import define

numba = pytest.importorskip("numba")

pytestmark = pytest.mark.parametrize("backend", ["cpu", "interpreter"])

ANY = ["a + b", "a * b", "a * a * a", "a / b", "a // b", "a % b", "a + 1", "a * 0.1", "a ** 2"]
ANY += ["abs(a)", "+a", "max(a, b) * 200", "min(a, 0, b) + a", "float(a) / 3", "int(a) * 300"]
ANY += ["(a < b) + (a < 100)", "math.sqrt(b)", "a + b - 500"]
WHOLE = ["a & b", "a ^ 300", "~a", "a << 9", "a >> b", "a ** b", "divmod(a * a, b)[0]"]
VALUES = [np.uint8(200), np.int8(-100), np.uint16(60000), np.int32(2**31 - 1), np.uint32(2**31)]
VALUES += [np.uint64(2**40), 2**40, np.float32(0.1), 0.1]


def called(helper, backend):
    function = prelit.function(lambda *arguments: helper(*arguments))
    return lambda *arguments: function(*arguments, backend=backend)


def assert_as_numba(helper, backend, *arguments):
    assert repr(called(helper, backend)(*arguments)) == repr(helper(*arguments)), arguments


def define_helper(expressions):
    return numba.njit(define(f"def f(a, b):\n    return {', '.join(expressions)}\n")["f"])


ON_ANY, ON_WHOLE = define_helper(ANY), define_helper(WHOLE)


@pytest.mark.parametrize("a", VALUES, ids=repr)
def test_operators_have_numbas_types_and_values(backend, a):
    for b in (np.uint8(3), 7, np.float32(2.5)):
        assert_as_numba(ON_ANY, backend, a, b)
        if not any(isinstance(each, float | np.floating) for each in (a, b)):
            assert_as_numba(ON_WHOLE, backend, a, b)


def test_paths_meet_in_numbas_types(backend):
    helper = define_helper(["(a if a > b else 0) * a", "(b, a)[0] * 0.5 if a < b else a"])
    for a in VALUES[:5]:
        assert called(helper, backend)(a, np.uint8(3)) == helper(a, np.uint8(3))


@numba.njit
def totals(x):
    whole, real = 0, 0.0
    for value in x:
        whole += value
        real += value
    return whole, real, sum(x)


def test_totals_are_as_wide_as_numbas(backend):
    for x in np.ones(300, np.uint8), np.array([2**24, 1, 1], np.float32):
        assert_as_numba(totals, backend, x)


def test_integers_wrap_at_64_bits(backend):
    @numba.njit
    def mix(n):
        def step(h):
            return h * 6364136223846793005 + 1442695040888963407

        return step(step(n)), np.uint64(n) * 0x9E3779B97F4A7C15, n & (2**64 - 1)

    assert_as_numba(mix, backend, 2**62 + 5)


def test_an_unsigned_difference_is_numbas_or_raises(backend):
    @numba.njit
    def helper(a, b, c):
        chosen = a if c else 0  # in the `return`, Numba's type would depend on Python's version
        return a - b, chosen - b

    arguments = np.uint8(1), np.uint8(2), True
    if backend == "interpreter":
        with pytest.raises(OverflowError, match="unsigned"):
            called(helper, backend)(*arguments)
    else:
        assert_as_numba(helper, backend, *arguments)


def test_a_plain_function_has_each_callers_rules(backend):
    def square(x):
        return x * x

    wide = numba.njit(square)
    both = prelit.function(lambda x: (square(x), wide(x), wide(x) * x.dtype.type(0), square(x)))
    assert both(np.uint8(15), backend=backend) == (225, 225, 0, 225)
    assert prelit.function(lambda x: (square(x), wide(x)))(np.uint8(16), backend=backend) == (
        0,
        256,
    )


@pytest.mark.parametrize(("a", "b"), [(1.0, 0.0), (1, 0)])
def test_the_error_model_decides_a_division_by_zero(backend, a, b):
    def divide(a, b):
        return a / b

    helper = numba.njit(divide)
    function = prelit.function(lambda a, b: helper(a, b))
    with pytest.raises(ZeroDivisionError):
        function(a, b, backend=backend)
    helper = numba.njit(divide, error_model="numpy")
    assert function(a, b, backend=backend) == helper(a, b) == math.inf


def test_a_signature_casts_the_arguments_and_the_result(backend):
    def scale(x, factor):
        return x[0] * factor, factor

    one = numba.njit("Tuple((uint8, float32))(int32[:], int16)")(scale)
    two = numba.njit(["(int32[:], float32)", "(int32[:], float64)", "(int64[:], int8)"])(scale)
    for helper, factor in itertools.product((one, two), (np.float32(7.1), 7.1)):
        assert_as_numba(helper, backend, np.array([100], np.int32), factor)
    assert_as_numba(two, backend, np.array([100]), 300)
    assert_as_numba(two, backend, np.array([100], np.int32), 7)
    tied = numba.njit(["(int32[:], float32)", "(int32[:], float64)"])(scale)
    with pytest.raises(prelit.CompileError, match="several signatures"):
        called(tied, backend)(np.array([100], np.int32), np.int8(7))
    with pytest.raises(prelit.CompileError, match="no signature"):
        called(one, backend)(np.array([100.0]), 7)


def test_an_overload_for_pythons_numbers_applies(backend):
    def outside(n, x):
        raise NotImplementedError

    prelit.overload(outside, int, float)(lambda n, x: n * x)
    helper = numba.njit(lambda n: outside(n + 1, 0.5))
    assert called(helper, backend)(np.uint8(255)) == 128


def test_prange_is_a_range(backend):
    @numba.njit
    def helper(n):
        total = 0
        for k in numba.prange(n):
            total += k
        return total

    assert called(helper, backend)(4) == 6


def test_declared_locals_are_cast(backend):
    @numba.njit(locals={"total": numba.uint8})
    def helper(n):
        total = n + 1
        return total

    if backend == "interpreter":
        with pytest.raises(prelit.CompileError, match="locals="):
            called(helper, backend)(255)
    else:
        assert called(helper, backend)(255) == helper(255) == 0


@pytest.mark.parametrize("a", [np.int8(-128), np.int32(-(2**31))], ids=repr)
def test_negation_wraps_at_the_operands_width(backend, a):
    assert_as_numba(define_helper(["-a", "-b"]), backend, a, np.True_)


def test_functions_take_numbas_float_types(backend):
    calls = ["np.sqrt(a)", "np.hypot(a, a + 1)", "np.divide(b, 7)", "np.add(b, 0.1)"]
    helper = define_helper([*calls, "np.maximum(a, 300)", "math.pow(b, 2)", "b in (0.3, 0.5)"])
    assert_as_numba(helper, backend, np.uint8(3), np.float32(0.3))


def test_object_mode_computes_as_python_does(backend):
    helper = numba.jit(forceobj=True)(lambda x: (x[0] + x[0], x[0] // 3))
    with np.errstate(over="ignore"):
        assert_as_numba(helper, backend, np.array([200], np.uint8))


def test_what_numba_decides_by_its_own_tables_is_refused(backend):
    def stub(x):
        return 1

    numba.extending.overload(stub)(lambda x: lambda x: 2)
    jitable = numba.extending.register_jitable(lambda x: x + x)
    assert_as_numba(numba.njit(lambda x: jitable(x)), backend, np.uint8(200))
    is_int = numba.njit(lambda x: isinstance(x, int))
    if backend == "interpreter":
        with pytest.raises(prelit.CompileError, match="isinstance"):
            called(is_int, backend)(1)
    else:
        assert [called(is_int, backend)(x) for x in (1, np.int32(1))] == [True, False]
        assert [is_int(x) for x in (1, np.int32(1))] == [True, False]
    helper = numba.njit(lambda x: stub(x))
    with pytest.raises(prelit.CompileError, match="in place of stub"):
        called(helper, backend)(1)
    prelit.overload(stub, object)(lambda x: 2)
    assert_as_numba(helper, backend, 1)


def test_the_hint_for_another_decorator_does_not_lead_to_pythons_rules(backend):
    helper = numba.vectorize(lambda a, b: a + b)
    with pytest.raises(prelit.CompileError, match="only jit and njit"):
        prelit.function(lambda x: helper(x, x)).compile(np.uint8(200))
