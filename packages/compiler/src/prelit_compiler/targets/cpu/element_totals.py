"""See `out[i] += x[i, k]` over `k` as a total that the loop carries, so that it can run in lanes.

`transforms.forwarding` has already made the loop carry the element's value. The lanes add to that,
and to the element itself once they are done.
"""

from __future__ import annotations

from copy import copy

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.nodes import TRUE, Label, Operation, walk


def without_element(loop: Operation) -> tuple[Operation, Operation] | None:
    """A loop whose last total stands for the element, and the store that it leaves out."""
    *body, repeat = loop.regions[0]
    stores = [each for each in walk(body) if each.opcode is op.STORE]
    reloads = [x for x in body if x.opcode is op.IF and x.attribute is Mark.SELDOM]
    if len(stores) != 1 or len(reloads) != 1 or repeat.opcode is not op.JUMP:
        return None
    (store,), (reload,) = stores, reloads
    if repeat.operands[-2:] != [store.operands[1], TRUE]:  # as it is if the address stays
        return None
    *others, _, is_current = loop.head.parameters
    plain, jump = copy(loop), copy(repeat)
    plain.head = jump.target = Label()
    plain.head.parameters = [*others, *reload.end.parameters]
    jump.operands = repeat.operands[:-1]
    kept = (x for x in body if x not in (store, reload) and is_current not in x.operands)
    plain.regions = [[*kept, jump]]
    return plain, store
