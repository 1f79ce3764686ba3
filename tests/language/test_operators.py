"""Every operator on every pair of types gives NumPy's type and value, at the edges too."""

import itertools
import operator
from functools import partial

import numpy as np
import pytest

import prelit
from prelit_test_support.generated.number_types import (
    COMPARISONS,
    FLOATS,
    INTEGERS,
    TYPES,
    WEAK,
    apply_operator,
    edge_values,
    kind,
    spell,
)
from prelit_test_support.kernel_text import define

from .expression_tables import UNSPECIFIED, Expression, assert_refused, check, is_refused

BINARY = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
} | dict(zip(["<", "<=", ">", ">=", "==", "!="], COMPARISONS, strict=True))
# Each type's own operations always run. Mixed pairs add a conversion to them, and are sampled.
PAIRS = [
    pytest.param(left, right, marks=() if left is right else pytest.mark.sweep(one_in=20))
    for left, right in itertools.product(TYPES, repeat=2)
]

each_backend = pytest.mark.parametrize("backend", ["cpu", "interpreter"])


def is_complex(*types):
    return any(kind(cls) == "c" for cls in types)


def expected_of(function, a, b):
    result = apply_operator(function, a, b)
    if function is operator.pow and kind(type(result)) in "fc":
        # For mixed types NumPy takes short cuts, such as sqrt for 0.5, that C's pow does not.
        dtype = np.dtype(type(result)).type
        result = type(result)(dtype(a) ** dtype(b))
    if is_complex(type(a), type(b)):
        if function is operator.pow and not all(1e-3 < abs(complex(x)) < 8 for x in (a, b)):
            return UNSPECIFIED
        # NumPy's scalars and arrays order complex NaNs differently.
        if function in COMPARISONS[:4] and (a != a or b != b):
            return UNSPECIFIED
    return result


def binary_expression(symbol, types, right="b"):
    function = BINARY[symbol]
    text, expected = f"a {symbol} {right}", partial(expected_of, function)
    if is_complex(*types) and symbol in ("*", "/", "**"):
        return Expression(text, expected, ulps=64 if symbol == "**" else 4, signed_zero=False)
    return Expression(text, expected, ulps=2 if symbol == "**" else 0)


def binary_expressions(*types):
    return [binary_expression(symbol, types) for symbol in BINARY] + [
        Expression("divmod(a, b)[0]", lambda a, b: apply_operator(divmod, a, b)[0]),
        Expression("divmod(a, b)[1]", lambda a, b: apply_operator(divmod, a, b)[1]),
    ]


def unary_expressions(cls):
    return [
        Expression("-a", partial(apply_operator, operator.neg)),
        Expression("+a", partial(apply_operator, operator.pos)),
        Expression("~a", partial(apply_operator, operator.invert)),
        Expression("abs(a)", partial(apply_operator, abs), ulps=2 if is_complex(cls) else 0),
        Expression("not a", operator.not_),
        Expression("a.real", lambda a: a.real),
        Expression("a.imag", lambda a: a.imag),
    ]


@each_backend
@pytest.mark.parametrize(("left", "right"), PAIRS, ids=spell)
def test_binary_operators(left, right, backend):
    check(backend, binary_expressions(left, right), edge_values(left), edge_values(right))


@each_backend
@pytest.mark.parametrize("cls", TYPES, ids=spell)
def test_unary_operators(cls, backend):
    check(backend, unary_expressions(cls), edge_values(cls))


@pytest.mark.sweep(one_in=2)
@each_backend
@pytest.mark.parametrize(
    ("left", "right", "uniform"),
    [(cls, cls, "ab") for cls in TYPES]
    + [(cls, int, "b") for cls in (np.int8, np.uint32, np.int64, np.uint64, np.float32, int)]
    + [(float, cls, "a") for cls in (np.int32, np.float16, np.float32, np.complex64)],
    ids=lambda each: each if isinstance(each, str) else spell(each),
)
def test_operators_on_scalar_arguments(left, right, uniform, backend):
    expressions = binary_expressions(left, right)
    check(backend, expressions, edge_values(left), edge_values(right), uniform=uniform)


@each_backend
@pytest.mark.parametrize("cls", [*INTEGERS, *FLOATS, int, float], ids=spell)
def test_operators_with_a_literal(cls, backend):
    literals = {"//": [0, 1, 2, 7, -1, -4], "%": [0, 1, 8, 7, -1, -4], "/": [0, 2, 3]}
    literals |= {"<<": [1, 8, 64], ">>": [1, 8, 64], "**": [0, 1, 2, 3, 0.5], "*": [0, -1, 0.1]}
    literals |= {"<": [0, -1, 2**63, 2**64, 0.1], "==": [-1, 2**53, 2**64 - 1, 2.0**53]}
    expressions = []
    for symbol, values in literals.items():
        for value in values:
            if kind(cls) != "u" or value >= 0 or BINARY[symbol] in COMPARISONS:
                expression = binary_expression(symbol, [cls], right=repr(value))
                expression.expected = partial(expression.expected, b=value)
                expressions.append(expression)
    check(backend, expressions, edge_values(cls))


