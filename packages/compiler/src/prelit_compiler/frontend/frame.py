"""The state of one function while it is inferred, and the services that methods use."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from prelit_abi.errors import CompileError
from prelit_compiler import limits
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.instances import RANK, Instance
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.nodes import Region, Value
from prelit_compiler.syntax.diagnostics import compile_error
from prelit_compiler.syntax.scopes import TEMPLATE, Scope
from prelit_compiler.syntax.sites import Site, without_repeats
from prelit_compiler.types.values import Typed

if TYPE_CHECKING:
    from prelit_compiler.frontend.exits import Exit
    from prelit_compiler.frontend.inference import Inference


class RegionEnded(Exception):
    """Nothing more can run in the current region: it has jumped, failed or never ends."""


class Frame:
    returns: Exit

    def __init__(
        self,
        inference: Inference,
        scope: Scope,
        caller: Frame | None,
        dialect: Dialect = Dialect.PYTHON,
    ) -> None:
        self.inference = inference
        self.scope = scope
        self.caller = caller
        self.built_in = scope.source.built_in
        self.dialect = dialect
        self.instance = Instance(scope)
        self.function = self.instance.function
        self.ir = Builder(self.function.body)
        self.variables: dict[str, Typed] = {}
        self.captured: dict[str, Typed] = {}
        self.signature = scope.name
        self.has_closures = False
        self.unrolled = 1  # how many copies the enclosing unrolled loops make
        #: How many of the enclosing branches are on a `Varying` condition, and how many such
        #: branches so far had an arm that never reaches their end.
        self.varying_depth = self.varying_exits = 0
        #: The leaves of Python ints such as `h - 2**64`, which are negative whatever `h` is.
        self.negative_ints: set[Value] = set()
        #: Where `break` and `continue` go, innermost last.
        self.loops: list[tuple[Exit, Exit]] = []
        # Both are dropped again with an attempt at a loop whose types had not settled.
        self.pending_errors: list[CompileError] = []
        self.remarks = self.instance.remarks
        self.head_types: dict[object, Any] = {}
        self.depth: int = caller.depth + 1 if caller else 0
        self.nesting: int = caller.nesting if caller else 0
        self.deepest = self.nesting

    @property
    def rank(self) -> int:
        """The number of axes of the range, which is 0 in sequential code."""
        self.instance.dependencies[RANK] = self.inference.rank
        return self.inference.rank

    @contextmanager
    def at(self, node: ast.AST | None) -> Iterator[None]:
        """Attribute operations and errors to `node`. Built-in code is attributed to its caller."""
        outer = self.ir.site
        if node is not None and not self.built_in:
            self.ir.site = Site(self.scope.source, node)
        self.nesting += 1
        self.deepest = max(self.deepest, self.nesting)
        try:
            self.inference.spend(self)
            if self.nesting > limits.NESTING:
                raise self.error(f"this is nested over the limit of {limits.NESTING} levels")
            yield
        finally:
            self.nesting -= 1
            self.ir.site = outer

    def error(
        self, problem: str, hint: str | None = None, related: Iterable[tuple[Site, str]] = ()
    ) -> CompileError:
        frames: list[Frame] = []
        frame: Frame | None = self
        while frame is not None:
            if frame.ir.site is not None and frame.caller is not None:
                frames.append(frame)
            frame = frame.caller
        chain = without_repeats([each.ir.site for each in frames if each.ir.site])
        if not chain:
            chain = [self.inference.definition_site]
        signature = next((x.signature for x in frames if x.scope.name != TEMPLATE), None)
        return compile_error(chain, problem, hint, related, signature)

    def fill(self, region: Region, build: Callable[[], object]) -> None:
        """Build a region from the present variables, and leave them as they were."""
        variables, self.variables = self.variables, dict(self.variables)
        try:
            with self.ir.inside(region):
                build()
        except RegionEnded:
            pass
        self.variables = variables

    def end_region(self) -> NoReturn:
        self.ir.perform(op.UNREACHABLE)
        raise RegionEnded

    def apply(self, function: Any, *arguments: Typed) -> Typed:
        """Call a Python function as built-in methods do, without the users' tables."""
        return self.inference.apply(self, function, arguments)
