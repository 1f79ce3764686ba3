"""Remove the checks that cannot fail or do not matter, by the intervals of the integers."""

from __future__ import annotations

from prelit_compiler.analysis.intervals import Intervals
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Constant, KernelIR, Region, Value
from prelit_compiler.transforms.overflow import remove_needless_checks


def simplify_checks(kernel: KernelIR) -> None:
    intervals = Intervals(kernel)
    remove_needless_checks(kernel, intervals)
    _simplify_indices(kernel.body, intervals, {})


def _simplify_indices(region: Region, intervals: Intervals, replaced: dict[Value, Value]) -> None:
    """Drop the wrapping of indices that cannot be negative, and with it their cold paths."""
    operations, region[:] = list(region), []
    for operation in operations:
        operation.operands = [replaced.get(x, x) for x in operation.operands]
        for inner in operation.regions:
            _simplify_indices(inner, intervals, replaced)
        if operation.opcode is op.WRAP_INDEX:
            index, size = operation.operands[:2]
            low, high = intervals.indices[operation]
            if operation.result and low >= 0:
                replaced[operation.result] = index
                if operation.attribute is None or (
                    isinstance(size, Constant) and high < size.value
                ):
                    continue
                # This check is unsigned, so it would catch a negative index all the same.
                operation.opcode, operation.result = op.CHECK_INDEX, None
        region.append(operation)
