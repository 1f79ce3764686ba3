"""Values of the class `bytes`, which `.tobytes()` and the elements of an "S" array give.

One is a literal, or else a view of a contiguous array of uint8 that nothing changes.
"""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from prelit_abi import boundary
from prelit_compiler.frontend import iteration
from prelit_compiler.frontend.attributes import bound_method, get_attribute
from prelit_compiler.frontend.conversions import as_index, widen
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import intrinsic, method, no_method, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import NO_OWNER, Value
from prelit_compiler.ir.scalars import GLOBAL, HEAP
from prelit_compiler.library.arrays.expressions import require_host
from prelit_compiler.library.arrays.options import one_of
from prelit_compiler.library.arrays.views import View, read, row
from prelit_compiler.library.boundary.boxing_routines import box
from prelit_compiler.library.boundary.calling import held_object, in_python
from prelit_compiler.library.memory.primitives import as_address, block_of, c_call, out_of_line
from prelit_compiler.library.strings.conversions import ask_python
from prelit_compiler.library.strings.methods import RESULTS
from prelit_compiler.library.strings.python_routines import python_int, python_string
from prelit_compiler.library.strings.views import constant_string
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.base import Type
from prelit_compiler.types.heap import Address
from prelit_compiler.types.numbers import NUMBERS
from prelit_compiler.types.objects import BYTES, ByteCodes
from prelit_compiler.types.values import Typed, compound, literal, static, weak_int

_BYTE = NUMBERS["uint8"]
_CODES = Array(_BYTE, 1, True, GLOBAL, is_owned=True, is_read_only=True)
_COMPARISONS = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge
_EMPTY = static(b"")


def is_bytes(value: Typed) -> bool:
    return value.type is BYTES or type(value.object) is bytes


@intrinsic
def codes_in(frame: Frame, value: Typed) -> Typed:
    """A read-only array of the bytes. That of a literal has no owner, and cannot be returned."""
    if not is_bytes(value):
        raise frame.error(f"expected bytes, not {value.type}")
    if value.leaves:
        return Typed(_CODES, value.leaves)
    require_host(frame)
    data = frame.ir.emit(op.DATA, HEAP, (), value.object + b"\0")
    pointer = frame.ir.emit(op.BITCAST, GLOBAL, [data])
    return Typed(_CODES, [pointer, integer(len(value.object)), NO_OWNER])


@intrinsic
def bytes_in(frame: Frame, codes: Typed) -> Typed:
    """The inverse, for a contiguous array that nothing else will change."""
    view = View.of(codes)
    return Typed(BYTES, [view.pointer, view.shape[0], view.owner or NO_OWNER])


@method(widen, ByteCodes)
def _widen(frame: Frame, value: Typed, target: Type) -> Typed:
    return Typed(BYTES, codes_in(frame, value).leaves)


@routine(np.ndarray.tobytes)
def tobytes(a: Any, /, order: Any = "C") -> Any:
    ordered = a.T if one_of("order", order, ("C", "F")) == "F" else a
    return bytes_in(ordered.flatten().view(np.uint8))


@method(bytes)
def _construct(frame: Frame, source: Typed = _EMPTY, /) -> Typed:
    if isinstance(source.type, Array) and source.type.rank:
        return frame.apply(tobytes, source)
    if not is_bytes(source):
        raise no_method(frame, bytes, [source], "it takes an array, or bytes")
    return source


@routine(box, bytes)
def _box(value: Any) -> Any:
    codes = codes_in(value)
    return c_call("PyBytes_FromStringAndSize", Address, as_address(codes), len(codes))


@routine(np.frombuffer, bytes)
def _frombuffer(buffer: Any, dtype: Any = float, count: int = -1, offset: int = 0) -> Any:
    if not 0 <= offset <= len(buffer):
        raise ValueError("offset must be non-negative and no greater than buffer length")
    codes, dtype = codes_in(buffer)[offset:], np.dtype(dtype)
    # A structured array cannot be read-only here, a literal has no owner, and a slice any address.
    if dtype.kind == "V" or not block_of(codes) or int(as_address(codes)) % min(dtype.itemsize, 8):
        codes = codes.copy()
    return _frozen(np.frombuffer(codes, dtype, count))


@intrinsic
def _frozen(frame: Frame, array: Typed) -> Typed:
    view = View.of(array)
    return array if view.element.cls is np.void else view._replace(is_read_only=True).as_array()


@routine(len, bytes)
def _len(value: Any, /) -> int:
    return len(codes_in(value))


@routine(operator.truth, bytes)
def _truth(value: Any, /) -> bool:
    return len(value) != 0


