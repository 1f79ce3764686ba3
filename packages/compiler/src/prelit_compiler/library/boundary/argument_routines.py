"""Convert the containers that a launch is given, and write their changes back.

An entry of a register has a container, a *snapshot* of the items that it started with, its Python
object, and a Python list of the *originals* that those items came from. The `state` of a conversion
is a Python dict, and then the registers. By their addresses, the dict has the position of each
object's entry, and it keeps the originals alive.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from prelit_abi import WORD, heap
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.boundary.boxing_routines import (
    box,
    complete_objects,
    enter,
    forget_objects,
    look_up,
    new_reference,
    release_gil,
    remember_object,
    take_gil,
)
from prelit_compiler.library.boundary.container_routines import contents
from prelit_compiler.library.containers.item_types import like
from prelit_compiler.library.memory.primitives import (
    as_address,
    block_of,
    c_call,
    constant_bytes,
    out_of_line,
    symbol,
)
from prelit_compiler.library.memory.runtime_routines import allocate
from prelit_compiler.types.heap import Address

DIALECT = Dialect.MACHINE
SPECIALISES = False

HAS_CHANGED = "an argument changed while it was being converted"
_TOO_LARGE = "an int in a list, dict or set does not fit in 64 bits; pass float() of it"
_END = sys.maxsize


def unbox(model: Any, given: Address) -> Any:
    """Stands for the methods that give an object's value, in the type of `model`."""
    raise TypeError("only compiled code can call this")


def unbox_item(snapshot: Any, given: Address, state: Any) -> Any:
    raise TypeError("only compiled code can call this")


def new_snapshot(container: Any) -> Any:
    raise TypeError("only compiled code can call this")


def register_for(container: Any, state: Any) -> Any:
    raise TypeError("only compiled code can call this")


def are_identical(first: Any, second: Any) -> bool:
    """Whether two values of one type have the same bits."""
    raise TypeError("only compiled code can call this")


def _has_failed() -> bool:
    """Whether Python has an exception, which this clears."""
    has_failed = bool(c_call("PyErr_Occurred", Address))
    if has_failed:
        c_call("PyErr_Clear", int)
    return has_failed


# On the way in


@out_of_line
def new_table() -> Any:
    owner = allocate(heap.HOLDS_OBJECT, WORD, 1)
    gil = take_gil()
    block_of(owner)[heap.BLOCK_HEADER] = c_call("PyDict_New", Address)
    has_failed = _has_failed()
    release_gil(gil)
    if has_failed:
        raise MemoryError("the arguments cannot be converted")
    return owner


def take_argument(model: Any, given: Address, state: Any) -> Any:
    gil = take_gil()
    try:
        return take(model, given, state)
    finally:
        release_gil(gil)


@out_of_line
def take(model: Any, given: Address, state: Any) -> Any:
    register, seen = register_for(model, state), as_address(block_of(state[0])[heap.BLOCK_HEADER])
    if known := look_up(seen, given):
        position = c_call("PyLong_AsLongLong", int, known)
        if position >= len(register) or int(register.buffer[position][2]) != int(given):
            raise TypeError("a container is passed in two places, where its items differ in type")
        return register.buffer[position][0]
    originals = c_call(
        "PyDict_Items" if isinstance(model, dict) else "PySequence_List", Address, given
    )
    _keep(seen, originals, originals)
    container, snapshot = like(model), new_snapshot(model)
    for position in range(c_call("PyList_Size", int, originals)):
        original = c_call("PyList_GetItem", Address, originals, position)
        snapshot.append(unbox_item(snapshot, original, state))
    if isinstance(container, list):
        container.extend(snapshot)
    else:
        container.update(snapshot)
    _keep(seen, given, c_call("PyLong_FromLongLong", Address, len(register)))
    register.append((container, snapshot, given, originals))
    return container


@out_of_line
def _keep(seen: Address, key: Address, value: Address) -> None:
    """It gives up the reference to `value`."""
    enter(seen, key, value)
    c_call("Py_DecRef", int, value)
    if _has_failed():
        raise MemoryError("the arguments cannot be converted")


def _require_unchanged(is_doubtful: bool) -> None:
    """The launch has checked each item's class, but another thread may have run since."""
    if is_doubtful and _has_failed():
        raise RuntimeError(HAS_CHANGED)


