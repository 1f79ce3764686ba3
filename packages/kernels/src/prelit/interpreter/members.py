"""Members of IntEnum and IntFlag classes, as the numbers that Python and NumPy take them for."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np


def is_member(value: Any) -> bool:
    return isinstance(value, int) and isinstance(value, Enum)


def as_number(value: Any, cls: Callable[[int], Any] = int) -> Any:
    """Convert a member, and those in a plain tuple, such as an index."""
    if type(value) is tuple:
        return tuple([as_number(item, cls) for item in value])
    return cls(int.__int__(value)) if is_member(value) else value


def as_operands(*values: Any) -> list[Any]:
    """NumPy promotes a subclass of int as it does an int64, and not as a Python int."""
    cls = np.int64 if any(isinstance(value, np.generic) for value in values) else int
    return [as_number(value, cls) if is_member(value) else value for value in values]


def call_on_numbers(
    cls: Callable[[int], Any], function: Callable[..., Any], /, *arguments: Any, **keywords: Any
) -> Any:
    keywords = {name: as_number(value, cls) for name, value in keywords.items()}
    return function(*as_number(arguments, cls), **keywords)
