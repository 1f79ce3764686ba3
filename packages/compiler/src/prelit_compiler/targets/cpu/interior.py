"""Make a second version of a kernel's body, for the whole vectors away from every edge.

There, indices that are linear in the work-item's position and in loop counters are within their
arrays and do not overflow, nothing is clamped or wrapped round, and each test for an edge fails.
The *interior* is the body with all that taken for granted, and a preheader finds the part of a
group in which it is so. The ordinary body runs everywhere else, so a wrong guess costs only time,
and errors stay exact.
"""

from __future__ import annotations

from collections.abc import Collection, Container, Hashable, Mapping
from typing import NamedTuple

from prelit_compiler.analysis.loops import (
    TEST_LENGTH,
    first_in_arms,
    most_iterations,
    straight_iterations,
)
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import FALSE, TRUE, Constant, KernelIR, Operation, Region, Value, walk
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import BOOL, INT64, integer_range
from prelit_compiler.targets.cpu.affine import ZERO, Affine, Preheader
from prelit_compiler.transforms.copier import Copier, Renaming
from prelit_compiler.transforms.dead_code import remove_dead_code

#: An index is guessed to be above a constant up to this, and below anything else.
_WIDEST_EDGE = 16
#: Loops are unrolled until they have added this many operations.
_UNROLLED_OPERATIONS = 200
_SAFEGUARDS = (op.CHECK, op.CHECK_INDEX, op.NO_OVERFLOW, op.WITHIN, op.CONVERT)
_LINEAR = (op.ADD, op.SUBTRACT, op.MULTIPLY)
_NOT_UNROLLED = (op.ATOMIC, op.BARRIER, op.ALLOCATE)


class Interior(NamedTuple):
    """`kernel.prologue` follows the original's, and `preheader` computes `start` and `stop`."""

    kernel: KernelIR
    preheader: Region
    start: Value
    stop: Value
    #: Whether the kernel treats the ends of a row in a way of their own.
    has_edges: bool


def find_interior(
    kernel: KernelIR,
    rank: int,
    outer: Collection[Value] = (),
    assumed: Mapping[Value, Constant] | None = None,
) -> Interior:
    """`outer` has values that are fixed, besides those of the prologue.

    The interior also takes it for granted that some of those are as `assumed`.
    """
    guesses = _Guesses({*outer, *(operation.result for operation in kernel.prologue)}, rank)
    for value, expected in (assumed or {}).items():
        guesses.preheader.demand_equal(value, expected)
    guesses.periodic = _periodic_indices(kernel.body)
    guesses.visit(kernel.body)
    copy = KernelIR(kernel.name)
    copy.end.parameters = [Value(result.type) for result in kernel.end.parameters]
    renaming = Renaming({**(assumed or {})}, {kernel.end: copy.end})
    _InteriorCopier(copy, guesses.results).copy(kernel.body, renaming)
    remove_dead_code(copy)
    start, stop = guesses.preheader.finish()
    has_edges = any(operation.opcode not in _SAFEGUARDS for operation in guesses.results)
    return Interior(copy, guesses.preheader.region, start, stop, has_edges)


def _periodic_indices(body: Region) -> set[tuple[Value, ...]]:
    """The `i` and `n` of each `(i + 1) % n` or the like. A stencil's centre has them as `i % n`."""
    operations = list(walk(body))
    shifts = (x for x in operations if x.opcode in (op.ADD, op.SUBTRACT))
    shifted = {x.result: x.operands[0] for x in shifts if isinstance(x.operands[1], Constant)}
    remainders = (x.operands for x in operations if x.opcode is op.MODULO)
    return {(shifted[index], size) for index, size in remainders if index in shifted}


