"""Arithmetic whose result is, or may be, a Python int. It is exact, or it raises.

The operations themselves wrap. Each is followed by a check, which `transforms.overflow` removes
where ranges prove it or where only the low bits of the result are used.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from prelit_compiler import limits
from prelit_compiler.frontend.conversions import (
    cast,
    check_exact,
    number_type,
    overflow_text,
    promote,
    require_whole,
    to_python_int,
)
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require, require_within_limits
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.despecialised import bits_of, require_constant
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import BOOL, INT64, UINT64, integer_range
from prelit_compiler.library.scalars import python_int_routines as routines
from prelit_compiler.types.numbers import INT, UNSIGNED_INT, Number, as_mixed
from prelit_compiler.types.values import Typed, compound, literal

_SMALLEST, _LARGEST = integer_range(INT64)
_LARGEST_UNSIGNED = integer_range(UINT64)[1]

# These tables go by the names of NumPy's ufuncs.
_IN_PYTHON: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "divmod": divmod,
    "power": operator.pow,
    "negative": operator.neg,
    "positive": operator.pos,
    "absolute": abs,
    "invert": operator.invert,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "left_shift": operator.lshift,
    "right_shift": operator.rshift,
}
_ROUTINES = {name: getattr(routines, name) for name in ("square", "gcd", "lcm", "power")}


def inherit_mixed(number: Number, operands: Sequence[Typed]) -> Number:
    """The type of a result that NumPy gives as `number`: mixed, if an operand makes it so.

    Nothing has been narrowed beside a NumPy integer of 64 bits, nor a bool beside any, so those
    results are NumPy's own.
    """
    types = [operand.type for operand in operands if isinstance(operand.type, Number)]
    mixed = [each for each in types if each.mixed]
    plain = [each for each in types if each.kind in "iu" and not (each.weak or each.mixed)]
    only_bools = all(each.kind == "b" for each in mixed)
    if not mixed or any(only_bools or each.size == 8 for each in plain):
        return number
    return as_mixed(number)


def compute_exactly(
    frame: Frame, name: str, operands: Sequence[Typed], number: Number
) -> Typed | None:
    """Compute in `number`, which is weak or mixed. None means that NumPy's rule is exact too."""
    if number.kind == "b":
        return _on_booleans(frame, name, operands, number)
    if number is INT:
        if (folded := _fold(name, operands)) is not None:
            return folded
        if name == "power":
            require_constant(*(operand.leaf for operand in operands))  # which would have folded
        if not all(map(_is_signed_word, operands)):
            for operand in operands:  # a constant may give the result another type
                require_constant(operand.leaf)
            return _on_large(frame, name, operands)
    if name not in _RULES and name not in _ROUTINES:
        return None
    promoted = [promote(frame, operand, number) for operand in operands]
    if name in _ROUTINES:
        return frame.apply(_ROUTINES[name], *promoted)
    return _RULES[name](frame, *promoted)


def require_divisor(frame: Frame, divisor: Typed, problem: str = "division by zero") -> None:
    require(frame, frame.apply(operator.truth, divisor).leaf, ZeroDivisionError, problem)


def _fold(name: str, operands: Sequence[Typed]) -> Typed | None:
    """Constants keep their value at any size up to the limit. A failure is left to the launch."""
    values = [operand.constant for operand in operands]
    if None in values:
        return None
    values = list(map(int, values))
    if name in ("power", "left_shift"):
        growth = abs(values[0]).bit_length() - 1 if name == "power" else 1
        if values[1] < 0 or growth * values[1] > limits.CONSTANT_BITS:
            return None
    try:
        result = _IN_PYTHON[name](*values)
    except (ZeroDivisionError, ValueError):
        return None
    is_too_large = name == "multiply" and result.bit_length() > limits.CONSTANT_BITS
    return None if is_too_large else literal(result)


def _on_booleans(
    frame: Frame, name: str, operands: Sequence[Typed], number: Number
) -> Typed | None:
    """Python's bools are ints, where NumPy's `+` and `~` are `or` and `not`."""
    if name == "invert":
        hint = "use `not`, or convert it with int() or np.bool_()"
        raise frame.error("`~` differs on Python's bool and NumPy's, and this may be either", hint)
    if name == "add":
        both = frame.ir.binary(op.AND, *(operand.leaf for operand in operands))
        problem = "True + True is 2 in Python and True in NumPy; use `or`, or convert with int()"
        require_within_limits(frame, frame.ir.invert(both), OverflowError, problem)
    return None


# Operands of one type


