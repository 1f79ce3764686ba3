"""Find the rows of global memory that a kernel's items run along, for `prefetches`."""

from __future__ import annotations

from prelit_compiler.analysis.uniformity import Uniformity
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Operation, Region, Value, element_bytes, walk
from prelit_compiler.ir.scalars import GLOBAL

_ADDRESSING = op.ADD, op.SUBTRACT, op.OFFSET


def find_streams(body: Region, uniformity: Uniformity) -> dict[Operation, list[Operation]]:
    """For each row, one access to it, listed under the access after which it is prefetched.

    A row that only an arm of a branch uses is prefetched in that arm, since it may seldom be taken.
    But if the body runs along the same array, other items need that row anyway, and the branch here
    says nothing of the branch further on. Its address is then moved before the branch.
    """
    rows = {x.result: x.operands[0] for x in walk(body) if x.opcode is op.OFFSET}
    seen: set[Value | None] = set()

    def new_streams(region: Region) -> list[Operation]:
        found = {
            rows.get(x.operands[0]): x
            for x in region
            if x.opcode in (op.LOAD, op.STORE) and x.operands[0].type == GLOBAL
            if uniformity.step(x.operands[0]) == element_bytes(x)
            if rows.get(x.operands[0]) not in seen
        }
        seen.update(found)
        return sorted(found.values(), key=region.index)

    def array_of(access: Operation) -> Value:
        pointer = access.operands[0]
        while pointer in rows:
            pointer = rows[pointer]
        return pointer

    always = new_streams(body)
    groups = {always[-1]: list(always)} if always else {}
    arrays = set(map(array_of, always))
    for branch in [x for x in body if x.opcode is op.IF]:
        is_early = bool(always) and body.index(branch) < body.index(always[-1])
        for arm in branch.regions:
            own = []
            for access in new_streams(arm):
                if is_early and array_of(access) in arrays and _lift(access, arm, branch, body):
                    groups[always[-1]].append(access)
                else:
                    own.append(access)
            if own:
                groups[own[-1]] = own
    return groups


def _lift(access: Operation, arm: Region, branch: Operation, body: Region) -> bool:
    """Compute an access's address before its branch, if that takes only sums."""
    needed, moved = {access.operands[0]}, []
    for operation in reversed(arm):
        if operation.regions and not needed.isdisjoint(operation.end.parameters):
            return False
        if operation.result in needed:
            if operation.opcode not in _ADDRESSING:
                return False
            moved.append(operation)
            needed.update(operation.operands)
    arm[:] = [x for x in arm if x not in moved]
    place = body.index(branch)
    body[place:place] = reversed(moved)
    return True
