"""Mark an augmented assignment to an element, in the form that `Mark.UPDATE` describes."""

from __future__ import annotations

from collections.abc import Callable

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Region
from prelit_compiler.types.arrays import Array, Struct
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import Typed


def update_target(
    frame: Frame,
    owner: Typed,
    get: Callable[[], Typed],
    right_side: Callable[[], Typed],
    combine: Callable[[Typed, Typed], Typed],
    set_: Callable[[Typed], object],
) -> None:
    """Infer the steps of an augmented assignment to an item or attribute, in Python's order."""
    old = get()
    loads = _element_loads(frame, owner, old)
    value = right_side()
    if loads:
        pairs = zip(loads, old.leaves, strict=True)
        marks = [
            frame.ir.emit(op.LOAD, x.type, [load.operands[0], x], Mark.UPDATE) for load, x in pairs
        ]
        old = Typed(old.type, marks)
    new = combine(old, value)
    if new is old and _is_view_of(old, owner):
        return  # it was changed in place, and would only be copied onto itself
    if isinstance(old.type, Array) and isinstance(owner.type, Array):
        note_change(frame, owner)  # a copy of some of its elements goes back
    set_(new)
    last = frame.ir.region[len(frame.ir.region) - len(loads) :]
    for load, operation in zip(loads, last, strict=False):
        if operation.opcode is op.STORE:
            # Within `try`, nothing else would show that the two addresses are the same.
            operation.operands = [load.operands[0], operation.operands[1]]
            operation.attribute = Mark.UPDATE


def note_change(frame: Frame, array: Typed) -> None:
    """Say that any of an array's elements may be updated, by stores that have no marks."""
    assert isinstance(array.type, Array)
    if frame.setting(IS_HOST_CODE):
        rank, (pointer, *sizes) = array.type.rank, array.leaves
        if array.type.contiguous:
            sizes.insert(2 * rank - 1, integer(array.type.element.size))
        axes = [leaf for axis in range(rank) for leaf in (sizes[axis], sizes[rank + axis])]
        frame.ir.perform(op.CHANGE_ARRAY, [pointer, *axes])


def _is_view_of(view: Typed, array: Typed) -> bool:
    if not (isinstance(view.type, Array) and isinstance(array.type, Array)):
        return False
    return not view.type.is_owned or view.leaves[-1] is array.leaves[-1]


def _element_loads(frame: Frame, owner: Typed, old: Typed) -> Region:
    """The loads that have just read `old`, if it is an element or a field of `owner`."""
    if not isinstance(owner.type, Array | Struct) or not isinstance(old.type, Number):
        return []
    loads = frame.ir.region[-len(old.leaves) :]
    is_overloaded = [(x.opcode, x.result) for x in loads] != [(op.LOAD, x) for x in old.leaves]
    return [] if is_overloaded else loads
