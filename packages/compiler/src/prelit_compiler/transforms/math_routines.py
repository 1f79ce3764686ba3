"""Replace the `math` operations that a target lacks with routines in the kernel language.

This runs after inlining, which has merged equal operations, and copies the kernel once more. The
`math` operations inside a routine are replaced in their turn, or left to the target.
"""

from __future__ import annotations

from collections.abc import Sequence

from prelit_compiler import limits
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import INSTRUCTIONS
from prelit_compiler.ir.nodes import KernelIR, Operation, Value, identity_of, walk
from prelit_compiler.ir.scalars import WEAK_FLOAT, Scalar
from prelit_compiler.syntax.diagnostics import error_at
from prelit_compiler.transforms.copier import Renaming
from prelit_compiler.transforms.inline import Inliner
from prelit_compiler.transforms.passes import TargetFacts


def expand_math(kernel: KernelIR, target: TargetFacts) -> None:
    operations = [*kernel.prologue, *kernel.body]
    if any(_lacks(target, each, each.operands) for each in walk(operations)):
        kernel.prologue, kernel.body = [], []
        _Expander(kernel, target).copy(operations, Renaming({}, {kernel.end: kernel.end}))


def _computed_as(target: TargetFacts, scalar: Scalar) -> Scalar:
    return target.weak_float if scalar == WEAK_FLOAT else scalar


def _lacks(target: TargetFacts, operation: Operation, operands: Sequence[Value]) -> bool:
    if operation.opcode is not op.MATH or operation.attribute in INSTRUCTIONS:
        return False
    function = operation.attribute.partition(".")[0]
    return not target.has_math(function, _computed_as(target, operands[0].type))


class _Expander(Inliner):
    def __init__(self, kernel: KernelIR, target: TargetFacts) -> None:
        super().__init__(kernel, {}, lambda _: self._is_in_routine)
        self._is_in_routine = False
        self._target = target

    def copy_plain(self, old: Operation, operands: list[Value], renaming: Renaming) -> Value | None:
        if _lacks(self._target, old, operands):
            return self._expand(old.attribute, operands)
        return super().copy_plain(old, operands, renaming)

    def _expand(self, name: str, operands: Sequence[Value]) -> Value | None:
        function, _, part = name.partition(".")
        # One copy of a complex function gives both parts of its result.
        key, available = (function, *map(identity_of, operands)), self.simplifier.available
        if (key, 0) not in available:
            for position, value in enumerate(self._inline_routine(function, operands)):
                available[key, position] = self._convert(value, operands[0].type)
        return available[key, int(part or 0)]

    def _inline_routine(self, function: str, operands: Sequence[Value]) -> list[Value]:
        operands = [self._convert(x, _computed_as(self._target, x.type)) for x in operands]
        call = Operation(op.CALL, operands)
        call.callee = self._target.math_routine(function, *(x.type for x in operands))
        site = self.ir.site
        was_in_routine, self._is_in_routine = self._is_in_routine, True
        results = self.copy_construct(call, operands, Renaming({}, {}, site))
        self._is_in_routine = was_in_routine
        if self.ir.count > limits.OPERATIONS:
            problem = (
                f"with its mathematical functions inlined for {self._target.name}, this is over "
                f"the limit of {limits.OPERATIONS:,} operations"
            )
            raise error_at(site, problem, "call them in a loop that is not unrolled")
        assert results is not None  # a routine always returns
        return results

    def _convert(self, value: Value, scalar: Scalar) -> Value:
        return self.simplifier.compute(op.CONVERT, scalar, value)
