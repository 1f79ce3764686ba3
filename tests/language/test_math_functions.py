"""Every function of `math` and every ufunc gives the type and value of Python or NumPy.

The functions are listed from the modules, so one that a new release adds fails until it is met.
"""

import inspect
import math
from functools import partial

import numpy as np
import pytest

from prelit_test_support.generated.number_types import (
    COMPLEXES,
    FLOATS,
    INTEGERS,
    REALS,
    WEAK,
    edge_values,
    kind,
    spell,
    within_64_bits,
)

from .expression_tables import UNSPECIFIED, Expression, assert_refused, check

each_backend = pytest.mark.parametrize("backend", ["cpu", "interpreter"])

ULPS = 4

MATH_NAMES = {name for name, value in vars(math).items() if inspect.isbuiltin(value)}
MATH_NAMES -= {"fsum", "sumprod"}
OF_TWO_REALS = {"atan2", "copysign", "fmod", "hypot", "isclose", "nextafter", "pow", "remainder"}
OF_INTEGERS = {"comb", "factorial", "gcd", "isqrt", "lcm", "perm"}
OF_OTHER_ARGUMENTS = {"dist", "fma", "ldexp", "prod"}
OF_ONE_REAL = MATH_NAMES - OF_TWO_REALS - OF_INTEGERS - OF_OTHER_ARGUMENTS

EXACT = {"copysign", "fabs", "fmod", "frexp", "ldexp", "modf", "nextafter", "remainder", "sqrt"}
EXACT |= {"absolute", "add", "ceil", "conjugate", "divide", "divmod", "floor", "floor_divide"}
EXACT |= {"fmax", "fmin", "heaviside", "maximum", "minimum", "multiply", "negative", "positive"}
EXACT |= {"reciprocal", "rint", "sign", "spacing", "square", "subtract", "trunc", "ulp"}

UFUNCS = {value for value in vars(np).values() if isinstance(value, np.ufunc)}
UFUNCS = sorted((each for each in UFUNCS - {np.isnat} if not each.signature), key=str)


def values(cls):
    ordinary = [0.9, -0.3, 1.5, 2.5, 5.25, 9.5] if kind(cls) == "f" else []
    return edge_values(cls) + [cls(value) for value in ordinary]


def float_type(*operands):
    floats = [type(operand) for operand in operands if isinstance(operand, np.floating)]
    return np.result_type(*floats).type if floats else float


def untrapped(name, *arguments):
    """The result of the C library where Python raises."""
    x = arguments[0]
    if name == "gamma":
        return math.nan if x <= -1 else math.copysign(math.inf, x)
    if name in ("lgamma", "remainder"):
        return math.inf if name == "lgamma" else math.nan
    if name in ("ceil", "floor", "trunc"):
        return int(x)
    return float(getattr(np, name)(*arguments))


def expected_of_math(name, *operands):
    cls = float_type(*operands)
    if name in ("ceil", "floor", "trunc") and kind(type(operands[0])) != "f":
        return int(operands[0])
    if name == "nextafter" and cls is not float:
        start, towards = map(cls, operands)
        return towards if start == towards else np.nextafter(start, towards)  # as `math` has it
    if name == "ulp" and cls is not float:
        size = abs(operands[0])
        below = np.nextafter(size, cls(0)) if size == np.finfo(cls).max else size
        return size if np.isinf(size) else np.spacing(below)
    arguments = [float(cls(operand)) for operand in operands]
    try:
        result = getattr(math, name)(*arguments)
    except (ValueError, OverflowError):
        result = untrapped(name, *arguments)
    if isinstance(result, tuple):
        return tuple(cls(part) if isinstance(part, float) else part for part in result)
    if isinstance(result, float):
        return cls(result)
    return within_64_bits(result)


def expressions_of(call, expected, outputs=1, **options):
    if outputs == 1:
        return [Expression(call, expected, **options)]
    return [
        Expression(f"{call}[{k}]", lambda *operands, k=k: expected(*operands)[k], **options)
        for k in range(outputs)
    ]


