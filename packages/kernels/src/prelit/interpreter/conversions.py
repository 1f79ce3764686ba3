"""The classes of numbers, and the conversions between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from prelit_compiler.errors import CompileError

# By type code, since `long` and `long long` are two classes even where they are one dtype.
_LIMITS: dict[type, tuple[int, int]] = {
    np.dtype(code).type: (int(np.iinfo(code).min), int(np.iinfo(code).max)) for code in "bhilqBHILQ"
}
_WEAK_ORDER = (bool, int, float, complex)

WEAK: frozenset[type] = frozenset(_WEAK_ORDER)
INTEGERS = frozenset({int, *_LIMITS})
WHOLE = INTEGERS | {bool, np.bool_}
FLOATS: frozenset[type] = frozenset({float, np.float16, np.float32, np.float64})
COMPLEXES: frozenset[type] = frozenset({complex, np.complex64, np.complex128})
NUMBERS = WHOLE | FLOATS | COMPLEXES

SMALLEST, LARGEST = -(1 << 63), (1 << 63) - 1


def type_name(value: Any) -> str:
    cls = type(value)
    if isinstance(value, np.ndarray):
        return "an array"
    return f"np.{cls.__name__}" if isinstance(value, np.generic) else cls.__name__


def refusal(operation: Any, *operands: Any) -> CompileError:
    """The error for what a compiler would refuse by type."""
    name = getattr(operation, "__name__", operation)
    return CompileError(f"`{name}` does not take {' and '.join(map(type_name, operands))}")


def wrap(value: int, smallest: int = SMALLEST, largest: int = LARGEST) -> int:
    if smallest <= value <= largest:
        return value
    return (value - smallest) % (largest - smallest + 1) + smallest


def to_integer(value: Any, smallest: int = SMALLEST, largest: int = LARGEST) -> int:
    """Wrap an integer; truncate and saturate a float, with NaN as 0."""
    if type(value) in WHOLE:
        return wrap(int(value), smallest, largest)
    real = float(value)
    if real != real:
        return 0
    return smallest if real <= smallest else largest if real >= largest else int(real)


def convert(value: Any, cls: type) -> Any:
    """Convert a number to a NumPy class, as a cast or a store does."""
    given = type(value)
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
    if cls in _LIMITS:
        return cls(to_integer(value, *_LIMITS[cls]))
    return cls(value)


def common_class(values: Sequence[Any]) -> type:
    """The class that numbers take where they meet."""
    classes = set(map(type, values))
    if len(classes) == 1:
        return classes.pop()
    if classes <= WEAK:
        return max(classes, key=_WEAK_ORDER.index)
    dtype = np.result_type(*(cls(0) for cls in classes))
    for value in values:
        if isinstance(value, np.integer) and value.itemsize == 8 and dtype.kind in "fc":
            raise CompileError(
                f"{type_name(value)} would become np.{dtype} here, and lose digits; cast it first"
            )
    return dtype.type


def meet(value: Any, cls: type) -> Any:
    """Bring a number to a common class. Unlike a store, this refuses an int that does not fit."""
    return value if type(value) is cls else cls(value)