def _checked(frame: Frame, opcode: Opcode, left: Typed, right: Typed) -> Typed:
    ir, leaves = frame.ir, [left.leaf, right.leaf]
    result = Typed(left.type, [ir.emit(opcode, left.leaf.type, leaves, Mark.EXACT)])
    if result.leaf in leaves:  # as in x + 0
        return result
    if result.type is INT and bits_of(result.leaf) > 63:
        require_constant(result.leaf)  # as constants, the operands could not overflow
    return check_exact(frame, ir.emit(op.NO_OVERFLOW, BOOL, leaves, opcode), result)


def _constant(model: Typed, value: int) -> Typed:
    return Typed(model.type, [Constant(model.leaf.type, value)])


def _negative(frame: Frame, value: Typed) -> Typed:
    return _checked(frame, op.SUBTRACT, _constant(value, 0), value)


def _invert(frame: Frame, value: Typed) -> Typed:
    result = Typed(value.type, [frame.ir.binary(op.XOR, value.leaf, -1)])
    return check_exact(frame, Constant(BOOL, value.kind == "i"), result)


def _require_negatable(frame: Frame, value: Typed, unless: Value | None = None) -> None:
    """The lowest signed integer has no opposite."""
    ir, (low, high) = frame.ir, integer_range(value.leaf.type)
    fits = ir.within(value.leaf, low + 1, high)
    fits = fits if unless is None else ir.binary(op.OR, unless, fits)
    require_within_limits(frame, fits, OverflowError, overflow_text(number_type(frame, value)))


def _absolute(frame: Frame, value: Typed) -> Typed:
    if value.kind == "u":
        return value
    _require_negatable(frame, value)
    negated = frame.ir.emit(op.NEGATE, value.leaf.type, [value.leaf])
    return Typed(value.type, [frame.ir.binary(op.MAXIMUM, value.leaf, negated)])


def _require_count(frame: Frame, count: Typed) -> None:
    is_valid = frame.ir.within(count.leaf, 0, _LARGEST_UNSIGNED)
    require(frame, is_valid, ValueError, "negative shift count")


def _shift_left(frame: Frame, value: Typed, count: Typed) -> Typed:
    _require_count(frame, count)
    return _checked(frame, op.SHIFT_LEFT, value, count)


def _shift_right(frame: Frame, value: Typed, count: Typed) -> Typed:
    _require_count(frame, count)
    return Typed(value.type, [frame.ir.binary(op.SHIFT_RIGHT, value.leaf, count.leaf)])


def _quotient(frame: Frame, dividend: Typed, divisor: Typed) -> Typed:
    require_divisor(frame, divisor, "integer division by zero")
    if dividend.kind == "i":
        _require_negatable(frame, dividend, unless=frame.ir.binary(op.NOT_EQUAL, divisor.leaf, -1))
    return Typed(dividend.type, [frame.ir.binary(op.FLOOR_DIVIDE, dividend.leaf, divisor.leaf)])


def _remainder(frame: Frame, dividend: Typed, divisor: Typed) -> Typed:
    require_divisor(frame, divisor, "integer modulo by zero")
    return Typed(dividend.type, [frame.ir.binary(op.MODULO, dividend.leaf, divisor.leaf)])


_RULES: dict[str, Callable[..., Typed]] = {
    "add": lambda frame, a, b: _checked(frame, op.ADD, a, b),
    "subtract": lambda frame, a, b: _checked(frame, op.SUBTRACT, a, b),
    "multiply": lambda frame, a, b: _checked(frame, op.MULTIPLY, a, b),
    "negative": _negative,
    "invert": _invert,
    "absolute": _absolute,
    "left_shift": _shift_left,
    "right_shift": _shift_right,
    "floor_divide": _quotient,
    "remainder": _remainder,
    "divmod": lambda frame, a, b: compound(
        "tuple", [_quotient(frame, a, b), _remainder(frame, a, b)]
    ),
}


# Operands beyond int64: unsigned ints, and larger constants


def _is_signed_word(value: Typed) -> bool:
    return value.type is not UNSIGNED_INT and _SMALLEST <= (value.constant or 0) <= _LARGEST


