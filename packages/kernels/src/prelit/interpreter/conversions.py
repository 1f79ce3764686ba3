"""The classes of numbers, and the conversions between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from prelit.interpreter.integers import (
    LIMITS,
    MIXED,
    PLAIN,
    Overflowed,
    exactly,
    fitted,
    may_be_python_int,
)
from prelit_abi.errors import CompileError
from prelit_abi.library_names import twins_of

_WEAK_ORDER = (bool, int, float, complex)

WEAK: frozenset[type] = frozenset(_WEAK_ORDER)
INTEGERS = frozenset(LIMITS)
WHOLE = INTEGERS | {bool, np.bool_}
FLOATS: frozenset[type] = frozenset(
    {float, np.float16, np.float32, np.float64, *twins_of(np.float64)}
)
COMPLEXES: frozenset[type] = frozenset(
    {complex, np.complex64, np.complex128, *twins_of(np.complex128)}
)
NUMBERS = WHOLE | FLOATS | COMPLEXES | {Overflowed}


def type_name(value: Any) -> str:
    """For a refusal. An integer that has overflowed is refused for that, and not for its type."""
    cls = type(exactly(value))
    if isinstance(value, np.ndarray):
        return "an array"
    return f"np.{cls.__name__}" if isinstance(value, np.generic) else cls.__name__


def refusal(operation: Any, *operands: Any) -> CompileError:
    """The error for what a compiler would refuse by type."""
    name = getattr(operation, "__name__", operation)
    return CompileError(f"`{name}` does not take {' and '.join(map(type_name, operands))}")


def to_python_int(value: Any) -> Any:
    """Convert as `int` does. A float must fit in 64 bits; an integer may still give low bits."""
    if type(value) is int or type(value) is Overflowed:
        return value
    whole = fitted(int(value))
    return whole if type(value) in WHOLE else exactly(whole)


def _fitting(value: Any, cls: type) -> Any:
    whole, (low, high) = int(value), LIMITS[cls]
    if not low <= whole <= high:
        if type(value) in FLOATS:
            raise OverflowError(f"cannot convert float {value} to an integer of {np.dtype(cls)}")
        subject = "Python integer" if type(value) is int else "integer"
        raise OverflowError(f"{subject} {whole} out of bounds for {np.dtype(cls)}")
    return cls(whole)


def convert_for_store(value: Any, cls: type) -> Any:
    """NumPy wraps its own integers into an unsigned element, but not into a signed one."""
    if type(value) in MIXED and issubclass(cls, np.signedinteger):
        return _fitting(value, cls)
    return convert(value, cls)


def convert(value: Any, cls: type) -> Any:
    """Convert a number to a NumPy class. A NumPy integer wraps, and any other number must fit."""
    given = type(exactly(value))
    if given is cls:
        return value
    if given not in NUMBERS:
        raise CompileError(f"cannot convert {type_name(value)} to np.{cls.__name__}")
    if cls is np.bool_:
        return np.bool_(bool(value))
    if given in COMPLEXES and cls not in COMPLEXES:
        raise CompileError(
            f"cannot convert {type_name(value)} to np.{cls.__name__}; take its .real or abs()"
        )
    if cls in LIMITS and (given in FLOATS or may_be_python_int(value)):
        return _fitting(value, cls)
    return cls(value)


def common_class(values: Sequence[Any]) -> type:
    """The class that numbers take where they meet."""
    classes = {PLAIN.get(type(value), type(value)) for value in map(exactly, values)}
    if len(classes) == 1:
        return classes.pop()
    if classes <= WEAK:
        return max(classes, key=_WEAK_ORDER.index)
    dtype = np.result_type(*(cls(0) for cls in classes))
    if dtype.kind == "f" and all(np.dtype(cls).kind in "biu" for cls in classes):
        raise CompileError("no integer type holds both a uint64 and a signed integer; cast one")
    return dtype.type


def meet(value: Any, cls: type) -> Any:
    """Bring a number to a common class. This refuses an int that does not fit."""
    return value if type(value) is cls else cls(value)
