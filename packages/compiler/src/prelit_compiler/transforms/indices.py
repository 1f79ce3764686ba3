"""Drop the wrapping of indices that cannot be negative, and with it their cold paths."""

from __future__ import annotations

from prelit_compiler.analysis.intervals import Intervals
from prelit_compiler.ir.nodes import Constant, Kernel, Operation, Region, Value


def simplify_indices(kernel: Kernel, intervals: Intervals, boundscheck: bool) -> None:
    replaced: dict[Value, Value] = {}

    def visit(region: Region) -> None:
        for operation in region:
            operation.operands = [replaced.get(x, x) for x in operation.operands]
            if operation.opcode == "wrap_index":
                simplify(operation)
            for inner in operation.regions:
                visit(inner)
        region[:] = [each for each in region if each.opcode != "check_index" or each.attribute]

    def simplify(operation: Operation) -> None:
        index, size = operation.operands[:2]
        low, high = intervals.indices[operation]
        if not boundscheck:
            operation.attribute, operation.operands = None, [index, size]
        if operation.result and low >= 0:
            # The check that remains is unsigned, so it would catch a negative index all the same.
            replaced[operation.result] = index
            operation.opcode, operation.result = "check_index", None
            if isinstance(size, Constant) and high < size.value:
                operation.attribute = None

    visit(kernel.body)
