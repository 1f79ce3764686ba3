"""Append operations to a kernel, simplifying each on the way.

An operation is folded if its operands allow, replaced by an equal one that dominates it, and moved
to the prologue if it is the same for the whole launch.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from prelit_abi import GEOMETRY
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import FastMath, allows
from prelit_compiler.ir.builder import Builder, integer
from prelit_compiler.ir.folding import fold
from prelit_compiler.ir.nodes import (
    Constant,
    FunctionIR,
    KernelIR,
    Label,
    Operation,
    Value,
    constant_of,
    identity_of,
)
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import HEAP, Scalar


class Simplifier:
    """`known_queries` has the answers that are constants on the target."""

    def __init__(self, kernel: KernelIR, known_queries: Mapping[str, int]) -> None:
        self.ir = Builder(kernel.body)
        #: The results of the body that dominate the present place, by what they compute.
        self.available: dict[object, Value | None] = {}
        self._prologue = kernel.prologue
        self._known_queries = known_queries
        self._invariant: dict[object, Value] = {}
        # How many operations there were when each value of the body was defined.
        self._defined_at: dict[Value, int] = {}
        # The sums and differences of floats that `fastmath` lets a later one undo.
        self._reversible: dict[Value, Operation] = {}
        # The operands of each test that one integer is below another.
        self._orders: dict[Value, Sequence[Value]] = {}
        # A load is reused only while the count of writes that may reach it stays as it is.
        self._writes = self._heap_writes = 0
        # A prologue runs at each call, so a callee's holds nothing that might be needless.
        self._hoists = kernel.original is None

    def emit(
        self,
        opcode: Opcode,
        result: Scalar | None,
        operands: Sequence[Value],
        attribute: Any = None,
    ) -> Value | None:
        """Add an operation that is not control flow, unless it is needless. Return its result."""
        if opcode is op.DIVIDE and (reciprocal := _exact_reciprocal(operands[1])):
            opcode, operands = op.MULTIPLY, [operands[0], reciprocal]
        if opcode is op.SELECT and (extreme := self._extreme(*operands)):
            opcode, operands, attribute = extreme, operands[1:], None
        is_reversible = type(attribute) is FastMath and opcode in (op.ADD, op.SUBTRACT)
        is_reversible = is_reversible and allows(attribute, "nsz", "reassoc")
        if is_reversible and (original := self._restored(opcode, *operands)):
            return original
        if opcode is op.QUERY and attribute.name in self._known_queries:
            return integer(self._known_queries[attribute.name])
        if opcode in op.CHECKS and constant_of(operands[0]):
            return None
        if result and opcode.is_pure and (folded := fold(opcode, operands, result)):
            return folded
        if opcode is op.BORROW and self._is_borrowed(operands[1]) and not _is_null(operands[0]):
            return operands[0]
        if opcode.writes or (opcode.reports and any(each.type == HEAP for each in operands)):
            is_plain = opcode in op.ACCESSES
            self._writes += not is_plain or operands[0].type != HEAP
            self._heap_writes += not is_plain or operands[0].type == HEAP
        # Two checks of one thing are equal whatever their messages: only the first can fail.
        detail = attribute if opcode.is_pure else None
        if opcode is op.LOAD:
            detail = self._heap_writes if operands[0].type == HEAP else self._writes
        elif opcode is op.WRAP_INDEX:  # one function may check what another has not
            detail = attribute is None
        key = opcode, result, detail, *map(identity_of, operands)
        if key in self._invariant or key in self.available:
            return self._invariant.get(key) or self.available[key]
        value = result and Value(result)
        operation = Operation(opcode, operands, value, attribute, self.ir.site)
        if value and is_reversible:
            self._reversible[value] = operation
        if value and opcode in (op.LESS, op.LESS_EQUAL) and operands[0].type.kind in "iu":
            self._orders[value] = operands
        if value and self._is_invariant(operation):
            self._prologue.append(operation)
            self._invariant[key] = value
            return value
        self.ir.append(operation)
        if value:
            self._defined_at[value] = self.ir.count
        if opcode.is_removable or (opcode.can_fail and not opcode.uses_runtime):
            self.available[key] = value
        return value

    def _extreme(self, condition: Value, *choices: Value) -> Opcode | None:
        """`if x < least: least = x` is a minimum, which lanes can carry through a loop."""
        compared = list(map(identity_of, self._orders.get(condition, ())))
        chosen = list(map(identity_of, choices))
        if compared == chosen:
            return op.MINIMUM
        return op.MAXIMUM if compared == chosen[::-1] else None

    def _restored(self, opcode: Opcode, left: Value, right: Value) -> Value | None:
        """The `x` of `(x - y) + y`, `(x + y) - y` or `y - (y - x)`, in any order of their sums."""

        def partner(value: Value, made_by: Opcode, place: int, known: Value) -> Value | None:
            source = self._reversible.get(value)
            if source is None or source.opcode is not made_by:
                return None
            is_there = identity_of(source.operands[place]) == identity_of(known)
            return source.operands[1 - place] if is_there else None

        if opcode is op.ADD:
            return partner(left, op.SUBTRACT, 1, right) or partner(right, op.SUBTRACT, 1, left)
        in_sum = partner(left, op.ADD, 0, right) or partner(left, op.ADD, 1, right)
        return in_sum or partner(right, op.SUBTRACT, 0, left)

    def compute(self, opcode: Opcode, result: Scalar, *operands: Value) -> Value:
        value = self.emit(opcode, result, operands)
        assert value is not None
        return value

    def call(self, callee: FunctionIR, operands: Sequence[Value], attribute: Any) -> list[Value]:
        """Add a call that stays one, and return its results."""
        self.forget_loads()
        call = self.ir.append(Operation(op.CALL, operands, None, attribute))
        call.callee, call.end = callee, Label()
        call.end.parameters = [self.new_parameter(each.type) for each in callee.end.parameters]
        return call.end.parameters

    def _is_borrowed(self, owner: Value) -> bool:
        """Whether it is a parameter or in the prologue, so that the caller keeps it alive."""
        return owner not in self._defined_at

    def _is_invariant(self, operation: Operation) -> bool:
        if not self._hoists:
            return operation.opcode is op.INPUT
        if operation.opcode is op.QUERY:
            return operation.attribute.name in GEOMETRY
        return operation.opcode.is_pure and self._defined_at.keys().isdisjoint(operation.operands)

    def new_parameter(self, scalar: Scalar) -> Value:
        value = Value(scalar)
        self._defined_at[value] = self.ir.count
        return value

    def is_defined_since(self, value: Value, count: int) -> bool:
        """Whether the body has defined it since it had `count` operations."""
        return self._defined_at.get(value, 0) >= count

    def forget_loads(self) -> None:
        self._writes += 1
        self._heap_writes += 1

    def keep_available(self, count: int) -> None:
        """Forget all but the first results, on leaving the region that computed the others."""
        while len(self.available) > count:
            self.available.popitem()


def _is_null(pointer: Value) -> bool:
    return isinstance(pointer, Constant)


def _exact_reciprocal(value: Value) -> Constant | None:
    """That of a power of two, if it is a normal number even in float32."""
    if not isinstance(value, Constant) or value.type.bits < 32:
        return None
    mantissa, exponent = math.frexp(value.value)
    is_exact = abs(mantissa) == 0.5 and abs(exponent) < 120
    return Constant(value.type, 1 / value.value) if is_exact else None
