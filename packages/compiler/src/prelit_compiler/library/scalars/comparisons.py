"""Compare numbers. Integers compare exactly, whatever their types."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend.conversions import cast, common_number, require_whole
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import method, no_method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import BOOL, integer_range
from prelit_compiler.library.scalars import complex_routines, float_routines
from prelit_compiler.library.scalars.promotion import resolve
from prelit_compiler.types.numbers import (
    COMPLEX,
    FLOAT,
    INT,
    NUMBERS,
    PYTHON_BOOL,
    PYTHON_INTS,
    UNSIGNED_INT,
    Number,
    as_mixed,
)
from prelit_compiler.types.values import Typed, literal

# Python's operator, NumPy's ufunc, the opcode, and whether the opcode takes the operands swapped.
COMPARISONS = (
    (operator.eq, np.equal, op.EQUAL, False),
    (operator.ne, np.not_equal, op.NOT_EQUAL, False),
    (operator.lt, np.less, op.LESS, False),
    (operator.le, np.less_equal, op.LESS_EQUAL, False),
    (operator.gt, np.greater, op.LESS, True),
    (operator.ge, np.greater_equal, op.LESS_EQUAL, True),
)
_PYTHON = {opcode: python for python, _, opcode, swapped in COMPARISONS if not swapped}
_UFUNCS = {opcode: ufunc for _, ufunc, opcode, swapped in COMPARISONS if not swapped}
_EXACT_IN_FLOAT = 1 << 53


def _compare(
    function: Any, opcode: Opcode, swapped: bool, frame: Frame, left: Typed, right: Typed, /
) -> Typed:
    if not (isinstance(left.type, Number) and isinstance(right.type, Number)):
        raise no_method(frame, function, [left, right])
    weak = left.type.weak and right.type.weak and not isinstance(function, np.ufunc)
    if weak and "c" in (left.kind, right.kind) and opcode in (op.LESS, op.LESS_EQUAL):
        raise no_method(frame, function, [left, right])
    if swapped:
        left, right = right, left
    has_int = weak and (left.type in PYTHON_INTS or right.type in PYTHON_INTS)
    if left.is_integer() and right.is_integer():
        holds = _compare_integers(frame, opcode, left, right)
    elif has_int and COMPLEX in (left.type, right.type):
        whole, other = (left, right) if right.type is COMPLEX else (right, left)
        holds = frame.apply(complex_routines.equals_integer, other, whole).leaf
        holds = holds if opcode is op.EQUAL else frame.ir.invert(holds)
    elif has_int and not _converts_safely(left, right):
        holds = _compare_int_with_float(frame, opcode, left, right)
    else:
        ufunc = _UFUNCS[opcode]
        number = resolve(frame, None if weak else ufunc, ufunc, [left, right])[0]
        number = NUMBERS["float32"] if number is NUMBERS["float16"] else number
        common = common_number(left.type, right.type)  # type: ignore[arg-type]
        operands = [cast(frame, cast(frame, each, common), number) for each in (left, right)]
        if number.kind == "c":
            holds = frame.apply(getattr(complex_routines, ufunc.__name__), *operands).leaf
        else:
            holds = frame.ir.binary(opcode, operands[0].leaf, operands[1].leaf)
    if weak:
        return Typed(PYTHON_BOOL, [holds])
    may_be_pythons = not isinstance(function, np.ufunc) and all(
        each.weak or each.mixed for each in (left.type, right.type) if isinstance(each, Number)
    )
    return Typed(as_mixed(NUMBERS["bool_"]) if may_be_pythons else NUMBERS["bool_"], [holds])


def _as_numpy(value: Typed) -> Typed:
    """A Python int as the NumPy integer that has its bits and its range."""
    name = {INT: "int64", UNSIGNED_INT: "uint64"}.get(value.type)  # type: ignore[call-overload]
    return Typed(NUMBERS[name], value.leaves) if name else value


def _converts_safely(*operands: Typed) -> bool:
    return any(x.constant is not None and abs(x.constant) < _EXACT_IN_FLOAT for x in operands)


def _compare_int_with_float(frame: Frame, opcode: Opcode, left: Typed, right: Typed) -> Value:
    whole, real = (left, right) if right.type is FLOAT else (right, left)
    rounded = cast(frame, whole, FLOAT)
    # Where the rounded int equals the float, its rounding error decides.
    if whole.constant is None:
        error = frame.apply(float_routines.rounding_error, _as_numpy(whole))
    else:
        error = literal(float(whole.constant - int(rounded.constant)))

    def compare(of_int: Typed, of_float: Typed) -> Value:
        first, second = (of_int, of_float) if whole is left else (of_float, of_int)
        return frame.ir.binary(opcode, first.leaf, second.leaf)

    by_error, by_value = compare(error, literal(0.0)), compare(rounded, real)
    return frame.ir.select(frame.ir.binary(op.EQUAL, rounded.leaf, real.leaf), by_error, by_value)


def _compare_integers(frame: Frame, opcode: Opcode, left: Typed, right: Typed) -> Value:
    ir, python = frame.ir, _PYTHON[opcode]
    if left.constant is not None or right.constant is not None:
        known, other = (left, right) if left.constant is not None else (right, left)
        low, high = integer_range(other.leaf.type)
        if other.constant is not None or not low <= known.constant <= high:
            require_whole(frame, other)
            return Constant(BOOL, python(left.constant or 0, right.constant or 0))
        return ir.binary(opcode, *(known.constant if x is known else x.leaf for x in (left, right)))
    first, second = (_as_numpy(each).type for each in (left, right))
    common = common_number(first, second)  # type: ignore[arg-type]
    # NumPy's common type of uint64 and a signed integer is a float, which would round.
    signs_differ = common.kind == "f"
    common = NUMBERS["uint64"] if signs_differ else common
    holds = ir.binary(opcode, cast(frame, left, common).leaf, cast(frame, right, common).leaf)
    if not signs_differ:
        return holds
    signed, if_negative = (left, python(-1, 0)) if left.kind == "i" else (right, python(0, -1))
    return ir.select(ir.binary(op.LESS, signed.leaf, 0), if_negative, holds)


for _python, _numpy, _opcode, _swapped in COMPARISONS:
    for _function in (_python, _numpy):
        method(_function, np.generic, np.generic)(partial(_compare, _function, _opcode, _swapped))
