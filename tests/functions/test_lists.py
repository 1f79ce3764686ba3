"""Lists that are made in compiled code."""

import dataclasses
import enum
import heapq
import operator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import prelit

from .as_python import check

X = np.array([3.0, -1.0, 4.0, 1.5, -1.0, 9.0])
TABLE = [5, 3, 8]


class Point(NamedTuple):
    x: int
    y: float


@dataclass(frozen=True)
class Job:
    cost: int
    name: int

    def __lt__(self, other):
        return self.cost < other.cost


class Colour(enum.IntEnum):
    RED = 1
    BLUE = 2


def scrambled(n):
    return [(k * 7919 + 13) % 31 for k in range(n)]


def countdown(n):
    while n > 0:
        yield n
        n -= 1


def refusal(function, *arguments):
    with pytest.raises(prelit.CompileError) as caught:
        prelit.function(function)(*arguments)
    return str(caught.value)


def test_displays_comprehensions_and_constructors():
    def function(x, n):
        a = [n, 2, *range(n), 7, *countdown(2)]
        pairs = [(i, j) for i in range(n) for j in range(i) if (i + j) % 2]
        nested = [[i * j for j in range(i)] for i in range(n)]
        return a, pairs, nested, list(x), list((1, n)), list(TABLE), list(), [], list(zip(a, x))

    check(function, (X, 0), (X, 4))


def test_a_comprehension_has_its_own_variables():
    def function(n):
        i = 0.5
        squares = [i * i for i in range(n)]
        return i, squares, [i for _ in squares]

    check(function, 3)


def test_items_of_every_kind():
    def function(x, n):
        arrays = [x[:2], np.zeros(n), x[::2].copy()]
        arrays[1][0] = 5
        records = [Point(k, k / 2) for k in range(n)]
        optional = [k if k % 2 else None for k in range(n)]
        colours = [Colour.RED] * 2
        colours[1] = Colour.BLUE
        generators = [countdown(k) for k in range(n)]
        return arrays, records, optional, colours, [sum(g) for g in generators], [1j, n * 1j]

    check(function, (X, 3))


def test_indexing():
    def function(n, i):
        a = list(range(n))
        a[i] += 10
        first = a[i]
        del a[i]
        return first, a, a.pop(i), a

    check(function, (5, 0), (5, -2), (5, 4), (5, 5), (5, -6), (0, 0))


def test_slices():
    def function(start, stop, step, count):
        a, b, c = ([[k] for k in range(7)], [[k] for k in range(7)], list(range(7)))
        del b[start:stop:step]
        part = a[start:stop:step], a[start:], a[:stop], a[::step]
        a[start:stop:step] = [[-k] for k in range(count)]
        c[start:stop] = c
        return part, a, b, c

    bounds = (-9, -2, 0, 3, 9)
    steps = (1, 2, -1, -3, 0)
    check(function, *((i, j, k, n) for i in bounds for j in bounds for k in steps for n in (0, 2)))


def test_a_list_is_assigned_to_a_row():
    def function(x, n):
        x[1:4] = list(range(n))

    check(function, (X, 3), (X, 1), (X, 2))


def test_operators():
    def function(n):
        a = b = list(range(n))
        a += [7]
        a += (8, 9)
        a *= 2
        c = a + [1]
        truths = a is b, a is not c, 7 in a, 7.5 not in a, bool(a[:n]), n in [1, 2], a is None
        orders = a == b, a != c, a < c, a <= b, c > a, a >= [n], [[1], [n]] < [[1], [2]]
        return b, c, n * [1, 2], [0] * -n, truths, orders, isinstance(a, list), type(a) is list

    check(function, 0, 1, 3)


def test_methods():
    def function(n, item):
        a = scrambled(n)
        a.insert(-2, 50)
        a.insert(100, 51)
        a.extend(a)
        a.extend(k for k in range(2))
        b = a.copy()
        b.reverse()
        found = a.count(item), a.index(item), a.index(item, 3, -1)
        a.remove(item)
        last = a.pop()
        c = a[:]
        c.clear()
        c.append(1)
        return a, b, c, found, last

    check(function, (5, 13), (5, 51), (5, 99), (0, 50))
    check(lambda n: list(range(n)).pop(), 0, 1)
    assert isinstance(check(lambda n: len([0.0] * n), 1 << 61), MemoryError)


