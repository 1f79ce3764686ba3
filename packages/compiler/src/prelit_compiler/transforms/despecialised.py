"""Keep a changed number constant where a later pass would treat a constant differently.

`ir.despecialised` does the same for the front end. This sees the kernel with its helpers inlined.
"""

from __future__ import annotations

from collections.abc import Iterable

from prelit_compiler.analysis.accesses import Access, MemoryAccesses
from prelit_compiler.analysis.intervals import Intervals
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.despecialised import NeedsConstant
from prelit_compiler.ir.nodes import Constant, KernelIR, Operation, Value, incoming_values, walk
from prelit_compiler.ir.scalars import FLOAT32, WEAK_FLOAT, Scalar
from prelit_compiler.transforms.races.suspects import suspect_groups

#: With a constant second operand, these may use only the low bits of the first.
_TRUNCATING = (op.AND, op.FLOOR_DIVIDE, op.MODULO, op.SHIFT_RIGHT)


def check_despecialised(kernel: KernelIR, weak_float: Scalar) -> None:
    flow = _Flow(kernel)
    inputs = [x for x in kernel.prologue if x.opcode is op.INPUT]
    inputs = [x for x in inputs if kernel.argument_of(x).is_despecialised]
    despecialised = flow.computed_only_from(inputs)
    if (
        (weak_float == FLOAT32 and _rounds_differently(flow, despecialised))
        or _may_hide_overflow(flow, despecialised, Intervals(kernel))
        or (kernel.rank and _may_hide_collision(flow, inputs, MemoryAccesses(kernel)))
    ):
        raise NeedsConstant


class _Flow:
    """Which values are computed from which."""

    def __init__(self, kernel: KernelIR) -> None:
        self.operations = [*kernel.prologue, *walk(kernel.body)]
        self._uses: dict[Value, list[Value]] = {}
        for parameter, values in incoming_values(kernel.body).items():
            for value in values:
                self._uses.setdefault(value, []).append(parameter)
        self._loaded = {x.result for x in self.operations if x.opcode in (op.LOAD, op.ATOMIC)}
        for operation in self.operations:
            if operation.result is not None:
                for operand in operation.operands:
                    self._uses.setdefault(operand, []).append(operation.result)

    def computed_only_from(self, sources: Iterable[Operation]) -> set[Value | None]:
        """The sources' results, and what pure operations make of those and of constants."""
        found = {source.result for source in sources}
        for operation in self.operations:
            unknown = [x for x in operation.operands if not isinstance(x, Constant)]
            if operation.opcode.is_pure and unknown and found.issuperset(unknown):
                found.add(operation.result)
        return found

    def reached_from(self, sources: Iterable[Value | None], through_memory: bool) -> set[Value]:
        """The values that depend on any of the sources; a load's does on its address, if asked."""
        pending = [source for source in sources if source is not None]
        reached = set(pending)
        for value in pending:
            for use in self._uses.get(value, ()):
                if use not in reached and (through_memory or use not in self._loaded):
                    reached.add(use)
                    pending.append(use)
        return reached


def _rounds_differently(flow: _Flow, despecialised: set[Value | None]) -> bool:
    """The compiler works out `0.5 * DT` in float64, and this device would do so in float32."""
    return any(
        operation.operands[0].type == WEAK_FLOAT
        for operation in flow.operations
        if operation.result in despecialised
        and operation.opcode not in (op.INPUT, op.MATH)
        and (operation.opcode, operation.result and operation.result.type) != (op.CONVERT, FLOAT32)
    )


def _may_hide_overflow(flow: _Flow, despecialised: set[Value | None], intervals: Intervals) -> bool:
    """In `s * K % M` the product may wrap if M is a constant power of two, and otherwise raises."""
    checks = [
        x for x in flow.operations if x.opcode is op.CHECK_EXACT and x not in intervals.proved
    ]
    may_wrap = flow.reached_from((check.operands[1] for check in checks), through_memory=False)
    for operation in flow.operations:
        if operation.opcode in _TRUNCATING:
            first, second = operation.operands
            if second in despecialised and first in may_wrap:
                return True
            if operation.opcode is op.AND and first in despecialised and second in may_wrap:
                return True
    return False


def _may_hide_collision(flow: _Flow, inputs: list[Operation], memory: MemoryAccesses) -> bool:
    """Items that collide for one value of a constant may not be found to when it is data."""
    steered = flow.reached_from((each.result for each in inputs), through_memory=False)
    indices = (x.result for x in flow.operations if x.opcode is op.QUERY)
    per_item = flow.reached_from(indices, through_memory=True)
    # An update starts with a plain load, which only its marked one uses.
    marked = [x for x in flow.operations if (x.opcode, x.attribute) == (op.LOAD, Mark.UPDATE)]
    before_updates = {load.operands[1] for load in marked}
    for group in suspect_groups(memory):
        operations = [access.operation for access in group]
        if all(
            x.opcode is op.ATOMIC or x.attribute is Mark.UPDATE or x.result in before_updates
            for x in operations
        ):
            continue  # these are indivisible
        store_alike = all(
            x.opcode is op.STORE and x.operands[1] not in per_item for x in operations
        )
        if (len(group) > 1 or not store_alike) and any(_is_steered(x, steered) for x in group):
            return True
    return False


def _is_steered(access: Access, steered: set[Value]) -> bool:
    """Whether its address, or a condition on the way to it, is one of these values."""
    path = access.path
    while path is not None and path.condition not in steered:
        path = path.outer
    return path is not None or access.pointer in steered