def is_none(given: Address) -> bool:
    return int(given) == int(symbol("_Py_NoneStruct"))


def tuple_item(given: Address, position: int) -> Address:
    item: Address = c_call("PyTuple_GetItem", Address, given, position)
    _require_unchanged(not item)
    return item


def field(given: Address, name: str) -> Address:
    """It is a plain field, so the record keeps it alive."""
    item: Address = c_call("PyObject_GetAttrString", Address, given, constant_bytes(name))
    _require_unchanged(not item)
    c_call("Py_DecRef", int, item)
    return item


def block_of_handle(given: Address) -> Any:
    block = c_call("PyCapsule_GetPointer", int, field(given, "_handle_capsule"), 0)
    _require_unchanged(not block)
    return block


def as_bool(given: Address) -> bool:
    truth = int(c_call("PyObject_IsTrue", np.int32, given))
    _require_unchanged(truth < 0)
    return truth > 0


def as_int(given: Address) -> Any:
    value = c_call("PyLong_AsLongLong", int, given)
    if value == -1 and _has_failed():
        raise OverflowError(_TOO_LARGE)
    return value


def as_uint64(given: Address) -> Any:
    exact = c_call("PyNumber_Long", Address, given)
    _require_unchanged(not exact)
    value = c_call("PyLong_AsUnsignedLongLong", np.uint64, exact)
    c_call("Py_DecRef", int, exact)
    if _has_failed():
        raise OverflowError(_TOO_LARGE)
    return value


def as_float(given: Address) -> Any:
    value = c_call("PyFloat_AsDouble", float, given)
    _require_unchanged(value == -1.0)
    return value


def as_complex(exact: Address) -> tuple[Any, Any]:
    """It gives up the reference."""
    _require_unchanged(not exact)
    real = c_call("PyComplex_RealAsDouble", float, exact)
    imaginary = c_call("PyComplex_ImagAsDouble", float, exact)
    c_call("Py_DecRef", int, exact)
    return real, imaginary


# On the way out


@out_of_line
def give_back(registers: Any) -> None:
    """Afterwards, `box` finds each container's own object."""
    gil = take_gil()
    for register in registers:
        for container, _, given, _ in register:
            remember_object(container, given)
    for register in registers:
        for entry in register:
            _write_back(*entry)
    complete_objects(registers)
    if has_failed := _has_failed():
        forget_objects()
    release_gil(gil)
    if has_failed:
        raise MemoryError("the changes to an argument cannot be written back")


def _is_original(item: Any, snapshot: Any, position: int) -> bool:
    return position < len(snapshot) and are_identical(item, snapshot.buffer[position])


def _write_back(container: Any, snapshot: Any, given: Address, originals: Address) -> None:
    """An item that is still in its place keeps its object."""
    if len(container) == len(snapshot):
        for position, item in enumerate(contents(container)):
            if not _is_original(item, snapshot, position):
                break
        else:
            return
    items = c_call("PyList_New", Address, len(container))
    if not items:
        return
    for position, item in enumerate(contents(container)):
        if _is_original(item, snapshot, position):
            made = new_reference(c_call("PyList_GetItem", Address, originals, position))
        else:
            made = box(item)
        c_call("PyList_SetItem", np.int32, items, position, made)
    if not c_call("PyErr_Occurred", Address):
        _refill(container, given, items)
    c_call("Py_DecRef", int, items)


def _refill(container: Any, given: Address, items: Address) -> None:
    if isinstance(container, list):
        c_call("PyList_SetSlice", np.int32, given, 0, _END, items)
    elif isinstance(container, dict):
        c_call("PyDict_Clear", int, given)
        c_call("PyDict_MergeFromSeq2", np.int32, given, items, np.int32(1))
    else:
        c_call("PySet_Clear", np.int32, given)
        for position in range(len(container)):
            item = c_call("PyList_GetItem", Address, items, position)
            if c_call("PySet_Add", np.int32, given, item):
                break


@out_of_line
def close(table: Any) -> None:
    """Until now, the table has kept alive the arrays that the result may refer to."""
    gil = take_gil()
    forget_objects()
    release_gil(gil)