def test_a_loop_sees_the_list_change():
    def function(n):
        queue, seen = [n], []
        for item in queue:
            if item > 1:
                queue.append(item // 2)
                queue.append(item // 3)
        for position, item in enumerate(reversed(queue)):
            seen.append((position, item))
            if item == 1:
                del queue[-3:]
        return queue, seen

    check(function, 0, 40)


def test_unpacking():
    def function(n):
        first, *middle, last = list(range(n))
        middle.append(first)
        a, b = middle
        head, *rest = countdown(n)
        *most, final = range(n)
        return a, b, last, head, rest, most, final

    check(function, 1, 2, 3, 4)
    check(lambda n: list(zip([1, 2], range(n), strict=True)), 2, 3)


def test_captured_lists_and_starred_targets_meet_lists():
    def function(n):
        _, *rest = 1, 2, n
        return TABLE + [n], [5, 3, n] == TABLE, rest + [1], rest < [2, 4], [2, n] == (2, n)

    def change(n):
        table = TABLE
        table += [n]

    check(function, 3, 8)
    assert "cannot be changed" in refusal(change, 1)


def test_functions_that_read_outer_variables():
    def function(n):
        steps, rows = [], []
        steps.append(lambda x: x + n)
        steps.append(lambda x: x * n)
        for k in range(n):
            rows.append(list(map(lambda step: step(k), steps)))
        return rows

    check(function, 3)


def test_sorting_is_stable():
    def function(n, reverse):
        jobs = [Job(cost, k) for k, cost in enumerate(scrambled(n))]
        rows = [[cost % 3, k] for k, cost in enumerate(scrambled(n))]
        rows.sort(key=lambda row: row[0] * n, reverse=reverse)
        return sorted(jobs, reverse=reverse), rows, sorted(-k for k in scrambled(n)), sorted(rows)

    check(function, *((n, reverse) for n in (0, 1, 9, 100) for reverse in (False, True)))


def test_sorting_takes_n_log_n_comparisons():
    @dataclass
    class Counted:
        value: int
        count: np.ndarray

        def __lt__(self, other):
            self.count[0] += 1
            return self.value < other.value

    count = np.zeros(1, int)
    prelit.function(lambda c: len(sorted([Counted(k, c) for k in scrambled(4096)])))(count)
    assert 4096 < count[0] < 13 * 4096


def test_a_failing_key_leaves_the_list_whole():
    def function(n):
        a = scrambled(5)
        try:
            a.sort(key=lambda k: len(a) + 1 // (k - n))
        except ZeroDivisionError:
            a.append(-1)
        return a

    check(function, 13, 99)
    with pytest.raises(ValueError, match="NaN"):
        prelit.function(lambda x: sorted(x))(np.array([1, np.nan]))


def test_min_max_map_and_filter():
    def function(n):
        a = scrambled(n)
        mapped = list(map(lambda p, q: p * q, a, range(3))), list(filter(None, map(abs, a)))
        best = min(a, default=None), max(a, key=lambda k: k % 5, default=-1), min(3, -n, key=abs)
        return mapped, best, sum(filter(lambda k: k % 2, a)), max(a), min([a, a[1:]], key=len)

    check(function, 0, 1, 20)


def test_heaps_have_pythons_order():
    def function(n):
        jobs = [Job(cost % 7, k) for k, cost in enumerate(scrambled(n))]
        heap, log = [], []
        for job in jobs:
            heapq.heappush(heap, job)
        best = heapq.nsmallest(3, jobs), heapq.nlargest(4, jobs, key=lambda job: job.cost)
        heapq.heapify(jobs)
        log.append(heapq.heappushpop(heap, Job(3, -1)))
        log.append(heapq.heapreplace(heap, Job(4, -2)))
        for _ in range(n // 2):
            log.append(heapq.heappop(heap))
        return jobs, heap, log, best

    check(function, 0, 1, 2, 41)


def test_a_list_that_is_reached_twice_comes_back_as_one():
    def function(n):
        row = [0] * n
        return [row] * 3, row

    rows, row = check(function, 2)
    assert all(each is row for each in rows)


def test_lists_are_printed_and_raised(capsys):
    def function(n):
        a = [[n], []]
        print(a, f"{a[0]}")
        a[1].append(2)
        raise ValueError(a)

    assert check(function, 1).args == ([[1], [2]],)
    assert capsys.readouterr().out == "[[1], []] [1]\n" * 2


def test_a_work_item_on_the_cpu_can_use_a_list():
    @prelit.kernel
    def medians(out):
        i = prelit.global_index()
        out[i] = sorted(scrambled(i + 1))[i // 2]

    out = np.zeros(50, int)
    medians(out, ndrange=50)
    assert list(out) == [sorted(scrambled(i + 1))[i // 2] for i in range(50)]


# The types of items


def fill(items, n):
    for k in range(n):
        items.append(k / 2)


def new_list():
    return []


def last_of(items):
    for item in items:
        last = item
    return last


def merge_sort(a):
    if len(a) < 2:
        return a
    left, right, merged = merge_sort(a[: len(a) // 2]), merge_sort(a[len(a) // 2 :]), []
    while left and right:
        merged.append((left if left[0] <= right[0] else right).pop(0))
    return merged + left + right


def permutations(a):
    if not a:
        return [[]]
    return [[x, *p] for i, x in enumerate(a) for p in permutations(a[:i] + a[i + 1 :])]


def test_an_empty_list_takes_its_type_from_its_use():
    def function(n):
        here, there, neighbours, sums = [], new_list(), [[] for _ in range(n)], []
        fill(here, n)
        there.append((n, True))
        for k in range(n):
            neighbours[k // 2].append(k)
            sums.append(last_of(sums) + k if k else 1)
        return here, there, neighbours, sums

    check(function, 0, 5)


def test_items_widen_only_in_the_list_that_needs_it():
    def function(n):
        positions, weights, grid = [0] * n, [0] * n, [[0] * n for _ in range(n)]
        part = positions[:]
        weights[positions[0]] = grid[1][1] = part[0] = 0.5
        memo = [None] * n
        memo[0] = [None] * n
        memo[0][1] = 2.5
        return positions, weights, grid, part, memo

    positions, weights, *_ = check(function, 3, types=False)
    assert (type(positions[1]), type(weights[1])) == (int, float)


def test_lists_that_meet_share_a_type():
    def function(n):
        a, b, c = [], [1], [0.5]
        chosen = a if n == 0 else b if n == 1 else c
        chosen.append(n)
        return a, b, c

    check(function, 0, 1, 2, types=False)


def test_recursion_on_lists():
    check(lambda n: merge_sort(scrambled(n)), 0, 20)
    check(lambda n: permutations(list(range(n))), 0, 3)


def test_what_a_list_cannot_hold():
    def mixed(n):
        a = [n]
        a.append((n, n))

    def itself():
        a = []
        a.append(a)

    assert "a list[int] cannot also hold an item of type tuple[int, int]" in refusal(mixed, 1)
    assert "others of its own type" in refusal(itself)
    assert "must be an integer, not float" in refusal(lambda n: [n][n / 2], 1)


@dataclasses.dataclass(frozen=True)
class Touchy:
    rank: int

    def __lt__(self, other):
        if self.rank + other.rank == 9:
            raise ValueError("these two have no order")
        return self.rank < other.rank


def test_a_heap_keeps_its_items_if_a_comparison_raises():
    def function(ranks):
        heap, taken = [], []
        for rank in ranks:
            try:
                if rank % 4:
                    heapq.heappush(heap, Touchy(int(rank)))
                else:
                    taken.append(heapq.heapreplace(heap, Touchy(int(rank))))
            except (ValueError, IndexError):
                taken += heap
        return heap, taken

    check(function, *np.random.default_rng(0).integers(0, 10, (20, 15)))


def test_taking_no_items_leaves_a_generator_alone():
    def function(n):
        numbers = (k for k in range(3))
        return heapq.nsmallest(n, numbers), list(numbers)

    check(function, 0, -1, 2)


def test_keys_may_come_from_the_operator_module():
    def function(x):
        pairs = [(int(v) % 2, Touchy(k), -k) for k, v in enumerate(x)]
        return (
            sorted(pairs, key=operator.itemgetter(0, 2)),
            max(map(operator.itemgetter(1), pairs), key=operator.attrgetter("rank")),
            sorted(range(len(x)), key=x.__getitem__),
        )

    check(function, np.array([3, 1, 4, 2]))


def test_a_tuple_finds_and_counts_its_items():
    check(lambda n: ((1, n, 2).count(2), (1, 2.0, 2).index(n)), 1, 2, 3)


def test_the_later_items_of_tuples_need_no_order():
    def function(x, step):
        heap = []
        for k, value in enumerate(x):
            heapq.heappush(heap, (value, k * step, x[k:].copy(), {k: None}))
        return heapq.heappop(heap), sorted(heap), max(heap)

    x = np.array([3, 1, 1, 2])
    check(function, (x, 1), (x, 0))  # a tie reaches the arrays, whose shapes differ
    with pytest.raises(TypeError, match="which have no order"):
        prelit.function(lambda n: max((n, {1: None}), (n, {2: None})))(0)
