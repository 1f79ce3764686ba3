"""Call the BLAS and LAPACK, whose routines take everything by reference; see `prelit_abi.lapack`.

SciPy may be built with integers of 32 or of 64 bits. Each is passed in a little-endian word, which
is right for both, and an array of them must have room for the wider kind.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi import heap, lapack
from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require_within_limits
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Value
from prelit_compiler.ir.scalars import HEAP, INT64
from prelit_compiler.library.arrays.expressions import all_of, require_host
from prelit_compiler.library.boundary.calling import in_python
from prelit_compiler.library.memory.primitives import (
    as_address,
    c_call,
    constant_bytes,
    context,
    symbol,
    thread_safe,
)
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.heap import Address
from prelit_compiler.types.values import Typed, weak_int

DIALECT = Dialect.MACHINE
SPECIALISES = False

LARGEST_INTEGER = (1 << 31) - 1
_LETTERS = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
#: With so many elements in its largest array, a call is long enough to let other threads run.
_LONG = 1 << 14


def _position(name: Typed, dtype: Typed) -> Typed:
    return weak_int(lapack.ROUTINES.index((_LETTERS[dtype.object.name], name.object)))


@thread_safe
def _find(position: int) -> int:
    table = symbol(heap.LAPACK_SYMBOL)
    if table[position] == lapack.NOT_SOUGHT:
        in_python(lapack.find_routine, int(table), position)
    return table[position]


def _is_installed(position: int) -> bool:
    return _find(position) != lapack.MISSING


def _address(position: int) -> Address:
    found = _find(position)
    if found == lapack.MISSING:
        raise ImportError("this function of np.linalg needs SciPy: pip install 'prelit[linalg]'")
    return as_address(found)


@intrinsic
def is_installed(frame: Frame, name: Typed, dtype: Typed) -> Typed:
    """The first call that asks imports SciPy."""
    return frame.apply(_is_installed, _position(name, dtype))


def _leave_python(size: int) -> tuple[Any, Address]:
    """Give up the GIL, which this thread may or may not hold. A parallel loop holds none."""
    if size < _LONG or context()[heap.CONTEXT_THREAD]:
        return np.int32(0), as_address(0)
    return c_call("PyGILState_Ensure", np.int32), c_call("PyEval_SaveThread", Address)


def _return_to_python(state: Any, thread: Address) -> None:
    if thread:
        c_call("PyEval_RestoreThread", int, thread)
        c_call("PyGILState_Release", int, state)


def _by_reference(frame: Frame, value: Typed) -> Value:
    if isinstance(value.type, Array):
        return frame.apply(as_address, value).leaf
    if isinstance(value.object, str):
        return frame.apply(constant_bytes, value).leaf
    leaves = [as_index(frame, value)] if value.is_integer() else value.leaves
    place = frame.ir.emit(op.SCRATCH, HEAP, (), len(leaves))
    for number, leaf in enumerate(leaves):
        frame.ir.perform(op.STORE, [frame.ir.offset(place, number * leaf.type.bits // 8), leaf])
    return place


@intrinsic
def call(frame: Frame, name: Typed, dtype: Typed, *arguments: Typed) -> Typed:
    """A letter may be given by its code. LAPACK's last argument, `info`, is the result instead."""
    require_host(frame)
    ir = frame.ir
    sizes = [as_index(frame, each) for each in arguments if each.is_integer()]
    fits = all_of(frame, [ir.binary(op.LESS_EQUAL, size, LARGEST_INTEGER) for size in sizes])
    require_within_limits(frame, fits, ValueError, "the matrix is too large for LAPACK")
    function = frame.apply(_address, _position(name, dtype)).leaf
    size: Value = integer(0)
    for array in (each for each in arguments if isinstance(each.type, Array)):
        size = ir.binary(op.MAXIMUM, size, frame.apply(_size, array).leaf)
    info = _by_reference(frame, weak_int(0))
    count = lapack.PARAMETERS[name.object][dtype.object.kind == "c"]
    assert count - len(arguments) in (0, 1)
    pointers = [*(_by_reference(frame, each) for each in arguments), info][:count]
    saved = frame.apply(_leave_python, weak_int(size))
    ir.emit(op.FOREIGN, INT64, [function, *pointers], None)
    frame.apply(_return_to_python, *saved.members)
    return weak_int(ir.emit(op.LOAD, INT64, [info]))


def _size(array: Any) -> Any:
    return array.size
