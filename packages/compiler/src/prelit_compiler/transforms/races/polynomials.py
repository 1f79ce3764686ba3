"""Integers as polynomials, so that `(i + 1) * n - i * n` is known to be `n`."""

from __future__ import annotations

import math
from collections.abc import Iterable

#: The numbers of the symbols that are multiplied, in order. The constant term has none.
Monomial = tuple[int, ...]


class Polynomial:
    def __init__(self, terms: Iterable[tuple[Monomial, int]] = ()) -> None:
        sums: dict[Monomial, int] = {}
        for monomial, coefficient in terms:
            sums[monomial] = sums.get(monomial, 0) + coefficient
        self.terms = tuple(sorted((monomial, x) for monomial, x in sums.items() if x))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(self.terms)

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial(self.terms + polynomial(other).terms)

    def __neg__(self) -> Polynomial:
        return self * -1

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        others = polynomial(other).terms
        return Polynomial((tuple(sorted(a + b)), x * y) for a, x in self.terms for b, y in others)

    @property
    def symbols(self) -> list[int]:
        return sorted({symbol for monomial, _ in self.terms for symbol in monomial})

    @property
    def constant(self) -> int | None:
        """Its value, if it has no symbols."""
        return None if self.symbols else sum(coefficient for _, coefficient in self.terms)

    @property
    def leading_coefficient(self) -> int:
        _, coefficient = self.terms[-1] if self.terms else ((), 0)
        return coefficient

    def split(self, symbol: int) -> tuple[Polynomial, Polynomial]:
        """The coefficient of a symbol that appears only to the first power, and the other terms."""
        coefficient = Polynomial(
            (tuple(x for x in monomial if x != symbol), factor)
            for monomial, factor in self.terms
            if symbol in monomial
        )
        return coefficient, Polynomial((each, x) for each, x in self.terms if symbol not in each)

    def as_multiple(self) -> tuple[int, Polynomial]:
        """An integer and the simplest polynomial whose product is this one, which is not zero."""
        divisor = math.gcd(*(coefficient for _, coefficient in self.terms))
        divisor *= 1 if self.leading_coefficient > 0 else -1
        return divisor, Polynomial((monomial, x // divisor) for monomial, x in self.terms)


def polynomial(value: Polynomial | int) -> Polynomial:
    return value if isinstance(value, Polynomial) else Polynomial([((), value)])


def of_symbol(symbol: int) -> Polynomial:
    return Polynomial([((symbol,), 1)])


ZERO, ONE = polynomial(0), polynomial(1)
