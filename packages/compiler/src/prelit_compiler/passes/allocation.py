"""Lay out local and private arrays in the prologue, where their sizes are checked once.

Afterwards the only operand of an `allocate` is its offset in bytes within its address space.
"""

from __future__ import annotations

from prelit_compiler import limits
from prelit_compiler.diagnostics import error_at
from prelit_compiler.ir.builder import Builder, integer
from prelit_compiler.ir.nodes import LOCAL, PRIVATE, Constant, Kernel, Message, Value, walk

_ALIGNMENT = 16
_SPACES = {
    LOCAL: ("the local arrays of a work-group", limits.LOCAL_BYTES),
    PRIVATE: ("the private arrays of a work-item", limits.PRIVATE_BYTES),
}


def lay_out_allocations(kernel: Kernel) -> None:
    ir = Builder(kernel.prologue)
    invariant = {operation.result for operation in kernel.prologue}
    for operation in walk(kernel.body):
        if operation.opcode != "allocate" or operation.result is None:
            continue
        ir.site = operation.site
        what, limit = _SPACES[operation.result.type]
        size: Value = integer(operation.attribute)
        for length in operation.operands:
            if not isinstance(length, Constant) and length not in invariant:
                raise error_at(
                    operation.site,
                    "the shape of this array must be the same for the whole launch",
                    "compute it from constants, arguments, ndrange() and workgroup_size()",
                )
            _require(ir, ir.binary("less_equal", 0, length), "an array's size cannot be negative")
            # Saturating just over the limit keeps the product from wrapping.
            size = ir.binary("multiply", size, ir.binary("minimum", length, limit + 1))
            size = ir.binary("minimum", size, limit + 1)
        start = kernel.memory_sizes.get(operation.result.type, integer(0))
        stop = ir.binary(
            "and", ir.binary("add", ir.binary("add", start, size), _ALIGNMENT - 1), -_ALIGNMENT
        )
        problem = f"{what} are over the limit of {limit >> 20} MiB"
        _require(ir, ir.binary("less_equal", stop, limit), problem)
        kernel.memory_sizes[operation.result.type] = stop
        operation.operands = [start]


def _require(ir: Builder, condition: Value, problem: str) -> None:
    if isinstance(condition, Constant) and not condition.value:
        raise error_at(ir.site, problem)
    ir.check(condition, Message("raise", "builtins:ValueError", (problem,)))
