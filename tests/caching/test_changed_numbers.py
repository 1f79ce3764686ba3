"""A captured number that has changed goes as data, which only the count of compiles shows."""

import math
import types
import warnings

import numpy as np
import pytest

import prelit
from prelit.dispatch.call import choose_backend
from prelit_test_support.scratch_projects import Project, compiled, free, loaded, recompiled

X, X32, BYTES = (
    np.arange(1.0, 9.0) / 7,
    np.arange(1, 9, dtype=np.float32) / 7,
    np.full(3, 200, "u1"),
)
FLOATS = [0.3, 1.7, 2.0, -1.0, 0.5, -0.0, 0.0, 1e300, math.inf, math.nan]
INTS = [3, 1, 2, 0, -1, 5, 64, 300, 2**31 - 1]
HUGE = [2**31, 2**62, -(2**63), 2**63, 2**70]
NARROW = [np.float32(x) for x in (0.1, 2, -3, 0.7)]
N = None


def half(x):
    return x / 2


def scaled(x):
    return x * N


def total_up_to():
    total = 0
    for k in range(N):
        total += X[k % 8]
        if k > 9:
            break
    return total


def same_types_in_both_arms():
    y = X[0]
    if N > 1:
        y += X[1]
    elif N < 0:
        return -y
    return y


def early_break():
    total = 0
    for x in X32:
        if N > 1:
            break
        total += x
    return total


def sometimes_bound():
    if N > 1:
        y = 1
    return y


def early_return():
    if N > 1:
        return 1
    return 2.5


def untypable_arm():
    return X.nonsense if N < 0 else X[0]


def unrolled():
    total = 0
    for k in prelit.unroll(range(N % 7)):
        total += k
    return total


def unpacked():
    a, b = range(N % 5)
    return a + b


def scratch():
    return len(prelit.private_array(N % 9 - 2, np.int8))


def last_of(a):
    a = a[:N]
    return len(a)


