"""Which functions call which, and what is known of each from its own body and its callees."""

from __future__ import annotations

from collections.abc import Iterator

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import FunctionIR, Operation, Region

_OF_KERNEL = (op.QUERY, op.ALLOCATE, op.BARRIER, op.SUBGROUP)


class Summary:
    def __init__(self, function: FunctionIR) -> None:
        #: Each call, and whether it lies in a loop.
        self.calls: dict[Operation, bool] = {}
        self.own_size = 0
        self.has_loops = False
        #: An operation of its own or of a callee that has a meaning only within a kernel's body.
        self.of_kernel: Operation | None = None
        self.is_recursive = False
        self._visit(function.body, function.is_loop_body)

    def _visit(self, region: Region, is_in_loop: bool) -> None:
        self.own_size += len(region)
        for operation in region:
            opcode = operation.opcode
            if opcode is op.CALL:
                self.calls[operation] = is_in_loop
            elif opcode in _OF_KERNEL and not operation.is_query("context"):
                self.of_kernel = operation
            self.has_loops |= opcode is op.LOOP
            for inner in operation.regions:
                self._visit(inner, is_in_loop or opcode is op.LOOP)


class CallGraph:
    """The functions that have been added, and all that they call."""

    def __init__(self) -> None:
        self.summaries: dict[FunctionIR, Summary] = {}

    def add(self, root: FunctionIR) -> list[FunctionIR]:
        """Return the new functions. A callee comes before its callers, unless it calls them."""
        added = []
        for component in self._new_components(root):
            callees = [x.callee for each in component for x in self.summaries[each].calls]
            reached = (self.summaries[each].of_kernel for each in (*component, *callees))
            of_kernel = next(filter(None, reached), None)
            for function in component:
                summary = self.summaries[function]
                summary.is_recursive = len(component) > 1 or function in callees
                summary.of_kernel = of_kernel
            added += component
        return added

    def _new_components(self, root: FunctionIR) -> list[list[FunctionIR]]:
        """Tarjan's algorithm, with a stack of its own, since calls may be nested deeply."""
        components: list[list[FunctionIR]] = []
        unassigned: list[FunctionIR] = []
        # For each unassigned function, the lowest place in that list that it can reach.
        lowest: dict[FunctionIR, int] = {}
        path: list[tuple[FunctionIR, int, Iterator[Operation]]] = []

        def enter(function: FunctionIR) -> None:
            summary = self.summaries[function] = Summary(function)
            lowest[function] = len(unassigned)
            path.append((function, len(unassigned), iter(summary.calls)))
            unassigned.append(function)

        if root not in self.summaries:
            enter(root)
        while path:
            function, place, calls = path[-1]
            if (call := next(calls, None)) is not None:
                if call.callee not in self.summaries:
                    enter(call.callee)
                elif call.callee in lowest:
                    lowest[function] = min(lowest[function], lowest[call.callee])
                continue
            path.pop()
            if lowest[function] < place:
                caller, _, _ = path[-1]
                lowest[caller] = min(lowest[caller], lowest[function])
            else:
                components.append(unassigned[place:])
                while len(unassigned) > place:
                    del lowest[unassigned.pop()]
        return components
