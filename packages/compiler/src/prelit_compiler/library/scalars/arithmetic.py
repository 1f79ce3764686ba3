"""Operators and NumPy's ufuncs on numbers."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from prelit_compiler.frontend import unions
from prelit_compiler.frontend.conversions import (
    cast,
    common_number,
    common_time,
    number_type,
    promote,
    select,
)
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, method, no_method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.despecialised import Despecialised, NeedsConstant, require_constant
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.library.scalars import complex_routines as complexes
from prelit_compiler.library.scalars import float_routines as floats
from prelit_compiler.library.scalars import integer_routines as integers
from prelit_compiler.library.scalars import python_int_routines
from prelit_compiler.library.scalars.casts import as_int64
from prelit_compiler.library.scalars.promotion import resolve
from prelit_compiler.library.scalars.python_ints import (
    compute_exactly,
    inherit_mixed,
    require_divisor,
)
from prelit_compiler.types.numbers import FLOAT, INT, NUMBERS, Number, Time
from prelit_compiler.types.values import Typed, compound, literal

#: The rule of a function that returns its operand.
SAME = object()
_UNROLLED_POWER = 8
_WIDE_HALF = NUMBERS["float32"]


@intrinsic
def _complex_inverse(frame: Frame, name: Typed, z: Typed) -> Typed:
    return frame.apply(getattr(import_module(f"{__package__}.complex_inverses"), name.object), z)


# For each ufunc and the kinds of its loop: an opcode, a C function, a routine, or SAME.
RULES: dict[str, dict[str, Any]] = {
    "add": {"b": op.OR, "iuf": op.ADD, "c": complexes.add},
    "subtract": {"iuf": op.SUBTRACT, "c": complexes.subtract},
    "multiply": {"b": op.AND, "iuf": op.MULTIPLY, "c": complexes.multiply},
    "divide": {"f": op.DIVIDE, "c": complexes.divide},
    "floor_divide": {"iu": op.FLOOR_DIVIDE, "f": floats.floor_divide},
    "remainder": {"iu": op.MODULO, "f": floats.remainder},
    "divmod": {"iu": integers.divide_with_remainder, "f": floats.divide_with_remainder},
    "fmod": {"iu": integers.truncated_remainder, "f": "fmod"},
    "power": {"iu": python_int_routines.power, "f": "pow", "c": complexes.power},
    "float_power": {"f": "pow", "c": complexes.power},
    "negative": {"iuf": op.NEGATE, "c": complexes.negative},
    "positive": {"iufc": SAME},
    "conjugate": {"iuf": SAME, "c": complexes.conjugate},
    "absolute": {"bu": SAME, "i": integers.absolute, "f": "fabs", "c": complexes.absolute},
    "sign": {"iuf": floats.sign, "c": complexes.sign},
    "square": {"iufc": floats.square},
    "reciprocal": {"iu": integers.reciprocal, "fc": floats.reciprocal},
    "bitwise_and": {"biu": op.AND},
    "bitwise_or": {"biu": op.OR},
    "bitwise_xor": {"biu": op.XOR},
    "invert": {"biu": integers.invert},
    "left_shift": {"iu": op.SHIFT_LEFT},
    "right_shift": {"iu": op.SHIFT_RIGHT},
    "bitwise_count": {"iu": integers.bit_count},
    "gcd": {"iu": integers.gcd},
    "lcm": {"iu": integers.lcm},
    "minimum": {"b": op.AND, "iu": op.MINIMUM, "fc": floats.minimum},
    "maximum": {"b": op.OR, "iu": op.MAXIMUM, "fc": floats.maximum},
    "fmin": {"b": op.AND, "iu": op.MINIMUM, "fc": floats.minimum_number},
    "fmax": {"b": op.OR, "iu": op.MAXIMUM, "fc": floats.maximum_number},
    "isnan": {"biufc": floats.is_nan},
    "isinf": {"biu": floats.is_nan, "f": floats.is_infinite, "c": complexes.is_infinite},
    "isfinite": {"biu": integers.always, "f": floats.is_finite, "c": complexes.is_finite},
    "logical_not": {"biufc": integers.logical_not},
    "logical_and": {"biufc": integers.logical_and},
    "logical_or": {"biufc": integers.logical_or},
    "logical_xor": {"biufc": integers.logical_xor},
    **{name: {"biu": SAME, "f": name} for name in ("floor", "ceil", "trunc")},
    **{
        name: {"f": name, "c": partial(complexes.from_library, "c" + name)}
        for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    **{
        name: {"f": name, "c": getattr(complexes, name)}
        for name in ("exp2", "expm1", "log10", "log1p", "log2", "rint")
    },
    **{
        name: {"f": name.replace("arc", "a"), "c": partial(_complex_inverse, name)}
        for name in ("arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh")
    },
    **{name: {"f": name} for name in ("cbrt", "copysign", "fabs", "hypot")},
    "arctan2": {"f": "atan2"},
    **{
        name: {"f": getattr(floats, name)}
        for name in (
            *("degrees", "radians", "frexp", "ldexp", "modf", "heaviside", "logaddexp"),
            *("logaddexp2", "nextafter", "signbit", "spacing"),
        )
    },
    "rad2deg": {"f": floats.degrees},
    "deg2rad": {"f": floats.radians},
}
# These depend on the spacing of the numbers, so float16 cannot be computed as float32.
_KEEP_HALF = ("nextafter", "spacing")
_OPERATORS = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "pow": "power",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "neg": "negative",
    "pos": "positive",
    "and_": "bitwise_and",
    "or_": "bitwise_or",
    "xor": "bitwise_xor",
    "invert": "invert",
    "lshift": "left_shift",
    "rshift": "right_shift",
    "abs": "absolute",
    "inv": "invert",
}


def compute(
    frame: Frame, name: str, operands: Sequence[Typed], results: Sequence[Number]
) -> Typed | None:
    """Apply the rule for a ufunc to operands that have its loop's types."""
    kind = operands[0].kind
    rule = next((rule for kinds, rule in RULES[name].items() if kind in kinds), None)
    if rule is None:
        return None
    if name not in _KEEP_HALF:
        operands = [
            cast(frame, each, _WIDE_HALF) if each.type is NUMBERS["float16"] else each
            for each in operands
        ]
    result = apply_rule(frame, rule, operands)
    if len(results) == 1:
        return cast(frame, result, results[0])
    return compound("tuple", list(map(partial(cast, frame), result.members, results)))


