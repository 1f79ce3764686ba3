"""Dtypes and their limits, all of which are known at compile time."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

import numpy as np

from prelit_abi.describe import describe, is_host_only
from prelit_abi.library_names import library_name
from prelit_compiler.frontend.attributes import attribute
from prelit_compiler.frontend.capture import observe
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.recorder import Path
from prelit_compiler.frontend.tables import method, no_method
from prelit_compiler.types.arrays import Element, element_of
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import Typed, literal, static

_C_LONG = re.compile(r"(?<![a-z])([lL]|u?long)(?![a-z])")


def _depend_on_long(frame: Frame) -> None:
    """C's `long` is shorter on Windows, so code from another system's image may not serve."""
    observe(frame, Path(None, "named", "numpy:long"))


def as_dtype(frame: Frame, value: Typed) -> np.dtype[Any]:
    try:
        if not (isinstance(value.object, str | np.dtype) or library_name(value.object)):
            raise TypeError
        dtype: np.dtype[Any] = np.dtype(value.object)
    except (TypeError, ValueError, SyntaxError):
        if isinstance(value.object, str):
            raise frame.error(f"Invalid NumPy dtype specified: {value.object!r}") from None
        raise frame.error(f"expected a dtype, not {value.type}") from None
    if isinstance(value.object, str) and _C_LONG.search(value.object):
        _depend_on_long(frame)
    return dtype


def as_element(frame: Frame, value: Typed) -> Element:
    dtype = as_dtype(frame, value)
    kind, description = describe(dtype, "")
    is_refused = kind == "unsupported" or dtype.hasobject
    if is_refused or (is_host_only(description) and not frame.setting(IS_HOST_CODE)):
        hint = (
            'give a dtype with a length, such as "U8"'
            if dtype.char in "SU" and is_refused
            else None
        )
        raise frame.error(f"{frame.kind_of_code} cannot make an array of dtype {dtype}", hint)
    return element_of(description)


method(np.dtype)(lambda frame, dtype, /: static(as_dtype(frame, dtype)))


def _limits(function: Any, frame: Frame, dtype: Typed, /) -> Typed:
    try:
        given = dtype.type.dtype if isinstance(dtype.type, Number) else as_dtype(frame, dtype)
        return static(function(given))
    except ValueError:
        raise no_method(frame, function, [dtype]) from None


method(np.finfo)(partial(_limits, np.finfo))
method(np.iinfo)(partial(_limits, np.iinfo))


def _attribute_of_dtype(name: str, frame: Frame, dtype: Typed) -> Typed:
    if name == "char" and dtype.object.char in "ilqILQ":
        _depend_on_long(frame)  # which has the letter of int32 or of int64
    return literal(getattr(dtype.object, name))


for _name in ("type", "kind", "char", "name", "itemsize", "names"):
    attribute(_name, np.dtype)(partial(_attribute_of_dtype, _name))
