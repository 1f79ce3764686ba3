"""Generator functions and expressions."""

import numpy as np
import pytest

import prelit

from .as_python import check

X = np.array([3.0, -1.0, 4.0, 1.5])


def countdown(n):
    while n > 0:
        yield n
        n -= 1


def windows(x, width):
    for start in range(len(x) - width + 1):
        window = x[start : start + width].copy()
        yield window
        window[0] = 0
        yield window[::-1]


def subsets(n):
    """Each as the bits of an int."""
    if n == 0:
        yield 0
        return
    yield from subsets(n - 1)
    for rest in subsets(n - 1):
        yield rest | 1 << (n - 1)


def mixed(n):
    yield 1
    if n:
        yield n / 2
    yield None


def silent():
    return
    yield


def test_a_generator_is_iterated_and_reduced():
    check(lambda n: (sum(countdown(n)), max(countdown(n + 1)), any(silent())), 0, 5)
    check(lambda x, n: sum(w[0] * k for k, w in enumerate(windows(x, n), 1)), (X, 2), (X, 4))
    check(lambda n: sum(k * bits for k, bits in enumerate(subsets(n))), 0, 1, 6)
    check(lambda n: sum(v for v in mixed(n) if v is not None), 0, 3, types=False)


def test_a_generator_goes_on_where_it_stopped():
    def function(x, n):
        numbers, total = countdown(n), 0.0
        for value, number in zip(x, numbers):
            total += value * number
        first = next(numbers, -1)
        a, b = countdown(n - 3)
        return total, first, a, b, sum(numbers), next(numbers, None), next(numbers)

    check(function, (X, 5), (X, 4), (X, 6))
    check(lambda x: (next(values := iter(x)), next(values), sum(values)), X)


def test_a_generator_that_is_dropped_or_fails_frees_what_it_holds():
    def function(x, n):
        total = 0.0
        pending = windows(x, 2)
        try:
            for window in pending:
                total += window[n]
                if total > 2:
                    break
        except IndexError:
            total = -1.0
        return total, next(pending)

    def failing(x, n):
        kept = x.copy()
        yield kept[0]
        yield kept[n]

    check(function, (X, 0), (X, 5), types=False)
    check(lambda x, n: sum(failing(x, n)), (X, 1), (X, 9))


def test_a_generator_catches_across_its_yields():
    def safely(x, n):
        for k in range(n):
            try:
                yield x[k]
                yield x[k + 2]
            except IndexError:
                yield -float(k)

    check(lambda x, n: sum(k * v for k, v in enumerate(safely(x, n))), (X, 6))


def test_a_generator_expression_is_a_value():
    def function(x, scale):
        scaled = (scale * v for v in x if v > 0)
        return next(scaled), sum(a * b for a, b in zip(scaled, x)), sum(scaled) == 0

    check(function, (X, 2.0), types=False)


def test_what_would_differ_from_python_is_refused():
    def rebinds(x):
        scale = 1
        scaled = (scale * v for v in x)
        scale = 2
        return sum(scaled)

    with pytest.raises(prelit.CompileError, match="`scale` may change"):
        prelit.function(rebinds)(X)


def test_next_refuses_to_lose_a_generators_result():
    def returns(x):
        yield x[0]
        return 5

    with pytest.raises(prelit.CompileError, match=r"the value that returns\(\) returns"):
        prelit.function(lambda x: next(returns(x)))(X)


def test_stop_iteration_cannot_leave_a_generator():
    def pairs(numbers):
        while True:
            yield next(numbers), next(numbers)

    def function(n):
        numbers = countdown(n)
        try:
            return sum(next(numbers) for _ in range(3))
        except StopIteration:
            return -1

    def eager(n):
        numbers = countdown(n)
        return [next(numbers) for _ in range(3)]

    assert type(check(lambda n: list(pairs(countdown(n))), 3).__cause__) is StopIteration
    check(function, 3, 2)
    check(eager, 3, 2)


def leaves(n):
    yield n
    if n > 0:
        yield next(leaves(n - 1), 0) + sum(k for k in leaves(n - 1))


def test_a_recursive_generator_is_resumed_by_other_functions():
    check(lambda n: list(leaves(n)), 0, 4)


def test_generators_meet_whatever_constants_they_were_given():
    def function(n):
        stack = [countdown(2)]
        stack.append(countdown(n))
        chosen = countdown(5) if n > 2 else countdown(n)
        return [list(each) for each in stack], 4 in chosen, list(chosen)

    check(function, 1, 3)


def cleans_up(x, n):
    for k in range(2):
        try:
            yield x[k]
            yield x[n]
        finally:
            x[k] = 0


def catches_all(x, n):
    try:
        yield x[n]
    except BaseException:
        x[0] = 0


@pytest.mark.parametrize("generator", [cleans_up, catches_all])
def test_a_generator_may_wait_inside_a_try_if_it_is_finished(generator):
    def in_parallel(x):
        for k in prelit.prange(len(x)):
            x[k] = next(generator(np.ones(3), 2))

    def in_kernel(x):
        x[prelit.global_index()] = next(generator(np.ones(3), 2))

    check(lambda x, n: list(generator(x, n)), (X, 0), (X, 2), (X, 9))
    for call in (
        lambda: prelit.function(lambda x: next(generator(x, 2)))(X.copy()),
        lambda: prelit.function(in_parallel)(np.zeros(10_000)),
        lambda: prelit.kernel(in_kernel)(X.copy(), ndrange=4),
    ):
        with pytest.raises(RuntimeError, match="left unfinished"):
            call()
