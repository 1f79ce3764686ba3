"""Inline calls. The `copier` simplifies the callee's body for its arguments on the way."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import KernelIR, Label, Operation, Region, Value
from prelit_compiler.transforms.copier import Copier, Renaming

#: Says whether a call is to be inlined.
Policy = Callable[[Operation], bool]


def inline_calls(kernel: KernelIR, known_queries: Mapping[str, int], policy: Policy) -> None:
    """The callees stay as they are, since other kernels share them."""
    operations, renaming = [*kernel.prologue, *kernel.body], Renaming({}, {kernel.end: kernel.end})
    kernel.prologue, kernel.body = [], []
    inliner = Inliner(kernel, known_queries, policy)
    if not (_ends_with_tail_call(operations, kernel.end) and policy(operations[-2])):
        inliner.copy(operations, renaming)
        return
    # The kernel's own returns go straight to its end, which is what lets them pass barriers.
    *before_call, call, _ = operations
    inliner.copy(before_call, renaming)
    inliner.copy(call.callee.body, _enter(call, renaming, kernel.end))


def _ends_with_tail_call(operations: Region, end: Label) -> bool:
    if [operation.opcode for operation in operations[-2:]] != [op.CALL, op.JUMP]:
        return False
    call, jump = operations[-2:]
    return jump.target is end and list(jump.operands) == call.end.parameters


class Inliner(Copier):
    """A call becomes a block, and the callee's returns jump to the end of that."""

    def __init__(self, kernel: KernelIR, known_queries: Mapping[str, int], policy: Policy) -> None:
        super().__init__(kernel, known_queries)
        self._policy = policy

    def copy_construct(
        self, old: Operation, operands: list[Value], renaming: Renaming
    ) -> list[Value] | None:
        if old.opcode is not op.CALL or not self._policy(old):
            return super().copy_construct(old, operands, renaming)
        block = self.ir.construct(op.BLOCK)
        return self.fill(block, [old.callee.body], _enter(old, renaming, block.end))


def _enter(call: Operation, caller: Renaming, end: Label) -> Renaming:
    values = dict(zip(call.callee.parameters, caller.operands(call), strict=True))
    return Renaming(values, {call.callee.end: end}, caller.site(call))