def math_expressions(names, operands):
    expressions = []
    for name in sorted(names):
        # Python has its own gamma and lgamma, which are less accurate than the C library's.
        ulps = 0 if name in EXACT else 64 if "gamma" in name else ULPS
        outputs = 2 if name in ("frexp", "modf") else 1
        call, expected = f"math.{name}({operands})", partial(expected_of_math, name)
        expressions += expressions_of(call, expected, outputs, ulps=ulps)
    return expressions


@each_backend
@pytest.mark.parametrize("cls", [float, *FLOATS, int, np.int32], ids=spell)
def test_math_functions_of_one_real(cls, backend):
    check(backend, math_expressions(OF_ONE_REAL, "a"), values(cls))


@each_backend
@pytest.mark.parametrize(
    ("left", "right"),
    [(cls, cls) for cls in (float, *FLOATS)] + [(np.float32, np.float64), (int, float)],
    ids=spell,
)
def test_math_functions_of_two_reals(left, right, backend):
    check(backend, math_expressions(OF_TWO_REALS, "a, b"), values(left), values(right))


@each_backend
@pytest.mark.parametrize(
    ("left", "right"), [(float, float), (np.float32, float), (np.int32, np.float32)], ids=spell
)
def test_math_functions_of_several_reals(left, right, backend):
    def typed(text):
        function = eval(f"lambda a, b: {text}")
        return Expression(text, lambda a, b: float_type(a, b)(function(a, b)), ULPS)

    texts = ["math.log(a, b)", "math.hypot(a, b, 2.0)", "math.dist((a, 1.0), (0.5, b))"]
    texts += ["math.hypot(b, a)", "math.pow(a, b)", "math.atan2(a, b)"]
    texts += ["math.fma(a, b, 0.25)"] if "fma" in MATH_NAMES else []
    expressions = list(map(typed, texts))
    exact = ["math.isclose(a, b, rel_tol=0.3)", "math.isclose(a, b, abs_tol=1.0)"]
    exact += ["math.prod((int(a), 3, 4))", "math.prod((b, 0.5), start=3)"]
    for text in exact:
        expressions.append(Expression(text, eval(f"lambda a, b: {text}")))
    check(backend, expressions, map(left, [2, 3, 7, 10]), map(right, [0.5, 2.5, 3.0, 6.5, 9.0]))


@each_backend
@pytest.mark.parametrize("cls", [float, *FLOATS], ids=spell)
def test_ldexp(cls, backend):
    expressions = [
        Expression("math.ldexp(a, b)", lambda a, b: cls(np.ldexp(a, np.int64(b)))),
        Expression("np.ldexp(a, np.int64(b))", lambda a, b: np.ldexp(a, np.int64(b))),
    ]
    check(backend, expressions, values(cls), [0, 1, -3, 20, -140, 1030, -1080, 2**40, -(2**40)])


@each_backend
@pytest.mark.parametrize("cls", [int, np.int8, np.int64], ids=spell)
def test_math_functions_of_integers(cls, backend):
    def exact(text):
        function = eval(f"lambda a, b: {text}")
        return Expression(text, lambda a, b: within_64_bits(function(a, b)))

    calls = ["comb(a, b)", "perm(a, b)", "perm(a)", "factorial(a)", "isqrt(a)", "gcd(a, b)"]
    calls += ["gcd(a, b, 6)", "lcm(a, b)", "lcm(a, b, 4)"]
    assert {call.partition("(")[0] for call in calls} == OF_INTEGERS
    operands = [cls(value) for value in (0, 1, 2, 5, 12, 20, 33, 66, -1, -18)]
    check(backend, [exact(f"math.{call}") for call in calls], operands, operands)


@each_backend
def test_isqrt_is_exact_where_floats_are_not(backend):
    squares = [root**2 + step for root in (2**26 + 1, 2**31, 3037000499) for step in (-1, 0, 1)]
    check(backend, [Expression("math.isqrt(a)", math.isqrt)], [*squares, 2**63 - 1])


