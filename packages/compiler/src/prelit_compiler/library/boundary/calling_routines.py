"""Call Python from compiled code. An exception from there becomes an ordinary compiled error."""

from __future__ import annotations

from typing import Any

from prelit_abi import WORD, heap
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.boundary.boxing_routines import (
    box,
    call_python,
    complete_objects,
    forget_objects,
    release_gil,
    take_gil,
)
from prelit_compiler.library.memory.primitives import as_address, block_of, c_call
from prelit_compiler.library.memory.runtime_routines import HEADER_BYTES, allocate
from prelit_compiler.types.heap import Address

DIALECT = Dialect.MACHINE
SPECIALISES = False


def raise_held(holder: Any) -> None:
    """Fail with the exception that a holder has. `calling` has the method."""
    raise TypeError("only compiled code can call this")


def new_holder() -> Any:
    """The owner of a block for one Python object, with two spare words for `catch_into`."""
    holder = allocate(heap.HOLDS_OBJECT, 3 * WORD, 1)
    block_of(holder)[heap.BLOCK_HEADER] = 0
    return holder


def held_object(holder: Any) -> Address:
    """A borrowed reference. Using the address keeps the holder alive."""
    raise TypeError("only compiled code can call this")


def catch_into(holder: Any) -> None:
    """Move Python's pending exception into an empty holder. The GIL must be held."""
    value = block_of(holder) + HEADER_BYTES
    cls, traceback = value + WORD, value + 2 * WORD
    c_call("PyErr_Fetch", int, cls, value, traceback)
    c_call("PyErr_NormalizeException", int, cls, value, traceback)
    c_call("Py_DecRef", int, cls[0])
    c_call("Py_DecRef", int, traceback[0])


def in_python(function: Any, *arguments: Any) -> Any:
    """Call a function that stored code can name, and give a holder of its result.

    It takes the GIL itself. The arguments are boxed, so the function gets copies of containers.
    """
    holder = new_holder()
    gil = take_gil()
    objects = box(arguments)
    complete_objects(arguments)
    result = call_python(as_address(function), objects)
    if result:
        block_of(holder)[heap.BLOCK_HEADER] = result
    else:
        catch_into(holder)
    forget_objects()
    release_gil(gil)
    if not result:
        raise_held(holder)
    return holder
