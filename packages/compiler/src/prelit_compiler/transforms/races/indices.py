"""Write the indices of one access as polynomials, and find the bounds of their variables.

A polynomial is linear in its variables: the item's indices, the iterations of loops, and any value
that is not understood. Wrapping is a term too: `x % n` is `x - n * (x // n)`, and an index that may
be negative gains the axis's size times 0 or 1.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from prelit_compiler.analysis.accesses import Access, MemoryAccesses, PathCondition, Terms
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Constant, Operation, Value, constant_of, is_constant
from prelit_compiler.ir.opcodes import Opcode
from prelit_compiler.ir.scalars import INT64, UINT64, integer_range
from prelit_compiler.transforms.races.polynomials import (
    ONE,
    ZERO,
    Polynomial,
    of_symbol,
    polynomial,
)
from prelit_compiler.transforms.races.symbols import LARGEST_FACTOR, Symbols

#: For each index of an item, the size that it stays below.
SIZES = {"global_index": "range", "local_index": "group_size", "group_index": "group_count"}
# Beyond these, a value is not understood or a condition is not used.
_DEEPEST, _MOST_TERMS, _MOST_CONDITIONS, _MOST_CHOICES = 48, 12, 32, 6


class Bounds(NamedTuple):
    """Polynomials without variables, or None for no limit."""

    low: Polynomial | None = None
    high: Polynomial | None = None


class _Choice(NamedTuple):
    """A variable that equals one of its options."""

    opcode: Opcode
    options: Sequence[Polynomial]


class Indices:
    """With `trims_range`, a test such as `if i < n` narrows the bounds of the item's indices."""

    def __init__(
        self, memory: MemoryAccesses, symbols: Symbols, access: Access, trims_range: bool
    ) -> None:
        assert access.location is not None
        self._memory, self._symbols = memory, symbols
        self._polynomials: dict[Value, Polynomial] = {}
        self._choices: dict[int, _Choice] = {}
        self._counters: set[int] = set()
        self._depth = 0
        self.bounds: dict[int, Bounds] = {}
        #: The variables that depend on nothing but the item.
        self.of_item: set[int] = set()
        #: Those of them that are quotients, each with its dividend and its divisor.
        self.quotients: dict[int, tuple[Polynomial, Polynomial]] = {}
        for name, size in SIZES.items():
            for axis in range(symbols.launch.rank):
                self._of_item((name, axis), Bounds(ZERO, symbols.last(size, axis)))
        for comparison, holds in self._comparisons(access.path):
            self._learn(comparison, holds, trims_range)
        self.axes = list(map(self._sum, access.location.indices))

    def _variable(self, key: Hashable, bounds: Bounds) -> Polynomial:
        symbol = self._symbols.variable(key)
        self.bounds.setdefault(symbol, bounds)
        return of_symbol(symbol)

    def _of_item(self, key: Hashable, bounds: Bounds) -> Polynomial:
        self.of_item.add(self._symbols.variable(key))
        return self._variable(key, bounds)

    # Conditions

    def _comparisons(self, path: PathCondition | None) -> Iterator[tuple[Operation, bool]]:
        """The comparisons of indices on the way to the access, outermost first."""
        pending: list[tuple[Value | None, bool]] = []
        while path and len(pending) < _MOST_CONDITIONS:
            pending.append((path.condition, path.holds))
            path = path.outer
        for _ in range(4 * _MOST_CONDITIONS):
            if not pending:
                return
            condition, holds = pending.pop()
            test = condition and self._memory.definitions.get(condition)
            if not test or not test.operands:
                continue
            first, *others = test.operands
            if test.opcode is (op.AND if holds else op.OR):
                pending += [(operand, holds) for operand in test.operands]
            elif test.opcode is op.XOR and is_constant(others[0], True):
                pending.append((first, not holds))
            elif test.opcode is op.SELECT:  # as in `x and y`, or in `x or y` if that is false
                decided, undecided = others[::-1] if holds else others
                if decided is first or constant_of(decided) == (not holds):
                    pending += [(first, holds), (undecided, holds)]
            elif first.type == INT64:
                yield test, holds

    def _learn(self, comparison: Operation, holds: bool, trims_range: bool) -> None:
        opcode = comparison.opcode
        if opcode is op.CONVERT and not holds:  # the truth of an integer
            self._pin(self._of(comparison.operands[0]))
        elif opcode is (op.EQUAL if holds else op.NOT_EQUAL):
            self._pin(self._of(comparison.operands[0]) - self._of(comparison.operands[1]))
        elif opcode in (op.LESS, op.LESS_EQUAL):
            left, right = comparison.operands
            lower, upper = map(self._of, (left, right) if holds else (right, left))
            slack = upper - lower - int(holds == (opcode is op.LESS))
            for symbol in self._symbols.variables_in(slack):
                if symbol in self._counters or trims_range:
                    self._narrow(symbol, slack)

    def _pin(self, zero: Polynomial) -> None:
        """Learn from a polynomial that is known to be 0."""
        variables = self._symbols.variables_in(zero)
        if len(variables) == 1:
            weight, rest = zero.split(variables[0])
            if weight.constant in (1, -1):
                self.bounds[variables[0]] = Bounds(-weight * rest, -weight * rest)
                return
        # As in `local_linear_index() == 0`, a sum of terms that are not negative has them all 0.
        are_all_variable = all(self._symbols.variables_in(Polynomial([x])) for x in zero.terms)
        if are_all_variable and all(self._counts_up_from_zero(x, zero) for x in variables):
            self.bounds.update(dict.fromkeys(variables, Bounds(ZERO, ZERO)))

    def _counts_up_from_zero(self, symbol: int, sum_: Polynomial) -> bool:
        weight, _ = sum_.split(symbol)
        return self._symbols.is_never_negative(weight - 1) and self.bounds[symbol].low == ZERO

    def _narrow(self, symbol: int, slack: Polynomial) -> None:
        """`slack` is at least 0."""
        weight, rest = slack.split(symbol)
        low, high = self.bounds[symbol]
        if weight.constant not in (1, -1) or (low is not None and low == high):
            return
        if (room := self.highest(rest)) is None:
            return
        if weight.constant == 1:
            low = self._symbols.greatest([-room] if low is None else [-room, low])
        else:
            high = self._symbols.least([room] if high is None else [room, high])
        self.bounds[symbol] = Bounds(low, high)

    # Bounds

    def highest(self, sum_: Polynomial, choices: int = _MOST_CHOICES) -> Polynomial | None:
        variables = self._symbols.variables_in(sum_)
        if not variables:
            return sum_
        # Choices go first, since their options may cancel other terms.
        symbol = max(variables, key=lambda x: (x in self._choices, x))
        weight, rest = sum_.split(symbol)
        is_rising = self._symbols.sign(weight) > 0
        if symbol not in self._choices or not choices:
            bound = self.bounds[symbol].high if is_rising else self.bounds[symbol].low
            return None if bound is None else self.highest(rest + weight * bound, choices)
        opcode, options = self._choices[symbol]
        limits = [self.highest(rest + weight * option, choices - 1) for option in options]
        found = [limit for limit in limits if limit is not None]
        if opcode is (op.MINIMUM if is_rising else op.MAXIMUM):
            return self._symbols.least(found) if found else None
        return self._symbols.greatest(found) if len(found) == len(limits) else None

    def lowest(self, sum_: Polynomial) -> Polynomial | None:
        highest = self.highest(-sum_)
        return None if highest is None else -highest

    def _is_never_negative(self, sum_: Polynomial) -> bool:
        lowest = self.lowest(sum_)
        return lowest is not None and self._symbols.is_never_negative(lowest)

    # Polynomials

    def _sum(self, terms: Terms) -> Polynomial | None:
        total = ZERO
        for index, step in terms:
            term: Polynomial | None = self._of(index) * step.constant
            for factor in step.factors:
                term = term and self._product(term, self._of(factor))
            if term is None:
                return None
            total += term
        return total

    def _product(self, first: Polynomial, second: Polynomial) -> Polynomial | None:
        is_linear = not all(map(self._symbols.variables_in, (first, second)))
        return first * second if is_linear else None

    def _of(self, value: Value) -> Polynomial:
        if isinstance(value, Constant):
            return polynomial(int(value.value))
        if value not in self._polynomials:
            self._depth += 1
            found = self._understand(value) if self._depth < _DEEPEST else None
            self._depth -= 1
            if found is None or not _is_small(found):
                found = self._unknown(value)
            self._polynomials[value] = found
        return self._polynomials[value]

    def _unknown(self, value: Value) -> Polynomial:
        definition = self._memory.definitions.get(value)
        if self._memory.is_invariant(value):
            return self._symbols.fixed(value)
        low, high = integer_range(value.type)
        if definition and definition.opcode is op.AND:
            masks = [x.value for x in definition.operands if isinstance(x, Constant)]
            if masks and masks[0] >= 0:
                low, high = 0, masks[0]
        is_narrow = high - low < LARGEST_FACTOR
        return self._variable(
            value, Bounds(polynomial(low), polynomial(high)) if is_narrow else Bounds()
        )

    def _understand(self, value: Value) -> Polynomial | None:
        """A polynomial that equals the value, but for multiples of 2^bits."""
        if value in self._memory.carried:
            return self._induction(value)
        operation = self._memory.definitions.get(value)
        if operation is None or value.type.kind not in "iu":
            return None
        opcode, operands = operation.opcode, operation.operands
        if opcode is op.QUERY:
            name, axis = operation.attribute
            if name in SIZES:
                return self._of_item((name, axis), Bounds())
            return self._symbols.last(name, axis) + 1 if name in SIZES.values() else None
        if opcode is op.WRAP_INDEX:
            return self._wrapped(*operands[:2])
        if opcode in (op.ADD, op.SUBTRACT, op.MULTIPLY):
            first, second = map(self._of, operands)
            if opcode is op.MULTIPLY:
                return self._product(first, second)
            return first + second if opcode is op.ADD else first - second
        if opcode is op.NEGATE:
            return -self._of(operands[0])
        if opcode is op.SHIFT_LEFT and constant_of(operands[1]) in range(32):
            return self._of(operands[0]) * (1 << (self._of(operands[1]).constant or 0))
        if self._memory.is_invariant(value):
            return None
        if opcode is op.CONVERT and operands[0].type.kind in "biu":
            return self._converted(operands[0], value)
        if value.type == UINT64 and opcode is op.MINIMUM:
            return self._range_length(value, *operands)
        if value.type != INT64:
            return None
        if opcode in op.DIVISIONS:
            return self._division(value, opcode, *operands)
        if opcode is op.SELECT and self._is_taken_for_false(operands[0]):
            return self._of(operands[2])
        if opcode in (op.MINIMUM, op.MAXIMUM, op.SELECT):
            return self._choice(value, opcode, list(map(self._of, operands[-2:])))
        return None

    def _is_taken_for_false(self, condition: Value) -> bool:
        """Assume that a bound like `i * n + n` is not negative, where a slice tests for that."""
        test = self._memory.definitions.get(condition)
        if not test or test.opcode is not op.LESS or not is_constant(test.operands[1], 0):
            return False
        if test.operands[0].type != INT64:
            return False
        tested = self._of(test.operands[0])
        if self.of_item.isdisjoint(tested.symbols):
            return False
        lowest = self.lowest(tested)
        if lowest is None or any(coefficient < 0 for _, coefficient in lowest.terms):
            return False
        self._symbols.assumptions.append(self._symbols.at_most(ZERO, lowest))
        return True

    def _choice(self, value: Value, opcode: Opcode, options: Sequence[Polynomial]) -> Polynomial:
        symbol = self._symbols.variable(value)
        self._choices[symbol] = _Choice(opcode, options)
        self.bounds[symbol] = Bounds()
        variable = of_symbol(symbol)
        self.bounds[symbol] = Bounds(self.lowest(variable), self.highest(variable))
        return variable

    def _induction(self, parameter: Value) -> Polynomial | None:
        """A value that each iteration of its loop moves by the same step."""
        loop, position = self._memory.carried[parameter]
        repeat = loop.regions[0][-1]
        if (
            repeat.opcode is not op.JUMP
            or repeat.target is not loop.head
            or parameter.type != INT64
        ):
            return None
        move = self._memory.definitions.get(repeat.operands[position])
        if move is None or move.opcode not in (op.ADD, op.SUBTRACT):
            return None
        first, second = move.operands
        if move.opcode is op.ADD and second is parameter:
            first, second = second, first
        if first is not parameter or not self._memory.is_invariant(second):
            return None
        self._counters.add(self._symbols.variable(loop))
        step = self._of(second) * (1 if move.opcode is op.ADD else -1)
        return self._of(loop.operands[position]) + step * self._variable(loop, Bounds(ZERO))

    def _wrapped(self, index: Value, size: Value) -> Polynomial | None:
        symbols, given = self._symbols, self._of(index)
        definition = self._memory.definitions.get(index)
        is_remainder = bool(definition and definition.opcode is op.MODULO)
        if self._is_never_negative(given):
            return given
        if definition and is_remainder and self._memory.is_invariant(definition.operands[1]):
            symbols.assumptions.append(symbols.at_most(ONE, self._of(definition.operands[1])))
            return given
        if not self._memory.is_invariant(size):
            return None
        length, lowest = self._of(size), self.lowest(given)
        if self._is_never_negative(-given - 1):
            return given + length
        may_wrap = ONE
        if lowest is not None:
            may_wrap = symbols.fixed(symbols.at_most(lowest, -ONE), never_negative=True)
        if not symbols.variables_in(given):
            return given + length * may_wrap
        return given + length * self._variable(("wraps", index, size), Bounds(ZERO, may_wrap))

    def _converted(self, source: Value, result: Value) -> Polynomial | None:
        """Widening keeps a polynomial only if the narrow arithmetic has not wrapped."""
        given = self._of(source)
        if result.type.bits <= source.type.bits:
            return given
        lowest, highest = self.lowest(given), self.highest(given)
        if lowest is None or highest is None:
            return None
        low, high = map(polynomial, integer_range(source.type))
        fits = [self._symbols.at_most(low, lowest), self._symbols.at_most(highest, high)]
        if any(is_constant(each, False) for each in fits):
            return None
        self._symbols.assumptions += fits
        return given

    def _range_length(self, value: Value, count: Value, limit: Value) -> Polynomial | None:
        """`min(high - low if low < high else 0, 2**63 - 1)`, unsigned: what `range` computes."""
        select = self._memory.definitions.get(count)
        if not select or select.opcode is not op.SELECT or self._of(select.operands[2]) != ZERO:
            return None
        test = self._memory.definitions.get(select.operands[0])
        if not test or test.opcode is not op.LESS or test.operands[0].type != INT64:
            return None
        low, high = map(self._of, test.operands)
        is_saturated = constant_of(limit) == integer_range(INT64)[1]
        if not is_saturated or self._of(select.operands[1]) != high - low:
            return None
        return self._choice(value, op.MAXIMUM, [high - low, ZERO])

    def _division(
        self, value: Value, opcode: Opcode, dividend: Value, divisor: Value
    ) -> Polynomial | None:
        if not self._memory.is_invariant(divisor):
            return None
        symbols, given, size = self._symbols, self._of(dividend), self._of(divisor)
        is_of_item = self.of_item.issuperset(symbols.variables_in(given))
        if (opcode is not op.MODULO and not is_of_item) or symbols.is_never_negative(-size):
            return None
        symbols.assumptions.append(symbols.at_most(ONE, size))
        if not is_of_item:
            return self._variable(value, Bounds(ZERO, size - 1))
        quotient = self._quotient(given, size)
        return given - size * quotient if opcode is op.MODULO else quotient

    def _quotient(self, dividend: Polynomial, divisor: Polynomial) -> Polynomial:
        """`i // m // n` is the same variable as `i // (m * n)`."""
        for symbol in self._symbols.variables_in(dividend):
            if symbol in self.quotients and dividend == of_symbol(symbol):
                first_dividend, first_divisor = self.quotients[symbol]
                if _is_small(first_divisor * divisor):
                    return self._quotient(first_dividend, first_divisor * divisor)
        key = "quotient", dividend, divisor
        self.quotients[self._symbols.variable(key)] = dividend, divisor
        return self._of_item(key, Bounds(ZERO if self._is_never_negative(dividend) else None))


def _is_small(sum_: Polynomial) -> bool:
    return len(sum_.terms) <= _MOST_TERMS and all(
        len(monomial) <= 4 and (not monomial or abs(x) <= LARGEST_FACTOR)
        for monomial, x in sum_.terms
    )
