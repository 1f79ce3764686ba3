"""The rules of arithmetic that a function is compiled under."""

from __future__ import annotations

from enum import Enum

from prelit_compiler.frontend.scopes import Source

_MACHINE_MODULES = tuple(
    f"prelit_compiler.library.{name}"
    for name in (
        "elementary",
        "complex_routines",
        "float_routines",
        "integer_routines",
        "range_routines",
    )
)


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


def dialect_of(source: Source, caller: Dialect) -> Dialect:
    """A user's function that has no decorator of Numba's follows its caller."""
    if not source.built_in:
        return caller if caller.is_numba else Dialect.PYTHON
    is_machine = source.function.__module__.startswith(_MACHINE_MODULES)
    return Dialect.MACHINE if is_machine else Dialect.PYTHON
