"""The symbols of index polynomials, and comparisons that are settled now or left to the launch.

A symbol is *fixed* if it has one value in a launch, and otherwise a *variable*.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import FALSE, TRUE, Value, constant_of
from prelit_compiler.ir.scalars import INT64
from prelit_compiler.transforms.races.launch_tests import LaunchTests
from prelit_compiler.transforms.races.polynomials import ZERO, Polynomial, of_symbol, polynomial

#: While factors and lone terms are this small, a sum of a few terms cannot wrap.
LARGEST_FACTOR, _LARGEST_TERM = 1 << 29, 1 << 58


class Digit(NamedTuple):
    """A term of a sum: `weight`, which is not negative, times any of `span` + 1 neighbours."""

    weight: Polynomial
    #: None if there is no limit.
    span: Polynomial | None


class Symbols:
    """What it concludes holds only in a launch that meets the `assumptions`."""

    def __init__(self, launch: LaunchTests, may_wrap: bool = True) -> None:
        """Without `may_wrap`, the numbers describe memory, and so are known to be small."""
        self.launch = launch
        self.assumptions: list[Value] = []
        self._may_wrap = may_wrap
        self._numbers: dict[Hashable, int] = {}
        self._fixed: dict[int, Value] = {}
        self._never_negative: set[int] = set()

    def variable(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def fixed(self, value: Value, never_negative: bool = False) -> Polynomial:
        value = self.launch.convert(value, INT64)
        if (number := constant_of(value)) is not None:
            return polynomial(number)
        symbol = self.variable(value)
        self._fixed[symbol] = value
        if never_negative:
            self._never_negative.add(symbol)
        return of_symbol(symbol)

    def last(self, size: str, axis: int) -> Polynomial:
        """One less than a size of the launch. No item runs unless that is at least 0."""
        return self.fixed(self.launch.binary(op.SUBTRACT, self.launch.query(size, axis), 1), True)

    def variables_in(self, sum_: Polynomial) -> list[int]:
        return [symbol for symbol in sum_.symbols if symbol not in self._fixed]

    def is_never_negative(self, sum_: Polynomial) -> bool:
        return all(x > 0 and self._never_negative.issuperset(term) for term, x in sum_.terms)

    def sign(self, weight: Polynomial) -> int:
        """1 or -1. Where only the launch can tell, `n` is assumed positive and `-n` negative."""
        sign = -1 if weight.leading_coefficient < 0 else 1
        self.assumptions.append(self.at_most(ZERO, weight * sign))
        return sign

    def at_most(self, low: Polynomial, high: Polynomial) -> Value:
        if self.is_never_negative(high - low):
            return TRUE
        if self.is_never_negative(low - high - 1):
            return FALSE
        return self.launch.binary(op.LESS_EQUAL, self.emit(low), self.emit(high))

    def greatest(self, sums: Sequence[Polynomial]) -> Polynomial:
        result = sums[0]
        for other in sums[1:]:
            if self.is_never_negative(other - result):
                result = other
            elif not self.is_never_negative(result - other):
                value = self.launch.binary(op.MAXIMUM, self.emit(result), self.emit(other))
                result = self.fixed(value, any(map(self.is_never_negative, (result, other))))
        return result

    def least(self, sums: Sequence[Polynomial]) -> Polynomial:
        return -self.greatest([-each for each in sums])

    def emit(self, sum_: Polynomial) -> Value:
        """Compute a polynomial that has no variables."""
        ir = self.launch
        total: Value = integer(0)
        for monomial, coefficient in sum_.terms:
            limit = LARGEST_FACTOR if monomial and self._may_wrap else _LARGEST_TERM
            if abs(coefficient) > limit:
                self.assumptions.append(FALSE)
                continue
            term: Value = integer(coefficient)
            for symbol in monomial:
                factor = self._fixed[symbol]
                if len(monomial) == abs(coefficient) == 1:
                    self._assume_small(factor, _LARGEST_TERM)
                else:
                    self._assume_small(factor, LARGEST_FACTOR)
                    self._assume_small(term, LARGEST_FACTOR)
                term = ir.binary(op.MULTIPLY, term, factor)
            total = ir.binary(op.ADD, total, term)
        return total

    def _assume_small(self, value: Value, limit: int) -> None:
        if self._may_wrap:
            ir = self.launch
            self.assumptions.append(ir.binary(op.LESS_EQUAL, -limit, value))
            self.assumptions.append(ir.binary(op.LESS_EQUAL, value, limit))

    def are_decodable(self, digits: Sequence[Digit]) -> Value:
        """Whether the sum tells each digit: each weight is over all that lighter digits add."""
        digits = [digit for digit in digits if digit.span != ZERO]
        if self._are_always_decodable(digits):
            return TRUE
        ir, conditions = self.launch, []
        for number, digit in enumerate(digits):
            lighter: Value = integer(0)
            is_heaviest: list[Value] = []
            for other in (*digits[:number], *digits[number + 1 :]):
                is_lighter = self.at_most(other.weight, digit.weight)
                if other.span is None:
                    is_heaviest.append(ir.invert(is_lighter))
                else:
                    reach = ir.binary(op.MAXIMUM, self.emit(other.weight * other.span), 0)
                    lighter = ir.binary(op.ADD, lighter, ir.select(is_lighter, reach, 0))
            stands_out = ir.all(
                [*is_heaviest, ir.binary(op.LESS, lighter, self.emit(digit.weight))]
            )
            is_single = FALSE if digit.span is None else self.at_most(digit.span, ZERO)
            conditions.append(ir.binary(op.OR, is_single, stands_out))
        return ir.all(conditions)

    def _are_always_decodable(self, digits: Sequence[Digit]) -> bool:
        left, lighter = list(digits), ZERO
        while left:
            fitting = [
                digit
                for digit in left
                if self.is_never_negative(digit.weight - lighter - 1)
                and all(self.is_never_negative(other.weight - digit.weight) for other in left)
            ]
            if not fitting:
                return False
            left.remove(digit := fitting[0])
            if digit.span is None:
                return not left
            lighter += digit.weight * digit.span
        return True
