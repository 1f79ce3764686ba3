"""The methods that `calling_routines` need. Import those routines from here."""

from __future__ import annotations

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Message
from prelit_compiler.ir.nodes import FALSE
from prelit_compiler.ir.scalars import HEAP
from prelit_compiler.library.boundary import boxing  # noqa: F401 (it has the methods of `box`)
from prelit_compiler.library.boundary.calling_routines import (
    catch_into,
    held_object,
    in_python,
    new_holder,
    raise_held,
)
from prelit_compiler.library.memory.items import content_of
from prelit_compiler.library.memory.methods import address
from prelit_compiler.types.values import Typed

__all__ = ["catch_into", "held_object", "in_python", "new_holder", "raise_held"]


@method(raise_held)
def _raise_held(frame: Frame, holder: Typed) -> Typed:
    frame.ir.check(FALSE, Message("held", None, ()), holder.leaf)
    frame.end_region()


@method(held_object)
def _held_object(frame: Frame, holder: Typed) -> Typed:
    pointer = frame.ir.emit(op.LOAD, HEAP, [content_of(frame, holder.leaf)])
    return address(frame.ir.borrow(pointer, holder.leaf))
