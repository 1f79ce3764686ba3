"""Act on what a running kernel tells the host: raise, print or return.

    message = (action, subject, pieces, chain)
    action  = "raise" (subject: the exception's class; the pieces are its text)
            | "limit" (the same, where Python would not raise, so no compiled handler catches it)
            | "construct" (the pieces are the class's arguments; a text is the next one's keyword)
            | "held" (raise the exception that a block holds, which came from Python)
            | "truncate" (a float that is NaN or too large; then the name of what it must fit in)
            | "print" | "return" (one piece: the form)
            | "frame" | "context" | "cause" (each adds to an error; see `heap`)
            | "exception" (make the object for an error, and put it into a block)
    piece   = text | (form, conversion, format specification)
    form    = ("number", name) | ("reference",) | ("constant", value) | ("object", reference)
            | ("dtype", text) | ("tuple", *forms) | ("record", class, field names, *forms)
            | ("list", *forms) | ("text", *pieces) | ("member", an IntEnum or IntFlag class)
            | ("union", *forms) | ("held", position) | ("python",)
    chain   = ((function, fingerprint, node's place), ...), innermost first

Each number, reference and member takes the kernel's next word; a complex number takes two. A union
takes one for the position of the form that counts. If any value lies on the heap, the only word is
a block that holds a tuple of them all. The launcher itself returns a "python" result, which is a
new reference.
"""

from __future__ import annotations

import ctypes
import itertools
import struct
import sys
from collections.abc import Callable, Iterable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from prelit_abi import UNCAUGHT_ERROR, WORD, heap
from prelit_abi.boundary import build_record, format_field
from prelit_cache.edges import Reference

Resolver = Callable[[Reference], Any]

_FRAMES_SHOWN, _REPEATS_SHOWN = 100, 3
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


