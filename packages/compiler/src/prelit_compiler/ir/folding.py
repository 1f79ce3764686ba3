"""Work out operations whose result is known without running them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from prelit_compiler.ir.nodes import Constant, Scalar, Value, integer_range

_ON_ANY_NUMBER: dict[str, Callable[..., Any]] = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "negate": operator.neg,
    # Python's floats are wide enough that rounding their result again is exact for narrower ones.
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": lambda a, b: a / b if b else None,
}
_ON_INTEGERS: dict[str, Callable[..., Any]] = {
    "floor_divide": lambda a, b: a // b if b else 0,
    "modulo": lambda a, b: a % b if b else 0,
    "minimum": min,
    "maximum": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shift_left": lambda a, b: a << b if 0 <= b < 64 else 0,
    "shift_right": lambda a, b: a >> (b if 0 <= b < 64 else 64),
}
# The constant that leaves the other operand as it is, and whether it may also stand first.
_NEUTRAL = {
    "add": (0, True),
    "subtract": (0, False),
    "multiply": (1, True),
    "floor_divide": (1, False),
    "or": (0, True),
    "xor": (0, True),
}


def make_constant(scalar: Scalar, number: Any) -> Constant:
    """Convert a Python number as the `convert` operation would."""
    if scalar.kind == "b":
        return Constant(scalar, bool(number))
    if scalar.kind == "f":
        if scalar.bits == 64:
            return Constant(scalar, float(number))
        with np.errstate(all="ignore"):
            return Constant(scalar, float(np.array(number).astype(f"f{scalar.bits // 8}")))
    low, high = integer_range(scalar)
    if isinstance(number, float):
        return Constant(scalar, 0 if math.isnan(number) else int(min(max(number, low), high)))
    return Constant(scalar, (number - low) % (high - low + 1) + low)


def fold(opcode: str, operands: Sequence[Value], result: Scalar) -> Value | None:
    known = [operand.value for operand in operands if isinstance(operand, Constant)]
    if opcode == "convert" and operands[0].type == result:
        return operands[0]
    if opcode == "select" and operands[1] is operands[2]:
        return operands[1]
    if not known:
        return None
    if opcode == "select":
        return operands[1 if known[0] else 2] if isinstance(operands[0], Constant) else None
    if opcode == "offset":
        return operands[0] if 0 in known and not isinstance(operands[0], Constant) else None
    if len(known) == len(operands):
        if opcode == "convert":
            return make_constant(result, known[0])
        if opcode == "within":
            return Constant(result, known[1] <= known[0] <= known[2])
        rule = _ON_ANY_NUMBER.get(opcode) or _ON_INTEGERS.get(opcode)
        number = rule(*known) if rule else None
        return None if number is None else make_constant(result, number)
    if result.kind == "f" or len(operands) != 2:
        return None
    constant_first = isinstance(operands[0], Constant)
    other = operands[constant_first]
    if opcode in _NEUTRAL:
        neutral, commutes = _NEUTRAL[opcode]
        if known[0] == neutral and (commutes or not constant_first):
            return other
    if result.kind == "b" and opcode in ("and", "or"):
        return other if known[0] == (opcode == "and") else operands[not constant_first]
    return None
