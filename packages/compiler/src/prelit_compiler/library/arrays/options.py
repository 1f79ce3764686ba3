"""Let routines tell apart the forms that an argument may take."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import fusing, is_array
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.frontend.updates import note_change
from prelit_compiler.library.arrays.views import element_type
from prelit_compiler.types.arrays import Array, Text
from prelit_compiler.types.numbers import Time
from prelit_compiler.types.values import NONE, Typed, literal


@intrinsic
def one_of(frame: Frame, name: Typed, value: Typed, options: Typed) -> Typed:
    allowed = [each.object for each in options.members]
    if value.object not in allowed:
        hint = f"it must be a constant, one of {', '.join(map(repr, allowed))}"
        raise frame.error(f"{name.object}={value.type} is not supported", hint)
    return value


def is_number(value: Any) -> bool:
    """As opposed to an array or a sequence."""
    return np.isscalar(value)


@intrinsic
def refuse(frame: Frame, problem: Typed) -> NoReturn:
    """A CompileError. The condition that leads here must be a constant."""
    raise frame.error(problem.object)


@intrinsic
@fusing
def numbers_only(frame: Frame, value: Typed) -> Typed:
    """For a routine that would otherwise take the ticks of a time for a number."""
    element = element_type(value) if is_array(value) else value.type
    if isinstance(element, Time | Text):
        raise frame.error(f"this function takes only numbers, not {value.type}")
    return value


@intrinsic
def flag(frame: Frame, name: Typed, value: Typed) -> Typed:
    """An option that decides the type of the result."""
    if value.constant is None:
        raise frame.error(f"`{name.object}` must be a constant", "pass it in prelit.Val()")
    return literal(bool(value.constant))


@intrinsic
def is_surely(frame: Frame, value: Typed) -> Typed:
    """Whether an option is true, and known to be at compile time."""
    return literal(bool(value.constant))


@intrinsic
def will_change(frame: Frame, array: Typed) -> Typed:
    """An array that the routine changes in place."""
    if not isinstance(array.type, Array):
        raise frame.error(f"this function changes an array in place, and cannot take {array.type}")
    note_change(frame, array)
    return NONE
