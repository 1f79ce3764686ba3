"""Write tests of a launch's sizes and arguments into the prologue, and refuse one that fails."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Message
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.folding import fold, make_constant
from prelit_compiler.ir.nodes import TRUE, KernelIR, Value, identity_of, is_constant
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import Scalar
from prelit_compiler.syntax.diagnostics import compile_error
from prelit_compiler.syntax.sites import Site
from prelit_compiler.transforms.passes import LaunchValues


class LaunchTests(Builder):
    """It builds in the prologue, and each value only once."""

    def __init__(self, kernel: KernelIR, this_launch: LaunchValues) -> None:
        super().__init__(kernel.prologue)
        self.rank = kernel.rank
        self._this_launch = this_launch
        self._required: set[Value] = set()
        self._built = {
            (x.opcode, x.result.type, x.attribute, *map(identity_of, x.operands)): x.result
            for x in self.region
            if x.result is not None and x.opcode.is_pure
        }

    def emit(
        self, opcode: Opcode, result: Scalar, operands: Sequence[Value] = (), attribute: Any = None
    ) -> Value:
        key = opcode, result, attribute, *map(identity_of, operands)
        if key not in self._built:
            self._built[key] = super().emit(opcode, result, operands, attribute)
        return self._built[key]

    def all(self, conditions: Iterable[Value]) -> Value:
        result: Value = TRUE
        for condition in dict.fromkeys(conditions):
            result = self.binary(op.AND, result, condition)
        return result

    def evaluate(self, given: LaunchValues) -> dict[Value, Value]:
        """The prologue's values that follow from `given`, which answers its inputs and queries."""
        known: dict[Value, Value] = {}
        for operation in self.region:
            result = operation.result
            if result is None or result.type.kind == "p" or not operation.opcode.is_pure:
                continue
            if operation.operands:
                operands = [known.get(x, x) for x in operation.operands]
                known[result] = fold(operation.opcode, operands, result.type) or result
            elif (number := given(operation)) is not None:
                known[result] = make_constant(result.type, number)
        return known

    def require(
        self,
        condition: Value,
        site: Site | None,
        problem: str,
        hint: str,
        related: Sequence[tuple[Site, str]] = (),
    ) -> None:
        """Raise a CompileError: now if this launch fails the test, else from any that does."""
        if condition in self._required:
            return
        self._required.add(condition)
        if is_constant(self.evaluate(self._this_launch).get(condition, condition), False):
            raise compile_error(site.chain() if site else [], problem, hint, related)
        if site and related:  # a message has one chain of places, and shows the line of each
            other, _ = related[0]
            site = site._replace(caller=other)
        self.refuse(condition, site, "prelit_abi.errors:CompileError", problem, hint)

    def refuse(
        self, condition: Value, site: Site | None, exception: str, problem: str, hint: str
    ) -> None:
        """Make a launch raise unless `condition` holds, before any work-item runs."""
        self.site = site
        self.check(condition, Message("raise", exception, (f"{problem}\n  hint: {hint}",)))
        self.site = None
