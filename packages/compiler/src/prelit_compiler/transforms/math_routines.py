"""Replace the `math` operations that a target lacks with the routines of `library/elementary`.

This runs after inlining, which has merged equal operations, and copies the kernel once more. The
`math` operations inside a routine are replaced in their turn, or left to the target.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from prelit_compiler import limits
from prelit_compiler.ir.nodes import (
    BINARY,
    WEAK_FLOAT,
    Kernel,
    Operation,
    Scalar,
    Value,
    identity_of,
    walk,
)
from prelit_compiler.syntax.diagnostics import error_at
from prelit_compiler.targets.arithmetic import INTRINSICS, STRICT
from prelit_compiler.targets.interface import Target
from prelit_compiler.transforms.inline import Context, Inliner


def expand_elementary(kernel: Kernel, target: Target) -> None:
    operations = [*kernel.prologue, *kernel.body]
    if any(
        each.opcode == "math" and _lacks(target, each.attribute, each.operands[0].type)
        for each in walk(operations)
    ):
        kernel.prologue, kernel.body = [], []
        _Expander(kernel, target).copy(operations, Context({}, {kernel.end: kernel.end}, None))


def _computed_as(target: Target, scalar: Scalar) -> Scalar:
    return target.weak_float if scalar == WEAK_FLOAT else scalar


def _lacks(target: Target, name: str, scalar: Scalar) -> bool:
    function = name.partition(".")[0]
    return name not in INTRINSICS and not target.has_math(function, _computed_as(target, scalar))


class _Expander(Inliner):
    def __init__(self, kernel: Kernel, target: Target) -> None:
        super().__init__(kernel, {})
        self._target = target
        self._depth = 0

    def _emit(
        self, opcode: str, result: Scalar | None, operands: Sequence[Value], attribute: Any
    ) -> Value | None:
        if opcode == "math" and _lacks(self._target, attribute, operands[0].type):
            return self._expand(attribute, operands)
        if self._depth and opcode in BINARY and operands[0].type.kind == "f":
            attribute = STRICT
        return super()._emit(opcode, result, operands, attribute)

    def _expand(self, name: str, operands: Sequence[Value]) -> Value:
        function, _, part = name.partition(".")
        # One copy of a complex function gives both parts of its result.
        key = function, *map(identity_of, operands)
        if (key, 0) not in self._available:
            for position, value in enumerate(self._inline_routine(function, operands)):
                self._available[key, position] = self._convert(value, operands[0].type)
        result = self._available[key, int(part or 0)]
        assert result is not None
        return result

    def _inline_routine(self, function: str, operands: Sequence[Value]) -> list[Value]:
        from prelit_compiler.library.math.elementary.lookup import typed_routine

        operands = [self._convert(x, _computed_as(self._target, x.type)) for x in operands]
        routine = typed_routine(function, *(operand.type for operand in operands))
        call = Operation("call", operands, None, routine)
        call.end = routine.end
        context = Context({}, {}, self._ir.site)
        self._depth += 1
        self.copy([call], context)
        self._depth -= 1
        if self._ir.count > limits.OPERATIONS:
            problem = (
                f"with its mathematical functions inlined for {self._target.name}, this is over "
                f"the limit of {limits.OPERATIONS:,} operations"
            )
            raise error_at(context.site, problem, "call them in a loop that is not unrolled")
        return [context.values[each] for each in routine.end.parameters]

    def _convert(self, value: Value, scalar: Scalar) -> Value:
        converted = self._emit("convert", scalar, [value], None)
        assert converted is not None
        return converted
