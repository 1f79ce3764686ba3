"""Make Python's objects for mutable records.

`box` only makes an empty object, and queues it. `fill_objects` then sets the attributes of each in
the queue, which may add more. So aliases and cycles are kept, and a long chain needs no stack.
"""

from __future__ import annotations

from prelit_compiler.frontend import services
from prelit_compiler.frontend.conversions import zeros_of
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.scalars import OWNER
from prelit_compiler.library.boundary.boxing_routines import box
from prelit_compiler.library.memory.items import get_field
from prelit_compiler.library.records import boxing_routines as routines
from prelit_compiler.library.records.layouts import (
    as_block,
    layout_of,
    reachable_from,
    shown_attributes,
)
from prelit_compiler.types.heap import Changing
from prelit_compiler.types.values import NONE, Typed, compound, static

routine(box, Changing)(routines.box_record)


@method(services.fill_objects)
def _fill_objects(frame: Frame, value: Typed) -> Typed:
    models = list(map(zeros_of, reachable_from(frame, value.type)))
    return frame.apply(routines.fill_queued, value, compound("tuple", models))


@method(routines.set_attributes)
def _set_attributes(frame: Frame, made: Typed, model: Typed, block: Typed) -> Typed:
    layout = layout_of(frame, model.type.python_class)
    record = as_block(Typed(model.type, [frame.ir.emit(op.BITCAST, OWNER, block.leaves)]), layout)

    def copy(name: str) -> None:
        value = get_field(frame, record, name)
        if value.kind != "maybe":
            frame.apply(routines.set_attribute, made, static(name), frame.apply(box, value))
            return
        is_set, own = value.members
        branch(
            frame,
            is_set.leaf,
            lambda: frame.apply(routines.set_attribute, made, static(name), frame.apply(box, own)),
            lambda: NONE,
        )

    for name in shown_attributes(layout):
        copy(name)
    return NONE
