"""Dates and durations: their constructors, units, operators and ufuncs.

NumPy says at compile time in which unit an operation is done. `time_routines` then count in it.
"""

from __future__ import annotations

from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend import services
from prelit_compiler.frontend.conversions import cast, promote, require_fit
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import UFUNCS
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import method, no_method
from prelit_compiler.library.scalars import time_routines as routines
from prelit_compiler.library.scalars.casts import TIME_AS_NUMBER
from prelit_compiler.library.scalars.promotion import resolve
from prelit_compiler.types.numbers import INT, NUMBERS, Number, Time
from prelit_compiler.types.values import Typed, compound, literal, weak_int

_INT64 = NUMBERS["int64"]
_DAY = 24 * 60 * 60
#: The length of each unit. Years and months have their average ones, which only durations use.
_SECONDS = {
    "Y": Fraction(routines.DAYS_OF_400_YEARS * _DAY, 400),
    "M": Fraction(routines.DAYS_OF_400_YEARS * _DAY, 400 * 12),
    **{unit: Fraction(x) for unit, x in zip("WDhm", (7 * _DAY, _DAY, 3600, 60), strict=True)},
    **{f"{prefix}s": Fraction(1, 1000**n) for n, prefix in enumerate(("", *"munpfa"))},
}
_DAYS, _MONTHS = NUMBERS["datetime64[D]"], NUMBERS["datetime64[M]"]

#: For each ufunc, the routine for each of its loops. A loop is named by its operands' kinds.
RULES: dict[str, dict[str, Any]] = {
    "add": dict.fromkeys(("mm", "Mm", "mM"), routines.add),
    "subtract": dict.fromkeys(("mm", "Mm", "MM"), routines.subtract),
    "multiply": {
        "mi": routines.multiply,
        "im": routines.multiply_reflected,
        "mf": routines.multiply,
        "fm": routines.multiply_reflected,
    },
    "divide": {"mi": routines.divide, "mf": routines.divide, "mm": routines.ratio},
    "floor_divide": {"mi": routines.divide, "mf": routines.divide, "mm": routines.whole_ratio},
    "remainder": {"mm": routines.remainder},
    "divmod": {"mm": routines.divide_with_remainder},
    # On ticks, these wrap NaT to itself.
    **{name: {"m": getattr(np, name)} for name in ("negative", "positive", "absolute", "sign")},
    **{
        name: dict.fromkeys(("mm", "MM"), getattr(routines, name))
        for name in (
            *("minimum", "maximum", "fmin", "fmax"),
            *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
        )
    },
    "isnat": dict.fromkeys("mM", routines.is_nat),
    "isnan": dict.fromkeys("mM", routines.is_nat),
    "isfinite": dict.fromkeys("mM", routines.is_finite),
    "isinf": dict.fromkeys("mM", np.isinf),
}


def _ticks(value: Typed) -> Typed:
    return Typed(_INT64, value.leaves) if isinstance(value.type, Time) else value


def _compute(function: Any, ufunc: np.ufunc, frame: Frame, /, *operands: Typed) -> Typed:
    types = resolve(frame, function, ufunc, operands)
    rule = RULES[ufunc.__name__].get("".join(each.kind for each in types[: ufunc.nin]))
    if rule is None:
        raise no_method(frame, function, operands)
    if ufunc is np.sign and types[-1].kind == "f":  # from NumPy 2.5
        rule = routines.sign_as_float
    result = frame.apply(rule, *map(_ticks, map(partial(promote, frame), operands, types)))
    if ufunc.nout == 1:
        return cast(frame, result, types[-1])
    return compound("tuple", list(map(partial(cast, frame), result.members, types[ufunc.nin :])))


def _register(function: Any, ufunc: np.ufunc) -> None:
    for cls in (np.datetime64, np.timedelta64):
        pairs = [(cls, np.generic), (np.generic, cls), (cls, np.datetime64), (cls, np.timedelta64)]
        for classes in pairs if ufunc.nin == 2 else [(cls,)]:
            method(function, *classes)(partial(_compute, function, ufunc))


