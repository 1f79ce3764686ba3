"""Trace each pointer to the arguments and allocations that it may point into."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import KernelIR, Operation, Region, Value, incoming_values, walk
from prelit_compiler.ir.scalars import OWNER
from prelit_compiler.syntax.diagnostics import error_at


class Pointers:
    def __init__(self, kernel: KernelIR, before: Sequence[Operation] = ()) -> None:
        """`before` runs ahead of the kernel's prologue."""
        self._kernel = kernel
        self._sources = incoming_values(kernel.body)
        self._roots: dict[Value, Operation] = {}
        for operation in (*before, *kernel.prologue, *walk(kernel.body)):
            if operation.result is not None and operation.result.type.kind == "p":
                if operation.opcode in (op.INPUT, op.ALLOCATE):
                    self._roots[operation.result] = operation
                else:
                    self._sources[operation.result] = [
                        x for x in operation.operands if x.type != OWNER
                    ]

    def roots_of(self, pointer: Value) -> list[Operation]:
        return self._roots_of(pointer, set())

    def _roots_of(self, pointer: Value, seen: set[Value]) -> list[Operation]:
        roots, pending = [], [pointer]
        while pending:
            value = pending.pop()
            if value.type.kind == "p" and value not in seen:
                seen.add(value)
                pending += self._sources.get(value, ())
                roots += [self._roots[value]] if value in self._roots else []
        return roots

    def refuse_carried_allocations(self) -> None:
        """Each `allocate` has one array, so the last iteration's would alias this one's."""
        for loop in walk(self._kernel.body):
            for parameter in loop.head.parameters if loop.opcode is op.LOOP else ():
                for root in self.roots_of(parameter):
                    if root.opcode is op.ALLOCATE and root in walk(loop.regions[0]):
                        raise error_at(
                            root.site,
                            "this array is made in a loop and kept for the next iteration",
                            "make all the arrays before the loop",
                        )


def addressing(body: Region, accesses: Iterable[Operation]) -> list[Operation] | None:
    """The operations that compute these accesses' addresses, if they can run at any time."""
    needed, found = {access.operands[0] for access in accesses}, []
    for operation in reversed(list(walk(body))):
        if operation.result in needed:
            if not operation.opcode.is_pure:
                return None
            found.append(operation)
            needed.update(operation.operands)
    return found[::-1] if needed.isdisjoint(incoming_values(body)) else None
