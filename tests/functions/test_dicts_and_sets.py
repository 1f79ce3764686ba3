"""Dicts and sets that are made in compiled code."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import prelit

from .as_python import check
from .test_lists import Colour, refusal, scrambled


class Cell(NamedTuple):
    row: int
    column: int


@dataclass(frozen=True)
class Edge:
    start: int
    weight: float


class Suit(enum.Enum):
    HEARTS = "h"
    SPADES = "s"


def test_dict_displays_and_constructors():
    def function(n):
        a = {n: 1.5, 2: 2.5, 3: 3.5}
        b = {k: [k] * k for k in range(n)}
        c = {0: 0.5, **a, 2: -1.0}
        made = dict(a), dict(zip(range(n), a)), dict([(1, n)]), dict(), dict.fromkeys(a, n)
        return a, b, c, made, a | c, a.copy(), {}

    check(function, 0, 2, 5)


def test_dict_methods():
    def function(n, key):
        d = {k: k * k for k in scrambled(n)}
        found = d.get(key), d.get(key, -1), key in d, d.setdefault(40, 1), d.setdefault(40, 2)
        popped = d.pop(13, None), d.popitem(), d.pop(key)
        d.update({1: 2})
        d.update([(1, 3), (50, 4)])
        d |= {51: 5}
        d[1] += 1
        del d[50]
        e = d.copy()
        same = d == e, d != e, d is e, len(d), bool(d), isinstance(d, dict)
        e.clear()
        e[0] = 0
        return d, e, found, popped, same, d == e

    check(function, (0, 1), (9, 27), (9, 1), (40, 5))


def test_views():
    def function(n):
        d = {k: k / 2 for k in scrambled(n)}
        keys, values, pairs = d.keys(), d.values(), d.items()
        d[99] = 1.0
        loops = list(keys), sum(values), [k + v for k, v in pairs], max(d, key=d.get)
        backwards = list(reversed(d)), list(reversed(pairs))
        tests = 99 in keys, 6.5 in values, (13, 6.5) in pairs, len(pairs), keys == {99}
        return loops, backwards, tests, keys & {13, 1}, keys - {99}, keys

    check(function, 0, 6)


def test_a_missing_key_is_in_the_error():
    assert check(lambda n: {(1, 2): 3}[n, 2], 5).args == ((5, 2),)
    assert check(lambda n: {1, 2}.remove(n), 5).args == (5,)
    check(lambda n: {}[n], 1)
    check(lambda n: ({}.popitem(), set().pop()), 1)


def test_equal_numbers_are_one_key():
    def function(x, big):
        d = {1: 10, 0: 20, -3: 30}
        floats = {0.5, -0.0, 2.0**63, 1e300}
        found = d[1.0], d[True], d[np.uint8(1)], d[-0.0], d[-3 + 0j], d.get(x), (1.0, 2) in {(1, 2)}
        return found, 0 in floats, big in floats, np.float32(0.5) in floats, x in floats

    check(function, (1.5, np.uint64(1 << 63)), (1e300, np.uint64(5)), (np.nan, np.uint64(0)))
    with pytest.raises(ValueError, match="NaN"):
        prelit.function(lambda x: {x})(np.nan)


def test_keys_of_every_kind():
    def function(n):
        cells = {Cell(k, -k): k for k in range(n)}
        edges = {Edge(k % 2, 0.5) for k in range(n)}
        colours = {Colour.RED: 1}
        colours[Colour.BLUE] = 2
        suits = {(Suit.HEARTS, 1): 1, (Suit.SPADES, 1): 2}
        optional = {k if k else None: k for k in range(n)}
        found = cells[1, -1], colours[2], suits[Suit.SPADES, 1], optional[None], optional[1]
        return cells, edges, colours, suits, optional, found

    check(function, 3)
    assert "cannot be a key" in refusal(lambda n: {[n]: 1}, 1)


def test_types_follow_from_use():
    def function(n):
        counts, groups, nested = {}, {}, {}
        for k in scrambled(n):
            counts[k % 4] = counts.get(k % 4, 0) + 1.5
            groups.setdefault(k % 3, []).append(k)
            if k % 2 not in nested:
                nested[k % 2] = {}
            nested[k % 2].setdefault(k % 5, set()).add(k)
        return counts, groups, nested, groups.get(7, [])

    check(function, 0, 30)


def test_a_change_of_size_ends_a_loop():
    def function(n):
        d, s = {1: 1, 2: 2}, {1, 2}
        for k in d:
            d[k + n // 2] = 0
        for k in s:
            s.discard(k * n)
        return d

    assert check(function, 0) == {1: 0, 2: 0}
    assert isinstance(check(function, 1), RuntimeError)
    assert isinstance(check(function, 4), RuntimeError)


def test_a_table_that_grows_and_shrinks_keeps_its_order():
    def function(n):
        d = {}
        for k in range(n):
            d[k << 20] = [k]
            if k % 3:
                del d[(k - 1) << 20]
            if k % 7 == 6:
                key, value = d.popitem()
                d[key] = value
        return d

    check(function, 3000)


def test_set_operations():
    def function(n):
        a, b = set(scrambled(n)), {k for k in range(10, 20)}
        new = a | b, a & b, b & a, a - b, a ^ b, {n, *b, 1}, a.copy()
        named = a.union([1], (2,)), a.intersection(range(20), b), a.difference([13])
        tests = a == b, a != b, a <= a, a < a, a | b > b, a >= b, a.isdisjoint(b)
        more = a.issubset(range(31)), a.issuperset([13]), a.symmetric_difference([1, 1])
        return new, named, tests, more

    check(function, 0, 1, 12)


def test_sets_change_in_place():
    def function(n):
        a = same = set(scrambled(n))
        a |= {1, 2, 3}
        a -= {2}
        a ^= {3, 4}
        a &= set(range(25))
        a.update([30], range(40, 43))
        a.difference_update([41])
        a.intersection_update(range(42))
        a.symmetric_difference_update([0, 1])
        b, c = a.copy(), a.copy()
        b -= b
        return same, b, sorted([c.pop() for _ in range(len(c))]), c

    check(function, 0, 12)


def test_strings_as_items_and_keys():
    def function(text, wanted):
        counts, named = {"": 0}, dict(first=1, second=2)
        for start in range(len(text) - 1):
            pair = text[start : start + 2]
            counts[pair] = counts.get(pair, 0) + 1
        words = ["pear", wanted]
        words.append("fig")
        found = wanted in counts, "an" in counts, {("a", 1): 2}["a", 1], words.index("fig")
        shown = "-".join(sorted(set(text))), str(words), f"{named}"
        return counts, sorted(words, key=len), sorted(words), found, shown, named[wanted]

    check(function, ("banana", "first"), ("", "second"), ("größe", "second"))
    assert check(function, ("a", "third")).args == ("third",)