for _name in RULES:
    _register(getattr(np, _name), getattr(np, _name))
for _operator, _ufunc in UFUNCS.items():
    if _ufunc.__name__ in RULES:
        _register(_operator, _ufunc)


# Units


@method(services.cast_time)
def _cast(frame: Frame, value: Typed, model: Typed) -> Typed:
    source, target = value.type, model.type
    assert isinstance(source, Number) and isinstance(target, Number)
    if target.kind == "b":
        return cast(frame, _ticks(value), target)
    if value.is_integer():
        return Typed(target, promote(frame, value, _INT64).leaves)
    if source.kind != target.kind:
        hint = TIME_AS_NUMBER if isinstance(source, Time) else "convert it with int()"
        raise frame.error(f"{source} cannot be converted to {target}", hint)
    return _in_unit(frame, value, source, target)


def _unit(time: Number) -> str:
    return np.datetime_data(time.dtype)[0]


def _in_unit(frame: Frame, value: Typed, source: Number, target: Number) -> Typed:
    if _unit(source) == "generic":
        return Typed(target, value.leaves)
    if _unit(target) == "generic":
        raise frame.error(f"{source} cannot be converted to a {target} without a unit")
    from_calendar, to_calendar = (
        x.kind == "M" and _unit(x) in ("Y", "M") for x in (source, target)
    )
    if from_calendar and not to_calendar:
        days = frame.apply(routines.days_from_months, _ticks(cast(frame, value, _MONTHS)))
        return cast(frame, Typed(_DAYS, days.leaves), target)
    if to_calendar and not from_calendar:
        months = frame.apply(routines.months_from_days, _ticks(cast(frame, value, _DAYS)))
        return cast(frame, Typed(_MONTHS, months.leaves), target)
    old, new = (_SECONDS[_unit(x)] * np.datetime_data(x.dtype)[1] for x in (source, target))
    factors = (old / new).as_integer_ratio()
    if max(factors) >> 63:
        raise frame.error(f"the units of {source} and {target} are too far apart to convert")
    ticks = frame.apply(routines.rescale, _ticks(value), *map(weak_int, factors))
    return Typed(target, ticks.leaves)


# Constructors


def _construct(
    cls: Any, frame: Frame, value: Typed | None = None, unit: Typed | None = None, /
) -> Typed:
    if not frame.setting(IS_HOST_CODE):
        raise frame.error(f"`np.{cls.__name__}` is not supported in {frame.kind_of_code}")
    if unit is not None and not isinstance(unit.object, str):
        raise frame.error("the unit must be a constant string", "pass it in prelit.Val()")
    units = [] if unit is None else [unit.object]
    if value is None:
        return literal(cls())
    if isinstance(value.object, str) and value.object.strip().lower() in ("now", "today"):
        raise frame.error(f"the time {value.type} would be that of the compile", "pass it in")
    if value.object is None or isinstance(value.object, str):
        return literal(_ask_numpy(frame, cls, value.object, *units))
    if isinstance(value.type, Time) and value.type.cls is cls:
        example = np.zeros((), value.type.dtype)[()]
        return cast(frame, value, NUMBERS[_ask_numpy(frame, cls, example, *units).dtype.name])
    if value.kind not in ("i", "u"):
        raise no_method(frame, cls, [value], "it takes an integer, a time or a constant string")
    require_fit(frame, value, INT)
    return cast(frame, value, NUMBERS[_ask_numpy(frame, cls, 0, *units).dtype.name])


def _ask_numpy(frame: Frame, cls: Any, *arguments: Any) -> Any:
    try:
        return cls(*arguments)
    except (OverflowError, TypeError, ValueError) as error:
        raise frame.error(f"np.{cls.__name__}(): {error}") from None


method(np.datetime64)(partial(_construct, np.datetime64))
method(np.timedelta64)(partial(_construct, np.timedelta64))
