"""Check the invariants of the IR.

- A value is defined once, before its uses, in their region or one that encloses it. Values leave a
  construct only as parameters of a label.
- A region ends with `jump` or `unreachable`, and has neither elsewhere.
- A jump targets a label of an enclosing construct or the function's end. Only the last operation
  of a loop's own region jumps to its head, so the lanes of a vector always go round together.
- Operands, results and attributes are as the table of opcodes asks, and constants fit their types.
- Each opcode and attribute is legal at the present stage.
- A prologue only computes and checks.
- float16 is only stored, moved and converted.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import ATOMICS, LEGAL_STAGES, QUERIES, Atomic, Input, Mark, Query
from prelit_compiler.ir.nodes import (
    Constant,
    FunctionIR,
    KernelIR,
    Label,
    Operation,
    Region,
    Value,
    with_callees,
)
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import BOOL, FLOAT16, HEAP, INT64, OWNER, Scalar, integer_range
from prelit_compiler.ir.stages import EVERY_STAGE, Stage

_NAMED_TYPES = {scalar.name: scalar for scalar in (BOOL, INT64, HEAP, OWNER)}
_ARITHMETIC = op.BINARY | op.COMPARISONS | {op.NEGATE, op.MATH}


class InvalidIR(Exception):
    """A fault in the compiler, not in the kernel."""


def verify(function: FunctionIR, stage: Stage) -> None:
    """Check a function. For an entry as the front end has made it, check all that it calls too."""
    is_entry = getattr(function, "original", None) is None
    for each in with_callees(function) if stage is Stage.TYPED and is_entry else [function]:
        _Verifier(each, stage).run()


def _require(condition: bool, operation: Operation, problem: str) -> None:
    if not condition:
        raise InvalidIR(f"`{operation.opcode}` {problem}")


def _types(values: Iterable[Value]) -> list[Scalar]:
    return [value.type for value in values]


class _Verifier:
    def __init__(self, function: FunctionIR, stage: Stage) -> None:
        self._function, self._stage = function, stage
        self._visible: dict[Value, None] = {}
        self._defined: set[Value] = set()

    def run(self) -> None:
        function = self._function
        prologue = function.prologue if isinstance(function, KernelIR) else []
        for operation in prologue:
            is_allowed = operation.opcode.is_pure or operation.opcode is op.CHECK
            _require(is_allowed, operation, "is misplaced in the prologue")
        self._define(function.parameters)
        self._region([*prologue, *function.body], [function.end], None)

    def _define(self, values: Iterable[Value]) -> None:
        for value in values:
            if value in self._defined:
                raise InvalidIR("a value is defined twice")
            self._defined.add(value)
            self._visible[value] = None

    def _region(self, region: Region, labels: list[Label], head: Label | None) -> None:
        if not region:
            raise InvalidIR("a region is empty")
        outer = len(self._visible)
        self._define(head.parameters if head else ())
        for operation in region:
            ends = operation.opcode in op.TERMINATORS
            _require(ends == (operation is region[-1]), operation, "is misplaced in its region")
            if operation.opcode is op.JUMP:
                target = operation.target
                _require(target in labels or target is head, operation, "has a foreign label")
            self._check_operands(operation)
            _require(_has_right_types(operation), operation, "has the wrong types")
            _require(self._has_right_attribute(operation), operation, "has the wrong attribute")
            self._check_stage(operation)
            for inner in operation.regions:
                inner_head = operation.head if operation.opcode is op.LOOP else None
                self._region(inner, [*labels, operation.end], inner_head)
            if operation.has_end:
                self._define(operation.end.parameters)
            elif operation.result is not None:
                self._define([operation.result])
        while len(self._visible) > outer:
            self._visible.popitem()

    def _check_operands(self, operation: Operation) -> None:
        at_head = operation.head.parameters if operation.opcode is op.LOOP else []
        for operand in (*operation.operands, *(x for x in operation.cleanup if x not in at_head)):
            if not isinstance(operand, Constant):
                _require(operand in self._visible, operation, "uses a value that is not in scope")
            elif operand.type.kind in "iu":
                low, high = integer_range(operand.type)
                _require(low <= operand.value <= high, operation, "has a constant out of range")

    def _has_right_attribute(self, operation: Operation) -> bool:
        if _kind_of(operation.attribute) not in operation.opcode.attributes:
            return False
        match operation.attribute:
            case Query(name):
                return name in QUERIES
            case Atomic(name, shared_by):
                return name in ATOMICS and shared_by in (None, "row", "group")
            case Input(argument):
                return isinstance(self._function, KernelIR) and argument in self._function.arguments
        return True

    def _check_stage(self, operation: Operation) -> None:
        problem = f"is not legal at the stage {self._stage.name}"
        _require(self._stage in operation.opcode.stages, operation, problem)
        stages = LEGAL_STAGES.get(_kind_of(operation.attribute), EVERY_STAGE)
        _require(self._stage in stages, operation, f"has an attribute that {problem}")


def _kind_of(attribute: object) -> object:
    """An attribute as the tables list it."""
    return attribute if attribute is None or isinstance(attribute, Mark) else type(attribute)


@cache
def _signature(opcode: Opcode) -> tuple[list[str], str | None, str | None]:
    """The words for its first operands, for any further ones, and for its result."""
    operands, _, result = opcode.signature.partition("->")
    words = operands.replace(",", " ").split()
    rest = words.pop().removesuffix("...") if words and words[-1].endswith("...") else None
    return words, rest, result.strip() or None


def _has_right_types(operation: Operation) -> bool:
    opcode, types = operation.opcode, _types(operation.operands)
    if opcode is op.CALL:
        callee = operation.callee
        has_results = _types(operation.end.parameters) == _types(callee.end.parameters)
        return has_results and types == _types(callee.parameters)
    if opcode in op.TRANSFERS:
        return types == _types(operation.destination.parameters)
    if opcode in _ARITHMETIC and FLOAT16 in types:
        return False
    words, rest, result = _signature(opcode)
    if rest is not None:
        words = words + [rest] * (len(types) - len(words))
    if len(words) != len(types) or (result is None) != (operation.result is None):
        return False
    pairs = list(zip(words, types, strict=True))
    if result is not None and operation.result is not None:
        pairs.append((result, operation.result.type))
    variable = {scalar for word, scalar in pairs if word == "T"}
    if len(variable) > 1 or any(scalar.kind not in opcode.kinds for scalar in variable):
        return False
    return all(_NAMED_TYPES.get(word, scalar) == scalar for word, scalar in pairs)