class Messages:
    """Those of one specialisation. `resolve` finds the objects that they refer to."""

    def __init__(self, messages: Sequence[Any], resolve: Resolver, is_sequential: bool) -> None:
        self._messages, self._resolve = messages, resolve
        self._is_sequential = is_sequential

    def deliver(self, number: int, address: int) -> Any:
        if number == UNCAUGHT_ERROR:
            raise self._exception_of(address) if address else MemoryError()
        action, _, pieces, _ = message = self._messages[number]
        reader = _Reader(address, self._resolve)
        if action == "return":
            (form,) = pieces
            return reader.value(form)
        if action == "exception":  # the code will look at its text, which must have no trace in it
            exception = Messages(self._messages, self._resolve, True)._exception_of(
                _word(address, 0)
            )
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(exception))
            ctypes.c_int64.from_address(_word(address, 1)).value = id(exception)
        elif action != "print":
            raise self._raised(message, reader, [])
        elif sys.stdout is not None:
            sys.stdout.write(reader.text(pieces))
        return None

    def _exception_of(self, error: int) -> BaseException:
        """Follow an error from its last block to its first, which has what was raised."""
        callers: list[Any] = []
        related: dict[str, int] = {}
        while True:
            owners, item = _word(error, heap.BLOCK_OWNERS), error + heap.BLOCK_HEADER * WORD
            action, _, _, chain = message = self._messages[_word(item, owners + heap.ERROR_MESSAGE)]
            if action == "frame":
                callers += reversed(chain)
            elif action in ("context", "cause"):
                related[action] = _word(item, 1)
            else:
                break
            error = _word(item, 0)
        values = item + WORD * (1 if owners > 1 else owners + heap.ERROR_WORDS)
        exception = self._raised(message, _Reader(values, self._resolve), callers)
        if "context" in related and _first_block(related["context"]) != error:
            exception.__context__ = self._exception_of(related["context"])
        if "cause" in related:
            exception.__cause__ = self._exception_of(related["cause"]) if related["cause"] else None
        return exception

    def _raised(self, message: Any, reader: _Reader, callers: list[Any]) -> BaseException:
        action, subject, pieces, chain = message
        if action == "held":
            return _with_trace(reader.held(), self._trace([*callers, *reversed(chain)]))
        keywords: dict[str, Any] = {}
        if action == "truncate":
            (form, _, _), integer_type = pieces
            subject, text = _truncation_error(float(reader.value(form)), integer_type)
            arguments = [text]
        elif action == "construct":
            arguments, keywords = reader.arguments(pieces)
        else:
            arguments = [reader.text(pieces)]
        cls, trace = self._resolve(subject), self._trace([*callers, *reversed(chain)])
        has_plain_text = type(cls.__init__) is not FunctionType and not issubclass(cls, KeyError)
        if not self._is_sequential and has_plain_text and len(arguments) <= 1:
            arguments, trace = ["\n".join(["".join(map(str, arguments)), *trace])], []
        exception: BaseException = cls(*arguments, **keywords)
        if trace:
            exception.add_note("\n".join(trace))
        return exception

    def _trace(self, places: list[Any]) -> list[str]:
        """The lines for each frame, outermost first. Deep recursion is cut short."""
        runs = [(place, len(list(run))) for place, run in itertools.groupby(places)]
        hidden = slice(_FRAMES_SHOWN // 2, -_FRAMES_SHOWN // 2)
        if len(runs) > _FRAMES_SHOWN:
            runs[hidden] = [(None, sum(count for _, count in runs[hidden]))]
        lines = []
        for place, count in runs:
            if place is None:
                lines.append(f"  [{count} more frames]")
                continue
            function, fingerprint, node = place
            lines += [_locate(self._resolve(function), fingerprint, node)] * min(
                count, _REPEATS_SHOWN
            )
            if count > _REPEATS_SHOWN:
                lines.append(f"  [Previous line repeated {count - _REPEATS_SHOWN} more times]")
        return lines


def _with_trace(exception: BaseException, trace: list[str]) -> BaseException:
    """It has a shorter trace already if compiled code has caught it and looked at it."""
    notes = [x for x in getattr(exception, "__notes__", ()) if not x.startswith('  File "')]
    exception.__notes__ = [*notes, "\n".join(trace)]
    return exception


def _word(address: int, position: int) -> int:
    return ctypes.c_int64.from_address(address + WORD * position).value


def _first_block(error: int) -> int:
    while earlier := _word(error, heap.BLOCK_HEADER):
        error = earlier
    return error


def _truncation_error(real: float, target: str) -> tuple[str, str]:
    """One check serves for both exceptions, so that the usual path has one branch."""
    if real != real:
        return "builtins:ValueError", "cannot convert float NaN to integer"
    return "builtins:OverflowError", f"cannot convert float {real} to an integer of {target}"


class _Reader:
    def __init__(self, address: int, resolve: Resolver) -> None:
        self._address = address
        self._words = (ctypes.string_at(address + WORD * n, WORD) for n in itertools.count())
        self._resolve = resolve

    def text(self, pieces: Iterable[Any]) -> str:
        return "".join(piece if isinstance(piece, str) else self._field(*piece) for piece in pieces)

    def arguments(self, pieces: Iterable[Any]) -> tuple[list[Any], dict[str, Any]]:
        positional, keywords, remaining = [], {}, iter(pieces)
        for piece in remaining:
            if isinstance(piece, str):
                keywords[piece] = self.value(next(remaining)[0])
            else:
                positional.append(self.value(piece[0]))
        return positional, keywords

    def held(self) -> Any:
        address = _word(_word(self._address, 0), heap.BLOCK_HEADER)
        return ctypes.cast(address, ctypes.py_object).value

    def _field(self, form: Any, conversion: str, specification: str) -> str:
        return format_field(self.value(form), conversion, specification)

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
                return build_record(self._resolve(cls), names, map(self.value, fields))
            case ("union", *alternatives):
                chosen = self._number("int")
                return list(map(self.value, alternatives))[chosen]
            case ("held", position):
                return self.held()[position]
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
        return np.frombuffer(next(self._words), getattr(np, name, name), 1)[0]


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
