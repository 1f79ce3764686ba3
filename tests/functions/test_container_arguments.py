"""Lists, dicts and sets as arguments."""

import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import prelit

from .as_python import check
from .test_dicts_and_sets import Cell, Edge, Suit
from .test_lists import Colour


@dataclass
class Graph:
    neighbours: list
    weights: dict


@prelit.function
def duplicate(items):
    return items.copy()


@prelit.function
def extend(items, more):
    items.extend(more)
    return items


@pytest.mark.parametrize(
    "items",
    [
        [],
        [1, -1, 2**62],
        [None, 0.5, -1.0],
        [(True, 1j, np.float32(0.1), np.uint64(2**64 - 1), np.int8(-1), np.complex64(1j))],
        [[], [[1], []]],
        [np.arange(4.0), np.arange(6.0)[::2]],
        [(Cell(1, 2), Edge(3, 0.5), Colour.RED, Suit.SPADES)],
        {(1, 2): {3}, (4, 5): set()},
        {1.5, 2.5},
        {"a": ["größe", ""], None: [None]},
    ],
    ids=str,
)
def test_items_of_every_kind_come_back_equal(items):
    check(lambda items: items.copy() if len(items) < 9 else None, items)


def test_the_caller_sees_changes_in_the_same_objects():
    def function(graph, extra):
        seen, order = extra
        row = graph.neighbours.pop()
        row.append(7)  # no longer in the list, but still the caller's
        graph.neighbours[0].reverse()
        graph.neighbours.append([len(order)])
        graph.weights[1] += 0.5
        del graph.weights[0]
        seen.add(3)
        order.sort()

    check(function, (Graph([[1, 2], []], {0: 0.5, 1: 1.5}), ({1}, [3, 1, 2])))
    first, last = [1, 2], []
    graph = Graph([first, last], {0: 0.5, 1: 1.5})
    prelit.function(function)(graph, ({1}, [2]))
    assert graph.neighbours[0] is first
    assert (first, last) == ([2, 1], [7])


def test_changes_are_seen_when_the_function_raises():
    def function(items, n):
        items.append(n)
        items.append(1 // n)
        raise KeyError(n)

    check(function, ([1], 0), ([1], 1))


def test_a_returned_argument_is_the_same_object():
    rows, x = [[1], [2]], np.zeros(2)
    whole, inner, arrays = prelit.function(lambda a, b: (a, [a[1]], b[:]))(rows, [x])
    assert (whole is rows, inner[0] is rows[1], arrays[0] is x) == (True, True, True)


def test_an_argument_that_is_passed_twice_is_one_container():
    def function(a, b):
        a.append(1)
        return a is b, len(b)

    same, empty = [0], []
    check(function, ([0], [0]), (same, same), ([], []), (empty, empty), ([0], [0]))
    check(lambda rows, row: (row.append(2), rows), ([same, same], same))


def test_a_store_to_an_array_in_a_list_is_seen_through_its_other_name():
    def function(x, arrays):
        before = x[0]
        arrays[0][0] += 1
        return before, x[0]

    x = np.zeros(1)
    check(function, (x, [x]))


def test_what_is_unchanged_is_not_rewritten():
    big = 10**15 + 1
    items, pairs = [big, 2.5, True], {1: Edge(1, 0.5)}
    edge = pairs[1]
    assert prelit.function(lambda a, d: sum(a) + d[1].weight)(items, pairs) == big + 4
    assert (items[0] is big, items[2] is True, pairs[1] is edge) == (True, True, True)
    extend(items, [0.5])
    assert (items[0] is big, len(items)) == (True, 4)


def test_an_empty_or_narrow_argument_takes_its_type_from_its_use():
    def function(names, groups, memo):
        names.append((1, 2.5))
        groups[0].append(0.5)
        memo[1] = [3]

    check(function, ([], [[], []], [None, None]), ([], [[1]], [None, [2]]))


def test_each_call_looks_at_every_item():
    class Other(NamedTuple):
        column: int
        row: int

    items = [1, 2]
    assert duplicate(items) == [1, 2]
    items[1] = 2.5
    assert duplicate(items) == [1, 2.5]
    check(lambda cells: cells[0].row, [Cell(1, 2)], [Other(1, 2)], [Cell(1, 2)])


def test_no_reference_is_leaked():
    row, number = [0.5], 1234.5
    rows = [row, [number]]
    extend(rows, [row])
    before = [sys.getrefcount(each) for each in (rows, row, number)]
    for _ in range(5):
        extend(rows, [row]).pop()
    assert [sys.getrefcount(each) for each in (rows, row, number)] == before


def test_a_long_call_converts_with_the_gil():
    rows = [[k] for k in range(200_000)]
    assert extend(rows, rows[::-1])[-1] is rows[0]


@pytest.mark.parametrize(
    ("items", "problem"),
    [
        ([1, (2,)], r"a list whose item \[1\] is a tuple, among items of the class int"),
        ({1: [0.5, 2**53 + 1]}, r"item \[1\]\[1\] is an integer among floats"),
        ([np.float32(1), 0.1], r"item \[1\] is a float, among items of the class float32"),
        ([(1,), (1, 2)], r"item \[1\] is a tuple of length 2"),
        ([np.zeros(1), np.zeros(1, int)], r"item \[1\] is an array of int64"),
        ([np.broadcast_to(0, 3)], "read-only"),
        ([print], "which a container cannot hold"),
    ],
)
def test_items_that_share_no_type_are_refused(items, problem):
    with pytest.raises(TypeError, match=f"argument `items` of duplicate.. is .*{problem}"):
        duplicate(items)


def test_other_refusals():
    itself = []
    itself += itself, itself
    with pytest.raises(TypeError, match="holds itself"):
        duplicate(itself)
    with pytest.raises(OverflowError, match="64 bits"):
        duplicate([1, 2**63])
    with pytest.raises(TypeError, match="which kernels do not take"):
        prelit.kernel(lambda items: None)([1], ndrange=1)
    with pytest.raises(TypeError, match="only the CPU"):
        duplicate([1], backend="interpreter")
