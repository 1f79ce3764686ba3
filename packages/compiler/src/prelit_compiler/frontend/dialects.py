"""The rules of arithmetic and the options that a function is compiled under."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from prelit_compiler.syntax.scopes import Source


class Dialect(Enum):
    #: Python's answer or an error.
    PYTHON = "Python"
    #: For routines that work on bits. Python ints wrap as int64 does, a division by zero gives 0,
    #: and conversions to integers wrap or saturate.
    MACHINE = "machine"
    #: For what Numba has decorated, with each of its error models; see `numba_rules`.
    NUMBA = "Numba"
    NUMBA_WITH_NUMPY_ERRORS = "Numba, with NumPy's errors"

    @property
    def is_numba(self) -> bool:
        return self in (Dialect.NUMBA, Dialect.NUMBA_WITH_NUMPY_ERRORS)


class Options(NamedTuple):
    """A decorated function has its own, and any other has its caller's."""

    dialect: Dialect = Dialect.PYTHON
    fastmath: bool = False
    boundscheck: bool = True
    #: Whether a handler waits for the errors that Python raises for floats; see `float_errors`.
    #: Even a decorated function takes this from its caller.
    floats_raise: bool = False


def dialect_of(source: Source, caller: Dialect) -> Dialect:
    """Return the dialect of a function that has no decorator of Numba's.

    A user's function follows its caller. A module of the library may declare its own, as `DIALECT`.
    """
    if not source.built_in:
        return caller if caller.is_numba else Dialect.PYTHON
    declared: Dialect = source.function.__globals__.get("DIALECT", Dialect.PYTHON)
    return declared