@each_backend
def test_weak_int_to_a_constant_negative_power_is_a_float(backend):
    check(backend, [Expression("a ** -2", lambda a: a**-2, ulps=1)], [1, 2, -4, 10])


@pytest.mark.parametrize("left", TYPES, ids=spell)
def test_what_numpy_refuses_is_a_compile_error(left):
    assert any(is_refused(each, (left, float)) for each in binary_expressions(left, float))
    assert_refused(unary_expressions(left), (left,))
    for right in TYPES:
        assert_refused(binary_expressions(left, right), (left, right))


# Each gives `b` if `second`, and otherwise `a`.
MEETINGS = {
    "branch": "x = a\n    if second:\n        x = b\n    return x",
    "loop": "x = a\n    for _ in range(int(second)):\n        x = b\n    return x",
    "returns": "if second:\n        return b\n    return a",
    "conditional": "return b if second else a",
    "tuple": "return (a, b)[int(second)]",
}
TYPICAL_PAIRS = [
    (float, np.float32),
    (int, np.uint8),
    (bool, int),
    (np.int8, np.uint8),
    (np.int32, np.float32),
    (np.int64, float),
    (np.uint64, np.int8),
]


def meeting_type(left, right):
    """The type of a meeting, or None if it would turn two integers into a float."""
    dtype = np.result_type(left(1), right(1))
    if dtype.kind == "f" and {np.dtype(left).kind, np.dtype(right).kind} == {"i", "u"}:
        return None
    return type(dtype.type(1).item()) if left in WEAK and right in WEAK else dtype.type


def meeting(body):
    return prelit.function(define(f"def meet(a, b, second):\n    {body}\n")["meet"])


def assert_meets(function, left, right, results):
    expected = meeting_type(left, right)
    a, b = left(1), right(0)
    if expected is None:
        with pytest.raises(prelit.CompileError):
            function(a, b, False, backend="cpu")
        return
    actual = [function(a, b, second, backend="cpu") for second in (False, True)]
    assert [(type(each), each) for each in actual] == [(expected, each) for each in results], right


@pytest.mark.parametrize("left", TYPES, ids=spell)
def test_every_pair_of_types_meets_as_numpy_promotes(left):
    function = meeting(MEETINGS["branch"])
    for right in TYPES:
        assert_meets(function, left, right, [1, 0])


@pytest.mark.parametrize(
    ("body", "results"),
    [(body, [1, 0]) for body in MEETINGS.values()]
    + [("return min(a, b)", [0, 0]), ("return max(a, b)", [1, 1])]
    + [("return a and b", [0, 0]), ("return a or b", [1, 1])],
    ids=[*MEETINGS, "min", "max", "and", "or"],
)
def test_paths_meet_alike_everywhere(body, results):
    function = meeting(body)
    for left, right in TYPICAL_PAIRS:
        assert_meets(function, left, right, results)


def test_an_integer_that_a_float_would_round_does_not_become_one():
    function = meeting(MEETINGS["branch"])
    assert function(0.5, np.int64(2**53), True) == 2**53
    with pytest.raises(OverflowError):
        function(0.5, np.int64(2**53 + 1), True)


@pytest.mark.parametrize(
    "other", [np.zeros(3), (1, 2), np.uint64(1)], ids=["array", "tuple", "uint64"]
)
def test_a_refused_meeting_shows_both_lines(other):
    with pytest.raises(prelit.CompileError) as caught:
        meeting(MEETINGS["branch"])(np.int8(1), other, False, backend="cpu")
    assert "x = a" in str(caught.value)
    assert "x = b" in str(caught.value)


def test_straight_line_code_and_constant_branches_are_no_meetings():
    function = meeting("x = a\n    x = (x, b)\n    if second:\n        x = b\n    return x")
    big = np.int64(2**53 + 1)
    assert function(0.5, big, prelit.Val(False), backend="cpu") == (0.5, big)
    result = function(0.5, big, prelit.Val(True), backend="cpu")
    assert (type(result), result) == (np.int64, big)


def test_a_weak_accumulator_takes_the_dtype_of_the_data_and_is_remarked_on():
    @prelit.kernel
    def total(out, data):
        accumulator = 0.0
        for value in data:
            accumulator += value
        out[0] = accumulator

    for dtype, expected, remarks in [(np.float32, 2**24, 1), (np.float64, 2**24 + 2, 0)]:
        out, data = np.zeros(1), np.array([2**24, 1, 1], dtype)
        total(out, data, ndrange=1, backend="cpu")
        assert out[0] == expected
        found = total.compile(out, data, ndrange=1).remarks
        assert sum(": narrow accumulator: " in remark for remark in found) == remarks


def test_the_remark_on_a_narrow_sum_names_no_hidden_variable():
    @prelit.kernel
    def total(out, data):
        out[0] = sum(value for value in data)

    data = np.ones(3, np.float32)
    remarks = total.compile(data, data, ndrange=1).remarks
    assert any("the total starts as a Python int and becomes float32" in each for each in remarks)