def apply_rule(frame: Frame, rule: Any, operands: Sequence[Typed]) -> Typed:
    """`rule` is an opcode, the name of a C function, a routine, or SAME."""
    leaves = [operand.leaf for operand in operands]
    if isinstance(rule, Opcode):
        return Typed(operands[0].type, [frame.ir.emit(rule, leaves[0].type, leaves)])
    if rule is SAME:
        return operands[0]
    if isinstance(rule, str):
        return Typed(operands[0].type, [frame.ir.math(rule, *leaves)])
    if isinstance(rule, partial):
        return frame.apply(rule.func, *map(literal, rule.args), *operands)
    return frame.apply(rule, *operands)


def _elementwise(function: Any, name: str, frame: Frame, /, *operands: Typed) -> Typed:
    if (
        name == "power"
        and len(operands) == 2
        and (result := _small_power(frame, function, *operands))
    ):
        return result
    types = resolve(frame, function, getattr(np, name), operands)
    results = types[len(operands) :]
    if frame.dialect is Dialect.PYTHON:
        if not (isinstance(function, np.ufunc) and results[0].kind == "b"):
            results = [inherit_mixed(number, operands) for number in results]
        is_exact = results[0] is INT or results[0].mixed
        if is_exact and (exact := compute_exactly(frame, name, operands, results[0])):
            return exact
        if name == "divide" and results[0].weak and all(each.is_integer() for each in operands):
            require_divisor(frame, operands[1])
    promoted = list(map(partial(promote, frame), operands, types))
    result = compute(frame, name, promoted, results)
    if result is None:
        raise no_method(frame, function, operands)
    return result


def _small_power(frame: Frame, function: Any, base: Typed, exponent: Typed) -> Typed | None:
    if isinstance(exponent.type, Number) and isinstance(exponent.leaf, Despecialised):
        return _power_of_data(frame, function, base, exponent)
    power = exponent.constant
    if power is None:
        return None
    number = resolve(frame, function, np.power, [base, exponent])[0]
    if number is INT and power < 0:
        require_divisor(frame, base, "0 cannot be raised to a negative power")
        return frame.apply(function, cast(frame, base, FLOAT), exponent)
    if power != 2 and not (number.kind in "iu" and 0 < power <= _UNROLLED_POWER):
        return None
    if number is not INT:
        base = promote(frame, base, inherit_mixed(number, [base, exponent]))
    elif base.kind == "b":
        base = cast(frame, base, INT)
    result = base
    for _ in range(int(power) - 1):
        result = frame.apply(operator.mul, result, base)
    return result


