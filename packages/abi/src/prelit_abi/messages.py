"""Act on what a running kernel tells the host: raise, print or return.

    message = (action, subject, pieces, chain)
    action  = "raise" (subject: the exception's class) | "print" | "return" (one piece: the form)
            | "truncate" (a float that is NaN or too large; then the name of what it must fit in)
    piece   = text | (form, conversion, format specification)
    form    = ("number", name) | ("reference",) | ("constant", value) | ("object", reference)
            | ("dtype", text) | ("tuple", *forms) | ("record", class, field names, *forms)
            | ("list", *forms) | ("text", *pieces) | ("member", an IntEnum or IntFlag class)
    chain   = ((function, fingerprint, node's place), ...), innermost first

Each number, reference and member takes the kernel's next word; a complex number takes two.
"""

from __future__ import annotations

import ctypes
import itertools
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import Any

import numpy as np

from prelit_abi import WORD
from prelit_cache.edges import Reference

Resolver = Callable[[Reference], Any]

# Weak numbers are narrow on a device without float64.
_WEAK_FORMATS = {
    "bool": "<?",
    "int": "<q",
    "unsigned int": "<Q",
    "float": "<d",
    "narrow float": "<f",
}
_COMPLEX_PARTS = {
    "complex": (complex, "float"),
    "narrow complex": (complex, "narrow float"),
    "complex64": (np.complex64, "float32"),
    "complex128": (np.complex128, "float64"),
}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {"r": repr, "s": str, "a": ascii}


def deliver(message: Any, address: int, resolve: Resolver) -> Any:
    action, subject, pieces, chain = message
    reader = _Reader(
        (ctypes.string_at(address + WORD * n, WORD) for n in itertools.count()), resolve
    )
    if action == "return":
        (form,) = pieces
        return reader.value(form)
    if action == "truncate":
        (form, _, _), integer_type = pieces
        subject, text = _truncation_error(float(reader.value(form)), integer_type)
    else:
        text = reader.text(pieces)
    if action == "print":
        if sys.stdout is not None:
            sys.stdout.write(text)
        return None
    trace = [_locate(resolve(function), *place) for function, *place in reversed(chain)]
    exception = resolve(subject)
    if not issubclass(exception, KeyError):
        raise exception("\n".join([text, *trace]))
    error = exception(text)  # it shows the repr of its message
    error.add_note("\n".join(trace))
    raise error


def _truncation_error(real: float, target: str) -> tuple[str, str]:
    """One check serves for both exceptions, so that the usual path has one branch."""
    if real != real:
        return "builtins:ValueError", "cannot convert float NaN to integer"
    return "builtins:OverflowError", f"cannot convert float {real} to an integer of {target}"


class _Reader:
    def __init__(self, words: Iterator[bytes], resolve: Resolver) -> None:
        self._words = words
        self._resolve = resolve

    def text(self, pieces: Iterable[Any]) -> str:
        return "".join(piece if isinstance(piece, str) else self._field(*piece) for piece in pieces)

    def _field(self, form: Any, conversion: str, specification: str) -> str:
        value = self.value(form)
        return format(_CONVERSIONS[conversion](value) if conversion else value, specification)

    def value(self, form: Any) -> Any:
        match form:
            case ("number", name):
                return self._number(name)
            case ("reference",):
                address = int.from_bytes(next(self._words), "little")
                return ctypes.cast(address, ctypes.py_object).value if address else None
            case ("member", cls):
                return self._resolve(cls)(self._number("int"))
            case ("tuple", *items):
                return tuple(map(self.value, items))
            case ("list", *items):
                return list(map(self.value, items))
            case ("record", cls, names, *fields):
                return _build_record(self._resolve(cls), names, map(self.value, fields))
            case ("dtype", text):
                return np.dtype(text)
            case ("text", *pieces):
                return self.text(pieces)
            case ("constant", constant):
                return constant
            case ("object", reference):
                return self._resolve(reference)
        raise ValueError(f"a message cannot show {form!r}")

    def _number(self, name: str) -> Any:
        if name in _COMPLEX_PARTS:
            cls, part = _COMPLEX_PARTS[name]
            return cls(complex(self._number(part), self._number(part)))
        if name in _WEAK_FORMATS:
            return struct.unpack_from(_WEAK_FORMATS[name], next(self._words))[0]
        return np.frombuffer(next(self._words), getattr(np, name), 1)[0]


def _build_record(cls: Any, names: Iterable[str], values: Iterable[Any]) -> Any:
    # The fields are final already, so no constructor may run again.
    if issubclass(cls, tuple):
        return tuple.__new__(cls, values)
    record = object.__new__(cls)
    for name, value in zip(names, values, strict=True):
        object.__setattr__(record, name, value)
    return record


def _locate(function: FunctionType, fingerprint: str, place: int) -> str:
    """Find a node's line as it is now, which need not be where it was when compiled."""
    from prelit_cache.keys.source import SourceUnavailable, find_definition
    from prelit_cache.keys.syntax import serialise

    code = function.__code__
    line, text = code.co_firstlineno, ""
    try:
        definition = find_definition(function)
    except SourceUnavailable:
        pass
    else:
        current, nodes = serialise(definition.node)
        if current == fingerprint:
            line = getattr(nodes[place], "lineno", line)
            text = "\n    " + definition.lines[line - 1].strip()
    return f'  File "{code.co_filename}", line {line}, in {code.co_name}{text}'