def expected_of_ufunc(ufunc, *operands):
    result = ufunc(*operands)
    if ufunc is np.reciprocal and kind(type(result)) != "f" and operands[0] == 0:
        return UNSPECIFIED  # NumPy casts infinity to an integer, as the processor happens to
    if ufunc is np.power and operands in ((0, 0.5), (-math.inf, 0.5)):
        return UNSPECIFIED  # NumPy uses sqrt or pow by the shape of the exponent, and they differ
    return result


def ufunc_expressions(operands):
    expressions = []
    for ufunc in UFUNCS:
        if ufunc.nin == len(operands):
            expressions += expressions_of(
                f"np.{ufunc.__name__}({', '.join(operands)})",
                partial(expected_of_ufunc, ufunc),
                ufunc.nout,
                ulps=0 if ufunc.__name__ in EXACT else ULPS,
                # Which of two zeros NumPy picks depends on the processor.
                signed_zero=ufunc not in (np.minimum, np.maximum, np.fmin, np.fmax, np.nextafter),
            )
    return expressions


def test_no_function_is_left_out():
    assert {ufunc.nin for ufunc in UFUNCS} == {1, 2}
    assert len(UFUNCS) >= 85
    assert len(MATH_NAMES) >= 54


@each_backend
@pytest.mark.parametrize("cls", [*REALS, *WEAK[:3]], ids=spell)
def test_ufuncs_of_one_real(cls, backend):
    check(backend, ufunc_expressions("a"), values(cls))


@each_backend
@pytest.mark.parametrize(
    ("left", "right"),
    [(cls, cls) for cls in (np.bool_, *FLOATS, int, float)]
    + [pytest.param(cls, cls, marks=pytest.mark.sweep(one_in=3)) for cls in INTEGERS]
    + [(np.float32, float), (np.float32, np.int8), (np.uint8, np.int8), (np.int64, np.uint64)],
    ids=spell,
)
def test_ufuncs_of_two_reals(left, right, backend):
    check(backend, ufunc_expressions("ab"), edge_values(left), edge_values(right))


@pytest.mark.parametrize("cls", [np.bool_, np.uint64, np.float32], ids=spell)
def test_ufuncs_that_numpy_refuses_are_compile_errors(cls):
    assert_refused(ufunc_expressions("a"), (cls,))
    assert_refused(ufunc_expressions("ab"), (cls, cls))


@each_backend
@pytest.mark.parametrize("cls", COMPLEXES, ids=spell)
def test_ufuncs_of_complex_numbers(cls, backend):
    unary = "absolute conjugate negative positive square sqrt exp log sin cos tan sinh cosh tanh"
    binary = "add subtract multiply divide power equal not_equal less less_equal greater"
    expressions = [
        Expression(f"np.{name}(a)", lambda a, b, name=name: getattr(np, name)(a), 8, False)
        for name in unary.split()
    ] + [
        Expression(f"np.{name}(a, b)", getattr(np, name), 32, False)
        for name in [*binary.split(), "greater_equal"]
    ]
    # The last two lie on either side of the branch cut of sqrt and log.
    numbers = [1, 2j, 0.3 - 0.4j, -2.5 + 1.5j, 3 + 0.01j, complex(-4, 0.0), complex(-4, -0.0)]
    check(backend, expressions, map(cls, numbers), map(cls, numbers[:4]))


@each_backend
@pytest.mark.parametrize("cls", [np.int8, np.uint64, *FLOATS, int, float], ids=spell)
def test_where_clip_and_round(cls, backend):
    texts = ["np.where(a > b, a, b)", "np.where(a, b, 1)", "np.where(b, np.float32(2), a)"]
    texts += ["np.clip(a, b, c)", "np.clip(a, 1, 5)", "np.clip(a, 0.5, 2.5)"]
    texts += ["np.round(a)", "np.round(b, 1)", "np.round(c, -1)"]
    expressions = [
        Expression(text, eval(f"lambda a, b, c: np.asarray({text})[()]"), signed_zero=False)
        for text in texts
    ]
    lows = [0, 2.25, 7.75, math.nan] if kind(cls) == "f" else [0, 2, 7]
    check(backend, expressions, values(cls), map(cls, lows), map(cls, [5, 15, 26]))
