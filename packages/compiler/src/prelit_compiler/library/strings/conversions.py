"""Between strings and other values: `str`, f-strings, `%`, `int`, `ord`, and Python's objects."""

from __future__ import annotations

import operator
from functools import partial, reduce
from typing import Any

import numpy as np

from prelit_compiler.frontend import services
from prelit_compiler.frontend.conversions import as_index, cast
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.scalars import UINT64
from prelit_compiler.library.boundary.boxing_routines import box
from prelit_compiler.library.memory.primitives import as_address
from prelit_compiler.library.strings import building_routines, inline_routines
from prelit_compiler.library.strings.python_routines import (
    converted_to_int,
    python_float,
    python_int,
    python_string,
)
from prelit_compiler.library.strings.views import (
    as_string,
    constant_string,
    is_string,
    part_of,
    require_host_code,
)
from prelit_compiler.types.numbers import INT, PYTHON_INTS
from prelit_compiler.types.objects import Characters
from prelit_compiler.types.values import Typed, literal, static, weak_int

_EMPTY = static("")

routine(box, Characters)(building_routines.to_object)


@method(services.string_from_object)
def _from_object(frame: Frame, given: Typed) -> Typed:
    return frame.apply(building_routines.from_object, frame.apply(as_address, given))


def ask_python(frame: Frame, reader: Any, function: Any, *arguments: Typed) -> Typed:
    """`reader` is one of `python_routines`. Constants go as data, so that calls share its code."""
    values = [as_string(frame, x) if x.type.python_class is str else x for x in arguments]
    return frame.apply(reader, static(function), *values)


def _integer_as_string(frame: Frame, value: Typed) -> Typed | None:
    if value.type in PYTHON_INTS and value.constant is not None and abs(value.constant) < 1 << 64:
        return static(str(value.constant))
    if value.kind not in ("i", "u") or value.leaf.type == UINT64 or value.constant is not None:
        return None
    return frame.apply(building_routines.from_int, cast(frame, value, INT))


@method(str)
def _str(frame: Frame, value: Typed = _EMPTY, /) -> Typed:
    require_host_code(frame, str)
    if is_string(value):
        return value if value.leaves else static(str(value.object))
    return _integer_as_string(frame, value) or ask_python(frame, python_string, str, value)


def _represent(function: Any, frame: Frame, value: Typed, /) -> Typed:
    require_host_code(frame, function)
    is_decimal = value.type is INT and function in (repr, ascii)
    digits = _integer_as_string(frame, value) if is_decimal else None
    return digits or ask_python(frame, python_string, function, value)


for _function in (repr, ascii, bin, oct, hex):
    method(_function)(partial(_represent, _function))


@method(format)
def _format(frame: Frame, value: Typed, specification: Typed = _EMPTY, /) -> Typed:
    require_host_code(frame, format)
    if specification.object == "" and (is_string(value) or value.kind in ("i", "u")):
        return _str(frame, value)
    return ask_python(frame, python_string, format, value, specification)


@method(services.format_field)
def _format_field(frame: Frame, value: Typed, conversion: Typed, specification: Typed) -> Typed:
    """An argument that is only shown in an f-string can stay a constant."""
    if type(value.object) is str:
        value = constant_string(frame, value.object)
    if conversion.object:
        value = frame.apply({"s": str, "r": repr, "a": ascii}[conversion.object], value)
    return _format(frame, value, specification)


@method(services.join_pieces)
def _join_pieces(frame: Frame, *pieces: Typed) -> Typed:
    if not any(each.leaves for each in pieces):
        return literal("".join(each.object for each in pieces))
    strings = [x if x.leaves else constant_string(frame, x.object) for x in pieces]
    strings = [as_string(frame, each) for each in strings]
    return reduce(partial(frame.apply, building_routines.concatenate), strings)


@method(operator.mod, str)
@method(operator.mod, str, np.generic)  # np.str_ is an np.generic too
def _interpolate(frame: Frame, template: Typed, values: Typed, /) -> Typed:
    require_host_code(frame, operator.mod, template, values)
    return ask_python(frame, python_string, operator.mod, template, values)


@method(int, Characters)
def _int(frame: Frame, string: Typed, /, base: Typed | None = None) -> Typed:
    if base is None:
        return frame.apply(inline_routines.parse_int, as_string(frame, string))
    return frame.apply(converted_to_int, as_string(frame, string), base)


@method(int, Characters, object)
@method(int, str, object)
def _int_in_base(frame: Frame, string: Typed, base: Typed, /) -> Typed:
    require_host_code(frame, int, string, base)
    return _int(frame, string, base)


@method(float, Characters)
def _float(frame: Frame, string: Typed, /) -> Typed:
    return ask_python(frame, python_float, float, string)


@method(hash, str)
def _hash(frame: Frame, string: Typed, /) -> Typed:
    require_host_code(frame, hash, string)
    return ask_python(frame, python_int, hash, string)


@method(ord)
def _ord(frame: Frame, string: Typed, /) -> Typed:
    require_host_code(frame, ord)
    computed = as_string(frame, string)
    if isinstance(string.object, str) and len(string.object) == 1:
        return weak_int(ord(string.object))
    return frame.apply(inline_routines.code_of, computed)


@method(chr)
def _chr(frame: Frame, code: Typed, /) -> Typed:
    require_host_code(frame, chr)
    result = frame.apply(inline_routines.character, weak_int(as_index(frame, code, "a code point")))
    return part_of(frame, result, integer(0), integer(1))
