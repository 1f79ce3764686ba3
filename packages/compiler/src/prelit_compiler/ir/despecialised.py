"""Follow a captured number that goes as data through the front end.

A captured number is a constant until it changes; see `frontend.changes`. Constants decide things:
a branch on one drops the other arm and its types, and arithmetic on Python ints is exact at any
size. So whatever a constant would have made constant is marked as `Despecialised`, and where that
could alter a type, a result or an error, the front end gives up and the number stays a constant.
"""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Constant, Value
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import BOOL, Scalar

#: A size beyond that of any machine integer.
_TOO_MANY_BITS = 65
_NEVER_FOLDED = (op.BITCAST, op.BORROW, op.MATH, op.OFFSET)


class Despecialised(Value):
    """Data that could have been a constant. As one, an integer's size would be below 2**bits."""

    __slots__ = ("bits",)

    def __init__(self, type_: Scalar, bits: int) -> None:
        self.type = type_
        self.bits = 1 if type_ == BOOL else min(bits, _TOO_MANY_BITS)


class NeedsConstant(Exception):
    """The kernel's meaning depends on the value of a number that was to go as data."""


def require_constant(*values: Value) -> None:
    """Give up if all of these could have been constants, and one is not."""
    if any(isinstance(each, Despecialised) for each in values) and all(
        map(_could_be_constant, values)
    ):
        raise NeedsConstant


def copy_of(value: Value) -> Value:
    """A new value for the same number, on the other side of a call."""
    return (
        Despecialised(value.type, value.bits)
        if isinstance(value, Despecialised)
        else Value(value.type)
    )


def result_of(opcode: Opcode, operands: Sequence[Value], result: Scalar) -> Value:
    """The result of a pure operation that has a despecialised operand."""
    known = [each for each in operands if _could_be_constant(each)]
    if opcode is op.SELECT:
        folds = _could_be_constant(operands[0]) and len(known) > 1
    else:  # `x and False` folds whatever x is
        folds = len(known) == len(operands) or (result == BOOL and opcode in (op.AND, op.OR))
    if not folds or opcode in _NEVER_FOLDED:
        return Value(result)
    return Despecialised(result, _bits_of_result(opcode, known))


def merged(values: Sequence[Value], is_choice_despecialised: bool) -> Value:
    """The value where paths meet. If such a number chooses the path, one constant is enough."""
    known = [each for each in values if _could_be_constant(each)]
    are_all_known = len(known) == len(values) and any(isinstance(x, Despecialised) for x in known)
    if known and (is_choice_despecialised or are_all_known):
        return Despecialised(values[0].type, max(map(bits_of, known)))
    return Value(values[0].type)


def bits_of(value: Value) -> int:
    """Bound the size that a value would have as a constant; 0 if it could not be one."""
    if isinstance(value, Constant) and value.type.kind != "f":
        return abs(int(value.value)).bit_length()
    return value.bits if isinstance(value, Despecialised) else 0


def _could_be_constant(value: Value) -> bool:
    return isinstance(value, Constant | Despecialised)


def _bits_of_result(opcode: Opcode, operands: Sequence[Value]) -> int:
    first, last = operands[0], operands[-1]
    sizes = list(map(bits_of, operands))
    if opcode is op.CONVERT:
        return _TOO_MANY_BITS if first.type.kind == "f" else min(sizes[0], first.type.bits)
    if opcode is op.MULTIPLY:
        return sum(sizes)
    if opcode is op.SHIFT_LEFT:
        return sizes[0] + int(abs(last.value) if isinstance(last, Constant) else 2 ** sizes[1])
    if opcode is op.MODULO or (opcode is op.AND and isinstance(last, Constant) and last.value >= 0):
        return sizes[-1]
    if opcode in (op.FLOOR_DIVIDE, op.SHIFT_RIGHT, op.NEGATE):
        return sizes[0]
    return max(sizes) + (opcode not in (op.MINIMUM, op.MAXIMUM, op.SELECT))
