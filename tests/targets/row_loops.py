"""Kernels in which each work-item walks along a row, or updates local memory in a loop."""

import numpy as np

import prelit
from prelit import atomic_add, atomic_max, barrier, global_index, group_index, local_index

ROWS = 19  # two vectors, and some rows left over


def forwards(out, x, i):
    total = x[i, 0]
    for j in range(x.shape[1]):
        total = total * 0.5 + x[i, j]
        out[i, j] = total / 3


def backwards(out, x, i):
    total = x[i, 0]
    for j in range(x.shape[1] - 1, -1, -1):
        total = total * 0.5 + x[i, j]
        out[i, j] = total / 3


def with_gaps(out, x, i):
    """Its loads wrap round, and its stores skip."""
    total = x[i, 0]
    for j in range(x.shape[1]):
        if j >= 3 and j != 25:
            out[i, j - 3] = total
        total += (x[i, j - 5] + 1) / (x[i, j] + 1)


def in_place(out, x, i):
    for j in range(out.shape[1]):
        out[i, j] = (out[i, j] + j) / (i + 1)


def in_place_twice(out, x, i):
    """It comes back to elements that it has written."""
    for j in range(-7, out.shape[1]):
        if j != 2:
            out[i, j] = (out[i, j] + x[i, j]) / 3


def recurrence(out, x, i):
    for j in range(1, x.shape[1]):
        out[i, j] = (out[i, j - 1] + x[i, j]) / (j + x[i, j])


def until_large(out, x, i):
    total = x[i, 0]
    for j in range(x.shape[1]):
        total += x[i, j] / 3
        if total > 20 * i:
            break
    out[i, 0] = total


def now_and_then(out, x, i):
    """Lanes sit out some turns, so the load under the test has no row buffer."""
    total = x[i, 0]
    for j in range(x.shape[1]):
        if (i + j) % 3 == 0:
            total += x[i, j]
        total /= out[i, j] + 1
    out[i, 0] = total


def returns_early(out, x, i):
    for j in range(x.shape[1]):
        out[i, j] = 1 / (x[i, j] + 1)
        if j == 37:
            return
    out[i, 0] = -1


#: Each with the row buffers that it goes through.
WALKS = {
    forwards: {"read", "write"},
    backwards: {"read", "write"},
    with_gaps: {"read", "write"},
    in_place: {"read", "write"},
    in_place_twice: {"read"},
    recurrence: {"read"},
    until_large: {"read"},
    now_and_then: {"read"},
    returns_early: {"read"},
}


@prelit.kernel
def walk_rows(function, out, x):
    function(out, x, global_index())
    if len(x) == 0:  # never, but lanes are then used whatever they cost
        out[0, 0] = prelit.subgroup_lane()


def numbers(columns, dtype, rows=ROWS):
    return np.random.default_rng(columns).integers(0, 9, (rows, columns)).astype(dtype)


def assert_walks_agree(function, backend, make_arrays, kernel=walk_rows):
    """`make_arrays` returns the output and the input, anew each time."""
    (out, x), (expected, same_x) = make_arrays(), make_arrays()
    kernel(function, out, x, ndrange=len(out), workgroup=32, backend=backend)
    for row in range(len(out)):
        function(expected, same_x, row)
    np.testing.assert_array_equal(out, expected)


@prelit.kernel
def count_in_groups(out, x, turns):
    item, own = local_index(), prelit.local_array(8, x.dtype)
    other, seen = prelit.local_array(8, x.dtype), prelit.local_array(64, x.dtype)
    seen[item] = 0
    if item < 8:
        own[item] = other[item] = 0
    barrier()
    for turn in range(turns):
        value = x[turn, global_index()]
        atomic_add(own, int(value) - 4, 1)
        if value < 8:
            atomic_max(other, int(value), value * turn + item)
        atomic_add(seen, item, value)
        out[group_index(), 2, item] += seen[item]  # so that update cannot wait
        if value == 0 and turn > 20:
            break
    barrier()
    out[group_index(), 0, item], out[group_index(), 1, item] = own[item % 8], other[item % 8]


def assert_counts_agree(backend, dtype, turns):
    x = numbers(100, dtype, turns)
    results = np.zeros((2, 2, 3, 64), dtype)
    for out, each in zip(results, (backend, "interpreter"), strict=True):
        count_in_groups(out, x, turns, ndrange=100, workgroup=64, backend=each)
    assert results[0].any()
    np.testing.assert_array_equal(*results)
