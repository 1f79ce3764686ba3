"""Refuse a barrier or a sub-group collective that only part of a work-group might reach."""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler.analysis.uniformity import Step, Uniformity
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import KernelIR, Label, Operation, Region, walk
from prelit_compiler.ir.scalars import LOCAL
from prelit_compiler.syntax.diagnostics import compile_error


def check_convergence(kernel: KernelIR) -> None:
    if any(operation.opcode.is_convergent for operation in walk(kernel.body)):
        _check(kernel.body, [], {}, Uniformity(kernel, across_group))


def across_group(operation: Operation, _: Sequence[Step]) -> Step:
    if operation.opcode is op.QUERY:
        return 0 if operation.is_query("group_index") else None
    return 0 if operation.result and operation.result.type == LOCAL else None


def _check(
    region: Region, constructs: list[Operation], left: dict[Label, Operation], group: Uniformity
) -> None:
    """`left` has the labels that some items may have jumped to already, with the jump.

    The kernel's end belongs to no construct, so items that have returned never count.
    """
    for operation in region:
        if operation in group.masked_jumps:
            left.setdefault(operation.target, operation)
        elif operation.opcode is op.LOOP:  # a later jump comes before the next iteration
            open_labels = {each.end for each in (*constructs, operation)}
            for jump in walk(operation.regions[0]):
                if jump in group.masked_jumps and jump.target in open_labels:
                    left.setdefault(jump.target, jump)
        elif operation.opcode.is_convergent:
            for construct in reversed(constructs):
                if group.is_varying_branch(construct):
                    raise _refusal(operation, construct, "this condition may differ between them")
                if construct.end in left:
                    raise _refusal(operation, left[construct.end], "some may leave here")
        for inner in operation.regions:
            _check(inner, [*constructs, operation], left, group)


def _refusal(operation: Operation, cause: Operation, reason: str) -> Exception:
    name = "barrier" if operation.opcode is op.BARRIER else f"subgroup_{operation.attribute}"
    problem = f"all work-items of a group must reach {name}() together"
    hint = "move it out of the branch or loop, or return from the kernel instead"
    if operation.opcode is op.BARRIER and operation.operands:  # see `transforms.allocation`
        problem = "all work-items of a group must make this array together, to zero it each time"
        hint = "make it before the loop"
    chain = operation.site.chain() if operation.site else []
    return compile_error(chain, problem, hint, [(cause.site, reason)] if cause.site else [])
