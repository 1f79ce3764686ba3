"""What the drop-in and the compiler agree on about code that is not compiled Python.

The compiler knows the functions here by name.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi import GROUP
from prelit_abi.boundary import build_dtype
from prelit_abi.language import SelfDescribing
from prelit_abi.numba.forms import NONE, Form, kind_of
from prelit_abi.numba.implementations import Specialiser
from prelit_cache.edges import field

#: The type alone settles a value of these kinds, so it has no leaves.
STATIC_KINDS = "dtype", "literal", "none", "object", "omitted", "type"


class Intrinsic(Specialiser):
    """It is asked as the table of overloads is, and answers with `InlineCode` or a refusal."""

    __slots__ = ()
    _is_intrinsic = True

    def _describe(self, mode: str) -> tuple[Any, ...]:
        return "object", f"intrinsic {super()._describe(mode)[1]}"


class InlineCode(tuple[Any, ...], SelfDescribing):
    """LLVM's IR that goes in the place of a call. All of it is in the edge's description.

    Its operands are the address for the result's leaves, a word each, and the arguments' leaves.
    Those of an array are its data, its shape, all its strides and its owner.
    """

    __slots__ = ()

    #: The fields of a `prelit_llvm.fragments.Fragment`.
    fragment: tuple[Any, ...] = field(0)
    #: Each is a source and a form. A source is ("given", position among the arguments and then the
    #: keywords), ("omitted", a default) or ("tuple", *sources).
    parameters: tuple[tuple[Any, Form], ...] = field(1)
    result: Form = field(2)

    def _describe(self, mode: str) -> tuple[Any, ...]:
        return "inline code", *self


class ObjectMode(Specialiser):
    """The class of `objmode`."""

    __slots__ = ()


#: An *entry* lets native code call a compiled function. It passes the values in a *frame* of words,
#: whose address is in the worker's record, in a place that sequential code has no other use for.
WORKER_FRAME = GROUP
(
    FRAME_ERROR,  # 0, or else a reference to the exception that the call has raised
    FRAME_THREAD,  # the caller's CONTEXT_THREAD
    FRAME_VALUES,  # the leaves of the arguments, and afterwards those of the result
) = range(3)

#: The object that last stood for each address. An entry that takes a frame has a negative one.
FUNCTIONS: dict[int, Any] = {}


def is_c_signature(form: Any) -> bool:
    """Whether C passes each value of this function in one register."""

    def is_simple(each: Form) -> bool:
        if isinstance(each, str):
            return np.dtype(each).kind in "biuf" and each != "float16"
        return kind_of(each) == "pointer" or (kind_of(each) == "function" and is_c_signature(each))

    _, result, *parameters = form
    return (result == NONE or is_simple(result)) and all(map(is_simple, parameters))


class _Entries(Specialiser):
    def _answer(self, question: Any) -> Any:
        """A pointer to an entry of a function, for the signature in the question."""
        (_, function), form = question
        if not hasattr(function, "_entry_for"):
            return f"{function!r} is not a compiled function"
        return function._entry_for(form)


ENTRIES = _Entries()


def function_at(address: int) -> Any:
    if address not in FUNCTIONS:
        raise TypeError("a pointer to a C function cannot be returned to Python")
    return FUNCTIONS[address]


def answer_call(function: Any, function_type: Any) -> None:
    """Call a function with the values in the entry's frame, and leave its result there."""
    raise TypeError("only compiled code can call this")


def carray(ptr: Any, shape: Any, dtype: Any = None) -> Any:
    """An array in C order over the memory at a pointer."""
    return _array_at(ptr, shape, dtype, "C")


def farray(ptr: Any, shape: Any, dtype: Any = None) -> Any:
    """The same in Fortran's order."""
    return _array_at(ptr, shape, dtype, "F")


def _array_at(pointer: Any, shape: Any, dtype: Any, order: Any) -> Any:
    import ctypes

    pointer = getattr(pointer, "_as_parameter_", pointer)
    if form := getattr(dtype, "form", None):
        dtype = build_dtype(form if isinstance(form, str) else form[1])
    if isinstance(pointer, ctypes._Pointer):
        own = np.dtype(pointer._type_)
        if dtype is not None and np.dtype(dtype) != own:
            raise TypeError(f"mismatching dtype '{np.dtype(dtype)}' for pointer {pointer}")
        dtype = own
    elif not isinstance(pointer, ctypes.c_void_p):
        raise TypeError(f"expected a ctypes pointer, got {pointer!r}")
    elif dtype is None:
        raise TypeError("explicit dtype required for void* argument")
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = (ctypes.c_char * size).from_address(ctypes.cast(pointer, ctypes.c_void_p).value or 0)
    return np.ndarray(shape, dtype, memory, order=order)
