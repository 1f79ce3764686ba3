"""Give blocks to Python, and keep Python's arrays in them."""

from __future__ import annotations

from typing import Any

from prelit_abi import WORD, heap
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.boundary.boxing_routines import (
    box,
    call_python,
    new_reference,
    release_gil,
    take_gil,
)
from prelit_compiler.library.memory.primitives import (
    as_address,
    block_of,
    c_call,
    count_references,
    symbol,
    thread_safe,
    uninterrupted,
)
from prelit_compiler.library.memory.runtime_routines import HEADER_BYTES, allocate
from prelit_compiler.types.heap import Address

DIALECT = Dialect.MACHINE
SPECIALISES = False


@thread_safe
def hold_argument(negative_owner: int) -> Any:
    holder = allocate(heap.HOLDS_OBJECT, WORD, 1)
    gil = take_gil()
    block_of(holder)[heap.BLOCK_HEADER] = new_reference(as_address(-negative_owner))
    release_gil(gil)
    return holder


def copy_bytes(source: Any, size: int) -> Any:
    copy = allocate(0, size, 1)
    c_call("memcpy", Address, block_of(copy) + HEADER_BYTES, as_address(source), size)
    return copy


@uninterrupted
def new_handle(owner: Any, make: Address) -> Address:
    """`make` is Python's function from a capsule to the handle."""
    block = block_of(owner)
    capsule: Address = c_call("PyCapsule_New", Address, block, 0, symbol("release_handle"))
    if capsule:
        count_references(block, 1)
    return call_python(make, box((capsule,)))
