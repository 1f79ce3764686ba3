"""`prange` gives the results of `range`, or says why it cannot."""

import math
from dataclasses import dataclass

import numpy as np
import pytest

import prelit
from prelit import prange
from prelit_test_support.threads import use_threads

from .as_python import check


@pytest.fixture(autouse=True)
def three_threads():
    with use_threads(3):
        yield


def compiled(function, *arguments):
    return prelit.function(function).compile(*arguments)


def runs_alone(function, *arguments):
    return any("one thread" in each for each in compiled(function, *arguments).remarks)


def check_parallel(function, *calls, has_atomics=False):
    calls = [call if type(call) is tuple else (call,) for call in calls]
    check(function, *calls, types=False)
    code = compiled(function, *calls[0])
    assert not [each for each in code.remarks if "one thread" in each]
    llvm = code.code("llvm")
    assert "run_turns" in llvm
    assert has_atomics == any(x in llvm for x in ("atomicrmw fadd", "cmpxchg", "atomicrmw or"))


def test_it_is_range_outside_host_code():
    def total(out):
        for i in prange(1, 10, 2):
            if i > 7:
                break
            out[0] = out[0] * 10 + i

    assert prange(1, 10, 2) == range(1, 10, 2)
    for run in (
        lambda out: prelit.function(total)(out, backend="interpreter"),
        lambda out: prelit.kernel(total)(out, ndrange=1),
    ):
        run(out := np.zeros(1, int))
        assert out[0] == 1357


def test_it_is_range_outside_a_for_statement():
    check(lambda n: (sum(i * i for i in prange(n)), [i for i in prange(n)], len(prange(n))), 5)


def test_start_step_continue_and_else():
    def fill(out, start, stop, step):
        for i in prange(start, stop, step):
            if i % 3 == 0:
                continue
            out[i] = i
        else:
            out[0] = -1

    bounds = [(0, 0, 1), (5, 6, 1), (7, 50_000, 1), (49_999, 3, -2), (-9, 9, 4), (0, 5, 0)]
    check_parallel(fill, *((np.zeros(50_000), *each) for each in bounds))


def test_a_simple_body_runs_in_lanes():
    def saxpy(y, x, a):
        for i in prange(len(y)):
            y[i] += a * x[i]

    arguments = np.ones(20_001), np.arange(20_001.0), 2.0
    check_parallel(saxpy, arguments)
    assert "x double>" in compiled(saxpy, *arguments).code("llvm")


def test_reductions_on_numbers():
    def reduce(x):
        total, count, left, product, bits, mask, flips = 0, 0, 7.5, 1, 0, -1, 5
        turned = 1j
        for i in prange(len(x)):
            for _ in range(2):
                total += x[i]
            if x[i] % 2:
                count = 1 + count + 1
                left = left - x[i]
                turned *= 1j
            product *= -1 if i % 7 else 1
            bits |= 1 << i % 40
            mask = mask & ~(1 << i % 50)
            flips ^= i
        return total, count, left, product, bits, mask, flips, turned

    def extremes(x):
        low, high, peak = math.inf, x[0], np.float32(0)
        for i in prange(len(x)):
            low = min(low, x[i])
            high = max(x[i], high, -5)
            peak = np.maximum(peak, x[i])
        return low, high, peak

    x = np.random.default_rng(0).integers(-99, 99, 20_000)
    check_parallel(reduce, x, x[:1], x[:1500])
    check_parallel(extremes, x.astype(np.float32))


def test_a_reduction_has_the_type_that_a_plain_loop_gives():
    def total(x, first):
        for i in prange(len(x)):
            first += x[i]
        return first

    check(total, (np.ones(9000, np.float32), 0), (np.ones(9000, np.int16), np.int16(3)))
    assert math.copysign(1, prelit.function(total)(-np.zeros(9000), -0.0)) == -1


def test_no_result_depends_on_the_number_of_threads():
    @prelit.function
    def totals(x):
        total, columns = 0.0, np.zeros(x.shape[1])
        for i in prange(len(x)):
            total += x[i, 0]
            columns += x[i]
        return total, columns[0], columns[1]

    x, found = np.random.default_rng(1).standard_cauchy((30_000, 2)), set()
    for count in (1, 2, 3, 7):
        with use_threads(count):
            found |= {totals(x) for _ in range(5)}
    assert len(found) == 1
    assert found.pop() == pytest.approx(x.sum(0)[[0, 0, 1]])


def test_reductions_on_arrays():
    def reduce(x, total):
        alias, high, signs = total, x[0], np.ones(x.shape[1])
        for i in prange(len(x)):
            total += x[i]
            high = np.maximum(high, x[i])
            signs = signs * np.sign(x[i] + 0.5)
        return alias, high, signs

    x = np.random.default_rng(2).integers(-99, 99, (500, 5)).astype(float)
    check_parallel(reduce, (x, np.ones(5)), (x[:1], np.ones(5)), (x, np.ones(4)))


