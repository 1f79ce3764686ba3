"""Run a call of an explicit signature on the *general* code that a package image has for it.

Code is compiled for the classes of its numbers and the layouts of its arrays, and one signature
takes many mixtures of those. An image that is made from the signature alone cannot hold them all.
It has code that takes each number in the widest class of its kind, and the arrays either all
contiguous or all with any strides. A plan converts the numbers, so the results are the same.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from prelit.backends import backend
from prelit.dispatch.call import Call
from prelit_abi.describe import WEAK_CLASSES, ValueDescription
from prelit_abi.numba.forms import Form, form_of, kind_of

#: By the kind of a parameter's dtype: the class that general code takes, and the kinds of numbers
#: that can be converted to it.
_CLASSES: dict[str, tuple[type, str]] = {
    "b": (bool, "biuf"),
    "i": (int, "biu"),
    "u": (np.uint64, "biu"),
    "f": (float, "biuf"),
    "c": (complex, "biufc"),
}


def general_class(form: Form) -> type | None:
    """The class of what general code takes for a parameter, if that is a number."""
    kind = np.dtype(form).kind if isinstance(form, str) else ""
    return _CLASSES[kind][0] if kind in _CLASSES else None


def takes_any_strides(form: Form) -> bool:
    return kind_of(form) == "array" and form[3] == "A" and form[2] != 0


def without_optional(form: Form) -> Form:
    return form[1] if kind_of(form) == "optional" else form


class GeneralCall(Call):
    """The same call, with its numbers converted. With `is_strided`, its code takes any strides."""

    def __init__(self, call: Call, parameters: Sequence[Form], is_strided: bool) -> None:
        vars(self).update(vars(call))
        forms = list(map(without_optional, parameters))
        pairs = list(zip(call.values, forms, strict=False))
        self.converters = {
            position: converter
            for position, (value, form) in enumerate(pairs)
            if call.routes[position] is not None and (converter := _converter(value, form))
        }
        self.values = [self.converters.get(n, _same)(x) for n, x in enumerate(call.values)]
        self._strided = {id(x) for x, form in pairs if is_strided and takes_any_strides(form)}
        self.containers = []
        self.signature = tuple(map(self._describe, self.names, self.values))

    def describe_value(self, value: Any, mode: str) -> ValueDescription:
        description = super().describe_value(value, mode)
        if id(value) in self._strided and isinstance(value, np.ndarray):
            return ValueDescription(("array", description.dtype, description.rank, False))
        return description


def as_shipped(call: Call, parameters: Sequence[Form]) -> Call:
    """The most exact form of the call that an image has code for, or else the call itself."""
    cpu: Any = backend("cpu")
    if cpu.is_shipped(call):
        return call
    calls = (GeneralCall(call, parameters, is_strided) for is_strided in (False, True))
    return next(filter(cpu.is_shipped, calls), call)


def _converter(value: Any, form: Form) -> Callable[[Any], Any] | None:
    """The code casts the result to `form`, and must get what it would have got of the value."""
    cls = general_class(form)
    is_number = type(value) in WEAK_CLASSES or isinstance(value, np.number | np.bool_)
    if cls is None or type(value) is cls or not is_number:
        return None
    given, wanted = np.dtype(str(form_of(value))), np.dtype(str(form))
    if given.kind not in _CLASSES[wanted.kind][1]:
        return None
    if cls is int and given == np.uint64:
        return _as_signed
    if cls is np.uint64 and given.kind == "i":
        return _as_unsigned if value >= 0 else None
    if given.kind in "iu" and wanted in (np.float32, np.complex64):
        return partial(_rounded_once, cls)
    return cls


def _as_signed(value: np.uint64) -> int:
    return int(value.view(np.int64))


def _as_unsigned(value: Any) -> Any:
    """A negative number stays as it is, so the plan refuses it, and its own code raises."""
    return np.uint64(value) if value >= 0 else value


def _rounded_once(cls: type, value: Any) -> Any:
    """By way of a float64, a large integer would be rounded twice."""
    return cls(np.asarray(value).astype(np.float32))


def _same(value: Any) -> Any:
    return value
