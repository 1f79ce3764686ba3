"""Make a real `np.ufunc` through NumPy's C interface, with compiled functions as its loops."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Collection, Sequence
from ctypes import c_char_p, c_int, c_uint32, c_void_p, py_object
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from prelit.runtime import structs, ufunc_loop_address
from prelit.runtime.loader import c_function

#: The dtypes of a loop's operands, and its versions; see `runtime.native.ufunc_loop`.
Loop = tuple[Sequence[np.dtype[Any]], Sequence[Callable[..., bool]]]

#: NumPy's codes. Without an identity, a reduction over several axes must be said to be allowed.
IDENTITIES = {0: 0, 1: 1, None: -1, "reorderable": -2}

# Places in NumPy's table of functions, and words of a ufunc after its header.
_CLEAR_FLAGS, _FROM_FUNCTIONS_AND_SIGNATURE = 27, 31
_KEPT_OBJECT, _OPERAND_FLAGS = 9, 20
#: The flags of an operand that is read and written, and copied back if it had to be cast.
_WRITTEN = 0x00010000 | 0x00800000 | 0x01000000


@cache
def _interface() -> Any:
    capsule = import_module("numpy._core._multiarray_umath")._UFUNC_API
    address = c_function("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)(capsule, None)
    return (c_void_p * (_FROM_FUNCTIONS_AND_SIGNATURE + 1)).from_address(address)


def make_ufunc(
    function: Callable[..., Any],
    counts: tuple[int, int],
    loops: Sequence[Loop],
    identity: Any,
    signature: str | None,
    written: Collection[int],
) -> np.ufunc:
    """`counts` are those of the inputs and outputs, and `written` the inputs that it changes."""
    data = [_data(versions) for _, versions in loops]
    tables = (
        (c_void_p * len(loops))(*[ufunc_loop_address()] * len(loops)),
        (c_void_p * len(loops))(*map(ctypes.addressof, data)),
        bytes(dtype.num for dtypes, _ in loops for dtype in dtypes),
    )
    texts = function.__name__.encode(), (function.__doc__ or "").encode(errors="replace")
    parameters = *[c_void_p] * 3, *[c_int] * 4, c_char_p, c_char_p, c_int, c_char_p
    make = ctypes.PYFUNCTYPE(py_object, *parameters)(_interface()[_FROM_FUNCTIONS_AND_SIGNATURE])
    ufunc: np.ufunc = make(
        *tables,
        len(loops),
        *counts,
        IDENTITIES[identity],
        *texts,
        0,
        signature and signature.encode(),
    )
    # NumPy copies none of these, but it releases one object together with the ufunc.
    words: Any = (c_void_p * (_OPERAND_FLAGS + 1)).from_address(id(ufunc) + structs.OBJECT_HEADER)
    kept = list(loops), data, tables, texts
    c_function("Py_IncRef", None, py_object)(kept)
    words[_KEPT_OBJECT] = id(kept)
    for position in written:
        (c_uint32 * counts[0]).from_address(words[_OPERAND_FLAGS])[position] = _WRITTEN
    return ufunc


def _data(versions: Sequence[Callable[..., bool]]) -> Any:
    words = (c_void_p * (structs.UFUNC_VERSIONS + len(versions)))()
    words[structs.UFUNC_CLEAR_FLAGS] = _interface()[_CLEAR_FLAGS]
    words[structs.UFUNC_VERSION_COUNT] = len(versions)
    words[structs.UFUNC_VERSIONS :] = list(map(id, versions))
    return words