AS_DATA = {
    "float": (lambda: X[1] * N + half(N) - 0.5 * N, FLOATS),
    "weak beside float32": (lambda: X32[2] * (N * 0.1) + N, FLOATS),
    "in a helper": (lambda: scaled(X32[1]), FLOATS),
    "float power": (lambda: (X[2] ** N, X32[2] ** N, N**2, 3**N), FLOATS),
    "float to an int's power": (lambda: (X[2] ** N, X32[4] ** N), INTS),
    "functions": (lambda: (math.exp(N), np.sin(np.float32(N)), max(N, 0.5), N // 0.3), FLOATS),
    "float to int": (lambda: int(N), FLOATS),
    "float branch": (same_types_in_both_arms, FLOATS),
    "float32": (lambda: N * 3 + 0.1, NARROW),
    "complex": (lambda: X[1] * N + N * N, [1j, 2.5 + 1j, -0.5j, 3 + 0j]),
    "uint8": (lambda: N + BYTES[0], [np.uint8(n) for n in (1, 100, 255, 0)]),
    "int": (lambda: (N + 1, N * N, -N, N % 7, N // 2, abs(N), N & 255, N / 3, N < 2.5), INTS),
    "divisor": (lambda: 7 // N, INTS),
    "narrowed int": (lambda: BYTES[0] + N, INTS),
    "extremes": (lambda: (min(BYTES[0], N), max(N, 2)), INTS),
    "index": (lambda: X[N - 1], INTS),
    "slice": (lambda: last_of(X), INTS),
    "range": (total_up_to, INTS),
    "step": (lambda: sum(k for k in range(0, 9, N)), INTS),
    "int branch": (same_types_in_both_arms, INTS),
    "text": (lambda: f"{N:5}", INTS),
}
AS_CONSTANT = {
    "tuple index": (lambda: (1, 2.5, np.int8(3))[N], INTS),
    "tuple index through a helper": (lambda: (1, 2.5)[scaled(1) % 2], INTS),
    "chosen tuple index": (lambda: (1, 2.5)[0 if N > 1 else 1], FLOATS),
    "tuple slice": (lambda: (1, 2, 3)[:N], INTS),
    "unrolling": (unrolled, INTS),
    "unpacking": (unpacked, INTS),
    "size": (scratch, INTS),
    "negative power": (lambda: 2**N, INTS[:-1]),
    "large power": (lambda: N**20 % 1000, INTS),
    "mask": (lambda: ((1 << N) - 1) & 0xFF00, INTS[:-1]),
    "wide product": (lambda: N * N * N % 1001, INTS),
    "beside a large int": (lambda: (N + 2**70) % 1001, INTS),
    "large ints": (lambda: (N * 4) % 1001, INTS[:3] + HUGE),
    "large choice": (lambda: (2**70 if N > 1 else 5) % 1001, INTS),
    "wrapping modulus": (lambda: (len(X) * 2**30 + int(X[6])) * 2**40 % N, [4, 8, 2**20, 7, 16]),
    "wrapping shift": (lambda: ((int(X[6]) + 2**40) * 2**40 + 999 >> N) & 255, [1, 2, 3, 60, 4]),
    "digits": (lambda: round(X32[3] * 1000, N), INTS[:-2]),
    "arms of two types": (lambda: X32[1] if N > 1 else X[1], FLOATS),
    "short circuit": (lambda: X[1] if (len(X) > 0) & (N > 1) else X32[1], INTS),
    "or": (lambda: N or 0.5, INTS),
    "break": (early_break, FLOATS),
    "unbound": (sometimes_bound, FLOATS),
    "return": (early_return, INTS),
    "untypable arm": (untypable_arm, FLOATS),
    "changing class": (lambda: X32[1] * N, [1, 2, 0.5, 1.5, np.float64(3), True, 7]),
}


def outcome(function):
    try:
        return repr(function())
    except Exception as error:
        return type(error), str(error)


def as_constant(function, monkeypatch):
    """What a process in which the number has never changed gives."""
    cpu = type(prelit.backend("cpu"))()
    with monkeypatch.context() as patch:
        patch.setattr(type(cpu._code), "_stored", lambda *_: ())
        return outcome(lambda: prelit.function(function)(backend=cpu))


@pytest.mark.parametrize("name", [*AS_DATA, *AS_CONSTANT])
def test_results_types_and_errors_are_those_of_a_constant(name, monkeypatch):
    body, values = (AS_DATA | AS_CONSTANT)[name]
    function, found, before = prelit.function(body), [], prelit.stats().compiled
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for value in values:
            monkeypatch.setitem(globals(), "N", value)
            found.append(outcome(function))
        if name in AS_DATA:
            assert prelit.stats().compiled - before <= 2
        for value, result in zip(values, found, strict=True):
            monkeypatch.setitem(globals(), "N", value)
            assert result == as_constant(body, monkeypatch), value


def test_cells_attributes_and_items_go_as_data_and_stay_in_native_code(monkeypatch):
    step, settings, table = 0, types.SimpleNamespace(), {}

    @prelit.kernel
    def advance(out):
        out[0] = step + settings.rate + table["shift"] + N[1]

    slow, out, before = [], np.zeros(1), prelit.stats().compiled
    monkeypatch.setattr(
        "prelit.decorators.choose_backend", lambda x: slow.append(x) or choose_backend(x)
    )
    for step in range(20):
        settings.rate, table["shift"] = step / 2, np.int16(step)
        monkeypatch.setitem(globals(), "N", (1, step / 4))
        advance(out, ndrange=1)
        assert out[0] == 2.75 * step
    assert (prelit.stats().compiled - before, len(slow)) == (2, 2)


def test_number_that_must_be_constant_leaves_the_others_as_data():
    position = rate = 0
    pick = prelit.function(lambda: (1, 2.5)[position] * rate)
    before = prelit.stats().compiled
    for rate in range(2, 12):
        position = rate % 2
        assert repr(pick()) == repr((1, 2.5)[position] * rate)
    assert prelit.stats().compiled - before == 3


def test_val_and_each_kernel_of_a_factory_keep_their_constants():
    def make(n):
        def helper():
            return n

        return prelit.function(lambda: n + helper())

    same, before = prelit.function(lambda n: n - 1), prelit.stats().compiled
    assert [(make(n)(), same(prelit.Val(n))) for n in range(4)] == [
        (2 * n, n - 1) for n in range(4)
    ]
    assert prelit.stats().compiled - before == 8


def test_array_that_only_a_dead_arm_writes_may_be_read_only():
    level, data = 0, np.zeros(1)

    @prelit.function
    def mark(a):
        if level > 0:
            a[0] = level

    for level in (1, 2, 3):
        mark(data)
    data.flags.writeable = False
    for level in (0, -1):
        mark(data)
    level = 4
    with pytest.raises(ValueError, match="read-only"):
        mark(data)
    assert data[0] == 3


def test_collision_that_a_value_brings_about_is_refused():
    distance, a = 0, np.zeros(400)

    @prelit.kernel
    def spread(a):
        i = prelit.global_index()
        a[i + distance] = a[i] + 1

    for distance in (100, 200):
        spread(a, ndrange=8)
    distance = 1
    with pytest.raises(prelit.CompileError, match=r"a\[i \+ distance\]"):
        spread(a, ndrange=8)


def test_offsets_and_branches_that_bring_no_collision_go_as_data():
    shift, out, last, counts = 0, np.zeros(8), np.zeros(1), np.zeros(2, int)

    @prelit.kernel
    def rotate(out, last):
        i = prelit.global_index()
        if shift > 2:
            out[i] = X[(i + shift) % len(X)]
            last[0] = shift
        counts[(i + shift) % 2] += 1

    before = prelit.stats().compiled
    for shift in range(9):
        rotate(out, last, ndrange=8)
        assert out.tolist() == (np.roll(X, -shift) * (shift > 2)).tolist()
    assert (prelit.stats().compiled - before, last[0], *counts) == (2, 8, 36, 36)


def test_next_process_finds_the_code_for_any_value(tmp_path):
    project = Project(tmp_path)
    project.write(
        main="""
        def make():
            count = 0

            @prelit.function
            def k():
                return RATE * count

            def run(rate, n):
                global RATE
                nonlocal count
                RATE, count = rate, n
                return k()

            return run

        run = make()
        """
    )
    with project.start() as process:
        assert process("from main import run; run(0.5, 1)") == compiled(0.5)
        assert process("run(1.5, 2)")[:2] == recompiled(3.0)[:2]
        assert process("run(2.5, 4), run(0.5, 1)") == free([10.0, 0.5])
    program = "from main import run; [run(n / 2, n) for n in (7, 8, 9)]"
    assert project.run(program, PRELIT_COMPILE="never") == loaded([24.5, 32.0, 40.5])
