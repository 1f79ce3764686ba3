"""The `math` module. Its functions keep a NumPy float's precision, and its inf and NaN."""

from __future__ import annotations

import math
from functools import partial, reduce
from typing import Any

from prelit_compiler.frontend.conversions import as_index, cast, common_number
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.iteration import items
from prelit_compiler.frontend.tables import method, no_method
from prelit_compiler.library.scalars import float_routines as floats
from prelit_compiler.library.scalars import integer_routines as integers
from prelit_compiler.library.scalars import python_int_routines
from prelit_compiler.library.scalars.arithmetic import apply_rule
from prelit_compiler.library.scalars.casts import as_int64
from prelit_compiler.types.numbers import FLOAT, INT, NUMBERS, PYTHON_BOOL, Number
from prelit_compiler.types.values import Typed, compound, literal, weak_int

_UNARY = (
    *("acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "cos", "cosh", "erf", "erfc"),
    *("exp", "exp2", "expm1", "fabs", "lgamma", "log10", "log1p", "log2", "sin", "sinh", "sqrt"),
    *("tan", "tanh"),
)
# The number of arguments, and a C function or a routine.
_REAL: dict[str, tuple[int, Any]] = {
    **{name: (1, name) for name in _UNARY},
    **{name: (2, name) for name in ("atan2", "copysign", "fmod", "remainder")},
    **{name: (1, getattr(floats, name)) for name in ("degrees", "radians", "frexp", "modf", "ulp")},
    "gamma": (1, "tgamma"),
    "pow": (2, "pow"),
    "fma": (3, "fma"),
    "nextafter": (2, floats.nextafter),
    "isnan": (1, floats.is_nan),
    "isinf": (1, floats.is_infinite),
    "isfinite": (1, floats.is_finite),
    "isnormal": (1, floats.is_normal),
    "issubnormal": (1, floats.is_subnormal),
    "signbit": (1, floats.signbit),
    "fmax": (2, floats.maximum_number),
    "fmin": (2, floats.minimum_number),
}
_KEEP_HALF = (floats.nextafter, floats.ulp)


def _on_reals(function: Any, count: int, rule: Any, frame: Frame, /, *operands: Typed) -> Typed:
    if len(operands) != count:
        raise no_method(frame, function, operands)
    number = _float_type(frame, function, operands)
    wide = NUMBERS["float32"] if number.name == "float16" and rule not in _KEEP_HALF else number
    widened = [cast(frame, cast(frame, each, number), wide) for each in operands]
    return _as_result(frame, apply_rule(frame, rule, widened), number)


def _float_type(frame: Frame, function: Any, operands: tuple[Typed, ...]) -> Number:
    numbers = [each.type for each in operands if isinstance(each.type, Number) and each.kind != "c"]
    if len(numbers) != len(operands):
        raise no_method(frame, function, operands)
    return reduce(common_number, [number for number in numbers if number.kind == "f"], FLOAT)


def _as_result(frame: Frame, result: Typed, number: Number) -> Typed:
    if result.kind == "tuple":
        return compound("tuple", [_as_result(frame, each, number) for each in result.members])
    return cast(frame, result, {"f": number, "b": PYTHON_BOOL}.get(result.kind, INT))


for _name, (_count, _rule) in _REAL.items():
    if _function := getattr(math, _name, None):
        method(_function)(partial(_on_reals, _function, _count, _rule))


def _to_whole(function: Any, frame: Frame, x: Typed, /) -> Typed:
    if not x.is_integer():
        x = _on_reals(function, 1, function.__name__, frame, x)
    return frame.apply(int, x)


def _on_integers(routine: Any, frame: Frame, /, *operands: Typed) -> Typed:
    given = [each for each in operands if each.object is not None]
    return frame.apply(routine, *(as_int64(frame, each) for each in given))


for _function in (math.floor, math.ceil, math.trunc):
    method(_function)(partial(_to_whole, _function))
for _name in ("comb", "factorial", "perm"):
    method(getattr(math, _name))(partial(_on_integers, getattr(python_int_routines, _name)))
method(math.isqrt)(partial(_on_integers, integers.isqrt))
method(math.lcm)(partial(_on_integers, python_int_routines.lcm_of_all))


@method(math.gcd)
def _gcd(frame: Frame, *operands: Typed) -> Typed:
    numbers = [each if each.kind == "u" else as_int64(frame, each) for each in operands]
    return frame.apply(python_int_routines.gcd_of_all, *numbers)


@method(math.log)
def _log(frame: Frame, *operands: Typed) -> Typed:
    count, rule = (2, floats.logarithm) if len(operands) == 2 else (1, "log")
    return _on_reals(math.log, count, rule, frame, *operands)


@method(math.hypot)
def _hypot(frame: Frame, *coordinates: Typed) -> Typed:
    return _on_reals(math.hypot, len(coordinates), floats.norm, frame, *coordinates)


@method(math.dist)
def _dist(frame: Frame, p: Typed, q: Typed, /) -> Typed:
    first, second = items(frame, p), items(frame, q)
    if len(first) != len(second):
        raise frame.error("both points must have the same number of dimensions")
    return _on_reals(math.dist, 2 * len(first), floats.distance, frame, *first, *second)


@method(math.ldexp)
def _ldexp(frame: Frame, x: Typed, i: Typed, /) -> Typed:
    x = cast(frame, x, _float_type(frame, math.ldexp, (x,)))
    return frame.apply(floats.ldexp, x, weak_int(as_index(frame, i, "this argument")))


_RELATIVE, _ABSOLUTE = literal(1e-9), literal(0.0)


@method(math.isclose)
def _isclose(
    frame: Frame, a: Typed, b: Typed, *, rel_tol: Typed = _RELATIVE, abs_tol: Typed = _ABSOLUTE
) -> Typed:
    return _on_reals(math.isclose, 4, floats.is_close, frame, a, b, rel_tol, abs_tol)
