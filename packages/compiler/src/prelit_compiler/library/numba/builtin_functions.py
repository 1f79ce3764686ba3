"""Python's functions that only Numba's dialect has, or has in another way."""

from __future__ import annotations

import operator
from functools import partial, reduce
from typing import Any

import numpy as np

from prelit_abi.errors import CompileError
from prelit_compiler.frontend.attributes import get_attribute
from prelit_compiler.frontend.calls import operate_in_place
from prelit_compiler.frontend.conversions import as_numba_number, as_number
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import force
from prelit_compiler.frontend.messages import fail
from prelit_compiler.frontend.tables import NUMBA, method, routine
from prelit_compiler.library.arrays.views import View
from prelit_compiler.library.memory.primitives import as_address
from prelit_compiler.library.strings.python_routines import python_int
from prelit_compiler.types.values import Typed, compound, static, weak_bool, weak_int

DIALECT = Dialect.NUMBA

#: Python hashes a number to its remainder by this prime.
_HASH_MODULUS = (1 << 61) - 1
_UPDATES = (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("lshift", "rshift", "and_", "or_", "xor"),
)


def _update(function: Any, frame: Frame, target: Typed, value: Typed, /) -> Typed:
    return force(frame, operate_in_place(frame, function, target, value))


for _name in _UPDATES:
    _in_place = getattr(operator, f"i{_name.rstrip('_')}")
    method(_in_place, table=NUMBA)(partial(_update, getattr(operator, _name)))


def _is(is_negated: bool, frame: Frame, first: Typed, second: Typed, /) -> Typed:
    """Numbers and arrays have no identity, so Numba compares what they are made of."""
    first, second = (as_numba_number(frame, each) for each in (first, second))
    if issubclass(first.type.cls, np.ndarray) and issubclass(second.type.cls, np.ndarray):
        views = View.of(first), View.of(second)
        words = [[frame.apply(int, frame.apply(as_address, x))] for x in (first, second)]
        for each, view in zip(words, views, strict=True):
            each += map(weak_int, [*view.shape, *view.strides])
        is_alike = views[0].element == views[1].element
        first, second = (compound("tuple", each) for each in words)
    else:
        is_alike = first.type == second.type
    same = frame.apply(operator.eq, first, second) if is_alike else weak_bool(False)
    return frame.apply(operator.not_, same) if is_negated else same


for _classes in ((np.generic, np.generic), (np.ndarray, np.ndarray)):
    method(operator.is_, *_classes, table=NUMBA)(partial(_is, False))
    method(operator.is_not, *_classes, table=NUMBA)(partial(_is, True))


def _find_attribute(frame: Frame, value: Typed, name: Typed) -> Typed | CompileError:
    if not isinstance(name.object, str):
        raise frame.error("argument 'name' must be a literal string")
    try:
        return get_attribute(frame, value, name.object)
    except CompileError as error:
        if hasattr(value.type.python_class, name.object):
            raise  # to deny it would be wrong
        return error


@method(hasattr, table=NUMBA)
def _hasattr(frame: Frame, value: Typed, name: Typed, /) -> Typed:
    return weak_bool(
        value.object is not None and isinstance(_find_attribute(frame, value, name), Typed)
    )


@method(getattr, table=NUMBA)
def _getattr(frame: Frame, value: Typed, name: Typed, default: Typed | None = None, /) -> Typed:
    found = _find_attribute(frame, value, name)
    if isinstance(found, Typed):
        return found
    if default is None:
        fail(frame, AttributeError, f"{str(value.type)!r} has no attribute {name.object!r}")
    return default


def _hash_integer(number: Any) -> Any:
    remainder = np.int64(np.uint64(abs(number)) % np.uint64(_HASH_MODULUS))
    return remainder if number >= 0 else -2 if remainder == 1 else -remainder


@method(hash, table=NUMBA)
def _hash(frame: Frame, value: Typed, /) -> Typed | None:
    value = as_numba_number(frame, as_number(value))
    if value.is_integer():
        wide = frame.apply(np.uint64 if value.kind == "u" else np.int64, value)
        return frame.apply(_hash_integer, wide)
    is_plain = value.kind in ("f", "c", "m", "M", "tuple") or value.object is None
    return frame.apply(python_int, static(hash), value) if is_plain else None


@routine(reduce, table=NUMBA)
def _reduce(function: Any, iterable: Any, *initial: Any) -> Any:
    items = list(iterable)
    if len(initial):
        total, start = initial[0], 0
    elif items:
        total, start = items[0], 1
    else:
        raise TypeError("reduce() of empty iterable with no initial value")
    for position in range(start, len(items)):
        total = function(total, items[position])
    return total
