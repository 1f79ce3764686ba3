"""Members of IntEnum and IntFlag classes, which act as ints in all but a few operations."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from enum import Enum
from functools import reduce
from typing import Any

import numpy as np

from prelit_abi.library_names import library_name, standard_member
from prelit_compiler.frontend.conversions import as_number, cast, select
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.objects import classes
from prelit_compiler.frontend.objects.special_methods import special_names
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.folding import make_constant
from prelit_compiler.ir.nodes import Value
from prelit_compiler.ir.scalars import OBJECT
from prelit_compiler.types.heap import Items, Mutable
from prelit_compiler.types.numbers import INT, NUMBERS, Number
from prelit_compiler.types.objects import Member
from prelit_compiler.types.values import Typed, weak_bool

# These look at the member itself, or pass it on.
_KEEPING = (
    operator.is_,
    operator.is_not,
    operator.not_,
    bool,
    isinstance,
    type,
    *(print, str, repr, ascii, format),
    sum,
    math.prod,
)
_COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
_BITWISE = {operator.and_: "and", operator.or_: "or", operator.xor: "xor"}
_EXACT_IN_ANY_FLOAT = 2048


def apply_to_members(frame: Frame, function: Any, arguments: Sequence[Typed]) -> Typed | None:
    """Return the result of an operation in which members are more than ints."""
    member = next((each.type for each in arguments if isinstance(each.type, Member)), None)
    if member is None or not _takes_numbers(function, arguments):
        return None
    for each in arguments:
        if isinstance(each.type, Member):
            _require_standard(frame, each.type.cls, function)
    are_alike = all(each.type == member for each in arguments)
    if (function is min or function is max) and are_alike and len(arguments) > 1:
        return reduce(lambda best, other: _better(frame, function, best, other), arguments)
    if function is operator.invert and member.all_bits is not None:
        return _flag(frame, member, frame.apply(function, as_number(arguments[0])).leaf, False)
    if len(arguments) != 2:
        return None
    left, right = arguments
    if function is operator.contains and are_alike and member.all_bits is not None:
        shared = frame.ir.binary(op.AND, left.leaf, right.leaf)
        return weak_bool(frame.ir.binary(op.EQUAL, shared, right.leaf))
    # A flag takes over from a plain int on its left, but not from a bool or another class's member.
    flag, other = (right, left) if left.type is INT else (left, right)
    if function in _BITWISE and isinstance(flag.type, Member) and flag.type.all_bits is not None:
        other = as_number(other)
        if isinstance(other.type, Number) and other.type.weak and other.kind in "ib":
            bits = frame.apply(function, as_number(flag), other)
            return _flag(frame, flag.type, bits.leaf, are_alike)
    return None


def as_operands(frame: Frame, function: Any, arguments: Sequence[Typed]) -> Sequence[Typed]:
    """Turn members into the numbers that a built-in function takes them for."""
    has_members = any(isinstance(each.type, Member) for each in arguments)
    if not has_members or not _takes_numbers(function, arguments):
        return arguments
    is_strong = _is_strong_in(function, arguments)

    def convert(value: Typed) -> Typed:
        number = as_number(value)
        is_small = number.constant is not None and abs(number.constant) <= _EXACT_IN_ANY_FLOAT
        # The answer is the same, and a float32 is spared a conversion to float64.
        if value is number or not is_strong or (function in _COMPARISONS and is_small):
            return number
        return cast(frame, number, NUMBERS["int64"])

    return list(map(convert, arguments))


def _is_strong_in(function: Any, arguments: Sequence[Typed]) -> bool:
    """NumPy promotes a subclass of int as it does an int64, and not as a Python int."""
    if isinstance(function, type) or function in (operator.getitem, operator.setitem):
        return False
    module = (library_name(function) or "").partition(":")[0]
    meets_numpy = any(isinstance(x.type, Number) and not x.type.weak for x in arguments)
    is_operator = module == "operator" or function in (divmod, pow, min, max)
    return isinstance(function, np.ufunc) or module == "numpy" or (is_operator and meets_numpy)


def _takes_numbers(function: Any, arguments: Sequence[Typed]) -> bool:
    if issubclass(arguments[0].type.cls, Mutable | Items):  # it keeps a member as it is
        return False
    if function is operator.mod and issubclass(arguments[0].type.cls, str):
        return False
    return library_name(function) is not None and not any(function is each for each in _KEEPING)


def _require_standard(frame: Frame, cls: type, function: Any) -> None:
    if function is min or function is max:
        function = operator.lt
    for name in special_names(function) or ("__int__", "__float__"):
        is_enums = (standard_member(classes.member(frame, cls, name)) or "").startswith("enum.")
        if not is_enums:
            classes.require_inherited(frame, cls, name, int, hint="use the member's .value")


def _better(frame: Frame, function: Any, best: Typed, other: Typed) -> Typed:
    operands = (other.leaf, best.leaf) if function is min else (best.leaf, other.leaf)
    return select(frame, frame.ir.binary(op.LESS, *operands), other, best)


def _flag(frame: Frame, flag: Member, bits: Value, is_of_members: bool) -> Typed:
    """A flag is never negative: it keeps the bits up to the highest that its class names."""
    assert flag.all_bits is not None
    if not is_of_members:
        if not flag.keeps_any_bits:
            problem = f"{flag} has its own rule for bits that are not its members'"
            hint = "use the flag's .value"
            raise frame.error(f"{problem}, which {frame.kind_of_code} cannot run", hint)
        ir = frame.ir
        is_in_range = ir.binary(op.LESS_EQUAL, ~flag.all_bits, bits)
        require(frame, is_in_range, ValueError, f"this negative number has bits that {flag} lacks")
        bits = ir.select(ir.binary(op.LESS, bits, 0), ir.binary(op.AND, bits, flag.all_bits), bits)
    return Typed(flag, [bits, make_constant(OBJECT, 0)])


def value_of(frame: Frame, member: Typed) -> Typed:
    """The attribute `value`."""
    cls = member.type.cls
    classes.require_inherited(frame, cls, "__getattribute__", int, object)
    classes.require_inherited(frame, cls, "value", Enum)
    return as_number(member)