@method(operator.getitem, bytes)
def _get(frame: Frame, value: Typed, index: Typed, /) -> Typed:
    if index.kind != "slice":
        return frame.apply(_byte_at, codes_in(frame, value), weak_int(as_index(frame, index)))
    part = frame.apply(operator.getitem, codes_in(frame, value), index)
    assert isinstance(part.type, Array)
    return frame.apply(
        bytes_in, part if part.type.contiguous else frame.apply(np.ndarray.copy, part)
    )


def _byte_at(codes: Any, position: int) -> int:
    if not -len(codes) <= position < len(codes):
        raise IndexError("index out of range")
    return int(codes[position])


@method(iteration.prepare, bytes)
def _prepare(frame: Frame, value: Typed) -> Typed | None:
    is_iterable = is_bytes(value) and frame.setting(IS_HOST_CODE)
    return _widen(frame, value, BYTES) if is_iterable else None


method(iteration.length, ByteCodes)(lambda frame, value: value.leaves[1])


@method(iteration.element, ByteCodes)
def _element(frame: Frame, value: Typed, position: Value) -> Typed:
    return frame.apply(int, read(frame, row(frame, View.of(codes_in(frame, value)), position)))


@routine(operator.add, bytes, bytes)
def _concatenate(first: Any, second: Any, /) -> Any:
    return bytes_in(np.concatenate((codes_in(first), codes_in(second))))


def order_of(first: Any, second: Any, padding: int) -> int:
    """The sign says which array of codes comes first. The shorter goes on with `padding`."""
    for k in range(max(len(first), len(second))):
        a = int(first[k]) if k < len(first) else padding
        b = int(second[k]) if k < len(second) else padding
        if a != b:
            return a - b
    return 0


def _compare(function: Any, frame: Frame, first: Typed, second: Typed, /) -> Typed:
    order = frame.apply(order_of, codes_in(frame, first), codes_in(frame, second), literal(-1))
    return frame.apply(function, order, literal(0))


for _function in _COMPARISONS:
    method(_function, bytes, bytes)(partial(_compare, _function))


@routine(operator.contains, bytes, np.integer)
def _has_byte(value: Any, byte: Any, /) -> bool:
    if not 0 <= byte < 256:
        raise ValueError("byte must be in range(0, 256)")
    return byte in codes_in(value)


@routine(operator.contains, bytes, bytes)
@out_of_line
def _has_part(value: Any, wanted: Any, /) -> bool:
    length = len(wanted)
    return any(value[k : k + length] == wanted for k in range(len(value) - length + 1))


@routine(operator.mul, bytes, np.integer)
def _repeat(value: Any, count: Any, /) -> Any:
    return bytes_in(np.tile(codes_in(value), max(count, 0)))


@routine(operator.mul, np.integer, bytes)
def _repeat_reflected(count: Any, value: Any, /) -> Any:
    return value * count


@method(hash, bytes)
def _hash(frame: Frame, value: Typed, /) -> Typed:
    return ask_python(frame, python_int, hash, _widen(frame, value, BYTES))


# Python runs the methods.


@out_of_line
def _copy_of_object(given: Address) -> Any:
    codes = np.empty(c_call("PyBytes_Size", int, given), np.uint8)
    start = c_call("PyBytes_AsString", Address, given)
    c_call("memcpy", Address, as_address(codes), start, len(codes))
    return bytes_in(codes)


@out_of_line
def _python_bytes(function: Any, *arguments: Any) -> Any:
    return _copy_of_object(held_object(in_python(function, *arguments)))


@out_of_line
def _copies_of_items(given: Address) -> Any:
    count = c_call("PyList_Size", int, given)
    return [_copy_of_object(c_call("PyList_GetItem", Address, given, k)) for k in range(count)]


def _python_list(function: Any, *arguments: Any) -> Any:
    return _copies_of_items(held_object(in_python(function, *arguments)))


def _python_bool(function: Any, *arguments: Any) -> bool:
    return bool(python_int(function, *arguments))


_READERS = {str: _python_bytes, int: python_int, bool: _python_bool, list: _python_list}
#: What reads the result of each method.
_METHODS: dict[str, Any] = {
    **{name: _READERS[cls] for name, cls in RESULTS.items() if cls in _READERS},
    **dict.fromkeys(["decode", "hex"], python_string),
}


@intrinsic
def _call(frame: Frame, callee: Typed, /, *arguments: Typed, **keywords: Typed) -> Typed:
    value, name = callee.members[0], callee.members[1].object
    request = constant_string(frame, " ".join([name, *keywords]))
    given = value, *arguments, *keywords.values()
    values = (_widen(frame, each, BYTES) if is_bytes(each) else each for each in given)
    return ask_python(frame, _METHODS[name], boundary.call_method, request, *values)


@method(get_attribute, bytes)
def _get_method(frame: Frame, value: Typed, name: str) -> Typed | None:
    if name not in _METHODS or not hasattr(bytes, name) or not frame.setting(IS_HOST_CODE):
        return None
    return bound_method(_call, compound("tuple", [value, static(name)]))
