"""Turn constants into run-time strings, and take those apart."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend import hints
from prelit_compiler.frontend.capture import ask_for_data
from prelit_compiler.frontend.conversions import as_index, widen, without_none
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import method, no_method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import NO_OWNER, Value
from prelit_compiler.ir.scalars import HEAP, INT64, number_scalar
from prelit_compiler.library.memory.methods import NULL, address
from prelit_compiler.library.strings import primitives
from prelit_compiler.library.strings.primitives import CODE_BYTES
from prelit_compiler.types.base import Type
from prelit_compiler.types.objects import STRING, Characters, String
from prelit_compiler.types.values import NONE, Typed, weak_int

_CODE = number_scalar("u", 8 * CODE_BYTES)


def is_string(value: Typed) -> bool:
    """Whether it is a constant or a run-time string."""
    return isinstance(value.type, String) or isinstance(value.object, str)


def require_host_code(frame: Frame, function: Any, *arguments: Typed) -> None:
    """A kernel has only constant strings, and none of what this library adds to those."""
    if frame.setting(IS_HOST_CODE):
        return
    if function in (str, repr, ascii, format, bin, oct, hex, chr, ord):
        name = function.__name__
        hint = hints.for_unknown_function(function, name)
        raise frame.error(f"`{name}` is not supported in a kernel", hint)
    raise no_method(frame, function, arguments)


def constant_string(frame: Frame, content: str) -> Typed:
    codes = np.array([*map(ord, content), 0], np.uint32)
    data = frame.ir.emit(op.DATA, HEAP, (), codes.tobytes())
    return Typed(STRING, [data, integer(len(content)), NO_OWNER])


def as_string(frame: Frame, value: Typed) -> Typed:
    """The run-time form of any string."""
    value = without_none(frame, value)
    if isinstance(value.type, String):
        return Typed(STRING, value.leaves)
    if not isinstance(value.object, str):
        raise frame.error(f"expected a string, not {value.type}", "convert it with str()")
    if not frame.setting(IS_HOST_CODE):
        raise frame.error("a string in a kernel must be a constant")
    ask_for_data(frame, value)
    return constant_string(frame, value.object)


def length_of(string: Typed) -> Value:
    return string.leaves[1]


def part_of(frame: Frame, string: Typed, start: Value, length: Value) -> Typed:
    data, _, owner = string.leaves
    return Typed(STRING, [frame.ir.offset(data, start, CODE_BYTES), length, owner])


def _place(frame: Frame, string: Typed, position: Typed) -> Value:
    data, _, owner = as_string(frame, string).leaves
    return frame.ir.offset(frame.ir.borrow(data, owner), as_index(frame, position), CODE_BYTES)


@method(widen, Characters)
def _widen(frame: Frame, value: Typed, target: Type) -> Typed:
    return Typed(target, as_string(frame, value).leaves)


@method(primitives.code_at)
def code_at(frame: Frame, string: Typed, position: Typed) -> Typed:
    code = frame.ir.emit(op.LOAD, _CODE, [_place(frame, string, position)])
    return weak_int(frame.ir.convert(code, INT64))


@method(primitives.set_code)
def _set_code(frame: Frame, string: Typed, position: Typed, code: Typed) -> Typed:
    place = _place(frame, string, position)
    frame.ir.perform(op.STORE, [place, frame.ir.convert(code.leaf, _CODE)])
    return NONE


@method(primitives.address_at)
def _address_at(frame: Frame, string: Typed, position: Typed) -> Typed:
    return address(_place(frame, string, position))


@method(primitives.part)
def _part(frame: Frame, string: Typed, start: Typed, length: Typed) -> Typed:
    return part_of(frame, as_string(frame, string), start.leaf, length.leaf)


@method(primitives.string_in)
def _string_in(frame: Frame, owner: Typed, distance: Typed, length: Typed) -> Typed:
    data = frame.ir.offset(frame.ir.borrow(NULL, owner.leaf), distance.leaf)
    return Typed(STRING, [data, length.leaf, owner.leaf])
