"""Values that may be None, ints that meet floats, and functions that are chosen at run time."""

import math

import numpy as np
import pytest

import prelit

from .as_python import check

X = np.array([3.0, -1.0, 4.0])


def find(x, wanted):
    for i in range(len(x)):
        if x[i] == wanted:
            return i


def test_a_result_may_be_none():
    check(find, (X, 4.0), (X, 5.0))
    check(lambda x, v: (find(x, v), find(x, v) is None, find(x, v) == 0), (X, 3.0), (X, 5.0))
    check(lambda x, v: find(x, v) + 1, (X, 4.0), (X, 5.0))
    check(lambda x, v: x[i] if (i := find(x, v)) is not None else None, (X, 4.0), (X, 5.0))
    check(lambda x, v: not find(x, v), (X, 3.0), (X, 4.0), (X, 5.0))


def test_a_variable_may_start_as_none():
    def function(x, limit):
        best, kept = None, None
        for value in x:
            if value < limit and (best is None or value > best):
                best, kept = value, np.full(2, value)
        return best, kept, kept.shape

    check(function, (X, 4.0), (X, 9.0), (X, -5.0))


def test_a_kernel_may_have_none_too(capsys):
    @prelit.kernel
    def kernel(out, x):
        i = find(x, prelit.global_index())
        out[prelit.global_index()] = -1 if i is None else i
        if prelit.global_index() == 4:
            print(i, find(x, 9.0))

    out = np.zeros(40, int)
    kernel(out, X, ndrange=40)
    assert out[:6].tolist() == [-1, -1, -1, 0, 2, -1] and capsys.readouterr().out == "2 None\n"
    assert kernel.compile(out, X, ndrange=40, target="cuda").binary


def test_an_integer_meets_a_float_only_if_it_keeps_its_value():
    def function(n, halves):
        return n / 2 if halves else n

    check(function, (np.int64(3), True), (np.int64(2**53), False), types=False)
    with pytest.raises(OverflowError, match="too large to become one exactly"):
        prelit.function(function)(np.int64(2**53 + 1), False)


def double(x):
    return 2 * x


def test_a_function_is_chosen_at_run_time():
    def function(x, n):
        chosen = None
        for k in range(n):
            chosen = (math.sqrt, double, lambda y: y + k)[k % 3]
        return chosen(x)

    check(function, *((4.0, n) for n in range(5)))
    check(lambda x, up: (max if up else min)(x, 1.0), (2.0, True), (2.0, False))


def test_a_test_for_none_narrows_the_type():
    def defaulted(x, v):
        size = find(x, v)
        if size is None:
            size = 1
        return np.full(shape=size, fill_value=size), np.zeros(find(x, v) or 3), type(size) is int

    def filtered(x):
        found = [find(x, v) for v in (3.0, 5.0, 4.0)]
        return [np.zeros(k) for k in found if k is not None and k >= 0]

    def reassigned(x, v):
        k = find(x, v)
        if k is not None and (k := find(x, 9.0)) != 7:
            return k
        return -1

    def walks(x, v):
        k, steps = find(x, v), 0
        while not (k is None or steps > 5):
            k, steps = find(x, x[k] - 1), steps + len(np.zeros(k))
        return k, steps

    for function in (defaulted, reassigned, walks):
        check(function, (X, 3.0), (X, 4.0), (X, 5.0))
    check(filtered, X)


def test_a_bound_of_a_slice_may_be_none():
    def function(x, a, b, c):
        start, stop, step = (None if k == 0 else k for k in (a, b, c))
        return x[start:stop:step], list(x)[start:stop:step], "abc"[start:stop:step], x[:stop]

    check(function, *((X, a, b, c) for a in (0, 1, -1) for b in (0, 2, -3) for c in (0, 2, -1)))


def test_none_goes_to_the_functions_that_accept_it():
    def function(x, v):
        k = find(x, v)
        key = None if k is None else abs
        return k in range(3), min(x, key=key), max(-4.0, 3.0, key=key)

    def indexes(x, v):
        try:
            return x[find(x, v)]
        except TypeError:
            return 0.0

    check(function, (X, 4.0), (X, 5.0))
    check(indexes, (X, 4.0), types=False)
    with pytest.raises(TypeError, match="this value is None"):
        prelit.function(indexes)(X, 5.0)


def test_a_variable_is_none_only_until_an_iteration_sets_it():
    def differences(out, x):
        last = None
        for k, value in enumerate(x):
            if k:
                out[k] = value - last + np.zeros(1)[0] * max(last, 0.0)
            last = value

    def kernel(out, x):
        last = None
        for k in range(3):
            if k:
                out[k] = x[k] - last
            last = x[k]

    check(differences, (np.zeros(3), X))
    out = np.zeros(3)
    prelit.kernel(kernel)(out, X, ndrange=1)
    assert out.tolist() == [0, -4, 5]


def depth(n):
    if n == 0:
        return None
    below = depth(n - 1)
    return 1 if n == 1 else below + 1


def test_a_use_of_none_raises_only_if_it_runs():
    def function(x, n, weights=None):
        if n == 1:
            return x[0] * weights[0]
        if n == 2:
            return float(len(weights))
        if n == 3:
            return weights(x)
        if n == 4:
            raise weights
        return sum(weights) if n == 5 else x[0]

    check(function, *((X, n) for n in range(6)))
    check(depth, 0, 3)