class _InteriorCopier(Copier):
    def __init__(self, kernel: KernelIR, results: dict[Operation, Value]) -> None:
        super().__init__(kernel, {})
        self._results = results
        self._room = _UNROLLED_OPERATIONS

    def copy_construct(
        self, old: Operation, operands: list[Value], renaming: Renaming
    ) -> list[Value] | None:
        """Unroll a short loop, whose counter then becomes part of its addresses."""
        count = straight_iterations(old)
        if count is None:
            return super().copy_construct(old, operands, renaming)
        _, branch, *body, repeat = old.regions[0]
        if count * len(body) > self._room or any(x.opcode in _NOT_UNROLLED for x in body):
            return super().copy_construct(old, operands, renaming)
        self._room -= count * len(body)
        renaming.values.update(zip(old.head.parameters, operands, strict=True))
        goes_on = branch.operands[0]  # the body shares it, if it makes the same comparison
        renaming.values[goes_on] = TRUE
        for _ in range(count):
            self.copy(body, renaming)
            renaming.values.update(zip(old.head.parameters, renaming.operands(repeat), strict=True))
        renaming.values[goes_on] = FALSE
        _, leave = first_in_arms(branch)
        return renaming.operands(leave)

    def copy_plain(self, old: Operation, operands: list[Value], renaming: Renaming) -> Value | None:
        if old not in self._results:
            return super().copy_plain(old, operands, renaming)
        return renaming.values.get(self._results[old], self._results[old])


