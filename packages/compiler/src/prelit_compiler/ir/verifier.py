"""Check the invariants of typed IR.

- A value is defined once, before its uses, in their region or one that encloses it. Values leave a
  construct only as parameters of a label.
- A region ends with `jump` or `unreachable`, and has neither elsewhere.
- A jump targets a label of an enclosing construct or the function's end. Only the last operation
  of a loop's own region jumps to its head, so the lanes of a vector always go round together.
- Operands have the types that their opcode, label or callee asks for, and constants fit theirs.
- float16 is only stored, moved and converted.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from prelit_compiler.ir.nodes import (
    BINARY,
    BOOL,
    COMPARISONS,
    EFFECTS,
    FLOAT16,
    INT64,
    Constant,
    Function,
    Kernel,
    Label,
    Operation,
    Region,
    Scalar,
    Value,
    integer_range,
)

_KINDS = {
    **dict.fromkeys(("add", "subtract", "multiply", "negate"), "iuf"),
    **dict.fromkeys(("floor_divide", "modulo", "minimum", "maximum"), "iu"),
    **dict.fromkeys(("shift_left", "shift_right", "within", "no_overflow"), "iu"),
    **dict.fromkeys(("and", "or", "xor"), "biu"),
    **dict.fromkeys(("less", "less_equal", "convert"), "biuf"),
    **dict.fromkeys(("offset", "load", "store", "atomic"), "p"),
    "divide": "f",
}


class InvalidIR(Exception):
    """A fault in the compiler, not in the kernel."""


def verify(function: Function) -> None:
    """Check a function and all that it calls."""
    functions = [function]
    for each in functions:
        verifier = _Verifier()
        verifier.define(each.parameters)
        prologue = each.prologue if isinstance(each, Kernel) else []
        verifier.region([*prologue, *each.body], [each.end], None)
        functions.extend(callee for callee in verifier.callees if callee not in functions)


def _require(condition: bool, operation: Operation, problem: str) -> None:
    if not condition:
        raise InvalidIR(f"`{operation.opcode}` {problem}")


def _types(values: Iterable[Value]) -> list[Scalar]:
    return [value.type for value in values]


class _Verifier:
    def __init__(self) -> None:
        self.callees: dict[Function, None] = {}
        self._visible: dict[Value, None] = {}
        self._defined: set[Value] = set()

    def define(self, values: Iterable[Value]) -> None:
        for value in values:
            if value in self._defined:
                raise InvalidIR("a value is defined twice")
            self._defined.add(value)
            self._visible[value] = None

    def region(self, region: Region, labels: list[Label], head: Label | None) -> None:
        if not region:
            raise InvalidIR("a region is empty")
        outer = len(self._visible)
        self.define(head.parameters if head else ())
        for operation in region:
            _require(operation.opcode in EFFECTS, operation, "is not an opcode")
            ends = operation.opcode in ("jump", "unreachable")
            _require(ends == (operation is region[-1]), operation, "is misplaced in its region")
            self._check_operands(operation)
            if operation.opcode == "jump":
                target = operation.target
                _require(target in labels or target is head, operation, "has a foreign label")
            _require(_has_right_types(operation), operation, "has operands of the wrong types")
            for inner in operation.regions:
                inner_head = operation.head if operation.opcode == "loop" else None
                self.region(inner, [*labels, operation.end], inner_head)
            if operation.opcode == "call":
                self.callees[operation.attribute] = None
            if operation.regions or operation.opcode == "call":
                self.define(operation.end.parameters)
            elif operation.result is not None:
                self.define([operation.result])
        while len(self._visible) > outer:
            self._visible.popitem()

    def _check_operands(self, operation: Operation) -> None:
        for operand in operation.operands:
            if not isinstance(operand, Constant):
                _require(operand in self._visible, operation, "uses a value that is not in scope")
            elif operand.type.kind in "iu":
                low, high = integer_range(operand.type)
                _require(low <= operand.value <= high, operation, "has a constant out of range")


def _has_right_types(operation: Operation) -> bool:
    opcode, types = operation.opcode, _types(operation.operands)
    result = operation.result.type if operation.result else None
    if opcode in _KINDS and types[0].kind not in _KINDS[opcode]:
        return False
    expected: Sequence[Scalar | None]
    if opcode in (*BINARY, *COMPARISONS, "negate", "math") and FLOAT16 in types:
        return False
    if opcode in BINARY:
        expected = [result, result]
    elif opcode == "within":
        expected = [types[0]] * 3 if result == BOOL else []
    elif opcode in (*COMPARISONS, "no_overflow"):
        expected = [types[0], types[0]] if result == BOOL else []
    elif opcode == "select":
        expected = [BOOL, result, result]
    elif opcode == "offset":
        expected = [result, INT64, INT64]
    elif opcode in ("wrap_index", "check_index"):
        expected = [INT64] * len(types)
    elif opcode in ("if", "check", "check_exact"):
        expected = [BOOL, *types[1:]]
    elif opcode in ("jump", "loop"):
        expected = _types((operation.target if opcode == "jump" else operation.head).parameters)
    elif opcode == "call":
        expected = _types(operation.attribute.parameters)
    else:
        expected = types
    return types == expected
