"""Find what must survive a barrier, for targets that run a group's items one after another."""

from __future__ import annotations

from bisect import bisect

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import KernelIR, Operation, Region, Value


class Crossings:
    """`values` are defined before some barrier and may be used after it.

    A generator's `yield` counts as a barrier.
    """

    def __init__(self, kernel: KernelIR) -> None:
        self.barriers: list[int] = []
        #: The constructs that contain a barrier.
        self.constructs: set[Operation] = set()
        self._time = 0
        self._defined: dict[Value, int] = {}
        self._last_used: dict[Value, int] = {}
        # For each open loop: when it began, and the earlier values that it uses.
        self._loops: list[tuple[int, list[Value]]] = []
        self._visit(kernel.body)
        self.values = [
            value
            for value, time in self._defined.items()
            if bisect(self.barriers, time) < bisect(self.barriers, self._last_used.get(value, time))
        ]

    def _visit(self, region: Region) -> None:
        for operation in region:
            self._time += 1
            for operand in (*operation.operands, *operation.cleanup):
                self._use(operand)
            if operation.opcode in (op.BARRIER, op.YIELD):
                self.barriers.append(self._time)
            elif operation.result is not None:
                self._defined[operation.result] = self._time
            elif operation.regions:
                self._visit_construct(operation)
            elif operation.has_end:
                self._defined.update(dict.fromkeys(operation.end.parameters, self._time))

    def _use(self, value: Value) -> None:
        if value in self._defined:
            self._last_used[value] = self._time
            for began, earlier in self._loops:
                if self._defined[value] < began:
                    earlier.append(value)
                    break

    def _visit_construct(self, operation: Operation) -> None:
        before = len(self.barriers)
        if operation.opcode is op.LOOP:
            self._loops.append((self._time, []))
            self._defined.update(dict.fromkeys(operation.head.parameters, self._time))
        for region in operation.regions:
            self._visit(region)
        self._time += 1
        if operation.opcode is op.LOOP:  # the next iteration uses them again
            _, earlier = self._loops.pop()
            self._last_used.update(dict.fromkeys(earlier, self._time))
        self._defined.update(dict.fromkeys(operation.end.parameters, self._time))
        if len(self.barriers) > before:
            self.constructs.add(operation)