def _power_of_data(frame: Frame, function: Any, base: Typed, exponent: Typed) -> Typed:
    """Square by multiplying, as for a constant exponent: `pow` may round differently."""
    number = resolve(frame, function, np.power, [base, exponent])[0]
    if number.kind != "f":
        raise NeedsConstant
    base, is_two = promote(frame, base, number), frame.apply(operator.eq, exponent, literal(2))
    general = compute(frame, "power", [base, promote(frame, exponent, number)], [number])
    assert general is not None
    return select(frame, is_two.leaf, frame.apply(operator.mul, base, base), general)


for _name in RULES:
    method(getattr(np, _name))(partial(_elementwise, getattr(np, _name), _name))
for _function, _name in [
    *((getattr(operator, function), name) for function, name in _OPERATORS.items()),
    (abs, "absolute"),
    (divmod, "divmod"),
]:
    method(_function)(partial(_elementwise, _function, _name))


@method(pow)
def _pow(frame: Frame, base: Typed, exp: Typed, mod: Typed | None = None) -> Typed:
    if mod is None or mod.object is None:
        return frame.apply(operator.pow, base, exp)
    operands = [as_int64(frame, each) for each in (base, exp, mod)]
    return frame.apply(integers.modular_power, *operands)


@method(round)
def _round(frame: Frame, number: Typed, ndigits: Typed | None = None) -> Typed:
    type_ = number_type(frame, number)
    if type_.kind == "c":
        raise no_method(frame, round, [number])
    if ndigits is None or ndigits.object is None:
        return frame.apply(int, _round_to(frame, number, literal(0)))
    return _round_to(frame, frame.apply(int, number) if type_.kind == "b" else number, ndigits)


@intrinsic
def round_number(frame: Frame, a: Typed, decimals: Typed | None = None) -> Typed:
    if a.kind == "b":
        return frame.apply(np.rint, a)
    return _round_to(frame, frame.apply(np.positive, a), decimals or literal(0))


def _round_to(frame: Frame, number: Typed, digits: Typed) -> Typed:
    type_ = number_type(frame, number)
    digits = as_int64(frame, digits)
    if type_.kind == "c":
        return frame.apply(complexes.round_parts, number, digits)
    require_constant(digits.leaf)
    if digits.constant == 0:
        return compute(frame, "rint", [number], [type_]) or number
    if type_.kind == "f":
        return frame.apply(
            floats.round_exactly if type_.weak else floats.round_scaled, number, digits
        )
    if type_.weak or type_.mixed:
        rounded = frame.apply(python_int_routines.round_digits, as_int64(frame, number), digits)
        return rounded if type_.weak else promote(frame, rounded, type_)
    return cast(frame, frame.apply(integers.round_digits, number, digits), type_)


@intrinsic
def choose_number(frame: Frame, condition: Typed, x: Typed, y: Typed, /) -> Typed:
    numbers = number_type(frame, x), number_type(frame, y)
    has_time = any(isinstance(each, Time) for each in numbers)
    common = common_time(*numbers) if has_time else common_number(*numbers)
    if common is None:
        raise no_method(frame, np.where, [x, y])
    strong = NUMBERS["bool_" if common.kind == "b" else common.dtype.name]
    strong = strong if strong.kind == "b" else inherit_mixed(strong, [x, y])
    holds = frame.apply(operator.truth, condition).leaf
    return select(frame, holds, promote(frame, x, strong), promote(frame, y, strong))


@intrinsic
def clip_number(frame: Frame, a: Typed, a_min: Typed, a_max: Typed) -> Typed:
    if number_type(frame, a).weak:
        a = frame.apply(number_type(frame, a).dtype.type, a)
    for function, bound in ((np.maximum, a_min), (np.minimum, a_max)):
        a = _bounded(frame, function, a, bound)
    return a


def _bounded(frame: Frame, function: np.ufunc, a: Typed, bound: Typed) -> Typed:
    if bound.object is None:
        return a
    if bound.kind != "union":
        return frame.apply(function, a, _within_range(frame, function, bound, a))
    result = unions.for_each(frame, bound, partial(_bounded, frame, function, a))
    if number_type(frame, result).dtype != number_type(frame, a).dtype:
        problem = "the dtype of this result depends on whether a bound is None"
        raise frame.error(problem, "test it with `is None` first")
    return result


def _within_range(frame: Frame, function: np.ufunc, bound: Typed, a: Typed) -> Typed:
    """A Python int that clips no value of an integer dtype need not fit it."""
    if bound.type is not INT or a.kind not in "iu":
        return bound
    ir, limits = frame.ir, np.iinfo(number_type(frame, a).dtype)
    if function is np.maximum:
        return Typed(INT, [ir.binary(op.MAXIMUM, bound.leaf, limits.min)])
    return Typed(INT, [ir.binary(op.MINIMUM, bound.leaf, min(limits.max, np.iinfo(np.int64).max))])
