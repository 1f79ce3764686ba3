"""Inline every call, simplifying on the way.

Copying an operation folds its constants, reuses an equal one that dominates it, and moves it to
the prologue if it is the same for the whole launch. A block that nothing leaves early dissolves,
and a cheap `if` becomes selects, so that the lanes need no mask for it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from prelit_abi.artefact import GEOMETRY
from prelit_compiler.ir.builder import Builder, integer
from prelit_compiler.ir.folding import fold
from prelit_compiler.ir.nodes import (
    BOOL,
    EFFECTS,
    FAILS,
    PURE,
    READS,
    WRITES,
    Constant,
    Function,
    Kernel,
    Label,
    Operation,
    Region,
    Scalar,
    Site,
    Value,
    identity_of,
)

_SPECULATED_OPERATIONS = 12
_CHECKS = ("check", "check_exact")
#: These are not counted, since most of them are removed later.
_CHECKING = (*_CHECKS, "no_overflow", "within")
_COSTLY = ("divide", "floor_divide", "modulo", "math")
_CHEAP_MATH = ("fabs", "copysign", "floor", "ceil", "trunc", "rint")


def inline_calls(launch: Function, name: str, known_queries: Mapping[str, int]) -> Kernel:
    kernel = Kernel(name)
    inliner = Inliner(kernel, known_queries)
    context = Context({}, {launch.end: kernel.end}, None)
    *_, call, last = [None, *launch.body]
    if call and last and call.opcode == "call" and last.opcode == "jump":
        # A kernel's own returns go straight to its end, which is what lets them pass barriers.
        inliner.copy(launch.body[:-2], context)
        inliner.copy(call.attribute.body, inliner.enter(call, context, kernel.end))
    else:
        inliner.copy(launch.body, context)
    return kernel


class Context(NamedTuple):
    """One inlined call: what its values and labels have become, and where it was made."""

    values: dict[Value, Value]
    labels: dict[Label, Label]
    site: Site | None

    def operands(self, operation: Operation) -> list[Value]:
        return [self.values.get(operand, operand) for operand in operation.operands]

    def place(self, operation: Operation) -> Site | None:
        if operation.site and self.site:
            return operation.site._replace(caller=self.site)
        return operation.site or self.site  # a kernel that is copied again keeps its callers


class Inliner:
    def __init__(self, kernel: Kernel, known_queries: Mapping[str, int]) -> None:
        self._ir = Builder(kernel.body)
        self._prologue = kernel.prologue
        self._known_queries = known_queries
        self._available: dict[object, Value | None] = {}
        self._invariant: dict[object, Value] = {}
        # When each value of the body was defined. Those of the prologue are absent.
        self._defined_at: dict[Value, int] = {}
        self._jumps: dict[Label, list[Operation]] = {}
        # A load is reused only while this count stands. A loop counts, as it may write later on.
        self._writes = 0

    def enter(self, call: Operation, context: Context, end: Label) -> Context:
        callee: Function = call.attribute
        values = dict(zip(callee.parameters, context.operands(call), strict=True))
        return Context(values, {callee.end: end}, context.place(call))

    def copy(self, region: Region, context: Context) -> None:
        for operation in region:
            self._ir.site = context.place(operation)
            operands = context.operands(operation)
            if operation.regions or operation.opcode == "call":
                if not self._copy_construct(operation, operands, context):
                    return
            elif operation.opcode == "jump":
                label = context.labels[operation.target]
                self._jumps.setdefault(label, []).append(self._ir.jump(label, operands))
            else:
                self._copy_plain(operation, operands, context)

    def _copy_plain(self, operation: Operation, operands: list[Value], context: Context) -> None:
        result = operation.result.type if operation.result else None
        value = self._emit(operation.opcode, result, operands, operation.attribute)
        if operation.result and value:
            context.values[operation.result] = value

    def _emit(
        self, opcode: str, result: Scalar | None, operands: Sequence[Value], attribute: Any
    ) -> Value | None:
        effects = EFFECTS[opcode]
        if opcode == "divide" and (reciprocal := _exact_reciprocal(operands[1])):
            opcode, operands = "multiply", [operands[0], reciprocal]
        if opcode == "query" and attribute[0] in self._known_queries:
            return integer(self._known_queries[attribute[0]])
        if opcode in _CHECKS and isinstance(operands[0], Constant) and operands[0].value:
            return None
        if result and effects == PURE and (folded := fold(opcode, operands, result)):
            return folded
        self._writes += bool(effects & WRITES)
        detail = attribute if effects == PURE else self._writes if effects == READS else None
        key = opcode, result, detail, *map(identity_of, operands)
        if key in self._invariant or key in self._available:
            return self._invariant.get(key) or self._available[key]
        value = result and Value(result)
        operation = Operation(opcode, operands, value, attribute, self._ir.site)
        per_item = opcode == "query" and attribute[0] not in GEOMETRY
        if value and effects == PURE and not per_item and self._are_invariant(operands):
            self._prologue.append(operation)
            self._invariant[key] = value
            return value
        self._ir.append(operation)
        self._define([value] if value else [])
        if effects in (PURE, FAILS, READS):
            self._available[key] = value
        return value

    def _are_invariant(self, values: Sequence[Value]) -> bool:
        return not any(value in self._defined_at for value in values)

    def _define(self, values: list[Value]) -> list[Value]:
        self._defined_at.update(dict.fromkeys(values, self._ir.count))
        return values

    def _forget(self, size: int) -> None:
        while len(self._available) > size:
            self._available.popitem()

    def _copy_construct(self, old: Operation, operands: list[Value], context: Context) -> bool:
        """Return whether anything can run after the construct."""
        ir, opcode, regions = self._ir, old.opcode, old.regions
        if opcode == "call":
            opcode, regions = "block", [old.attribute.body]
        elif opcode == "if" and isinstance(operands[0], Constant):
            opcode, regions = "block", [regions[not operands[0].value]]
        new = ir.construct(opcode, () if opcode == "block" else operands)
        started, available = ir.count, len(self._available)
        context.labels[old.end] = new.end
        if opcode == "loop":
            self._writes += 1
            new.attribute = old.attribute
            new.head.parameters = self._define([Value(x.type) for x in old.head.parameters])
            context.labels[old.head] = new.head
            context.values.update(zip(old.head.parameters, new.head.parameters, strict=True))
        inner = self.enter(old, context, new.end) if old.opcode == "call" else context
        for region, copy in zip(regions, new.regions, strict=True):
            self._forget(available)
            with ir.inside(copy):
                self.copy(region, inner)
        ir.site = new.site
        jumps = self._jumps.pop(new.end, [])
        falls_through = jumps == [region[-1] for region in new.regions]
        if opcode == "block" and (falls_through or not jumps):
            ir.region[-1:] = new.regions[0][:-1] if jumps else new.regions[0]
            results = list(jumps[0].operands) if jumps else []
        else:
            self._forget(available)
            if not jumps:
                ir.perform("unreachable")
                return False
            if opcode == "if" and falls_through and all(map(_is_cheap, new.regions)):
                results = self._select(new)
            elif opcode == "if" and len(jumps) == 1 and (arm := _ending_with(new, jumps[0])):
                # The other arm leaves, so this one is simply what follows the `if`.
                ir.region += arm[:-1]
                del arm[:-1]
                results, jumps[0].operands = list(jumps[0].operands), ()
            else:
                results = self._add_parameters(new.end, jumps, started)
        context.values.update(zip(old.end.parameters, results, strict=False))
        return bool(jumps)

    def _select(self, branch: Operation) -> list[Value]:
        then, otherwise = branch.regions
        self._ir.region.pop()
        for arm in branch.regions:
            for operation in arm[:-1]:
                if operation.opcode in _CHECKS:
                    self._guard(operation, branch.operands[0], arm is then)
                self._ir.region.append(operation)
        pairs = zip(then[-1].operands, otherwise[-1].operands, strict=True)
        selected = [
            self._emit("select", a.type, [branch.operands[0], a, b], None) for a, b in pairs
        ]
        return [value for value in selected if value]

    def _guard(self, check: Operation, condition: Value, is_taken_if: bool) -> None:
        """Make a check pass wherever the arm that it came from is not taken."""
        skips = condition
        if is_taken_if:
            skips = self._emit("xor", BOOL, [condition, Constant(BOOL, True)], None) or condition
        holds = self._emit("or", BOOL, [skips, check.operands[0]], None) or skips
        check.operands = [holds, *check.operands[1:]]

    def _add_parameters(self, label: Label, jumps: list[Operation], started: int) -> list[Value]:
        """Give the label a parameter for each value that its jumps do not agree on."""
        results, columns = [], []
        for column in zip(*(jump.operands for jump in jumps), strict=True):
            value = column[0]
            if len(set(map(identity_of, column))) > 1 or self._defined_at.get(value, 0) >= started:
                (value,) = self._define([Value(value.type)])
                label.parameters.append(value)
                columns.append(column)
            results.append(value)
        for position, jump in enumerate(jumps):
            jump.operands = [column[position] for column in columns]
        return results


def _exact_reciprocal(value: Value) -> Constant | None:
    """That of a power of two, if it is a normal number even in float32."""
    if not isinstance(value, Constant) or value.type.bits < 32:
        return None
    mantissa, exponent = math.frexp(value.value)
    is_exact = abs(mantissa) == 0.5 and abs(exponent) < 120
    return Constant(value.type, 1 / value.value) if is_exact else None


def _ending_with(construct: Operation, jump: Operation) -> Region | None:
    return next((region for region in construct.regions if region[-1] is jump), None)


def _is_cheap(region: Region) -> bool:
    if len(region) > 4 * _SPECULATED_OPERATIONS:
        return False
    work = [each for each in region[:-1] if each.opcode not in _CHECKING]
    return len(work) < _SPECULATED_OPERATIONS and all(
        EFFECTS[each.opcode] == PURE
        and (each.opcode not in _COSTLY or each.attribute in _CHEAP_MATH)
        for each in work
    )
