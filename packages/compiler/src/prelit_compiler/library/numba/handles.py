"""Take the values that Python holds by handles, and give it new handles."""

from __future__ import annotations

from typing import Any

from prelit_abi import ADDRESS
from prelit_abi.numba.handles import ANSWERS
from prelit_compiler.frontend import services
from prelit_compiler.frontend.capture import capture, observe
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.recorder import Path
from prelit_compiler.frontend.tables import BASE, method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Capture
from prelit_compiler.ir.scalars import HEAP, OWNER
from prelit_compiler.library.boundary import boxing  # noqa: F401 (it has the methods of `box`)
from prelit_compiler.library.boundary.boxing_routines import box
from prelit_compiler.library.memory.methods import address
from prelit_compiler.library.numba import (
    handle_routines,
    typed_containers,  # noqa: F401 (it has more of their methods)
)
from prelit_compiler.library.numba.forms import form_of
from prelit_compiler.library.numba.storage import Suspended, has_layout_of, type_of_form
from prelit_compiler.types.heap import OWNER_TYPE, Shared, TypedCollection
from prelit_compiler.types.values import Typed

BASE.defer(f"{__package__}.objects", services.special_method)


def _path_to_answer(question: tuple[Any, ...]) -> Path:
    return Path(Path(None, "named", ANSWERS), "question", question)


def ask_about_types(frame: Frame, *question: Any) -> Typed:
    """`prelit.numba.handles` lists the questions. Each object in one must be a `Static`."""
    return capture(frame, _path_to_answer(question), "this type")


@method(services.from_handle)
def _from_handle(frame: Frame, block: Typed, form: Typed) -> Typed:
    observe(frame, Path(None, "nogil"))  # see `heap.SHARES_BLOCKS`
    frame.ir.effects |= op.USES_RUNTIME
    return Typed(type_of_form(frame, form.object), [frame.ir.emit(op.BITCAST, OWNER, block.leaves)])


@method(box, TypedCollection)
@method(box, Shared)
@method(box, Suspended)
def _box(frame: Frame, value: Typed) -> Typed:
    form = form_of(frame, value.type)
    if not has_layout_of(value.type, type_of_form(frame, form)):
        raise frame.error(f"a value of type {value.type} cannot be printed or returned to Python")
    path = _path_to_answer(("maker", form))
    if isinstance(problem := observe(frame, path), str):
        raise frame.error(problem)
    observe(frame, Path(path, ADDRESS))
    make = address(frame.ir.emit(op.INPUT, HEAP, (), Capture(Path(path, ADDRESS), 0)))
    return frame.apply(handle_routines.new_handle, Typed(OWNER_TYPE, value.leaves), make)
