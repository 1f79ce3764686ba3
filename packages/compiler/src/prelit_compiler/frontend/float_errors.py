"""Raise where Python does for floats, if a handler waits for that.

Elsewhere floats give infinity or NaN, as NumPy's do, which lets loops run without a test. But in
`try: y = math.log(x) / d`, that would skip the handler that the program relies on.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from prelit_compiler.frontend.conversions import without_none
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require, require_within_limits
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import TRUE, Value
from prelit_compiler.types.numbers import FLOAT, Number
from prelit_compiler.types.values import Typed, literal

_DIVISIONS = operator.truediv, operator.floordiv, operator.mod
#: These are infinite only at a pole, which Python calls a ValueError.
_WITH_POLES = math.log, math.log2, math.log10, math.log1p, math.atanh
_OVERFLOWING = (
    *(math.exp, math.exp2, math.expm1, math.sinh, math.cosh, math.ldexp),
    *(math.pow, math.gamma, math.lgamma),
)
_WITH_DOMAINS = (
    *(math.sqrt, math.asin, math.acos, math.acosh, math.sin, math.cos, math.tan),
    *(math.fmod, math.remainder, *_WITH_POLES, *_OVERFLOWING),
)


def check_float(frame: Frame, function: Any, arguments: Sequence[Typed], result: Typed) -> None:
    """`result` is what the function has given, without any check."""
    is_operator = result.type is FLOAT and function in (*_DIVISIONS, operator.pow, pow)
    if not is_operator and function not in _WITH_DOMAINS:
        return
    arguments = [without_none(frame, each) for each in arguments]
    if not all(isinstance(each.type, Number) for each in arguments):
        return
    ir = frame.ir

    def holds(test: Any, *operands: Typed) -> Value:
        return frame.apply(test, *operands).leaf

    def both(*conditions: Value) -> Value:
        return reduce(partial(ir.binary, op.AND), conditions, TRUE)

    def refuse(condition: Value, exception: type, problem: str) -> None:
        require(frame, ir.invert(condition), exception, problem)

    if function in _DIVISIONS:
        return refuse(holds(operator.not_, arguments[1]), ZeroDivisionError, "division by zero")
    if function is math.log and len(arguments) == 2:  # it is the quotient of two logarithms
        for each in arguments:
            refuse(holds(operator.le, each, literal(0)), ValueError, "math domain error")
        is_base_one = holds(operator.eq, arguments[1], literal(1))
        return refuse(is_base_one, ZeroDivisionError, "division by zero")
    has_no_nan = both(*(ir.invert(holds(math.isnan, each)) for each in arguments))
    is_finite = both(*(holds(math.isfinite, each) for each in arguments))
    is_new_nan = both(has_no_nan, holds(math.isnan, result))
    is_new_infinity = both(is_finite, holds(math.isinf, result))
    at_zero = both(is_new_infinity, holds(operator.not_, arguments[0]))
    if is_operator:
        require_within_limits(frame, ir.invert(is_new_nan), ValueError, "this power is complex")
        refuse(at_zero, ZeroDivisionError, "zero to a negative power")
        return refuse(is_new_infinity, OverflowError, "this power is out of range")
    at_pole = is_new_infinity if function in _WITH_POLES else at_zero
    if function is math.lgamma:
        at_pole = both(is_new_infinity, holds(operator.le, arguments[0], literal(0)))
    refuse(ir.binary(op.OR, is_new_nan, at_pole), ValueError, "math domain error")
    if function in _OVERFLOWING and result.leaf.type == FLOAT.scalar:  # Python computes in that
        refuse(is_new_infinity, OverflowError, "math range error")
