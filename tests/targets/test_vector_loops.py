"""A sequential loop whose turns run in lanes gives what Python gives, errors included."""

import itertools

import numpy as np
import pytest

import prelit
from prelit.numba import njit, types
from prelit_cpu import CPUBackend, runnable_machines

LENGTHS = 0, 3, 5, 15, 16, 17, 21, 47, 100


def add_scaled(y, x):
    for i in range(len(y)):
        y[i] += 3 * x[i]


def clamped(y, x):
    for i in range(len(y)):
        y[i] = x[max(i - 2, 0)] - x[min(i + 1, len(y) - 1)] + x[i - 1]


def by_first(y, x):
    """`x[5]` is read at each turn, and may be written by one."""
    for i in range(6, len(y)):
        y[i - 3] = x[5] + x[i]


def now_and_then(y, x):
    for i in range(len(y)):
        if x[i] % 3 == 0:
            continue
        y[i] = x[i] // 2 + (i < len(y))


def totals(y, x):
    count, total, least, most = 5, np.int8(1), np.int32(60), np.int32(-1)
    for i in range(len(y)):
        if x[i] > 30:
            count += 2
            y[i] = i
        total -= np.int8(x[i] % 2)
        least, most = min(least, x[i]), max(x[i], most)
    return count, total, least, most


def checked_totals(y, x):
    narrow, wide = 0, 2**40
    for i in range(len(y)):
        narrow += x[i]
        if x[i] > 30:
            wide -= int(x[i]) << 20
    return int(narrow), wide


def flags_and_bits(y, x):
    has_seven, all_small, parity, common = np.False_, np.True_, np.int32(5), np.int32(-1)
    for i in range(len(y)):
        has_seven |= x[i] == 7
        all_small &= y[i] < 98
        parity ^= x[i]
        common &= y[i] | 61
    return has_seven, all_small, parity, common


def backwards(y, x):
    for i in range(len(y) - 1, 0, -1):
        y[i] = x[i] - 2 * x[i - 1]


def reads_before_and_after(y, x):
    for i in range(len(y)):
        y[i] = x[i]
        y[i] += x[i]


def mirrored(y, x):
    for i in range(len(y)):
        y[i] += x[len(x) - 1 - i]


def backwards_now_and_then(y, x):
    for i in range(len(y)):
        if x[i] % 3 == 0:
            y[len(y) - 1 - i] = x[i] + 1


def by_while(y, x):
    i = 2
    while i < len(y):
        y[i] = x[i] * 2
        i += 1
    return i


def into_an_element(y, x):
    """`x[3]` is read at each turn, and may be that element."""
    count = 0
    for i in range(4, len(x)):
        y[2] += x[i] % 5 + x[3] % 2
        count += x[i] % 2
    return count


def extremes_by_branches(y, x):
    least, most = np.int32(60), np.int32(-1)
    for value in x:
        if value < least:
            least = value
        if value >= most:
            most = value
    return least, most


def running_total(y, x):
    total = np.int32(0)
    for i in range(len(y)):
        total += x[i]
        y[i] = total


def total_that_resets(y, x):
    total = 0
    for value in x:
        total = 0 if value % 7 == 0 else total + value
    return total


def total_that_resets_in_a_branch(y, x):
    total = 0
    for i in range(len(y)):
        if x[i] % 7 == 0:
            total = y[i]
    return total


def mixed_total(y, x):
    total = 0
    for value in x:
        total = max(total - 9, value)
    return total


def swapped_totals(y, x):
    first, second = 1, 2
    for value in x:
        first, second = second + value, first + 1
    return first, second


def float_total(y, x):
    total = np.float32(0)
    for value in x:
        total += np.float32(value) / 7
    return total


IN_LANES = (
    *(add_scaled, clamped, by_first, now_and_then, totals, checked_totals, flags_and_bits),
    *(into_an_element, extremes_by_branches),
    *(backwards, reads_before_and_after, mirrored, backwards_now_and_then, by_while),
)
IN_ORDER = (
    *(running_total, total_that_resets, total_that_resets_in_a_branch, mixed_total),
    *(swapped_totals, float_total),
)


def numbers(count, dtype=np.int32):
    return np.random.default_rng(count).integers(1, 99, count).astype(dtype)


def has_lanes(compiled):
    return " x i32>" in compiled.code("llvm")


@pytest.mark.parametrize("function", IN_LANES + IN_ORDER, ids=lambda function: function.__name__)
def test_results_whatever_the_length_and_the_overlap(function):
    compiled = prelit.function(function)
    assert has_lanes(compiled.compile(numbers(1), numbers(1))) == (function in IN_LANES)
    for length in LENGTHS:
        for gap in (-100, -16, -15, -1, 0, 1, 15, 16, 100):
            outcomes = []
            for run in function, compiled:
                memory = numbers(300)
                with np.errstate(over="ignore"):
                    result = run(memory[100:][:length], memory[100 + gap :][:length])
                outcomes.append((result, memory.tolist()))
            assert outcomes[0] == outcomes[1], (length, gap)


