"""Find C's functions, and translate between Numba's types and those of ctypes and cffi."""

from __future__ import annotations

import ctypes
from importlib import import_module
from typing import Any

from prelit.numba import pointers, types
from prelit_abi.describe import Unsupported


def get_cython_function_address(module_name: str, function_name: str) -> int:
    exported = import_module(module_name).__pyx_capi__
    if function_name not in exported:
        raise ValueError(f"No function '{function_name}' found in __pyx_capi__ of '{module_name}'")
    capsule, api = exported[function_name], ctypes.pythonapi
    get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return int(get_pointer(("PyCapsule_GetPointer", api))(capsule, get_name(capsule)))


def from_ctypes(ctypeobj: Any) -> Any:
    try:
        return types.from_form(pointers.form_of_ctypes(ctypeobj))
    except Unsupported:
        raise TypeError(f"Unsupported ctypes type: {ctypeobj}") from None


def to_ctypes(ty: Any) -> Any:
    return pointers.ctypes_of_form(ty.form)


def map_type(cffi_type: Any, use_record_dtype: bool = False) -> Any:
    """A function's type gives a signature, and a structure's always gives a record."""
    try:
        found: Any = types.from_form(pointers.form_of_cffi(cffi_type))
    except Unsupported as error:
        raise ValueError(f"{cffi_type.cname} is {error}") from None
    return found.signature if isinstance(found, types.FunctionType) else found


def register_type(cffi_type: Any, numba_type: Any) -> None:
    pointers.REGISTERED[cffi_type] = numba_type.form


def register_module(mod: Any) -> None:
    """The functions of a module that cffi has built are recognised without this."""
