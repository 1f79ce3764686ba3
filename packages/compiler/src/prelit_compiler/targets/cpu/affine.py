"""Integers as affine forms over a work-group, and the code that finds where forms are not negative.

A form equals its value modulo 2^64. The *preheader*, which runs once for each group, also demands
that every symbol be small. No form can then wrap, so it equals its value exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import cache
from typing import NamedTuple

from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import Builder, integer
from prelit_compiler.ir.nodes import Region, Value

_SYMBOL_BITS = 40
_LARGEST_WEIGHT = 1 << 20  # of all the coefficients of a form
_LARGEST_CONSTANT = 1 << 60

Extremes = tuple[Value, Value]


class Affine(NamedTuple):
    """`constant`, plus each symbol times its coefficient."""

    terms: Mapping[Hashable, int]
    constant: int = 0

    def plus(self, other: Affine | int, factor: int = 1) -> Affine:
        other = Affine({}, other) if isinstance(other, int) else other
        terms = dict(self.terms)
        for symbol, coefficient in other.terms.items():
            terms[symbol] = terms.get(symbol, 0) + factor * coefficient
        terms = {symbol: coefficient for symbol, coefficient in terms.items() if coefficient}
        return Affine(terms, self.constant + factor * other.constant)

    @property
    def is_small(self) -> bool:
        weight = sum(map(abs, self.terms.values()))
        return weight <= _LARGEST_WEIGHT and abs(self.constant) <= _LARGEST_CONSTANT


ZERO = Affine({})


class Preheader:
    """Collects demands on forms. Code is written only for the symbols that they involve."""

    def __init__(self, rank: int) -> None:
        self.region: Region = []
        self._ir = Builder(self.region)
        self._rank = rank
        self._bounds: dict[Hashable, Callable[[], Extremes]] = {}
        self._never_negative: set[Hashable] = set()
        self._demands: dict[frozenset[tuple[Hashable, int]], Affine] = {}
        self._not_negative: list[Value] = []
        #: By a number of bits, the union of the values that must fit in so many.
        self._all_bits: dict[int, Value] = {}

    # Symbols

    def _symbol(
        self, key: Hashable, bounds: Callable[[], Extremes], signed: bool = False
    ) -> Affine:
        if key not in self._bounds:
            self._bounds[key] = cache(bounds)
        if not signed:
            self._never_negative.add(key)
        return Affine({key: 1})

    def _small(self, value: Value, bits: int = _SYMBOL_BITS) -> Value:
        """Demand that 0 <= value < 2^bits."""
        self._all_bits[bits] = self._ir.binary(op.OR, self._all_bits.get(bits, 0), value)
        return value

    def invariant(self, value: Value) -> Affine:
        def bounds() -> Extremes:
            self._small(self._ir.binary(op.ADD, value, 1 << _SYMBOL_BITS - 1))
            return value, value

        return self._symbol(value, bounds, signed=True)

    def of_group(self, name: str, axis: int) -> Affine:
        def bounds() -> Extremes:
            value = self._small(self._ir.query(name, axis))
            return value, value

        return self._symbol((name, axis), bounds)

    def local_index(self, axis: int) -> Affine:
        def bounds() -> Extremes:
            return integer(0), self._ir.binary(op.SUBTRACT, self._ir.query("group_extent", axis), 1)

        return self._symbol(("local_index", axis), bounds)

    def counter(self, value: Value, count: Affine) -> Affine:
        def bounds() -> Extremes:
            last = self._ir.binary(op.MAXIMUM, self._extreme(count.plus(-1), highest=True), 0)
            return integer(0), self._small(last)

        return self._symbol(value, bounds)

    def product(self, value: Value, *factors: Affine) -> Affine:
        def extreme(highest: bool) -> Value:
            left, right = (
                self._small(self._extreme(factor, highest), _SYMBOL_BITS // 2) for factor in factors
            )
            return self._ir.binary(op.MULTIPLY, left, right)

        return self._symbol(value, lambda: (extreme(False), extreme(True)), signed=True)

    def _extreme(self, form: Affine, highest: bool) -> Value:
        total: Value = integer(form.constant)
        for symbol, coefficient in form.terms.items():
            low, high = self._bounds[symbol]()
            bound = high if highest == (coefficient > 0) else low
            term = self._ir.binary(op.MULTIPLY, bound, abs(coefficient))
            total = self._ir.binary(op.ADD if coefficient > 0 else op.SUBTRACT, total, term)
        return total

    # Demands

    def demand_exact(self, form: Affine) -> None:
        """Demand that a small form does not wrap."""
        for symbol in form.terms:
            self._bounds[symbol]()

    def demand_true(self, condition: Value) -> None:
        """Demand a condition that is the same for the whole group."""
        self._not_negative.append(self._ir.select(condition, 0, -1))

    def demand_equal(self, value: Value, expected: Value) -> None:
        self.demand_true(self._ir.binary(op.EQUAL, value, expected))

    def demand_order(self, lower: Affine, upper: Affine) -> None:
        """Demand that lower <= upper. Both must be small."""
        self.demand_exact(lower)  # even a symbol that cancels must not make its side wrap
        self.demand_exact(upper)
        form = upper.plus(lower, -1)
        signs = (n > 0 and symbol in self._never_negative for symbol, n in form.terms.items())
        if form.constant < 0 or not all(signs):
            key = frozenset(form.terms.items())
            if form.constant <= self._demands.get(key, form).constant:
                self._demands[key] = form

    def finish(self) -> Extremes:
        """Return the span of local indices, on the last axis, in which all demands are met."""
        ir, axis = self._ir, self._rank - 1
        along = self.local_index(axis)
        start: Value = integer(0)
        stop = ir.query("group_extent", axis)
        for form in self._demands.values():
            slope = form.terms.get(("local_index", axis), 0)
            slack = self._extreme(form.plus(along, -slope), highest=False)
            if not slope:
                self._not_negative.append(slack)
                continue
            steps = ir.binary(op.FLOOR_DIVIDE, slack, abs(slope))
            if slope > 0:
                start = ir.binary(op.MAXIMUM, start, ir.binary(op.SUBTRACT, 0, steps))
            else:
                stop = ir.binary(op.MINIMUM, stop, ir.binary(op.ADD, steps, 1))
        for bits, union in self._all_bits.items():
            self._not_negative += [union, ir.binary(op.SUBTRACT, (1 << bits) - 1, union)]
        signs: Value = integer(0)
        for value in self._not_negative:
            signs = ir.binary(op.OR, signs, value)
        return start, ir.select(ir.binary(op.LESS, signs, 0), 0, stop)
