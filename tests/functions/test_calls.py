"""Calls that stay calls: recursion, the inliner's choices, and each function's own options."""

import _thread
import re
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import prelit

from .as_python import check

X = np.arange(10.0)


def functions_in(function, *arguments):
    """How many functions the code has, the entry and the runtime's two included."""
    text = prelit.function(function).compile(*arguments).code("llvm")
    return len(re.findall(r"^define .*@(?:kernel|function)\(", text, re.MULTILINE))


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def halve(n):
    """Its result is first found to be an int, and then a float."""
    if n > 0:
        return halve(n - 1) / 2 + 1
    return 1


def ackermann(m, n):
    if m == 0:
        return n + 1
    return ackermann(m - 1, 1) if n == 0 else ackermann(m - 1, ackermann(m, n - 1))


def quicksort(a, low, high):
    if low < high:
        pivot, i = a[high], low
        for j in range(low, high):
            if a[j] < pivot:
                a[i], a[j] = a[j], a[i]
                i += 1
        a[i], a[high] = a[high], a[i]
        quicksort(a, low, i - 1)
        quicksort(a, i + 1, high)


def extremes(a):
    if len(a) == 1:
        return a[0], a[0]
    (low, high), (other_low, other_high) = extremes(a[: len(a) // 2]), extremes(a[len(a) // 2 :])
    return min(low, other_low), max(high, other_high)


def test_recursion():
    check(fibonacci, 0, 1, 20)
    check(lambda: fibonacci(25))
    check(is_even, 0, 7, 100)
    check(halve, 0, 1, 5, types=False)
    check(ackermann, (2, 3), (3, 3))
    shuffled = np.random.default_rng(0).random(200)
    check(lambda a: quicksort(a, 0, len(a) - 1), shuffled)
    check(extremes, shuffled, shuffled[::3])


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def total_of(values):
    return values[0] + total_of(values[1:]) if values else 0


def test_recursion_may_still_end_at_compile_time():
    check(lambda: (10, 11, 12, 13, 14, 15, 16.5)[: factorial(3)])
    check(lambda x: total_of((x, 2.5, 3)), 1)


def endless(n):
    return endless(n + 1) + 1


def ping(n):
    return pong(n + 1) if n >= 0 else 0


def pong(n):
    return ping(n) * 2


@pytest.mark.parametrize("function", [endless, ping])
@pytest.mark.parametrize("stack_bytes", [None, 128 << 10, 4 << 20])
def test_endless_recursion_raises_on_any_thread(function, stack_bytes):
    compiled, errors = prelit.function(function), []

    def run():
        with pytest.raises(RecursionError) as error:
            compiled(0)
        errors.append(error.value)

    run()
    if stack_bytes:
        before = threading.stack_size(stack_bytes)
        try:
            (thread := threading.Thread(target=run)).start()
        finally:
            threading.stack_size(before)
        thread.join()
    assert len(errors) == 1 + bool(stack_bytes)
    (trace,) = errors[-1].__notes__
    assert f"in {function.__name__}" in trace and trace.count("\n") < 400


def spin(n):
    scratch = np.zeros(3)
    try:
        return 0 if n == 0 else spin(n - 1) + spin(n - 1) + len(scratch)
    except BaseException:
        return 0


def test_an_interrupt_stops_calls_without_loops_and_no_handler_holds_it_up():
    compiled = prelit.function(spin)
    assert compiled(2) == 9
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        compiled(200)


def layered(layers, width):
    """Each function calls all those of the layer below, so inlining them all would never end."""
    lines = ["def f0_0(x, k):\n    return x[k % len(x)] + k"]
    below = ["f0_0"]
    for layer in range(1, layers):
        names = [f"f{layer}_{n}" for n in range(width)]
        for n, name in enumerate(names):
            calls = " + ".join(f"{callee}(x, k + {n + 1})" for callee in below)
            lines.append(f"def {name}(x, k):\n    return {calls} if k % {layer + 1} else x[{n}]")
        below = names
    return "\n".join([*lines, f"def top(x):\n    return {below[0]}(x, 1)\n"])


def test_the_code_grows_with_the_functions_and_not_with_the_calls(tmp_path):
    (path := tmp_path / "layers.py").write_text(layered(9, 3))
    module = SimpleNamespace()
    exec(compile(path.read_text(), path, "exec"), vars(module))
    before = len(prelit.events())
    check(module.top, X)
    inferred = [each for each in prelit.events()[before:] if each.kind == "inferred"]
    assert len(inferred) < 3 * 26


def large(x, k):
    total = 0.0
    for i in range(len(x)):
        for j in range(i):
            total += x[i] * x[j - k] + x[i - j] / (1 + x[j]) + x[(i + j) % len(x)]
    for i in range(len(x)):
        for j in range(i):
            total -= x[i] * x[j - k] + x[i - j] / (2 + x[j]) + x[(i * j) % len(x)]
    return total


def small(x):
    return x * x + 1


def test_a_small_function_is_inlined_and_a_large_one_is_compiled_once():
    def with_small(x):
        return sum(small(v) + small(v + 1) for v in x)

    def with_large(x):
        return large(x, 1) + large(x, 2) + large(x, 3) + large(x, 4) + large(x, len(x))

    assert functions_in(with_small, X) == 1
    assert functions_in(with_large, X) == 1 + 2 + 3  # for constants and for data
    check(with_large, X)


def test_a_failure_shows_each_compiled_frame():
    def outer(x, k):
        return middle(x, k) + large(x, 1) + large(x, 2) + large(x, 3)

    def middle(x, k):
        return large(x, k) + large(x, -k)

    error = check(outer, (X, 50))
    assert re.findall(r"in (\w+)\n", error.__notes__[0]) == ["outer", "middle", "large"]
    assert str(error) == "index -50 is out of bounds for axis 0 of `x`, whose shape is (10,)"


TABLE = np.arange(5)


def count_down(n):
    if n:
        print(n, TABLE[n])
        count_down(n - 1)


def test_a_callee_reads_captured_arrays_and_prints(capsys):
    prelit.function(count_down)(2)
    assert capsys.readouterr().out == "2 2\n1 1\n"


def clear(a, n):
    if n:
        a[n] = 0
        clear(a, n - 1)


def test_a_callee_that_writes_a_read_only_array_is_refused():
    frozen = X.copy()
    frozen.flags.writeable = False
    assert prelit.function(extremes)(frozen) == (0, 9)
    with pytest.raises(ValueError, match="read-only"):
        prelit.function(clear)(frozen, 3)


def test_options_belong_to_each_function():
    @prelit.function(fastmath=True, boundscheck=False)
    def loose(x, i):
        return plain(x, i) * 3.0

    @prelit.function
    def strict(x, i):
        return plain(x, i) * 5.0

    def plain(x, i):
        return x[i] + 7.0

    def both(x, i):
        return loose(x, i) / strict(x, i + 1)

    for options in ({}, {"fastmath": True, "boundscheck": False}):
        typed = prelit.function(both, **options).compile(X, 1).code("typed")
        assert typed.count("add [fast]") == typed.count("multiply [fast]") == 1
        assert typed.count("wrap_index") == 2 * typed.count("wrap_index [IndexError]") == 2
        assert ("divide [fast]" in typed) == bool(options)
        with pytest.raises(IndexError):
            prelit.function(both, **options)(X, 9)


def test_a_work_item_may_recurse():
    def visit(counts, node):
        counts[node % 3] += 1
        return 1 + visit(counts, node // 2) if node else 1

    @prelit.kernel
    def kernel(depths, counts):
        i = prelit.global_index()
        depths[i] = visit(counts, i)

    depths, counts = np.zeros(5000, int), np.zeros(3, int)
    kernel(depths, counts, ndrange=len(depths))
    expected = np.zeros(3, int)
    assert depths.tolist() == [visit(expected, i) for i in range(len(depths))]
    assert counts.tolist() == expected.tolist()
    with pytest.raises(prelit.CompileError, match="`visit` calls itself, and on cuda"):
        kernel.compile(depths, counts, ndrange=1, target="cuda")


def test_a_nested_function_may_call_itself():
    def subsets(n):
        found, chosen = [], []

        def visit(k):
            if k == n:
                found.append(chosen.copy())
                return
            visit(k + 1)
            chosen.append(k)
            visit(k + 1)
            chosen.pop()

        visit(0)
        return found

    def parity(n):
        def is_even(k):
            return answer if k == 0 else is_even(k - 2) if k > 9 else is_odd(k - 1)

        def is_odd(k):
            return -answer if k == 0 else sum(is_even(k - 1) for _ in range(1))

        def down(k):
            if k:
                yield is_odd(k)
                yield from down(k - 1)

        answer = n + 1
        return is_even(n), list(down(n))

    def late(n):
        def power(k):
            return base * power(k - 1) if k else 1

        base = 2
        first = power(n)
        base = 3
        return first, power(n)

    for function in (subsets, parity, late):
        check(function, 0, 3, 12)


def test_a_nested_function_may_have_decorators():
    def plus(amount):
        return lambda function: lambda x: function(x) + amount

    def times(factor):
        return lambda function: lambda x: function(x) * factor

    def run(n):
        factor = 2 if n else 3

        @plus(n)
        @times(factor)
        def square(x):
            return x * x

        return square(5)

    assert prelit.function(run)(7) == run(7) == 57
