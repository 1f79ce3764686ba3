"""Nested functions that assign to the variables around them."""

import numpy as np
import pytest

import prelit
from prelit.numba import njit, prange

from .as_python import check


def accumulates(values):
    count, total = 0, 0.0

    def add(x):
        nonlocal count, total
        count += 1
        total += x

    for x in values:
        add(x)
    return count, total


def changes_a_parameter(values):
    def drop():
        nonlocal values
        values = values[1:]
        return len(values)

    return drop(), drop(), values, [values for values in range(len(values))]


def twice(action):
    action()
    action()


def passes_through_other_functions(values):
    n = len(values)

    def middle(step=n):
        def double():
            nonlocal n
            n = 2 * n + step

        def hides(n):
            return n + 100

        twice(double)
        return hides(1)

    return middle(), (lambda: n)(), n


def keeps_what_it_assigned_before_raising(values):
    last = -1

    def scan():
        nonlocal last
        for last, x in enumerate(values):
            if x < 0:
                raise ValueError("negative")

    try:
        scan()
    except ValueError:
        return last
    return -last


def may_stay_unbound(values):
    def find():
        nonlocal found
        for x in values:
            if x > 2:
                found = x

    if len(values) > 5:
        found = values[0]
    find()
    return found


def counts_in_recursion_and_generators(values):
    calls = 0

    def depth(n):
        nonlocal calls
        calls += 1
        return 0 if n == 0 else depth(n - 1) + depth(n - 1)

    def numbers():
        nonlocal calls
        for _ in values:
            calls += 10
            yield calls

    return depth(3), list(numbers()), calls


def starts_as_none(values):
    best = None

    def offer(x):
        nonlocal best
        if best is None or x > best:
            best = x

    for x in values:
        offer(x)
    return best


@pytest.mark.parametrize(
    "function",
    [
        accumulates,
        changes_a_parameter,
        passes_through_other_functions,
        keeps_what_it_assigned_before_raising,
        may_stay_unbound,
        counts_in_recursion_and_generators,
        starts_as_none,
    ],
)
def test_it_gives_pythons_answer(function):
    values = np.array([1.5, 4.0, -2.0, 3.0])
    check(function, values, values[:1], types=function is not accumulates)
    np.testing.assert_equal(njit(function)(values), function(values))


def test_each_variable_keeps_its_own_type():
    assert repr(njit(accumulates)(np.ones(2))) == "(2, 2.0)"


def test_turns_of_a_parallel_loop_lose_no_update():
    @njit(parallel=True)
    def count(n):
        total = 0

        def add():
            nonlocal total
            total += 2

        for _ in prange(n):
            add()
            total += 1
        return total

    assert count(100_000) == 300_000


def test_a_variable_of_python_is_refused():
    count = 0

    def increment():
        nonlocal count
        count += 1

    with pytest.raises(prelit.CompileError, match="assigning to an outer variable"):
        prelit.function(increment)()
