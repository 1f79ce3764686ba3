"""Bind a call's arguments to parameters, and convert what Numba takes and the launcher does not."""

from __future__ import annotations

from collections.abc import Sequence
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from prelit_abi.numba.forms import Form
from prelit_cache.edges import MISSING, follow

_HAS_STAR = 0x04
_PLAIN_ARRAYS = np.ndarray, np.memmap
_C_LIBRARIES = "_cffi_backend", "cffi.api", "ctypes"


def bind(
    function: FunctionType, positional: Sequence[Form], named: Sequence[tuple[str, Form]]
) -> tuple[Form, ...]:
    """The form of each parameter. That of `*args` is a tuple."""
    code = function.__code__
    count = code.co_argcount
    names = code.co_varnames[: count + code.co_kwonlyargcount]
    given = len(positional) + len(named)
    if (len(positional) > count or given > len(names)) and not code.co_flags & _HAS_STAR:
        raise TypeError(f"too many arguments: expected {count}, got {given}")
    found = dict(zip(names[:count], positional, strict=False))
    for name, form in named:
        if name not in names[code.co_posonlyargcount :]:
            raise TypeError(f"some keyword arguments unexpected: {name!r}")
        if name in found:
            raise TypeError(f"{code.co_name}() got multiple values for argument {name!r}")
        found[name] = form
    for name in names:
        if name not in found:
            if (default := follow(function, "default", name)) is MISSING:
                problem = f"not enough arguments: expected {len(names)}, got {given}"
                raise TypeError(f"{problem}; {code.co_name}() is missing argument {name!r}")
            found[name] = "omitted", default
    forms = [found[name] for name in names]
    if code.co_flags & _HAS_STAR:
        forms.insert(count, ("tuple", *positional[count:]))
    return tuple(forms)


def plain(value: Any) -> Any:
    """The same object, unless it or a part of it must be converted."""
    cls = type(value)
    if cls is int and 1 << 63 <= value < 1 << 64:
        return np.uint64(value)
    if isinstance(value, np.ndarray):
        return value if cls in _PLAIN_ARRAYS or hasattr(cls, "filled") else value.view(np.ndarray)
    if cls is np.str_ or cls is np.bytes_:
        return str(value) if cls is np.str_ else bytes(value)
    if cls is tuple:
        items = tuple(map(plain, value))
        return value if all(a is b for a, b in zip(items, value, strict=True)) else items
    if cls in (bytearray, memoryview) or cls.__module__ == "array":
        return np.asarray(memoryview(value))
    if may_be_of_c(value):
        from prelit.numba.pointers import converted

        return converted(value)
    return value


def may_be_of_c(value: Any) -> bool:
    """Whether `pointers` may have something to say about it. Few programs need that module."""
    cls = type(value)
    if cls is BuiltinFunctionType:
        return type(value.__self__).__module__ == "_cffi_backend"
    is_of_library = cls.__module__ in _C_LIBRARIES or type(cls).__module__ == "_ctypes"
    return is_of_library or hasattr(cls, "__wrapper_address__")
