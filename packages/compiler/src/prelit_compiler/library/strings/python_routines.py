"""Leave an operation on strings to Python, and read its result.

The results are immutable and held, so reading them needs no GIL.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi import boundary
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.library.boundary.calling import held_object, in_python
from prelit_compiler.library.memory.primitives import c_call, out_of_line
from prelit_compiler.library.scalars.primitives import give_up
from prelit_compiler.library.strings.building_routines import from_object

DIALECT = Dialect.MACHINE
SPECIALISES = False


@out_of_line
def python_string(function: Any, *arguments: Any) -> str:
    return from_object(held_object(in_python(function, *arguments)))


@out_of_line
def python_int(function: Any, *arguments: Any) -> int:
    """The result must fit in 64 bits. A bool will do."""
    return int(c_call("PyLong_AsLongLong", np.int64, held_object(in_python(function, *arguments))))


@out_of_line
def python_float(function: Any, *arguments: Any) -> float:
    result: float = c_call("PyFloat_AsDouble", float, held_object(in_python(function, *arguments)))
    return result


@out_of_line
def python_object(function: Any, *arguments: Any) -> Any:
    return in_python(function, *arguments)


@out_of_line
def converted_to_int(value: Any, *base: Any) -> int:
    try:
        return python_int(boundary.to_int, value, *base)
    except OverflowError:
        give_up(OverflowError, "the result of int() does not fit in 64 bits with a sign")
