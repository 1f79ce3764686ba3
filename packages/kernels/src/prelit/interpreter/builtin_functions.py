"""Python's built-in functions, where a kernel's differ or would read an array unobserved."""

from __future__ import annotations

import builtins
import operator
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from prelit.interpreter.conversions import (
    COMPLEXES,
    FLOATS,
    NUMBERS,
    WHOLE,
    common_class,
    meet,
    refusal,
    to_python_int,
)
from prelit.interpreter.integers import (
    MIXED,
    PLAIN,
    Overflowed,
    exactly,
    fitted,
    for_update,
    may_be_python_int,
    standing_for,
)
from prelit.interpreter.members import as_number, is_member
from prelit.interpreter.operators import binary, iterate, special, truth
from prelit_abi.language import Val, prange, unroll
from prelit_abi.library_names import canonical, twins_of

_ABSENT = object()


def _int(value: Any = 0, *base: int) -> Any:
    if type(value) in WHOLE or type(value) in FLOATS or type(value) is Overflowed:
        return to_python_int(value)
    if isinstance(value, str):
        return int(value, *base)
    return _by_method("int", value)


def _float(value: Any = 0.0) -> Any:
    if type(value) in WHOLE or type(value) in FLOATS or isinstance(value, str):
        return float(value)
    return _by_method("float", value)


def _complex(real: Any = 0.0, imag: Any = _ABSENT) -> Any:
    real = real if imag is _ABSENT else as_number(real)
    if type(real) not in NUMBERS and not isinstance(real, str):
        return _by_method("complex", real)
    if imag is _ABSENT:
        return complex(real)
    parts = [complex(part) if type(part) in COMPLEXES else _float(part) for part in (real, imag)]
    return complex(*parts)


def _by_method(name: str, value: Any, *arguments: Any) -> Any:
    if method := special(value, name):
        return method(*arguments)
    if is_member(value):
        return BUILTIN_FUNCTIONS[getattr(builtins, name)](as_number(value), *arguments)
    raise refusal(name, value)


def _round(number: Any, ndigits: Any = None) -> Any:
    cls = type(number)
    if cls not in WHOLE and cls not in FLOATS:
        return _by_method("round", number, *(() if ndigits is None else (ndigits,)))
    if ndigits is None:
        return to_python_int(number if cls in WHOLE else np.rint(number))
    if cls is np.bool_:
        raise refusal(round, number, ndigits)
    if may_be_python_int(number):
        return exactly(fitted(round(int(number), ndigits), cls if cls in PLAIN else int))
    try:
        return round(number, ndigits)
    except OverflowError:
        return number * float("inf")


def _pow(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return binary(operator.pow, base, exp)
    if method := special(base, "pow"):
        return method(exp, mod)
    base, exp, mod = as_number((base, exp, mod))
    if not all(type(value) in (bool, int) for value in (base, exp, mod)):
        raise refusal(pow, base, exp, mod)
    return pow(base, exp, mod)


def _extreme(
    better: Callable[[Any, Any], Any], *values: Any, key: Any = None, default: Any = _ABSENT
) -> Any:
    """Choose as Python does, so the first of equals wins and a NaN only in first place."""
    if len(values) == 1:
        values = tuple(iterate(values[0]))
    if not values:
        if default is _ABSENT:
            raise ValueError(f"{'min' if better is operator.lt else 'max'}() of an empty sequence")
        return default
    ranks = values if key is None else [key(value) for value in values]
    best = 0
    for position in range(1, len(values)):
        if truth(binary(better, ranks[position], ranks[best])):
            best = position
    if all(type(value) in NUMBERS for value in values):
        cls = common_class(values)
        if cls in MIXED and any(map(may_be_python_int, values)):
            return standing_for(MIXED[cls](cls(values[best])), values[best])
        is_wide = isinstance(values[best], np.integer) and abs(int(values[best])) > 1 << 53
        if is_wide and cls not in WHOLE:
            raise OverflowError(
                f"the integer {values[best]} is too large to become a float exactly"
            )
        return meet(values[best], cls)
    return values[best]


def accumulate(function: Callable[[Any, Any], Any], values: Any, total: Any) -> Any:
    for value in iterate(values):
        total = binary(function, total, for_update(total, value))
    return total


def _enumerate(iterable: Any, start: Any = 0) -> Iterable[tuple[Any, Any]]:
    return ((fitted(count), item) for count, item in enumerate(iterate(iterable), start))


def _index(value: Any) -> Any:
    return value if type(value) in (int, Overflowed) else fitted(operator.index(value))


def _type(value: Any) -> Any:
    return canonical(PLAIN.get(type(value), type(value)))


def _isinstance(value: Any, classes: Any) -> bool:
    """A number or a dtype is an instance of each of NumPy's classes for its dtype."""
    is_dtype = isinstance(value, np.dtype)
    cls = canonical(value.type) if is_dtype else _type(value)
    twins = twins_of(cls)
    alike = [np.dtype(each) if is_dtype else each(value) for each in (cls, *twins) if twins]
    return any(isinstance(each, classes) for each in (value, *alike))


def _len(value: Any) -> Any:
    method = special(value, "len")
    return method() if method else len(value)


def _reversed(values: Any) -> Iterable[Any]:
    return iterate(values[::-1]) if isinstance(values, np.ndarray) else reversed(values)


def _print(
    *values: Any, sep: Any = None, end: Any = None, file: Any = None, flush: bool = False
) -> None:
    text = (" " if sep is None else sep).join(map(str, values)) + ("\n" if end is None else end)
    stream = sys.stdout if file is None else file
    if stream is not None:
        stream.write(text)
        if flush:
            stream.flush()


BUILTIN_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    bool: lambda value=False: truth(value),
    int: _int,
    float: _float,
    complex: _complex,
    round: _round,
    pow: _pow,
    min: partial(_extreme, operator.lt),
    max: partial(_extreme, operator.gt),
    sum: lambda values, /, start=0: accumulate(operator.add, values, start),
    any: lambda values: any(map(truth, iterate(values))),
    all: lambda values: all(map(truth, iterate(values))),
    len: _len,
    type: _type,
    isinstance: _isinstance,
    tuple: lambda values=(): tuple(iterate(values)),
    enumerate: _enumerate,
    zip: lambda *values, strict=False: zip(*map(iterate, values), strict=strict),
    reversed: _reversed,
    print: _print,
    operator.index: _index,
    prange: prange,
    unroll: unroll,
    Val: lambda value: value,
}
