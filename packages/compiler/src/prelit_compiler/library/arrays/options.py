"""Let routines tell apart the forms that an argument may take."""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.types.values import Typed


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
