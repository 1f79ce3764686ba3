"""Make Python's lists, dicts and sets."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.boundary.boxing_routines import box, find_object, remember_object
from prelit_compiler.library.memory.primitives import as_address, c_call, out_of_line
from prelit_compiler.types.heap import Address

DIALECT = Dialect.MACHINE
SPECIALISES = False


def contents(container: Any) -> Any:
    return container.items() if isinstance(container, dict) else container


@out_of_line
def box_container(container: Any) -> Address:
    """A container that is reached twice becomes one object."""
    result = find_object(container)
    if result:
        return result
    items: Address = c_call("PyList_New", Address, len(container))
    if items:
        for position, item in enumerate(contents(container)):
            c_call("PyList_SetItem", np.int32, items, position, box(item))
    result = items if isinstance(container, list) else _from_items(container, items)
    remember_object(container, result)
    return result


def _from_items(container: Any, items: Address) -> Address:
    """It gives up the reference to the list `items`."""
    result = as_address(0)
    if not c_call("PyErr_Occurred", Address):
        if isinstance(container, set):
            result = c_call("PySet_New", Address, items)
        elif result := c_call("PyDict_New", Address):
            c_call("PyDict_MergeFromSeq2", np.int32, result, items, np.int32(1))
    c_call("Py_DecRef", int, items)
    return result
