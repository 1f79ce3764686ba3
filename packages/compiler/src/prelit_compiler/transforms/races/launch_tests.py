"""Write tests of a launch's sizes and arguments into the prologue, and refuse one that fails."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from prelit_cache.edges import Trail
from prelit_compiler.analysis.accesses import Survey
from prelit_compiler.ir.builder import Builder
from prelit_compiler.ir.folding import fold, make_constant
from prelit_compiler.ir.nodes import (
    BOOL,
    EFFECTS,
    PURE,
    Constant,
    Message,
    Operation,
    Scalar,
    Site,
    Value,
    identity_of,
)
from prelit_compiler.syntax.diagnostics import compile_error

TRUE: Value = Constant(BOOL, True)
FALSE: Value = Constant(BOOL, False)


def is_constant(value: Value | None, constant: object) -> bool:
    return isinstance(value, Constant) and value.value == constant


class LaunchTests(Builder):
    """It builds in the prologue, and each value only once."""

    def __init__(self, survey: Survey, rank: int, trail: Trail, call: Any) -> None:
        super().__init__(survey.kernel.prologue)
        self.rank = rank
        self.edges = trail.edges
        self._values, self._call = trail.values, call
        self._required: set[Value] = set()
        self._built = {
            (x.opcode, x.result.type, x.attribute, *map(identity_of, x.operands)): x.result
            for x in self.region
            if x.result is not None and EFFECTS[x.opcode] == PURE
        }

    def emit(
        self, opcode: str, result: Scalar, operands: Sequence[Value] = (), attribute: Any = None
    ) -> Value:
        key = opcode, result, attribute, *map(identity_of, operands)
        if key not in self._built:
            self._built[key] = super().emit(opcode, result, operands, attribute)
        return self._built[key]

    def all(self, conditions: Iterable[Value]) -> Value:
        result: Value = TRUE
        for condition in dict.fromkeys(conditions):
            result = self.binary("and", result, condition)
        return result

    def evaluate(self, given: Callable[[Operation], object]) -> dict[Value, Value]:
        """The prologue's values that follow from `given`, which answers its inputs and queries."""
        known: dict[Value, Value] = {}
        for operation in self.region:
            result = operation.result
            if result is None or result.type.kind == "p" or EFFECTS[operation.opcode] != PURE:
                continue
            if operation.operands:
                operands = [known.get(x, x) for x in operation.operands]
                known[result] = fold(operation.opcode, operands, result.type) or result
            elif (number := given(operation)) is not None:
                known[result] = make_constant(result.type, number)
        return known

    def _in_this_launch(self, operation: Operation) -> int | None:
        if operation.opcode == "query":
            name, axis = operation.attribute
            sizes = getattr(
                self._call, {"range": "ndrange", "group_size": "workgroup"}.get(name, ""), None
            )
            return sizes[axis] if sizes else None
        edge, leaf = operation.attribute
        kind, value = self.edges[edge][-1][0], self._values[edge]
        if kind == "array" and isinstance(shape := getattr(value, "shape", None), tuple):
            return int(shape[leaf - 1]) if 1 <= leaf <= len(shape) else None
        is_integer = operation.result is not None and operation.result.type.kind in "biu"
        return int(value) if kind == "number" and is_integer else None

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
        if is_constant(self.evaluate(self._in_this_launch).get(condition, condition), False):
            raise compile_error(site.chain() if site else [], problem, hint, related)
        if site and related:  # a message has one chain of places, and shows the line of each
            site = site._replace(caller=related[0][0])
        self.refuse(condition, site, "prelit_abi.errors:CompileError", problem, hint)

    def refuse(
        self, condition: Value, site: Site | None, exception: str, problem: str, hint: str
    ) -> None:
        """Make a launch raise unless `condition` holds, before any work-item runs."""
        self.site = site
        self.check(condition, Message("raise", exception, (f"{problem}\n  hint: {hint}",)))
        self.site = None
