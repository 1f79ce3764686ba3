"""The whole compiler: source -> typed IR -> passes -> LLVM -> code."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from prelit_abi.artefact import Specialisation, edge_name, lay_out
from prelit_abi.describe import VARYING
from prelit_cache.events import Phase
from prelit_cache.fingerprint import alias
from prelit_cache.methods import MethodTable
from prelit_compiler import limits
from prelit_compiler.analysis.intervals import Intervals
from prelit_compiler.analysis.pointers import Pointers
from prelit_compiler.frontend.changes import Changes
from prelit_compiler.frontend.inference import Inference
from prelit_compiler.frontend.recorder import Recorder
from prelit_compiler.ir.nodes import FLOAT64, Kernel, Operation
from prelit_compiler.library.catalogue import BUILT_IN_TABLES
from prelit_compiler.syntax.diagnostics import error_at
from prelit_compiler.targets.interface import Launch, Options, Target
from prelit_compiler.transforms.allocation import lay_out_allocations
from prelit_compiler.transforms.convergence import check_convergence
from prelit_compiler.transforms.dead_code import remove_dead_code
from prelit_compiler.transforms.indices import simplify_indices
from prelit_compiler.transforms.inline import inline_calls
from prelit_compiler.transforms.math_routines import expand_elementary
from prelit_compiler.transforms.narrow_floats import refuse_float64_data
from prelit_compiler.transforms.overflow import simplify_checks
from prelit_compiler.transforms.races import resolve_races
from prelit_compiler.types.values import Static

_PYTHON_FRAMES_PER_LEVEL = 20


class Compilation:
    """One specialisation, up to optimised LLVM.

    `call` is the root of its edges: it has the `function`, and its arguments' `names` and `values`.
    """

    #: Set by the tests, to verify the IR after every pass.
    verifies = False

    def __init__(
        self,
        call: Any,
        rank: int,
        options: Options,
        target: Target,
        user_tables: Sequence[MethodTable],
        changes: Changes | None = None,
    ) -> None:
        self._target = target
        self._recorder = Recorder(call, user_tables, changes)
        self.trail = self._recorder.trail
        with Phase("import"):
            tables = [*target.method_tables(), *BUILT_IN_TABLES]
        with _deep_stack():
            with Phase("infer"):
                inference = Inference(self._recorder, rank, user_tables, tables)
                #: Keep this for as long as later compiles should share its typed functions.
                self.instance = inference.infer_launch(call.names)
                self.typed = self.instance.function
                self._verify(self.typed)
            with Phase("optimise"):
                self.kernel = self._run_passes(call, rank, options)
                self._written = self._find_writes(Pointers(self.kernel))
                edges = self.trail.edges
                launch = Launch(rank, options, lay_out(edges, rank)[0], edges)
                self._lowered = target.lower(self.kernel, launch)
                self.program = target.optimise(self._lowered.llvm)
        self.remarks = [*self.instance.remarks, *self._lowered.remarks]

    def _run_passes(self, call: Any, rank: int, options: Options) -> Kernel:
        queries = self._target.known_queries(rank)
        kernel = inline_calls(self.typed, call.function.__name__, queries)
        self._verify(kernel)
        for transform in (
            lambda kernel: expand_elementary(kernel, self._target),
            self._number_inputs,
            lambda kernel: self._check_varying(kernel, rank),
            lambda kernel: resolve_races(kernel, rank, self._target, self.trail, call),
            lambda kernel: self._simplify_checks(kernel, options.boundscheck),
            lambda kernel: lay_out_allocations(kernel, queries["private_interleave"]),
            remove_dead_code,
            check_convergence,
            lambda kernel: self._check_data(kernel, call.names),
            *self._target.passes(),
        ):
            transform(kernel)
            self._verify(kernel)
        return kernel

    def _number_inputs(self, kernel: Kernel) -> None:
        for operation in kernel.prologue:
            if operation.opcode == "input":
                path, leaf = operation.attribute
                operation.attribute = self._recorder.number(path), leaf

    def _check_varying(self, kernel: Kernel, rank: int) -> None:
        if any(mode == VARYING for _, _, _, mode, _ in self.trail.edges):
            from prelit_compiler.transforms.despecialised import check_varying

            weak_float = self._target.weak_float
            check_varying(kernel, self.trail.edges, rank, weak_float, self._intervals(kernel))

    def _intervals(self, kernel: Kernel) -> Intervals:
        sizes = {x.result for x in kernel.prologue if x.result and self._is_size(x)}
        return Intervals(kernel, sizes)

    def _simplify_checks(self, kernel: Kernel, boundscheck: bool) -> None:
        intervals = self._intervals(kernel)
        simplify_checks(kernel, intervals)
        simplify_indices(kernel, intervals, boundscheck)

    def _check_data(self, kernel: Kernel, names: Sequence[str]) -> None:
        if self._target.weak_float != FLOAT64:
            refuse_float64_data(kernel, lambda edge: edge_name(self.trail.edges, edge, names))

    def _is_size(self, operation: Operation) -> bool:
        """Whether this gives the length of an axis of an array that the launch passes."""
        if operation.opcode != "input":
            return False
        edge, leaf = operation.attribute
        kind, *details = self.trail.edges[edge][-1]
        return bool(kind == "array" and 1 <= leaf <= details[1])

    def _verify(self, function: Any) -> None:
        if self.verifies:
            from prelit_compiler.ir.verifier import verify

            verify(function)

    def _find_writes(self, pointers: Pointers) -> tuple[int, ...]:
        pointers.refuse_carried_allocations()
        written = pointers.written_edges()
        for edge, write in written.items():
            if self.trail.edges[edge][-1][0] == "struct":
                problem = "a structured scalar from outside the kernel cannot be written"
                raise error_at(write.site, problem, "pass its array and its index")
        return tuple(sorted(written))

    def finish(self) -> Specialisation:
        with Phase("generate"):
            code = *self._target.generate(self.program), *self._lowered.needs
        functions = [value for value in self.trail.values if isinstance(value, FunctionType)]
        return Specialisation(
            tuple(self.trail.edges[1:]),
            tuple(sorted({alias(each) for each in functions if id(each) in self.trail.numbers})),
            self._written,
            tuple(map(self._stored_message, self._lowered.messages)),
            self._lowered.least_group,
            code,
            self._lowered.tile_width,
            self._lowered.wanted_groups,
            self._lowered.spread_width,
        )

    def _stored_message(self, operation: Operation) -> tuple[Any, ...]:
        chain = tuple(
            (
                self.trail.numbers[id(source.function)],
                source.fingerprint,
                source.places.get(node, 0),
            )
            for source, node, _ in (operation.site.chain() if operation.site else ())
        )
        return (*self._with_references(operation.attribute), chain)

    def _with_references(self, part: Any) -> Any:
        if isinstance(part, Static):
            return self._recorder.reference(part.value)
        return tuple(map(self._with_references, part)) if isinstance(part, tuple) else part


@contextmanager
def _deep_stack() -> Iterator[None]:
    """Make room for the deepest nesting that is allowed, however deep the caller is already."""
    extra = limits.NESTING * _PYTHON_FRAMES_PER_LEVEL
    sys.setrecursionlimit(sys.getrecursionlimit() + extra)
    try:
        yield
    finally:
        sys.setrecursionlimit(max(sys.getrecursionlimit() - extra, 1000))
