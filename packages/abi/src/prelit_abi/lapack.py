"""Find the routines of the BLAS and LAPACK that SciPy ships, when compiled code first needs one.

The process has one table, with a word for each routine in each precision, so that stored code holds
no address and does not depend on whether SciPy is installed.
"""

from __future__ import annotations

import ctypes
from importlib import import_module

#: What a word of the table holds, if not an address.
NOT_SOUGHT, MISSING = 0, -1

_BLAS = {"gemm": (13, 13), "gemv": (11, 11), "syrk": (10, 10)}
#: How many parameters each has, for real and for complex numbers. All are pointers.
PARAMETERS = _BLAS | {
    "geev": (14, 14),
    "gelsd": (14, 15),
    "geqrf": (8, 8),
    "gesdd": (14, 15),
    "gesv": (8, 8),
    "getrf": (6, 6),
    "orgqr": (9, 9),
    "potrf": (5, 5),
    "syevd": (11, 13),
}
_COMPLEX_NAMES = {"orgqr": "ungqr", "syevd": "heevd"}
#: In the order of the table. The letters are LAPACK's for float32, float64 and the complex types.
ROUTINES = [(letter, name) for name in PARAMETERS for letter in "sdcz"]


def find_routine(table: int, position: int) -> None:
    """Fill in a word of the table."""
    letter, name = ROUTINES[position]
    word = (ctypes.c_int64 * len(ROUTINES)).from_address(table)
    try:
        module = import_module(f"scipy.linalg.cython_{'blas' if name in _BLAS else 'lapack'}")
    except ImportError:
        word[position] = MISSING
        return
    is_complex = letter in "cz"
    full_name = letter + (_COMPLEX_NAMES.get(name, name) if is_complex else name)
    capsule, api = module.__pyx_capi__[full_name], ctypes.pythonapi
    get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.py_object, ctypes.c_char_p)
    signature = get_name(capsule)  # which is the function's type in C
    count = PARAMETERS[name][is_complex]
    if not signature.startswith(b"void (") or not (
        signature.count(b"*") == signature.count(b",") + 1 == count
    ):
        raise ImportError(f"SciPy's {full_name} has the unknown signature {signature.decode()}")
    word[position] = get_pointer(("PyCapsule_GetPointer", api))(capsule, signature)