@pytest.mark.parametrize("machine", runnable_machines())
def test_a_long_loop_on_each_machine(machine):
    (y, expected), x = np.zeros((2, 50_001), np.int32), numbers(50_001)
    with np.errstate(over="ignore"):
        assert prelit.function(totals)(y, x, backend=CPUBackend(machine)) == totals(expected, x)
    np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.uint32])
def test_a_sum_in_lanes_raises_exactly_if_it_would_in_order(dtype):
    @prelit.function
    def total(x, start):
        for value in x:
            start += value
        return start

    limits, x = np.iinfo(dtype), np.zeros(100_000, dtype)
    x[70_000:70_003] = 100
    assert f" x i{limits.bits}>" in total.compile(x, 0).code("llvm")
    assert (total(x, 0), total(x, limits.max - 300)) == (300, limits.max)
    if limits.min:  # the whole sum fits, but not each on the way to it
        x[70_003] = -300
        assert total(-x, limits.min + 300) == limits.min + 300
        with pytest.raises(OverflowError):
            total(-x, limits.min + 299)
    with pytest.raises(OverflowError):
        total(x, limits.max - 299)


@pytest.mark.skipif("x86-64-v4" not in runnable_machines(), reason="it needs AVX-512")
def test_the_last_iterations_run_under_a_mask_where_masks_are_free():
    compiled, x = prelit.function(add_scaled), numbers(27)
    assert "llvm.masked.store" in compiled.compile(x, x).code("llvm")
    memory = np.zeros(40, np.int32)
    compiled(memory[:27], x)
    np.testing.assert_array_equal(memory, np.append(3 * x, np.zeros(13)))


@pytest.mark.parametrize("failing", [0, 5, 16, 40_001, 49_999])
def test_a_failing_check_in_lanes_leaves_every_earlier_store_and_no_later_one(failing):
    @prelit.function
    def quantise(y, x):
        for i in range(len(y)):
            y[i] += 1 if x[i] == 7 else x[i]

    @prelit.function
    def store_first(y, x):
        for i in range(len(y)):
            x[i] += 1
            y[i] = x[i] - 1

    for function in quantise, store_first:
        y, x = np.zeros(50_000, np.uint8), np.full(50_000, 2.5, np.float32)
        assert (" x i8>" in function.compile(y, x).code("llvm")) == (function is quantise)
        x[failing] = 256
        with pytest.raises(OverflowError, match=r"float 256\.0"):
            function(y, x)
        assert y.tolist() == [2] * failing + [0] * (len(y) - failing)


def test_elements_of_two_sizes_may_overlap():
    def widen(y, x):
        for i in range(len(y)):
            y[i] = x[i]

    for start in (0, 8, 300, 799, 800):
        results = [numbers(1000, np.uint8) for _ in range(2)]
        for run, memory in zip((widen, prelit.function(widen)), results, strict=True):
            run(memory[:800].view(np.int64), memory[start:])
        np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(("count", "in_lanes"), [(23, True), (24, False)])
def test_a_loop_may_write_only_so_many_arrays_in_lanes(count, in_lanes):
    @prelit.function
    def fill(rows):
        for i in range(len(rows[0])):
            for number in prelit.unroll(range(len(rows))):
                rows[number][i] = number

    y = np.zeros((count, 40), np.int32)
    fill(tuple(y))
    np.testing.assert_array_equal(y, np.indices(y.shape)[0])
    compiled = fill.compile(tuple(y))
    # LLVM takes many seconds over these overlap tests, unless they are frozen.
    assert (has_lanes(compiled), "freeze i1" in compiled.code("llvm")) == (in_lanes, in_lanes)


def test_every_turn_before_an_error_is_made_and_none_after():
    y, x = np.zeros(100, np.int32), numbers(70)
    with pytest.raises(IndexError, match="70"):
        prelit.function(add_scaled)(y, x)
    np.testing.assert_array_equal(y, np.append(3 * x, np.zeros(30)))


def test_fastmath_lets_floats_be_summed_in_lanes():
    compiled, x = prelit.function(fastmath=True)(float_total), numbers(1000)
    assert has_lanes(compiled.compile(x, x))
    assert compiled(x, x) == pytest.approx(x.sum() / 7, rel=1e-5)


def test_fastmath_leaves_a_float16_that_is_only_carried_along():
    @prelit.function(fastmath=True)
    def copy(y, x, scale):
        for i in range(len(y)):
            scale = np.float16(scale)
            y[i] = x[i]
        return scale

    y, x = np.zeros(100, np.int32), numbers(100)
    assert copy(y, x, np.float16(1.5)) == 1.5
    np.testing.assert_array_equal(y, x)


