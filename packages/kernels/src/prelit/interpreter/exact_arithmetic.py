"""Operators whose result is, or may be, a Python int: Python's own, as far as the result fits."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from prelit.interpreter.integers import (
    LARGEST,
    MIXED,
    PLAIN,
    Overflowed,
    exactly,
    fitted,
    width_of,
)

Operator = Callable[..., Any]

_CONSTANT_BITS = 1 << 16
_BITWISE: frozenset[Operator] = frozenset({operator.and_, operator.or_, operator.xor})
#: The low bits of their results depend on the low bits of their operands alone.
_MODULAR: frozenset[Operator] = _BITWISE.union(
    {operator.add, operator.sub, operator.mul, operator.neg, operator.pos, operator.invert}
)
#: These may leave a Python int from 2**63 to 2**64 - 1.
_UNSIGNED: frozenset[Operator] = _BITWISE.union(
    {operator.rshift, operator.mod, operator.floordiv, divmod, operator.pos, abs}
)


def compute(function: Operator, cls: type, *operands: Any) -> Any:
    """Apply an operator to integers, for a result of `cls`, which is int or mixed."""
    if function in _BITWISE and all(type(each) is bool for each in operands):
        return function(*operands)
    values = list(map(int, operands))
    if function is operator.pow:
        base, exponent = values
        if exponent < 0:
            raise ValueError("Integers to negative integer powers are not allowed.")
        if abs(base) > 1 and exponent > 64:
            return Overflowed(cls, pow(base, exponent, 1 << 64), width_of(cls))
    elif function is operator.lshift:
        number, count = values
        values = [number, min(count, 65)]  # any further shift overflows in the same way
    result = function(*values)
    may_be_unsigned = cls is int and function in _UNSIGNED and max(values) > LARGEST
    results = [
        each if may_be_unsigned and 0 <= each < 1 << 64 else fitted(each, cls)
        for each in (result if function is divmod else [result])
    ]
    return tuple(map(exactly, results)) if function is divmod else results[0]


def fold_exactly(operation: str, operands: Sequence[Any]) -> int | float | None:
    """The value of an operation on constant ints, if Python has one of a sane size."""
    if not all(type(each) in (int, bool) for each in operands):
        return None
    if operation in ("lshift", "pow"):
        growth = abs(operands[0]).bit_length() - 1 if operation == "pow" else 1
        if growth * operands[1] > _CONSTANT_BITS:
            return None
    try:
        return getattr(operator, operation)(*operands)  # type: ignore[no-any-return]
    except (ArithmeticError, TypeError, ValueError):
        return None


def on_low_bits(function: Operator, *operands: Any) -> Any:
    """Apply an operator to operands of which some have overflowed."""
    origin = next(each for each in operands if type(each) is Overflowed)
    cls, first, last = origin.cls, operands[0], operands[-1]
    allowed = (int, bool, Overflowed, *PLAIN, *(() if cls is int else MIXED))
    if not all(type(each) in allowed for each in operands):
        origin.refuse()
    width = min(each.width for each in operands if type(each) is Overflowed)
    bits = [each.bits if type(each) is Overflowed else int(each) for each in operands]
    is_power_of_two = type(last) is not Overflowed and bits[-1] > 0 and bits[-1].bit_count() == 1
    if function is operator.mod and is_power_of_two:
        return on_low_bits(operator.and_, first, bits[-1] - 1)
    if function is operator.floordiv and is_power_of_two:
        return on_low_bits(operator.rshift, first, bits[-1].bit_length() - 1)
    if function is operator.and_:
        for operand, mask in zip(operands, bits, strict=True):
            if type(operand) is not Overflowed and 0 <= mask < 1 << width:
                result = bits[0] & bits[1]
                return result if cls is int else fitted(result, cls)
    if function in _MODULAR:
        return Overflowed(cls, function(*bits), width, origin)
    if type(last) is not Overflowed and bits[-1] >= 0:
        if function is operator.pow:
            return Overflowed(cls, pow(bits[0], bits[1], 1 << width), width, origin)
        if function is operator.lshift:
            return Overflowed(cls, bits[0] << min(bits[1], width), width, origin)
        if function is operator.rshift and bits[1] < width:
            return Overflowed(cls, bits[0] >> bits[1], width - bits[1], origin)
    origin.refuse()