def _on_large(frame: Frame, name: str, operands: Sequence[Typed]) -> Typed:
    first, last = operands[0], operands[-1]
    if name == "remainder" and (last.constant or 0) > 0 and last.constant.bit_count() == 1:
        return _mask(frame, first, literal(last.constant - 1))
    if name == "bitwise_and":
        return _mask(frame, *operands)
    if name == "positive":
        return first
    if name == "absolute":
        require_whole(frame, first)  # it may hold just the low bits of a negative int
        return first
    if name in ("add", "subtract"):
        return _sum_of_large(frame, op.ADD if name == "add" else op.SUBTRACT, first, last)
    if name in ("bitwise_or", "bitwise_xor"):
        return _from_low_bits(
            frame, op.OR if name == "bitwise_or" else op.XOR, operands, UNSIGNED_INT
        )
    if name == "multiply":
        return _from_low_bits(frame, op.MULTIPLY, operands, INT)
    if name in ("negative", "invert"):
        return _RULES[name](frame, to_python_int(frame, first))
    if name == "left_shift":
        return _shift_left(frame, to_python_int(frame, first), promote(frame, last, INT))
    if name == "power":
        return frame.apply(routines.power, to_python_int(frame, first), promote(frame, last, INT))
    if name == "right_shift":
        _require_count(frame, promote(frame, last, INT))
    result = _RULES[name](frame, *(promote(frame, operand, UNSIGNED_INT) for operand in operands))
    is_halved = name == "right_shift" and (last.constant or 0) > 0
    is_reduced = name == "remainder" and _is_signed_word(last)
    return cast(frame, result, INT) if is_halved or is_reduced else result


def _from_low_bits(
    frame: Frame, opcode: Opcode, operands: Sequence[Typed], number: Number
) -> Typed:
    """Compute on the operands' low 64 bits. The result is exact if those are all that they have."""
    left, right = (cast(frame, operand, number) for operand in operands)
    if opcode is op.MULTIPLY:
        result = _checked(frame, opcode, left, right)
    else:
        result = Typed(number, [frame.ir.binary(opcode, left.leaf, right.leaf)])
    for operand in operands:
        if operand.kind != "b":
            check_exact(frame, frame.ir.within(operand.leaf, *integer_range(number.scalar)), result)
    return result


def _mask(frame: Frame, left: Typed, right: Typed) -> Typed:
    """`left & right`, which is exact whenever either lies from 0 to 2**64 - 1."""
    other, mask = sorted((left, right), key=lambda x: (x.constant is not None, x.kind == "u"))
    # An int that may be negative stays signed: as an unsigned one, it would pass for a mask.
    is_unsigned = (mask.constant or 0) > _LARGEST or mask.kind == other.kind == "u"
    number = UNSIGNED_INT if is_unsigned else INT
    if mask.kind == "u" and not is_unsigned:
        bits = frame.ir.emit(op.CONVERT, INT64, [mask.leaf], Mark.UNSIGNED_MASK)
    else:
        bits = cast(frame, mask, number).leaf
    masked = frame.ir.binary(op.AND, cast(frame, other, number).leaf, bits)
    if mask.constant is not None and 0 <= mask.constant <= _LARGEST:
        return Typed(INT, [masked])
    result = cast(frame, Typed(number, [masked]), UNSIGNED_INT)
    if not _SMALLEST <= (mask.constant or 0) <= _LARGEST_UNSIGNED:
        # Such a mask keeps bits above the 64th, so the other must have none. These checks stay.
        promote(frame, promote(frame, other, INT), UNSIGNED_INT)
    return result


def _sum_of_large(frame: Frame, opcode: Opcode, left: Typed, right: Typed) -> Typed:
    """Add or subtract in two words, so that `h - 2**64` gives the negative int that it should."""
    ir = frame.ir
    first, second = (cast(frame, operand, UNSIGNED_INT).leaf for operand in (left, right))
    low = ir.binary(opcode, first, second)
    carry = (
        ir.binary(op.LESS, low, first) if opcode is op.ADD else ir.binary(op.LESS, first, second)
    )
    high = ir.binary(opcode, _high_word(frame, left), _high_word(frame, right))
    high = ir.binary(opcode, high, ir.convert(carry, INT64))
    result = Typed(INT, [ir.convert(low, INT64)])
    if opcode is op.SUBTRACT and (right.constant or 0) > _LARGEST_UNSIGNED:
        frame.negative_ints.add(result.leaf)
    return check_exact(frame, ir.binary(op.EQUAL, high, _high_word(frame, result)), result)


def _high_word(frame: Frame, value: Typed) -> Value:
    if value.constant is not None:  # beyond 2, no sum fits however large it is
        return Constant(INT64, min(max(value.constant >> 64, -4), 4))
    if value.type is INT:
        return frame.ir.binary(op.SHIFT_RIGHT, value.leaf, 63)
    return Constant(INT64, 0)
