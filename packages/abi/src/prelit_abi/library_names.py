"""Recognise what Python and NumPy provide, which the compiler knows by name and never reads.

NumPy has a scalar class for each of C's types, also where two of those are alike. `np.longlong` is
such a *twin* of `np.int64` on Linux, and `np.intc` of `np.int32` on Windows; on the other system
each is a mere alias. Kernels know a number by its dtype, so they see aliases on every system.
"""

from __future__ import annotations

import sys
from functools import lru_cache
from types import (
    BuiltinFunctionType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    WrapperDescriptorType,
)
from typing import Any

import numpy as np

_LIBRARIES: tuple[str, ...] = (
    "builtins",
    "math",
    "cmath",
    "operator",
    "numpy",
    "numpy.exceptions",
    "numpy.lib.stride_tricks",
    "numpy.polynomial.polynomial",
    "numpy.polynomial.polyutils",
    "numpy.linalg",
    "numpy.linalg._linalg",  # for the named tuples of its results
    "numpy.random",
    "prelit_abi.language",
    "prelit_abi.boundary",
    "prelit_abi.lapack",
    "prelit_abi.numba.foreign",
    "prelit_abi.numba.language",
    "prelit_abi.random_sources",
    "random",
    "types",
    "dataclasses",
    "heapq",
    "_functools",
)
#: The classes that the module `types` exports under another name than their own.
_NAMES_IN_TYPES = {
    "function": "FunctionType",
    "module": "ModuleType",
    "method": "MethodType",
    "generator": "GeneratorType",
    "ellipsis": "EllipsisType",
    "builtin_function_or_method": "BuiltinFunctionType",
}
_METHODS_IN_C = WrapperDescriptorType, MethodDescriptorType, GetSetDescriptorType
_CLASS_LIBRARIES = "abc", "collections", "enum", "typing"
_COMPARISONS = "__eq__", "__lt__", "__le__", "__gt__", "__ge__"
#: NumPy's codes for the types of C whose sizes depend on the system.
_C_TYPES = "ilqILQgG"


def _find_twins() -> dict[type, type]:
    sized = np.int32, np.int64, np.uint32, np.uint64, np.float64, np.complex128
    by_dtype = {np.dtype(cls): cls for cls in sized}
    pairs = ((dtype.type, by_dtype.get(dtype)) for dtype in map(np.dtype, _C_TYPES))
    return {twin: cls for twin, cls in pairs if cls is not None and cls is not twin}


#: For each twin, the class that it stands for.
TWINS = _find_twins()
_CANONICAL: dict[int, type] = {id(twin): cls for twin, cls in TWINS.items()}
_CANONICAL |= {id(type(np.dtype(twin))): type(np.dtype(cls)) for twin, cls in TWINS.items()}


def canonical(value: Any) -> Any:
    """The class that a twin, or the class of a twin's dtype, stands for. All else is itself."""
    return _CANONICAL.get(id(value), value)


def canonical_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """An equal dtype, whose `type` and `char` are not a twin's."""
    return np.dtype(TWINS[dtype.type]) if dtype.type in TWINS and dtype.isnative else dtype


def twins_of(cls: object) -> list[type]:
    return [twin for twin, other in TWINS.items() if other is cls]


def is_generated(function: Any) -> bool:
    """Whether this is a method that `dataclass` or `namedtuple` wrote."""
    if type(function) is not FunctionType:
        return False
    if function.__code__.co_filename not in ("<string>", "<dynamic-code>"):  # after cloudpickle
        return False
    by_namedtuple = str(function.__globals__.get("__name__")).startswith("namedtuple_")
    return by_namedtuple or function.__code__.co_qualname.startswith("__create_fn__.")


def compared_fields(generated: FunctionType) -> tuple[str, ...] | None:
    """The fields that a dataclass's comparison reads, or None for another generated method."""
    code = generated.__code__
    if code.co_name not in _COMPARISONS:
        return None
    return tuple(name for name in code.co_names if name not in ("__class__", "NotImplemented"))


def standard_member(value: Any) -> str | None:
    """Name a member that Python gives to classes, in the same words on every version."""
    cls = type(value)
    if cls is FunctionType:
        home, code = value.__globals__.get("__name__"), value.__code__
        is_hook = code.co_name.startswith("__") or code.co_name in ("_make", "_replace")
        return f"{home}.{code.co_qualname}" if is_hook and home in _CLASS_LIBRARIES else None
    if cls in _METHODS_IN_C or (cls is BuiltinFunctionType and value.__name__ == "__new__"):
        # Only some versions give tuples an entry of their own for this.
        return str(value.__qualname__).replace("tuple.__getattribute__", "object.__getattribute__")
    if cls is MemberDescriptorType:
        return f"slot {value.__name__}"
    if cls.__name__ == "_tuplegetter":  # a field of a named tuple
        _, (position, _) = value.__reduce__()
        return f"item {position}"
    return None


@lru_cache(maxsize=1024)
def _libraries_around(module: str) -> tuple[str, ...]:
    return tuple(filter(module.startswith, _LIBRARIES))


def library_name(value: Any) -> str | None:
    """Name an object of the libraries whose meaning the compiler builds in."""
    if value is None:
        return "builtins:None"
    value = canonical(value)  # so that it has one name on every system
    name = getattr(value, "__name__", None) if callable(value) else None
    if not isinstance(name, str):
        return None
    if isinstance(value, type):
        name = _NAMES_IN_TYPES.get(name, name)
        name = "BuiltinFunctionType" if value is BuiltinFunctionType else name
    libraries = _LIBRARIES
    if type(value) is FunctionType:  # one that a user has patched into a library is not its own
        libraries = _libraries_around(value.__globals__.get("__name__", ""))
    for library in libraries:
        if getattr(sys.modules.get(library), "__dict__", {}).get(name) is value:
            return f"{library}:{name}"
    return None