COUNTS = np.zeros(3)


def test_updates_of_shared_elements_are_not_lost():
    def bump(cells, k):
        cells[k] += 1

    def count(x, counts, flags, scaled):
        for i in prange(len(x)):
            bump(counts, x[i] % 2)
            flags[0] |= 1 << x[i]
            scaled[0] //= 1
            try:
                counts[2] += 1 // int(x[i])
            except ZeroDivisionError:
                counts[3] -= 1

    x = np.arange(60_000) % 9
    arguments = x, np.zeros(4), np.zeros(1, int), np.ones(1, int)
    check_parallel(count, arguments, has_atomics=True)

    @prelit.function
    def count_captured(n):
        for i in prange(n):
            COUNTS[i % 3] += 1

    COUNTS[:] = 0
    count_captured(90_000)
    assert COUNTS.tolist() == [30_000] * 3


def test_nor_are_those_of_a_kernel_within_try():
    @prelit.kernel
    def count(counts, x):
        try:
            counts[0] += x[prelit.global_index()]
        except IndexError:
            counts[1] += 1

    counts = np.zeros(2)
    count(counts, np.ones(200_000), ndrange=300_000)
    assert counts.tolist() == [200_000, 100_000]


def add_products(row, a, b):
    for k in range(len(a)):
        for j in range(len(row)):
            row[j] += a[k] * b[k, j]


def test_updates_of_a_turns_own_elements_are_plain():
    def own(a, b, flat):
        out, sums = np.zeros((len(a), b.shape[1])), np.zeros(len(a))
        for i in prange(len(a)):
            add_products(out[i], a[i], b)
            scratch = np.zeros(2)
            for k in range(4):
                scratch[k % 2] += a[i, k]
                out[i, k] += 1
                flat[i * 4 + k] += k
            out[i] += b[0]
            sums[i] += scratch[1]
        return out, sums

    check_parallel(own, (np.arange(800.0).reshape(200, 4), np.ones((4, 6)), np.ones(800)))


def test_updates_of_arrays_that_overlap_are_not_lost():
    @prelit.function
    def both(a, b):
        for i in prange(len(a)):
            for _ in range(20):
                a[i] += 1
                b[i] += 1

    cells = np.zeros(3000)
    both(cells, cells[::-1])
    same = np.lib.stride_tricks.as_strided(cells, strides=(0,))
    both(same, np.zeros(3000))
    assert cells.tolist() == [40 + 60_000] + [40] * 2999


def count_down(cells, n):
    if n:
        cells[0] += 1
        count_down(cells, n - 1)


@dataclass
class Node:
    value: int
    next: "Node | None" = None


def changes_a_list(x):
    found = []
    for i in prange(len(x)):
        found.append(x[i])
    return found


def changes_an_inner_list(x):
    rows = [[0] for _ in range(3)]
    for i in prange(len(x)):
        mine = [rows[i % 3]]
        mine[0].append(i)
    return rows


def changes_a_dict(x):
    counts = {0: 0}
    for i in prange(len(x)):
        counts[i % 500] = counts.get(i % 500, 0) + 1
    return counts


def changes_an_instance(x):
    node = Node(0)
    for i in prange(len(x)):
        node.value += i
    return node.value


def advances_a_generator(x):
    squares = (k * k for k in range(len(x)))
    for i in prange(len(x)):
        x[i] = next(squares)


def adds_to_a_shared_row(x):
    rows = np.zeros((2, 50))
    for i in prange(len(x)):
        rows[i % 2] += x[i]
    return rows


def updates_in_a_recursion(x):
    for _ in prange(len(x)):
        count_down(x, len(x) % 7)


def reads_the_last_turns_element(x):
    for i in prange(1, len(x)):
        x[i] = x[i - 1] + 2


@pytest.mark.parametrize(
    "function",
    [
        *(changes_a_list, changes_an_inner_list, changes_a_dict, changes_an_instance),
        *(advances_a_generator, adds_to_a_shared_row, updates_in_a_recursion),
        reads_the_last_turns_element,
    ],
)
def test_turns_that_would_meet_run_in_order_and_get_a_remark(function):
    check(function, np.arange(20_000.0), types=False)
    assert runs_alone(function, np.arange(20_000.0))


