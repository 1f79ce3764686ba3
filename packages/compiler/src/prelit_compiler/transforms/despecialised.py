"""Keep a changed number constant where a later pass would treat a constant differently.

`ir.varying` does the same for the front end. This sees the kernel with its helpers inlined.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from prelit_abi.describe import VARYING
from prelit_cache.edges import Edge
from prelit_compiler.analysis.accesses import Access, Survey
from prelit_compiler.analysis.intervals import Intervals
from prelit_compiler.ir.despecialised import NeedsConstant
from prelit_compiler.ir.nodes import (
    EFFECTS,
    FLOAT32,
    PURE,
    WEAK_FLOAT,
    Constant,
    Kernel,
    Operation,
    Scalar,
    Value,
    incoming_values,
    walk,
)
from prelit_compiler.ir.updates import UPDATE
from prelit_compiler.transforms.races import suspect_groups

#: With a constant second operand, these may use only the low bits of the first.
_TRUNCATING = ("and", "floor_divide", "modulo", "shift_right")


def check_varying(
    kernel: Kernel, edges: Sequence[Edge], rank: int, weak_float: Scalar, intervals: Intervals
) -> None:
    flow = _Flow(kernel)
    inputs = [x for x in kernel.prologue if x.opcode == "input" and _is_varying(x, edges)]
    varying = flow.computed_only_from(inputs)
    if (
        (weak_float == FLOAT32 and _rounds_differently(flow, varying))
        or _may_hide_overflow(flow, varying, intervals)
        or (rank and _may_hide_collision(flow, inputs, Survey(kernel, edges), rank))
    ):
        raise NeedsConstant


def _is_varying(operation: Operation, edges: Sequence[Edge]) -> bool:
    _, _, _, mode, _ = edges[operation.attribute[0]]
    return bool(mode == VARYING)


class _Flow:
    """Which values are computed from which."""

    def __init__(self, kernel: Kernel) -> None:
        self.operations = [*kernel.prologue, *walk(kernel.body)]
        self._uses: dict[Value, list[Value]] = {}
        for parameter, values in incoming_values(kernel.body).items():
            for value in values:
                self._uses.setdefault(value, []).append(parameter)
        self._loaded = {x.result for x in self.operations if x.opcode in ("load", "atomic")}
        for operation in self.operations:
            for operand in operation.operands if operation.result else ():
                self._uses.setdefault(operand, []).append(operation.result)  # type: ignore[arg-type]

    def computed_only_from(self, sources: Iterable[Operation]) -> set[Value | None]:
        """The sources' results, and what pure operations make of those and of constants."""
        found = {source.result for source in sources}
        for operation in self.operations:
            unknown = [x for x in operation.operands if not isinstance(x, Constant)]
            if EFFECTS[operation.opcode] == PURE and unknown and found.issuperset(unknown):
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


def _rounds_differently(flow: _Flow, varying: set[Value | None]) -> bool:
    """The compiler works out `0.5 * DT` in float64, and this device would do so in float32."""
    return any(
        operation.operands[0].type == WEAK_FLOAT
        for operation in flow.operations
        if operation.result in varying
        and operation.opcode not in ("input", "math")
        and (operation.opcode, operation.result and operation.result.type) != ("convert", FLOAT32)
    )


def _may_hide_overflow(flow: _Flow, varying: set[Value | None], intervals: Intervals) -> bool:
    """In `s * K % M` the product may wrap if M is a constant power of two, and otherwise raises."""
    checks = [x for x in flow.operations if x.opcode == "check_exact" and x not in intervals.proved]
    may_wrap = flow.reached_from((check.operands[1] for check in checks), through_memory=False)
    for operation in flow.operations:
        if operation.opcode in _TRUNCATING:
            first, second = operation.operands
            if second in varying and first in may_wrap:
                return True
            if operation.opcode == "and" and first in varying and second in may_wrap:
                return True
    return False


def _may_hide_collision(flow: _Flow, inputs: list[Operation], survey: Survey, rank: int) -> bool:
    """Items that collide for one value of a constant may not be found to when it is data."""
    steered = flow.reached_from((each.result for each in inputs), through_memory=False)
    indices = (x.result for x in flow.operations if x.opcode == "query")
    per_item = flow.reached_from(indices, through_memory=True)
    # An update starts with a plain load, which only its marked one uses.
    marked = [x for x in flow.operations if (x.opcode, x.attribute) == ("load", UPDATE)]
    before_updates = {load.operands[1] for load in marked}
    for group in suspect_groups(survey, rank):
        operations = [access.operation for access in group]
        if all(
            x.opcode == "atomic" or x.attribute == UPDATE or x.result in before_updates
            for x in operations
        ):
            continue  # these are indivisible
        store_alike = all(x.opcode == "store" and x.operands[1] not in per_item for x in operations)
        if (len(group) > 1 or not store_alike) and any(_is_steered(x, steered) for x in group):
            return True
    return False


def _is_steered(access: Access, steered: set[Value]) -> bool:
    """Whether its address, or a condition on the way to it, is one of these values."""
    guard = access.guard
    while guard is not None and guard.condition not in steered:
        guard = guard.outer
    return guard is not None or access.pointer in steered
