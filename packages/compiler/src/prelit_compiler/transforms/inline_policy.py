"""Decide which calls are inlined. `inline` does that.

The decisions for a function depend only on it and on its callees, never on who calls it. Its code
is then the same in every program, and can be stored once.
"""

from __future__ import annotations

from prelit_compiler import limits
from prelit_compiler.analysis.callgraph import CallGraph
from prelit_compiler.ir.nodes import FunctionIR, Inlining, Operation
from prelit_compiler.syntax.diagnostics import error_at

# Sizes are in operations of the typed IR, of which a third or so remain after simplifying.
#: A body up to this size is no larger than the code of a call.
_TINY = 48
#: In a loop, a call would also stand in the way of vectors and of hoisting.
_IN_LOOP = 400
#: A callee with loops of its own hides the cost of the call, unless they are short.
_IN_LOOP_WITH_LOOPS = 160
#: How much the calls in its loops may add to one function.
_GROWTH = 2000


class InlinePolicy:
    def __init__(self, inlines_all: bool) -> None:
        """Even `inlines_all` leaves the functions that must be called, such as recursive ones."""
        self.graph = CallGraph()
        self._inlines_all = inlines_all
        self._inlined: set[Operation] = set()
        #: Those of each function, once its calls are inlined.
        self._sizes: dict[FunctionIR, int] = {}
        self._with_loops: set[FunctionIR] = set()
        self._with_calls: set[FunctionIR] = set()

    def decide(self, root: FunctionIR, is_launch: bool = False) -> None:
        """Decide on the calls in a function and in all that it reaches."""
        for function in self.graph.add(root):
            self._decide_for(function, self._inlines_all or (is_launch and function is root))

    def is_inlined(self, call: Operation) -> bool:
        return call in self._inlined

    def leaves_calls(self, function: FunctionIR) -> bool:
        return function in self._with_calls

    def _decide_for(self, function: FunctionIR, inlines_all: bool) -> None:
        summary, room = self.graph.summaries[function], _GROWTH
        if summary.is_recursive and summary.of_kernel:
            raise error_at(
                summary.of_kernel.site,
                f"`{function.name}` is recursive, and so cannot use work-items or their arrays",
                "pass in the index, and make scratch space with np.empty()",
            )
        size, has_loops = summary.own_size, summary.has_loops
        for call, is_in_loop in summary.calls.items():
            callee = call.callee
            if self._must_be_called(callee):
                self._with_calls.add(function)
                continue
            if not (inlines_all or self._must_be_inlined(callee)) and self._sizes[callee] > _TINY:
                limit = _IN_LOOP_WITH_LOOPS if callee in self._with_loops else _IN_LOOP
                if not is_in_loop or self._sizes[callee] > min(limit, room):
                    self._with_calls.add(function)
                    continue
                room -= self._sizes[callee]
            self._inlined.add(call)
            size += self._sizes[callee]
            has_loops |= callee in self._with_loops
            if callee in self._with_calls:
                self._with_calls.add(function)
            if size > limits.OPERATIONS:
                raise error_at(call.site, limits.too_many_operations())
        self._sizes[function] = size
        if has_loops:
            self._with_loops.add(function)

    def _must_be_called(self, function: FunctionIR) -> bool:
        return function.inlining is Inlining.NEVER or self.graph.summaries[function].is_recursive

    def _must_be_inlined(self, function: FunctionIR) -> bool:
        is_of_kernel = self.graph.summaries[function].of_kernel is not None
        return is_of_kernel or function.inlining is Inlining.ALWAYS