class _Guesses:
    def __init__(self, invariants: Container[object], rank: int) -> None:
        self.preheader = Preheader(rank)
        #: The operations that the interior does without, and what each comes to there.
        self.results: dict[Operation, Value] = {}
        self.periodic: Container[tuple[Value, ...]] = ()
        self._invariants = invariants
        self._forms: dict[Value, Affine] = {}
        self._origins = {("group_start", axis) for axis in range(rank)}
        #: By each narrow integer that was made of one with a form, that one.
        self._narrowed: dict[Value, Value] = {}
        #: The counters and local indices that the kernel has compared with something.
        self._tested: set[Hashable] = set()

    def visit(self, region: Region) -> None:
        for operation in region:
            if (limit := most_iterations(operation)) and (count := self._form(limit)):
                counter = operation.head.parameters[0]
                self._forms[counter] = self.preheader.counter(counter, count)
                self.visit(operation.regions[0][TEST_LENGTH:])
            elif operation.regions:
                for inner in operation.regions:
                    self.visit(inner)
            elif operation.opcode is op.CHECK:
                self._guess_check(operation)
            elif operation.opcode in (op.NO_OVERFLOW, op.WITHIN):
                self._guess_fit(operation)
            elif (form := self._find(operation)) and form.is_small and operation.result:
                self._forms[operation.result] = form

    def _form(self, value: Value) -> Affine | None:
        if value.type != INT64:
            return None
        if isinstance(value, Constant):
            form = ZERO.plus(value.value)
            return form if form.is_small else None
        if value in self._invariants:
            return self.preheader.invariant(value)
        return self._forms.get(value)

    def _find(self, operation: Operation) -> Affine | None:
        opcode = operation.opcode
        if opcode is op.QUERY:
            return self._query(*operation.attribute)
        if opcode is op.CONVERT:
            return self._guess_conversion(operation)
        forms = list(map(self._form, operation.operands[:2]))
        if len(forms) < 2 or forms[0] is None or forms[1] is None:
            return None
        left, right = forms[0], forms[1]
        if opcode in _LINEAR and operation.result:
            return self._combine(opcode, operation.result, left, right)
        if opcode in op.INDEX_CHECKS and self._may_be_guarded(left):
            return None
        if opcode in op.INDEX_CHECKS or self._wraps_round(operation, left, right):
            self.preheader.demand_order(ZERO, left)
            self.preheader.demand_order(left.plus(1), right)
            self.results[operation] = operation.operands[0]
            return left
        is_edge = opcode in (op.MINIMUM, op.MAXIMUM, *op.COMPARISONS)
        if is_edge and self._is_position(left) != self._is_position(right):
            return self._guess_edge(operation, left, right)
        if opcode in op.COMPARISONS:
            self._tested.update(x for x in (*left.terms, *right.terms) if x not in self._invariants)
        return None

    def _combine(self, opcode: Opcode, result: Value, left: Affine, right: Affine) -> Affine:
        if opcode is not op.MULTIPLY:
            return left.plus(right, 1 if opcode is op.ADD else -1)
        if left.terms and right.terms:
            return self.preheader.product(result, left, right)
        return ZERO.plus(left, right.constant) if left.terms else ZERO.plus(right, left.constant)

    def _guess_conversion(self, conversion: Operation) -> Affine | None:
        """An index that was made a narrower integer, as by Numba's `locals`, usually fits it."""
        (source,), result = conversion.operands, conversion.result
        assert result is not None
        if result.type.kind in "iu" and result.type.bits in (16, 32) and source in self._forms:
            self._narrowed[result] = source
        wide = self._narrowed.get(source)
        if wide is None or result.type != INT64 or (form := self._form(wide)) is None:
            return None
        low, high = map(ZERO.plus, integer_range(source.type))
        self.preheader.demand_order(low, form)
        self.preheader.demand_order(form, high)
        self.results[conversion] = wide
        return form

    def _guess_check(self, check: Operation) -> None:
        condition = check.operands[0]
        if condition in self._invariants and not isinstance(condition, Constant):
            self.preheader.demand_true(condition)
            self.results[check] = condition

    def _guess_fit(self, test: Operation) -> None:
        assert test.result is not None
        value, other = map(self._form, test.operands[:2])
        if value is None:
            return
        if test.opcode is op.WITHIN:
            self.preheader.demand_exact(value)
            low, high = map(self._form, test.operands[1:])  # None, if no small form can reach it
            if low is not None:
                self.preheader.demand_order(low, value)
            if high is not None:
                self.preheader.demand_order(value, high)
        elif other is None or test.attribute not in _LINEAR:
            return
        else:
            result = self._combine(test.attribute, test.result, value, other)
            if not result.is_small:
                return
            for form in (value, other, result):
                self.preheader.demand_exact(form)
        self.results[test] = Constant(BOOL, True)

    def _query(self, name: str, axis: int) -> Affine | None:
        preheader = self.preheader
        if name == "global_index":
            return preheader.of_group("group_start", axis).plus(preheader.local_index(axis))
        if name == "local_index":
            return preheader.local_index(axis)
        return preheader.of_group(name, axis) if name == "group_index" else None

    def _is_position(self, form: Affine) -> bool:
        return any(form.terms.get(origin, 0) > 0 for origin in self._origins)

    def _may_be_guarded(self, index: Affine) -> bool:
        """Whether it is like `x[k - 1]` after `if k > 0`, which no group would have in range."""
        is_bare = not index.constant and list(index.terms.values()) == [1]
        return not (is_bare or self._is_position(index) or self._tested.isdisjoint(index.terms))

    def _wraps_round(self, operation: Operation, index: Affine, size: Affine) -> bool:
        """Whether this is like `(i + 1) % n`, and not like `i % width` or `(i + 1) % 2`."""
        is_shifted = bool(index.constant) or len(index.terms) > 2
        is_shifted |= tuple(operation.operands) in self.periodic
        is_large = bool(size.terms) or size.constant > _WIDEST_EDGE
        return (
            operation.opcode is op.MODULO and self._is_position(index) and is_shifted and is_large
        )

    def _guess_edge(self, operation: Operation, left: Affine, right: Affine) -> Affine | None:
        opcode, is_on_right = operation.opcode, self._is_position(right)
        position, edge = (right, left) if is_on_right else (left, right)
        if any(symbol not in self._invariants for symbol in edge.terms):
            return None
        is_above = not edge.terms and edge.constant <= _WIDEST_EDGE
        if opcode in op.COMPARISONS:
            lower, upper = (edge, position) if is_above else (position, edge)
            is_less = lower is left
            holds = {op.EQUAL: False, op.NOT_EQUAL: True}.get(opcode, is_less)
            may_be_equal = opcode is (op.LESS_EQUAL if is_less else op.LESS)
            self.preheader.demand_order(lower.plus(0 if may_be_equal else 1), upper)
            self.results[operation] = Constant(BOOL, holds)
            return None
        self.preheader.demand_order(
            *((edge, position) if opcode is op.MAXIMUM else (position, edge))
        )
        self.results[operation] = operation.operands[1 if is_on_right else 0]
        return position
