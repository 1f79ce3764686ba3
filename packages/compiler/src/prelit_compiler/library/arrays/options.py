"""Let routines check a keyword that must be one of a few constants."""

from __future__ import annotations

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
