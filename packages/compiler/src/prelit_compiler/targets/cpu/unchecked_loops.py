"""Find the checks of a loop in one lane that a single test before the loop can stand for.

Those are the checks that are the same in every iteration, and those of indices that are linear in
the loop's counter. Such a loop is lowered twice: without them, and as it is. The second copy runs
if the test fails, so a wrong guess costs only time, and errors stay exact.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

from prelit_compiler.analysis.loops import TEST_LENGTH, most_iterations
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import fastmath_flags
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.folding import fold
from prelit_compiler.ir.nodes import (
    TRUE,
    Constant,
    Operation,
    Region,
    Value,
    constant_of,
    identity_of,
    is_constant,
    walk,
)
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import BOOL, INT64, UINT64, Scalar
from prelit_compiler.targets.cpu.costs import cost_of, is_brief
from prelit_compiler.targets.cpu.versions import UncheckedLoop, Version

#: A second copy pays if it drops so many checks, each of them for at most so many operations that
#: an iteration runs, and for at most so many that must be compiled again.
_FEWEST_CHECKS, _COST_OF_A_CHECK, _SIZE_OF_A_CHECK = 2, 12, 48
#: How many operations the second copies may add to one function.
_GROWTH = 2000
#: The product of a slope and a count that are both within this cannot wrap.
_SMALL = 1 << 30
_LINEAR = op.ADD, op.SUBTRACT, op.MULTIPLY
#: How far a value is followed back to those that the loop does not change.
_DEEPEST = 24
_COSTLY = op.DIVISIONS | {op.DIVIDE, op.MATH}


class _Line(NamedTuple):
    """`base + slope * counter`, modulo 2^64."""

    base: Value
    slope: Value

    @property
    def key(self) -> object:
        return identity_of(self.base), identity_of(self.slope)


class _Place(NamedTuple):
    """What must be so for an iteration to reach an operation."""

    #: The branches around it that are the same in every iteration: a condition, and its value.
    switches: tuple[tuple[Value, bool], ...] = ()
    #: Whether it depends on a test of the counter, as `x[k - 1]` does after `if k > 0`.
    is_tested: bool = False


def find_unchecked_loops(version: Version) -> None:
    _Search(version).visit(version.kernel.body)


def _always_loops(region: Region) -> bool:
    """An iteration that always runs another loop hides the time of its own checks."""
    return any(
        not is_brief(each) if each.opcode is op.LOOP else _always_loops(each.regions[0])
        for each in region
        if each.opcode in (op.LOOP, op.BLOCK)
    )


def _may_repeat(operation: Operation) -> bool:
    """Whether a copy is cheap, and sure to give the same result."""
    is_cheap = operation.opcode.is_pure and operation.opcode not in _COSTLY
    return is_cheap and not fastmath_flags(operation.attribute)


class _Search:
    def __init__(self, version: Version) -> None:
        self.version = version
        #: The loops around the present place, and how many lie around each value's definition.
        self.loops: list[Operation] = []
        self.depths: dict[Value, int] = {}
        self.definitions: dict[Value, Operation] = {}
        self._room = _GROWTH

    def visit(self, region: Region) -> None:
        for operation in region:
            if operation.opcode is op.LOOP:
                self._visit_loop(operation)
            else:
                for inner in operation.regions:
                    self.visit(inner)
            if operation.has_end:
                self.depths.update(dict.fromkeys(operation.end.parameters, len(self.loops)))
            elif operation.result is not None:
                self.depths[operation.result] = len(self.loops)
                self.definitions[operation.result] = operation

    def _visit_loop(self, loop: Operation) -> None:
        self.loops.append(loop)
        self.depths.update(dict.fromkeys(loop.head.parameters, len(self.loops)))
        body = loop.regions[0]
        self.visit(body)
        in_lanes = self.version.vector_loops.get(loop)
        if not _always_loops(body) and (in_lanes is None or in_lanes.is_guess):
            size = sum(1 for _ in walk(body))
            if size <= self._room and self._try(loop, size):
                self._room -= size
        self.loops.pop()

    def _try(self, loop: Operation, size: int) -> bool:
        limit = most_iterations(loop)
        if limit is None:
            return False
        test = _Test(self, loop.head.parameters[0])
        holds, checks = test.cover(loop.regions[0][TEST_LENGTH:], limit)
        cost = cost_of(loop.regions[0], 1, takes_one_arm=True)
        needed = max(_FEWEST_CHECKS, cost / _COST_OF_A_CHECK, size / _SIZE_OF_A_CHECK)
        if len(checks) < needed or is_constant(holds, False):
            return False
        self.version.unchecked_loops[loop] = UncheckedLoop(holds, checks)
        for depth, operation in test.operations_behind(holds):
            self.version.preheaders.setdefault(self.loops[depth], []).append(operation)
        return True


class _Test:
    """The test of one loop. Each of its operations goes before the outermost loop that it can."""

    def __init__(self, search: _Search, counter: Value) -> None:
        self._depths, self._definitions = search.depths, search.definitions
        self._depth = len(search.loops)
        #: Each with the number of loops that lie around it.
        self._operations: list[tuple[int, Operation]] = []
        self._computed: dict[object, Value] = {}
        self._fixed_values: dict[Value, Value | None] = {}
        self._lines: dict[Value, _Line | None] = {counter: _Line(integer(0), integer(1))}
        #: The conditions that come from comparing the counter.
        self._of_counter: set[Value | None] = set()

    def cover(self, body: Region, limit: Value) -> tuple[Value, set[Operation]]:
        """Return a condition, and the checks that cannot fail under it."""
        count, covered = self._fixed(limit), set()
        found = list(self._checks(body, _Place())) if count else []
        indices = {check: self._index(check) for check, _ in found}
        lines = ((indices[check], place) for check, place in found if not place.is_tested)
        always_used = {index[0].key for index, _ in lines if index}
        demands: list[Value] = [TRUE]
        sizes: dict[object, tuple[_Line, _Place, list[Value]]] = {}
        for check, place in found:
            if check.opcode is op.CHECK and (condition := self._fixed(check.operands[0])):
                if not isinstance(condition, Constant):
                    demands.append(self._if_reached(place, condition))
                    covered.add(check)
            elif count and (bounds := self._rule_out_overflow(check, count)):
                demands += bounds
                covered.add(check)
            elif index := indices[check]:
                line, size = index
                is_guarded = place.is_tested and not is_constant(line.slope, 0)
                if line.key in always_used or not is_guarded:
                    key = line.key, place.switches
                    sizes.setdefault(key, (line, place, []))[2].append(size)
                    covered.add(check)
        for line, place, each in sizes.values():
            assert count is not None
            demands.append(self._if_reached(place, self._stays_below(line, count, each)))
        return self._combine(op.AND, demands), covered

    def operations_behind(self, value: Value) -> list[tuple[int, Operation]]:
        needed: set[Value | None] = {value}
        for _, operation in reversed(self._operations):
            needed.update(operation.operands if operation.result in needed else ())
        return [(depth, each) for depth, each in self._operations if each.result in needed]

    def _checks(self, region: Region, place: _Place) -> Iterator[tuple[Operation, _Place]]:
        """Those of this loop itself. One inside it has a test of its own."""
        for operation in region:
            opcode, operands = operation.opcode, operation.operands
            if opcode is op.CHECK or opcode in op.INDEX_CHECKS:
                yield operation, place
            elif opcode is op.IF:
                (condition,) = operands
                is_tested, switch = condition in self._of_counter, self._fixed(condition)
                for arm, is_taken in zip(operation.regions, (True, False), strict=True):
                    switches = (*place.switches, *([(switch, is_taken)] if switch else []))
                    yield from self._checks(arm, _Place(switches, place.is_tested or is_tested))
                if is_tested:
                    self._of_counter.update(operation.end.parameters)
                    jumps = (arm[-1] for arm in operation.regions if arm[-1].opcode is op.JUMP)
                    if any(jump.target is not operation.end for jump in jumps):
                        place = place._replace(is_tested=True)
            elif opcode in (op.BLOCK, op.TRY):
                yield from self._checks(operation.regions[0], place)
            elif operation.result is not None and operation.result.type == BOOL:
                lines = map(self._line, operands) if opcode in op.COMPARISONS else ()
                moves = any(line and not is_constant(line.slope, 0) for line in lines)
                if moves or not self._of_counter.isdisjoint(operands):
                    self._of_counter.add(operation.result)

    def _index(self, check: Operation) -> tuple[_Line, Value] | None:
        """What it compares, if that may stay below a size that is fixed."""
        if check.opcode is op.CHECK:  # as of an unsigned index
            comparison = self._definitions.get(check.operands[0])
            if comparison is None or comparison.opcode is not op.LESS:
                return None
            index, bound = comparison.operands
            if index.type != UINT64:
                return None
        else:
            index, bound = check.operands[:2]
        line, size = self._line(index), self._fixed(bound)
        if line is None or size is None or (constant_of(line.base) or 0) < 0:
            return None
        # Only the size of an axis is known to leave room for the steps of any other slope.
        is_plain = check.opcode is not op.CHECK or constant_of(line.slope) in (0, 1)
        return (line, self._unsigned(size)) if is_plain else None

    def _stays_below(self, line: _Line, count: Value, sizes: Sequence[Value]) -> Value:
        size, first = self._combine(op.MINIMUM, sizes), self._unsigned(line.base)
        demands = [self._binary(op.LESS, first, size)]
        if is_constant(line.slope, 1):
            room = self._binary(op.SUBTRACT, size, first)
            fits = self._binary(op.LESS_EQUAL, self._unsigned(count), room)
            demands = [fits] if is_constant(first, 0) else [*demands, fits]
        elif not is_constant(line.slope, 0):
            steps = self._binary(op.SUBTRACT, count, integer(1))
            last = self._binary(op.ADD, line.base, self._binary(op.MULTIPLY, line.slope, steps))
            demands.append(self._binary(op.LESS, self._unsigned(last), size))
            demands += [self._is_within(factor, _SMALL) for factor in (line.slope, count)]
        return self._combine(op.AND, demands)

    def _rule_out_overflow(self, check: Operation, count: Value) -> list[Value]:
        """Demands that keep the operands of a checked sum or product small, if there are any."""
        test = self._definitions.get(check.operands[0]) if check.opcode is op.CHECK else None
        if test is None or test.opcode is not op.NO_OVERFLOW or test.attribute not in _LINEAR:
            return []
        lines = [line for x in test.operands if x.type == INT64 and (line := self._line(x))]
        if len(lines) < 2:
            return []
        base, slope = (_SMALL, 1) if test.attribute is op.MULTIPLY else (_SMALL**2, _SMALL)
        demands = [self._is_within(count, _SMALL)]
        for line in lines:
            demands += [self._is_within(line.base, base), self._is_within(line.slope, slope)]
        return [] if any(is_constant(each, False) for each in demands) else demands

    def _is_within(self, value: Value, size: int) -> Value:
        return self._emit(op.WITHIN, BOOL, [value, integer(-size), integer(size)])

    def _if_reached(self, place: _Place, demand: Value) -> Value:
        """An array that is not in use, as under `if has_weights`, is often an empty one."""
        skips = [
            self._binary(op.XOR, x, Constant(BOOL, is_taken)) for x, is_taken in place.switches
        ]
        return self._combine(op.OR, [demand, *skips])

    # Values of the loop, as they can be computed before it

    def _fixed(self, value: Value, distance: int = 0) -> Value | None:
        if self._depths.get(value, 0) < self._depth:
            return value
        if value not in self._fixed_values:
            self._fixed_values[value] = None
            source = self._definitions.get(value)
            if source and _may_repeat(source) and distance < _DEEPEST:
                found = [y for x in source.operands if (y := self._fixed(x, distance + 1))]
                if len(found) == len(source.operands):
                    copy = self._emit(source.opcode, value.type, found, source.attribute)
                    self._fixed_values[value] = copy
        return self._fixed_values[value]

    def _line(self, value: Value, distance: int = 0) -> _Line | None:
        if value not in self._lines:
            is_word = value.type in (INT64, UINT64) and distance < _DEEPEST
            self._lines[value] = self._find_line(value, distance + 1) if is_word else None
        return self._lines[value]

    def _find_line(self, value: Value, distance: int) -> _Line | None:
        if fixed := self._fixed(value):
            return _Line(self._emit(op.CONVERT, INT64, [fixed]), integer(0))
        source = self._definitions.get(value)
        if source is None or source.opcode not in (op.CONVERT, *_LINEAR):
            return None
        left, right = (self._line(source.operands[end], distance) for end in (0, -1))
        if source.opcode is op.CONVERT or left is None or right is None:
            return left and right
        if source.opcode is op.MULTIPLY:
            left, right = (right, left) if is_constant(left.slope, 0) else (left, right)
            if not is_constant(right.slope, 0):
                return None
            right = _Line(right.base, right.base)
        return _Line(
            *(self._binary(source.opcode, *pair) for pair in zip(left, right, strict=True))
        )

    # Its own operations

    def _emit(
        self, opcode: Opcode, scalar: Scalar, operands: Sequence[Value], attribute: Any = None
    ) -> Value:
        key = opcode, scalar, attribute, *map(identity_of, operands)
        if key not in self._computed:
            result = fold(opcode, operands, scalar)
            if result is None:
                result = Value(scalar)
                depth = self._depths[result] = max([0, *(self._depths.get(x, 0) for x in operands)])
                self._operations.append((depth, Operation(opcode, operands, result, attribute)))
            self._computed[key] = result
        return self._computed[key]

    def _binary(self, opcode: Opcode, left: Value, right: Value) -> Value:
        if opcode is op.MULTIPLY and (is_constant(left, 0) or is_constant(right, 0)):
            return integer(0)
        return self._emit(opcode, BOOL if opcode in op.COMPARISONS else left.type, [left, right])

    def _unsigned(self, value: Value) -> Value:
        return self._emit(op.CONVERT, UINT64, [value])

    def _combine(self, opcode: Opcode, values: Sequence[Value]) -> Value:
        """Those from further out come first, so that they are combined out there."""
        ordered = sorted(dict.fromkeys(values), key=lambda x: self._depths.get(x, 0))
        return reduce(lambda x, y: self._binary(opcode, x, y), ordered)