def test_turns_read_shared_containers_and_change_their_own():
    def reach(neighbours, weights, out):
        rows = [np.full(2, k) for k in range(len(out))]
        for i in prange(len(out)):
            queue, seen, views = [i], {i}, []
            while queue:
                for other in neighbours[queue.pop()]:
                    if other not in seen:
                        seen.add(other)
                        queue.append(other)
            for k in seen:
                views.append(weights[k % 2 :])
            out[i] = sum(len(view) for view in views) + rows[i][0]

    graph = [[k // 2, k // 3] for k in range(2000)]
    check_parallel(reach, (graph, np.ones(3), np.zeros(2000)))


def tail(row):
    return row[1:] if len(row) < 3 else tail(row[1:])


def test_turns_may_keep_references_to_shared_blocks():
    def share(n):
        table, prefix, total = np.ones(6, np.int64), "a" + str(n), 0
        for i in prange(n):
            ring = Node(i)
            ring.next = Node(1, ring)
            total += tail(table)[0] + int((prefix + str(i))[1:]) + ring.next.value
        return total, table

    check_parallel(share, 20_000, has_atomics=True)


def test_the_first_exception_reaches_the_caller():
    def fail(x):
        for i in prange(len(x)):
            row = np.ones(3)
            if x[i]:
                raise KeyError(i, row[0])

    def catch(x):
        try:
            for i in prange(len(x)):
                fail(x[i:])
        except LookupError:
            return 1
        return 0

    x = np.arange(3000) > 1234
    with pytest.raises(KeyError, match="1235, "):
        prelit.function(fail)(x)
    check(catch, x, x[:20])


def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1) % 1_000_000_000


def test_each_thread_knows_the_limit_of_its_stack():
    @prelit.function
    def recurse(n):
        total = 0
        for _ in prange(50):
            total += depth(n)
        return total

    assert recurse(2000) == 100_000
    with pytest.raises(RecursionError):
        recurse(10**9)


def add_rows(out, x):
    total = 0
    for j in prange(len(x)):
        out[j] += x[j]
        total += 1
    return total


def test_nested_loops():
    def nest(x):
        out, columns, total = np.zeros_like(x), np.zeros(x.shape[1]), 0
        for i in prange(len(x)):
            for j in prange(x.shape[1]):
                out[i, j] += x[i, j]
            total += add_rows(out[i], x[i]) + add_rows(columns, x[i])
        return out, columns, total

    check_parallel(nest, np.arange(90_000.0).reshape(9, -1), has_atomics=True)


def test_closures_and_other_ways_to_bind_a_name():
    def bind(x, scale):
        scaled, total = lambda value: value * scale + x[0], 0.0
        for i in prange(len(x)):

            def twice():
                return 2 * scaled(i)

            if (value := twice()) > 9:
                total += value
        return total

    check_parallel(bind, (np.ones(9000), 3))


def carries(x):
    last = 0
    for i in prange(len(x)):
        x[i], last = last, i


def keeps(x):
    for i in prange(len(x)):
        last = x[i]
    return last


def keeps_the_index(x):
    for i in prange(len(x)):
        x[i] = 0
    return i


def reads_a_total(x):
    total = 0
    for i in prange(len(x)):
        total += 1
        x[i] = total


def mixes(x):
    total = 0
    for i in prange(len(x)):
        total += x[i]
        total *= 2


def subtracts_itself(x):
    total = 0
    for i in prange(len(x)):
        total = x[i] - total


def joins_lists(x):
    found = [0]
    for i in prange(len(x)):
        found += [i]


def breaks(x):
    for i in prange(len(x)):
        while x[i]:
            break
        else:
            break


def returns(x):
    for i in prange(len(x)):
        return i


def handles(x):
    total = 0
    try:
        for i in prange(len(x)):
            total += 1 // i
    except ZeroDivisionError:
        return total


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (carries, "`last` is carried from one turn"),
        (keeps, "`last` is assigned in a loop over prange.., and used after it"),
        (keeps_the_index, "`i` is assigned"),
        (reads_a_total, "`total` is read here"),
        (mixes, "`total` in more than one way"),
        (subtracts_itself, "`total` is carried"),
        (joins_lists, "can combine numbers and arrays"),
        (breaks, "`break` cannot leave"),
        (returns, "`return` cannot leave"),
        (handles, "a handler may use it"),
    ],
)
def test_what_cannot_be_parallel_is_refused(function, problem):
    with pytest.raises(prelit.CompileError, match=f"(?s){problem}.*hint: "):
        prelit.function(function)(np.ones(3))


def assigns_under_a_flag(x, is_scaled):
    out = np.zeros((2, len(x)))
    for row in range(2):
        for i in prange(len(x)):
            if is_scaled:
                scale = 2 * x[i]
            for _ in range(1):
                value = x[i] + row
            for _ in range(2):
                if is_scaled:
                    value += scale
            out[row, i] = value
    return out


def changes_the_flag(x):
    for i in prange(len(x)):
        is_first = i == 0
        if is_first:
            first = x[i]
        is_first = True
        if is_first:
            x[i] = first


def test_a_variable_that_is_read_only_where_it_was_assigned_is_the_turns_own():
    x = np.arange(5.0)
    for is_scaled in (False, True):
        result = prelit.function(assigns_under_a_flag)(x, is_scaled)
        assert result.tolist() == assigns_under_a_flag(x, is_scaled).tolist()
    with pytest.raises(prelit.CompileError, match="`first` is carried"):
        prelit.function(changes_the_flag)(x)
