"""Work-items that are sure to collide are refused, and no others."""

import numpy as np
import pytest

import prelit
from prelit import CompileError, barrier, global_index, group_index, local_array, local_index


def running_sum(a, b):
    i = global_index()
    a[i] = a[i - 1] + 1


def total(a, b):
    a[0] = a[0] + b[global_index()]


def greatest(a, b):
    for k in range(3):
        a[0] = max(a[0], b[global_index()] + k)


def smooth(a, b):
    i = global_index()
    if 2 <= i < len(a) - 2:
        a[i] = a[i - 2] + a[i + 2]


def smooth_up_to(a, b):
    i, n = global_index(), len(a) * len(b) // 32
    if i > 0 and i + 1 < n:
        a[i] = a[i - 1] + a[i + 1]


def shift_by_update(a, b):
    i = global_index()
    if i == 0:
        return
    a[i] += a[i - 1]


def reverse(a, b):
    i = global_index()
    a[i] = a[len(a) - 1 - i]


def normalise(a, b):
    a[global_index()] /= a[0]


def last_wins(a, b):
    a[0] = b[global_index()]


def last_group_wins(a, b):
    if local_index() == 0:
        a[0] = b[global_index()]


def reset_then_add(a, b):
    if global_index() == 0:
        a[0] = 0
    a[0] += 1


def folded(a, b):
    i = global_index()
    a[i % 12] = a[i % 12] + b[i]


def folded_by_a_mask(a, b):
    a[global_index() & 15] = b[global_index()]


def folded_in_half(a, b):
    a[global_index() % (len(a) // 2)] = b[global_index()]


def take_a_number(a, b):
    b[global_index()] = a[0]
    a[0] += 1


def missing_barrier(a, b):
    tile = local_array(9, a.dtype)
    tile[local_index()] = b[global_index()]
    a[global_index()] = tile[local_index() + 1]


@pytest.mark.parametrize(
    "function",
    [
        *(running_sum, total, greatest, smooth, smooth_up_to, shift_by_update, reverse, normalise),
        *(last_wins, last_group_wins, reset_then_add, missing_barrier),
        *(folded, folded_by_a_mask, folded_in_half, take_a_number),
    ],
)
def test_a_collision_is_refused_whichever_launch_comes_first(function):
    kernel, a, b = prelit.kernel(function), np.ones(32), np.ones(32)
    with pytest.raises(CompileError, match="work-items collide"):
        kernel.compile(a, b, ndrange=32, workgroup=8)
    kernel(a, b, ndrange=1, workgroup=8)
    before = a.copy()
    with pytest.raises(CompileError, match="work-items collide"):
        kernel(a, b, ndrange=32, workgroup=8)
    assert (a == before).all()


def test_the_error_shows_both_accesses_and_the_cure():
    @prelit.kernel
    def shift(a):
        i = global_index()
        value = a[i + 1]
        a[i] = value

    for _ in range(2):  # from the compiler, and then from the code of a launch of one item
        with pytest.raises(CompileError) as caught:
            shift(np.zeros(9), ndrange=8)
        for part in "value = a[i + 1]", "a[i] = value", "read one array and write another":
            assert part in str(caught.value)
        shift(np.zeros(9), ndrange=1)
    with pytest.raises(CompileError, match=r"write it as `a\[k\] \+= v`"):
        prelit.kernel(total)(np.zeros(1), np.zeros(8), ndrange=8)
    with pytest.raises(CompileError, match=r"use atomic_add\(\)'s result"):
        prelit.kernel(take_a_number)(np.zeros(1), np.zeros(8), ndrange=8)


def test_a_transpose_in_place_is_refused():
    @prelit.kernel
    def transpose(a):
        i, j = global_index()
        a[i, j] = a[j, i]

    with pytest.raises(CompileError, match=r"item \(0, 1\)"):
        transpose(np.zeros((4, 4)), ndrange=(4, 4))


def test_a_matrix_may_be_written_from_both_sides_unless_the_values_surely_differ():
    @prelit.kernel
    def fill(table, x, entry):
        i, j = global_index()
        table[i, j] = table[j, i] = entry(x, i, j)

    table, x = np.zeros((4, 4), int), np.arange(4) ** 2
    fill(table, x, lambda x, i, j: abs(x[i] - x[j]), ndrange=(4, 4))
    assert (table == abs(x[:, None] - x)).all()
    with pytest.raises(CompileError, match="work-items collide"):
        fill(table, x, lambda x, i, j: i - j, ndrange=(4, 4))


def flag(a, b):
    a[0] = 1


def flag_then_read(a, b):
    a[0] = b[0]
    b[1] = a[0]


def found(a, b):
    if b[global_index()] == 7:
        a[0] = global_index()


def first_alone(a, b):
    if global_index() == 0:
        for k in range(1, len(a)):
            a[k] = a[k - 1] + 1


def red_sweep(a, b):
    i = global_index()
    if i % 2 == 1 and i < len(a) - 1:
        a[i] = a[i - 1] + a[i + 1]


def swap_halves(a, b):
    i, n = global_index(), len(a)
    if i < n // 2:
        a[i], a[n - 1 - i] = a[n - 1 - i], a[i]


def spread_first(a, b):
    a[global_index()] = a[0]


def rotate(a, b):
    a[(global_index() + 1) % len(a)] = b[global_index()]


def same_for_two(a, b):
    a[global_index() // 2] = b[global_index() // 2]


def same_for_a_group(a, b):
    a[group_index()] = sum(b[8 * group_index() + k] for k in range(8))


def tree(a, b):
    tile, item = local_array(8, a.dtype), local_index()
    tile[item] = b[global_index()]
    for level in range(3):
        barrier()
        if item < 4 >> level:
            tile[item] = tile[item] + tile[item + (4 >> level)]
    if item == 0:
        a[group_index()] = tile[0] + tile[2]


def swap_until_done(a, b):
    old = a[0]
    while (seen := prelit.atomic_cas(a, 0, old, old + 1)) != old:
        old = seen


@pytest.mark.parametrize(
    "function",
    [
        *(flag, flag_then_read, found, first_alone, red_sweep, swap_halves, spread_first),
        *(rotate, same_for_two, same_for_a_group, tree, swap_until_done),
    ],
)
def test_a_correct_kernel_runs(function):
    expected = {
        flag: lambda a, b: a.put(0, 1),
        flag_then_read: lambda a, b: a.put(0, b[0]),
        found: lambda a, b: a.put(0, 7),
        first_alone: lambda a, b: np.copyto(a, a[0] + np.arange(32)),
        red_sweep: lambda a, b: np.add(a[:-2:2], a[2::2], a[1:-1:2]),
        swap_halves: lambda a, b: np.copyto(a, a[::-1]),
        spread_first: lambda a, b: a.fill(a[0]),
        rotate: lambda a, b: np.copyto(a, np.roll(b, 1)),
        same_for_two: lambda a, b: np.copyto(a[:16], b[:16]),
        same_for_a_group: lambda a, b: np.copyto(a[:4], b.reshape(4, 8).sum(1)),
        tree: lambda a, b: np.copyto(a[:4], b.reshape(4, 8) @ [1, 1, 2, 1, 1, 1, 2, 1]),
        swap_until_done: lambda a, b: a.put(0, a[0] + 32),
    }
    a, b = np.arange(100.0, 132.0), np.arange(32.0)
    wanted = a.copy()
    expected[function](wanted, b)
    prelit.kernel(function)(a, b, ndrange=32, workgroup=8)
    assert (a == wanted).all()
