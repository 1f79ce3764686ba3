"""Folding gives what running would."""

import itertools
import math

import numpy as np
import pytest

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.folding import fold, make_constant
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.ir.scalars import BOOL, FLOAT32, INT64, Scalar

INTEGER_OPERATIONS = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "floor_divide")},
    "modulo": np.mod,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shift_left": np.left_shift,
    "shift_right": np.right_shift,
}


def scalar_of(dtype):
    kind, bits = np.dtype(dtype).kind, 8 * np.dtype(dtype).itemsize
    return Scalar(f"{kind}{bits}", kind, bits)


def assert_folds_as(function, opcode, dtype, numbers):
    scalar = scalar_of(dtype)
    for pair in itertools.product(map(dtype, numbers), repeat=2):
        with np.errstate(all="ignore"):
            expected = function(*pair).item()
        folded = fold(op.OPCODES[opcode], [Constant(scalar, each.item()) for each in pair], scalar)
        assert repr(folded.value) == repr(expected), (opcode, pair)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.uint64])
def test_integers_fold_as_numpy_computes(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    numbers = [n for n in (low, -7, -1, 0, 1, 3, 8, 64, high) if n >= low]
    for opcode, function in INTEGER_OPERATIONS.items():
        assert_folds_as(function, opcode, dtype, numbers)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_fold_to_numpys_bits(dtype):
    numbers = [0.1, -3.0, 1e-40, 3e38, math.inf, math.nan]
    assert_folds_as(np.divide, "divide", dtype, numbers)
    for opcode in ("add", "subtract", "multiply"):
        assert_folds_as(getattr(np, opcode), opcode, dtype, [*numbers, 0.0, -0.0])


@pytest.mark.parametrize(
    ("number", "expected"), [(200, -56), (200.0, 127), (-math.inf, -128), (-1.9, -1), (math.nan, 0)]
)
def test_integers_wrap_and_floats_saturate(number, expected):
    assert make_constant(scalar_of(np.int8), number).value == expected


def test_a_neutral_operand_goes_only_where_it_is_neutral():
    n, x, zero = Value(INT64), Value(FLOAT32), Constant(INT64, 0)
    assert fold(op.ADD, [zero, n], INT64) is n
    assert fold(op.SUBTRACT, [n, zero], INT64) is n
    assert fold(op.SUBTRACT, [zero, n], INT64) is None
    assert fold(op.FLOOR_DIVIDE, [Constant(INT64, 1), n], INT64) is None
    assert fold(op.ADD, [x, Constant(FLOAT32, 0.0)], FLOAT32) is None  # -0.0 + 0.0 is 0.0


def test_a_known_truth_decides():
    flag, a, b = Value(BOOL), Value(INT64), Value(INT64)
    true, false = Constant(BOOL, True), Constant(BOOL, False)
    assert fold(op.AND, [flag, true], BOOL) is flag
    assert fold(op.AND, [flag, false], BOOL) is false
    assert fold(op.OR, [true, flag], BOOL) is true
    assert fold(op.SELECT, [false, a, b], INT64) is b
    assert fold(op.SELECT, [flag, Constant(INT64, 1), b], INT64) is None
