"""The whole compiler: source -> typed IR -> passes -> LLVM -> code."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from prelit_abi import lay_out
from prelit_abi.artefact import CompileJob, Specialisation
from prelit_abi.describe import Describer, describe
from prelit_cache.events import Phase
from prelit_cache.keys import alias
from prelit_cache.methods import MethodTable
from prelit_compiler import limits
from prelit_compiler.analysis.pointers import Pointers
from prelit_compiler.frontend.changes import Changes
from prelit_compiler.frontend.inference import Inference
from prelit_compiler.frontend.recorder import Recorder
from prelit_compiler.ir.nodes import KernelIR, Operation
from prelit_compiler.launch_data import LaunchData
from prelit_compiler.library.catalogue import BUILT_IN_TABLES
from prelit_compiler.pipeline import passes_for, run_passes
from prelit_compiler.syntax.diagnostics import error_at
from prelit_compiler.targets.interface import LaunchLayout, Target
from prelit_compiler.types.objects import Static

_PYTHON_FRAMES_PER_LEVEL = 20


class Compilation:
    """One specialisation, up to optimised LLVM.

    `call` is the root of its edges: it has the `function`, and its arguments' `names` and `values`.
    `describe` says what code may assume of each value that an edge leads to.
    """

    def __init__(
        self,
        call: Any,
        job: CompileJob,
        target: Target,
        user_tables: Sequence[MethodTable],
        changes: Changes | None = None,
        describe: Describer = describe,
    ) -> None:
        self._target = target
        self._recorder = Recorder(call, user_tables, changes, describe)
        self.graph = self._recorder.graph
        with Phase("import"):
            tables = [*target.method_tables(), *BUILT_IN_TABLES]
        with _deep_stack():
            with Phase("infer"):
                inference = Inference(self._recorder, job.rank, user_tables, tables)
                #: Keep this for as long as later compiles should share its typed functions.
                self.instance = inference.infer_launch(call.names)
                self.typed = self.instance.function
            with Phase("optimise"):
                self.kernel = self._run_passes(call, job)
                self._written = self._find_writes(Pointers(self.kernel))
                edges = self.graph.edges
                launch = LaunchLayout(job, *lay_out(edges, job.rank), edges)
                self._lowered = target.lower(self.kernel, launch)
                self.program = target.optimise(self._lowered.llvm)
        self.remarks = [*self.instance.remarks, *self._lowered.remarks]

    def _run_passes(self, call: Any, job: CompileJob) -> KernelIR:
        kernel = KernelIR(call.function.__name__, job.rank)
        kernel.body, kernel.end = self.typed.body, self.typed.end
        launch = LaunchData(call, self._recorder)
        run_passes(kernel, passes_for(self._target, job.rank, job.boundscheck, launch))
        return kernel

    def _find_writes(self, pointers: Pointers) -> tuple[int, ...]:
        pointers.refuse_carried_allocations()
        written = pointers.written_arguments()
        for number, write in written.items():
            if self.kernel.arguments[number].kind == "struct":
                problem = "a structured scalar from outside the kernel cannot be written"
                raise error_at(write.site, problem, "pass its array and its index")
        return tuple(sorted(written))

    def finish(self) -> Specialisation:
        with Phase("generate"):
            binary = self._target.generate(self.program)
        functions = [value for value in self.graph.values if isinstance(value, FunctionType)]
        compiled = [each for each in functions if id(each) in self.graph.numbers]
        return Specialisation(
            edges=self.graph.stored(),
            aliases=tuple(sorted(set(map(alias, compiled)))),
            written=self._written,
            messages=tuple(map(self._stored_message, self._lowered.messages)),
            binary=binary,
            needs=self._lowered.needs,
            least_group=self._lowered.least_group,
            wanted_groups=self._lowered.wanted_groups,
            tile_width=self._lowered.tile_width,
            spread_width=self._lowered.spread_width,
        )

    def _stored_message(self, operation: Operation) -> tuple[Any, ...]:
        chain = tuple(
            (
                self.graph.numbers[id(source.function)],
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
