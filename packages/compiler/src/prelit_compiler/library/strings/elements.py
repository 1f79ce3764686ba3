"""Read, write and compare the elements of arrays of strings.

An element is padded with zeros to its dtype's length. Reading it gives a copy without them.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi import boundary
from prelit_compiler.frontend import services
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import is_array
from prelit_compiler.frontend.tables import method, no_method, routine
from prelit_compiler.library.arrays.layouts import codes_of
from prelit_compiler.library.arrays.views import element_type, is_text_array
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.library.strings import methods  # noqa: F401 (the routines use strings)
from prelit_compiler.library.strings.building_routines import new_string
from prelit_compiler.library.strings.byte_strings import bytes_in, codes_in, is_bytes, order_of
from prelit_compiler.library.strings.primitives import code_at, set_code
from prelit_compiler.library.strings.python_routines import python_object
from prelit_compiler.library.strings.searching_routines import ASCII_CODES
from prelit_compiler.library.strings.views import as_string, is_string
from prelit_compiler.types.arrays import dtype_of
from prelit_compiler.types.values import Typed

DIALECT = Dialect.MACHINE


@routine(services.read_text)
@out_of_line
def _read(place: Any) -> Any:
    codes = codes_of(place)
    length = len(codes)
    while length and not codes[length - 1]:
        length -= 1
    if place.dtype.kind == "S":
        return bytes_in(codes[:length].copy())
    string = new_string(length, 0)
    for k in range(length):
        set_code(string, k, int(codes[k]))
    return string


def _kind(value: Typed) -> str | None:
    if is_text_array(value):
        return dtype_of(element_type(value)).kind
    return "U" if is_string(value) else "S" if is_bytes(value) else None


@method(services.write_text)
def _write(frame: Frame, place: Typed, value: Typed) -> Typed:
    codes = frame.apply(codes_of, place)
    if is_string(value):
        return frame.apply(_store_string, codes, as_string(frame, value))
    if not is_bytes(value) or _kind(place) != "S":
        hint = "convert it with .decode()" if is_bytes(value) else "convert it with str()"
        raise frame.error(f"cannot store {value.type} in an element of {element_type(place)}", hint)
    return frame.apply(_store_bytes, codes, frame.apply(codes_in, value))


@out_of_line
def _store_string(codes: Any, string: str) -> None:
    for k in range(len(string) if codes.itemsize == 1 else 0):
        if code_at(string, k) >= ASCII_CODES:
            python_object(boundary.call_method, "encode", string, "ascii")  # which raises
    for k in range(len(codes)):
        codes[k] = code_at(string, k) if k < len(string) else 0


@out_of_line
def _store_bytes(codes: Any, given: Any) -> None:
    for k in range(len(codes)):
        codes[k] = given[k] if k < len(given) else 0


@method(services.compare_texts)
def _compare(frame: Frame, ufunc: Typed, first: Typed, second: Typed) -> Typed:
    if _kind(first) != _kind(second):
        raise no_method(frame, ufunc.object, [first, second])

    def codes(value: Typed) -> Typed:
        if is_string(value):
            return frame.apply(_code_points, as_string(frame, value))
        return frame.apply(codes_of if is_array(value) else codes_in, value)

    return frame.apply(_compare_codes, ufunc, codes(first), codes(second))


def _code_points(string: str) -> Any:
    codes = np.empty(len(string), np.uint32)
    for k in range(len(string)):
        codes[k] = code_at(string, k)
    return codes


@out_of_line
def _compare_codes(ufunc: Any, first: Any, second: Any) -> Any:
    shape = np.broadcast_shapes(first.shape[:-1], second.shape[:-1])
    result = np.empty(shape, np.bool_)
    first = np.broadcast_to(first, shape + first.shape[-1:])
    _compare_into(result, ufunc, first, np.broadcast_to(second, shape + second.shape[-1:]))
    return result[()]


def _compare_into(result: Any, ufunc: Any, first: Any, second: Any) -> None:
    if result.ndim == 0:
        result[()] = ufunc(order_of(first, second, 0), 0)
    else:
        for k in range(len(result)):
            _compare_into(result[k, ...], ufunc, first[k], second[k])
