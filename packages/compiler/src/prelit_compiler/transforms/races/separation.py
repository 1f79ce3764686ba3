"""Prove that no two work-items update one element of an array.

That is so if an element's indices tell which item came to it. Each index is a sum of *digits*, as
in `i * n + k`. If it tells its digits apart, the item's indices among them are known, and can be
left out of the other axes' sums.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from prelit_compiler.analysis.accesses import Access, MemoryAccesses
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import FALSE, Value, is_constant
from prelit_compiler.ir.scalars import LOCAL
from prelit_compiler.transforms.races.indices import Bounds, Indices
from prelit_compiler.transforms.races.launch_tests import LaunchTests
from prelit_compiler.transforms.races.polynomials import ONE, ZERO, Polynomial, of_symbol
from prelit_compiler.transforms.races.symbols import Digit, Symbols

#: Each pair of an index's digits is compared at the launch.
_MOST_DIGITS = 6


class Separation(NamedTuple):
    condition: Value
    #: False if the condition asks for a range of a single item on some axis.
    is_usual: bool


def find_separation(
    memory: MemoryAccesses, launch: LaunchTests, updates: Sequence[Access]
) -> Separation:
    """The launches in which these accesses of one array give each element to one item."""
    found = Separation(FALSE, False)
    if all(access.location for access in updates):
        found = _Decoder(memory, launch, updates, trims_range=False).separation()
        if not is_constant(found.condition, True) and any(access.path for access in updates):
            trimmed = _Decoder(memory, launch, updates, trims_range=True).separation()
            if trimmed.is_usual == found.is_usual:
                either = launch.binary(op.OR, found.condition, trimmed.condition)
                return Separation(either, found.is_usual)
            found = trimmed if trimmed.is_usual else found
    if is_constant(found.condition, False):
        sizes = (launch.query("range", axis) for axis in range(launch.rank))
        return Separation(launch.all(launch.binary(op.LESS_EQUAL, x, 1) for x in sizes), False)
    return found


class _Decoder:
    def __init__(
        self,
        memory: MemoryAccesses,
        launch: LaunchTests,
        updates: Sequence[Access],
        trims_range: bool,
    ) -> None:
        self._launch = launch
        self._symbols = Symbols(launch)
        self._is_local = updates[0].pointer.type == LOCAL
        distinct = {(access.pointer, access.path): access for access in updates}.values()
        self._updates = [Indices(memory, self._symbols, x, trims_range) for x in distinct]
        self._of_item = set.intersection(*(update.of_item for update in self._updates))
        #: The variables that are the same for any two items that update one element.
        self._known = {x for x in sorted(self._of_item) if self._is_pinned(x)}

    def _is_pinned(self, symbol: int) -> bool:
        (low, high), *others = {update.bounds[symbol] for update in self._updates}
        return not others and low is not None and low == high

    def separation(self) -> Separation:
        conditions = []
        while self._missing():
            candidates = map(self._digits, range(len(self._updates[0].axes)))
            found = min(filter(None, candidates), key=lambda x: len(x[1]), default=None)
            if found is None:
                break
            self._learn(found[0])
            conditions.append(self._symbols.are_decodable(found[1]))
        missing = self._missing()
        for options in missing:
            spans = [self._span([x.bounds[symbol] for x in self._updates]) for symbol in options]
            alone = FALSE
            for span in filter(None, spans):
                alone = self._launch.binary(op.OR, alone, self._symbols.at_most(span, ZERO))
            conditions.append(alone)
        return Separation(self._launch.all([*conditions, *self._symbols.assumptions]), not missing)

    def _learn(self, symbols: Sequence[int]) -> None:
        """With `i`, the quotient in `(i + colour) % 2` is known too."""
        self._known.update(symbols)
        for quotient, (dividend, _) in self._updates[0].quotients.items():
            if self._known.issuperset(self._symbols.variables_in(dividend)):
                self._known.add(quotient)

    def _missing(self) -> list[list[int]]:
        """For each axis on which the item is not yet known, the indices that would each tell it."""
        missing = []
        for axis in range(self._launch.rank):
            own, local, group = (
                self._symbols.variable((f"{level}_index", axis))
                for level in ("global", "local", "group")
            )
            rest = [
                x for x in ([local] if self._is_local else [local, group]) if x not in self._known
            ]
            if rest and own not in self._known:
                missing.append([own, *rest] if len(rest) == 1 else [own])
        return missing

    def _digits(self, axis: int) -> tuple[list[int], list[Digit]] | None:
        """The item's variables that an axis would tell, and all its digits, if it may tell any."""
        sums = [sum_ for update in self._updates if (sum_ := update.axes[axis]) is not None]
        if len(sums) < len(self._updates):
            return None
        told, digits = [], []
        for symbol in self._symbols.variables_in(sums[0]):
            weights, rests = zip(*(sum_.split(symbol) for sum_ in sums), strict=True)
            if symbol in self._of_item and len(set(weights)) == 1:
                sums = list(rests)
                if symbol not in self._known:
                    told.append(symbol)
                    span = self._span([update.bounds[symbol] for update in self._updates])
                    digits.append(Digit(weights[0] * self._symbols.sign(weights[0]), span))
        if not told:
            return None
        digits += self._other_digits(sums)
        weights = tuple(digit.weight for digit in digits)
        endless = [digit.weight for digit in digits if digit.span is None]
        is_hopeless = len(set(weights)) < len(weights) or len(endless) > 1
        is_hopeless |= len(digits) > _MOST_DIGITS or (len(digits) > 1 and ONE in endless)
        return None if is_hopeless else (told, digits)

    def _other_digits(self, sums: Sequence[Polynomial]) -> list[Digit]:
        """One digit for each weight, which covers the terms of that weight in every update."""
        by_update: list[dict[Polynomial, Polynomial]] = []
        offsets = []
        for sum_ in sums:
            terms: dict[Polynomial, Polynomial] = {}
            by_update.append(terms)
            for symbol in self._symbols.variables_in(sum_):
                weight, sum_ = sum_.split(symbol)
                sign = self._symbols.sign(weight)
                terms[weight * sign] = terms.get(weight * sign, ZERO) + of_symbol(symbol) * sign
            offsets.append(sum_)
        # What the updates' fixed parts differ by, as in `y[2 * i]` and `y[2 * i + 1]`.
        multiples: dict[Polynomial, dict[int, int]] = {}
        for number, offset in enumerate(offsets):
            if offset != offsets[0]:
                multiple, unit = (offset - offsets[0]).as_multiple()
                multiples.setdefault(unit, {})[number] = multiple
        for unit, counts in multiples.items():
            step = math.gcd(*counts.values())
            weight = unit * step * self._symbols.sign(unit)
            for number, count in counts.items():
                by_update[number][weight] = by_update[number].get(weight, ZERO) + count // step
        digits = []
        for weight in dict.fromkeys(weight for terms in by_update for weight in terms):
            parts = zip(
                self._updates, (terms.get(weight, ZERO) for terms in by_update), strict=True
            )
            span = self._span([Bounds(x.lowest(part), x.highest(part)) for x, part in parts])
            digits += [Digit(weight, span)] if span != ZERO else []
        return digits

    def _span(self, bounds: Sequence[Bounds]) -> Polynomial | None:
        lows = [low for low, _ in bounds if low is not None]
        highs = [high for _, high in bounds if high is not None]
        if len(lows) + len(highs) < 2 * len(bounds):
            return None
        return self._symbols.greatest(highs) - self._symbols.least(lows)
