"""The pass. It settles the simple kernels itself, so that they do not import the proofs."""

from __future__ import annotations

from prelit_compiler.analysis.accesses import MemoryAccesses
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.nodes import KernelIR, Value, walk
from prelit_compiler.ir.scalars import PRIVATE
from prelit_compiler.transforms.passes import LaunchValues, TargetFacts
from prelit_compiler.transforms.races.suspects import suspect_groups


def resolve_races(kernel: KernelIR, target: TargetFacts, this_launch: LaunchValues) -> None:
    """The code is right for any launch. `this_launch` only lets an error come before this one."""
    if kernel.rank:
        memory = MemoryAccesses(kernel)
        shared = [access for access in memory.accesses if access.pointer.type != PRIVATE]
        # With calls and handlers, it is not known which accesses an item is sure to make.
        suspects = [] if kernel.uses_runtime else list(suspect_groups(memory))
        has_updates = any(access.operation.attribute is Mark.UPDATE for access in shared)
        if suspects or has_updates:
            from prelit_compiler.transforms.races.launch_tests import LaunchTests

            launch = LaunchTests(kernel, this_launch)
            if suspects:
                from prelit_compiler.transforms.races.collisions import refuse_collisions

                refuse_collisions(memory, suspects, launch)
            if has_updates:
                from prelit_compiler.transforms.races.indivisible import make_indivisible

                make_indivisible(memory, launch, target)
    _remove_marks(kernel)


def _remove_marks(kernel: KernelIR) -> None:
    """What is still marked is a plain load and store."""
    replaced: dict[Value | None, Value] = {}
    regions = [kernel.body]
    for operation in walk(kernel.body):
        regions += operation.regions
        if replaced:
            operation.operands = [replaced.get(x, x) for x in operation.operands]
        if operation.opcode is op.LOAD and operation.attribute is Mark.UPDATE:
            replaced[operation.result] = operation.operands[1]
        elif operation.opcode is op.STORE:
            operation.attribute = None
    for region in regions if replaced else ():
        region[:] = [operation for operation in region if operation.result not in replaced]
