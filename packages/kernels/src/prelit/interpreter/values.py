"""Turn arguments and captured values into what a kernel sees, and its result back."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from prelit.dispatch.call import own_array
from prelit.interop.foreign import note_write
from prelit.interpreter.conversions import NUMBERS
from prelit.interpreter.integers import as_plain, exactly
from prelit_abi.describe import Unsupported, record_fields
from prelit_abi.errors import CompileError
from prelit_abi.language import Val
from prelit_abi.library_names import canonical, canonical_dtype

_AS_THEY_ARE = {*NUMBERS, FunctionType, ModuleType, np.ndarray}
#: Other libraries' arrays, by the id of each living view of them.
_viewed: dict[int, object] = {}


def captured(value: Any, name: str) -> Any:
    try:
        return unwrap(value)
    except Unsupported as error:
        raise CompileError(f"`{name}` is {error}") from None


def unwrap(value: Any) -> Any:
    """Replace each `Val` and foreign array, in a copy of any tuple or record that holds one."""
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, type):
        return canonical(value)
    if isinstance(value, np.dtype):
        return canonical_dtype(value)
    if type(value) is Val:
        return unwrap(value.value)
    return _with_parts(value if isinstance(value, tuple) else _view(value), unwrap)


def _view(value: Any) -> Any:
    array = own_array(value)
    if array is not value:
        _viewed[id(array)] = value
        weakref.finalize(array, _viewed.pop, id(array), None)
    return array


def tell_owner_of_write(array: Any) -> None:
    """If this is part of another library's array, let that library know that it changes."""
    while _viewed and isinstance(array, np.ndarray):
        if id(array) in _viewed:
            note_write(_viewed[id(array)])
        array = array.base


def for_python(result: Any) -> Any:
    """Give each integer its ordinary class, or raise if it has overflowed."""
    return _with_parts(as_plain(exactly(result)), for_python)


def _with_parts(value: Any, change: Callable[[Any], Any]) -> Any:
    """Change the parts of a tuple or a record, in a copy."""
    if isinstance(value, tuple):
        parts = tuple(tuple.__iter__(value))
        new_parts = list(map(change, parts))
        changed = any(new is not old for new, old in zip(new_parts, parts, strict=True))
        return tuple.__new__(type(value), new_parts) if changed else value
    result = value
    for field in record_fields(type(value)) or ():
        part = getattr(value, field, None)
        if (new := change(part)) is not part:
            result = copy.copy(value) if result is value else result
            object.__setattr__(result, field, new)
    return result