@pytest.mark.parametrize("workgroup", [1, None])
def test_a_kernels_items_may_each_run_their_row_in_lanes(workgroup):
    @prelit.kernel
    def add_rows(y, x):
        add_scaled(y[prelit.global_index()], x[prelit.global_index()])

    x = numbers(21 * 50).reshape(21, 50)
    y = x[::-1].copy()
    add_rows(y, x, ndrange=len(x), workgroup=workgroup)
    np.testing.assert_array_equal(y, x[::-1] + 3 * x)
    compiled = add_rows.compile(y, x, ndrange=len(x))
    assert (has_lanes(compiled), compiled.remarks) == (True, [])
    assert "@window" not in compiled.code("llvm")


def down_columns(y, x):
    for j in range(y.shape[1]):
        for i in range(y.shape[0]):
            y[i, j] = x[i, j] * 3


def reshaped(y, x):
    source = x.reshape(-1)
    for i in range(len(y)):
        y[i, 0] = source[i] + 1


def flat(y, x):
    for i in range(y.size):
        y.flat[i] = x.flat[i] + x.flat[-1]
    count = 0
    for value in x.flat:
        count += value > 50
    return int(count)


@pytest.mark.filterwarnings("ignore:overflow encountered")
@pytest.mark.parametrize(("function", "order"), [(down_columns, "F"), (reshaped, "C"), (flat, "C")])
def test_a_layout_that_is_only_guessed_may_be_any(function, order):
    compiled = prelit.function(function)
    layouts = [
        lambda a: a[:120].reshape(40, 3),
        lambda a: a[:120].reshape(3, 40).T,
        lambda a: a[5:125].reshape(3, 40).T,
        lambda a: a[:240].reshape(40, 6)[:, :3],
        lambda a: a[:240].reshape(3, 80)[:, ::2].T,
        lambda a: a[:120].reshape(3, 40).T[::-1],
    ]
    assert has_lanes(compiled.compile(*[np.ones((40, 3), np.int32, order)] * 2))
    for first, second in itertools.product(layouts, repeat=2):
        ours, pythons = numbers(240), numbers(240)
        assert compiled(first(ours), second(ours)) == function(first(pythons), second(pythons))
        assert ours.tolist() == pythons.tolist()


def test_a_walk_across_contiguous_rows_is_not_compiled_twice():
    rows = numbers(120).reshape(40, 3)
    assert not has_lanes(prelit.function(down_columns).compile(rows, rows))


def test_a_stencil_of_two_short_loops_runs_in_lanes():
    def blur(y, x):
        for i in range(1, len(x) - 1):
            for j in range(1, x.shape[1] - 1):
                total = np.int32(0)
                for down in range(-1, 2):
                    for across in range(-1, 2):
                        total += x[i + down, j + across]
                y[i, j] = total

    x = numbers(200).reshape(5, 40)
    ours, pythons, compiled = np.zeros_like(x), np.zeros_like(x), prelit.function(blur)
    assert has_lanes(compiled.compile(ours, x))
    compiled(ours, x)
    blur(pythons, x)
    assert ours.tolist() == pythons.tolist()


def test_an_index_that_is_made_narrower_runs_in_lanes_and_still_wraps():
    @njit(locals={"i": types.uint16})
    def add_one(y):
        for i in range(len(y)):
            y[i] += 1

    y = np.zeros(70_000, np.int32)
    add_one(y)
    assert y.tolist() == np.bincount(np.arange(70_000) % 2**16, minlength=70_000).tolist()
    assert has_lanes(prelit.function(lambda y: add_one(y)).compile(y))


def test_fastmath_sums_floats_into_an_element_in_lanes():
    @prelit.function(fastmath=True)
    def row_sums(out, x):
        for i in range(len(x)):
            for k in range(x.shape[1]):
                out[i] += x[i, k]

    x, out = numbers(300, np.float32).reshape(3, 100), np.ones(3, np.float32)
    row_sums(out, x)
    assert out.tolist() == (1 + x.sum(1)).tolist()
    assert " x float>" in row_sums.compile(out, x).code("llvm")


@pytest.mark.parametrize(("limit", "step"), [(2**63 - 1, 1), (-(2**63), -1)])
def test_a_sum_of_python_ints_into_an_element_overflows_at_its_limit(limit, step):
    @prelit.function
    def add_up(out, x):
        for k in range(len(x)):
            out[0] = int(out[0]) + int(x[k])

    out = np.array([limit - 50 * step], np.int64)
    with pytest.raises(OverflowError):
        add_up(out, np.full(100, step, np.int64))
    assert out[0] == limit
