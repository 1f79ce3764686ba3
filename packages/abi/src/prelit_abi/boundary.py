"""What compiled code calls in Python, to make the objects that C's interface cannot."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

_CONVERSIONS: dict[str, Callable[[Any], Any]] = {"r": repr, "s": str, "a": ascii}


def build_record(cls: Any, names: Iterable[str], values: Iterable[Any]) -> Any:
    # The fields are final already, so no constructor may run again.
    if issubclass(cls, tuple):
        return tuple.__new__(cls, values)
    record = object.__new__(cls)
    for name, value in zip(names, values, strict=True):
        object.__setattr__(record, name, value)
    return record


def build_dtype(description: Any) -> np.dtype[Any]:
    """The inverse of `describe.describe_dtype`."""
    if isinstance(description, str):
        name: str = getattr(np, description, description)
        return np.dtype(name)
    size, fields = description
    layout: Any = {
        "names": [name for name, _, _, _ in fields],
        "formats": [(build_dtype(inner), shape) for _, _, shape, inner in fields],
        "offsets": [offset for _, offset, _, _ in fields],
        "itemsize": size,
    }
    dtype: np.dtype[Any] = np.dtype(layout)
    return dtype


def build_time(ticks: int, dtype_name: str) -> Any:
    return np.int64(ticks).view(dtype_name)


def first_element(array: Any) -> Any:
    """A structured scalar that shares the memory of an array without axes."""
    return array[()]


def record_of(array: Any) -> Any:
    """The same as Numba returns it: a copy, whose fields are attributes too."""
    return array.copy().view((np.record, array.dtype))[()]


def view_of(mapping: dict[Any, Any], method_name: str) -> Any:
    return getattr(mapping, method_name)()


def format_text(pieces: tuple[Any, ...], values: tuple[Any, ...]) -> str:
    """An f-string. A piece is text, or the conversion and the specification for the next value."""
    remaining = iter(values)
    return "".join(x if isinstance(x, str) else format_field(next(remaining), *x) for x in pieces)


def format_field(value: Any, conversion: str, specification: str) -> str:
    return format(_CONVERSIONS[conversion](value) if conversion else value, specification)


def call_method(request: str, owner: Any, *values: Any) -> Any:
    """`request` is the method's name, and then the keywords of the last values."""
    name, *keywords = request.split()
    count = len(values) - len(keywords)
    return getattr(owner, name)(*values[:count], **dict(zip(keywords, values[count:], strict=True)))


def to_int(value: Any, *base: int) -> int:
    number = int(value, *base)
    if not -(1 << 63) <= number < 1 << 63:
        raise OverflowError(f"int() of {value!r} does not fit in 64 bits with a sign")
    return number


def order_of_keys(table: dict[Any, Any], keys: tuple[Any, ...]) -> str:
    """The position in `keys` of each of a dict's keys, as a code point."""
    positions = {(type(key), key): chr(position) for position, key in enumerate(keys)}
    try:
        return "".join(positions[type(key), key] for key in table)
    except KeyError:
        raise RuntimeError("a key of a captured dict has changed its class") from None
