"""Hear of assignments to `__code__` on CPython 3.11, which has no function watchers.

The attribute's descriptor gets a setter that calls Python's own and then tells the launcher. An
audit hook could do the same, but it would slow `id` and `sys._getframe` in the whole process.
Only a function that reaches many helpers has this done.
"""

from __future__ import annotations

import ctypes
from ctypes import c_int64
from types import FunctionType, GetSetDescriptorType
from typing import Any

from prelit.runtime import structs as s
from prelit.runtime.loader import allocate_forever
from prelit_abi import WORD

# From descrobject.h: a descriptor's words after its header, and those of its PyGetSetDef.
_CLASS, _NAME, _QUALIFIED_NAME, _DEFINITION, _DESCRIPTOR_WORDS = range(5)
_SETTER, _DEFINITION_WORDS = 2, 5


def wrap_setter(wrapper: int, watch: Any) -> bool:
    """Return whether it was done. `watch` is the launcher's watch record."""
    descriptor = vars(FunctionType)["__code__"]
    if type(descriptor) is not GetSetDescriptorType:
        return False
    words = (c_int64 * _DESCRIPTOR_WORDS).from_address(id(descriptor) + s.OBJECT_HEADER)
    if (words[_CLASS], words[_NAME]) != (id(FunctionType), id(descriptor.__name__)):
        return False
    definition = allocate_forever(_DEFINITION_WORDS)
    ctypes.memmove(definition, words[_DEFINITION], _DEFINITION_WORDS * WORD)
    if definition[_SETTER] == wrapper:  # an earlier attempt was interrupted at its very end
        return True
    watch[s.WATCH_CODE_SETTER] = definition[_SETTER]
    definition[_SETTER] = wrapper
    words[_DEFINITION] = ctypes.addressof(definition)
    return True
