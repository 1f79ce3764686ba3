"""Which augmented assignments stay plain, in which launches, and what the others become."""

import itertools

import numpy as np
import pytest

from prelit_abi.language import (
    atomic_add,
    barrier,
    global_index,
    global_linear_index,
    group_index,
    local_array,
    local_index,
    local_linear_index,
    ndrange,
    private_array,
)
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Atomic, Mark
from prelit_compiler.ir.folding import fold
from prelit_compiler.ir.nodes import Constant, walk

X, TABLE = np.zeros(200, np.float32), np.zeros((20, 30), np.float32)
CELLS = np.zeros(200, [("x", "f4"), ("v", "f4", 3)])


def atomics(kernel):
    return [x.attribute for x in walk(kernel.body) if x.opcode is op.ATOMIC]


def is_plain_in(result, sizes, *values):
    """Whether a launch takes no atomic path. Its groups have 4 items on each axis."""
    kernel, known = result.kernel, {}
    branches = [x for x in walk(kernel.body) if x.attribute is Mark.USUAL]
    rare = set(walk([x for branch in branches for x in branch.regions[1]]))
    if any(x.opcode is op.ATOMIC and x not in rare for x in walk(kernel.body)):
        return False
    for operation in kernel.prologue:
        if operation.opcode is op.QUERY:
            name, axis = operation.attribute
            number = {"range": sizes[axis], "group_size": 4}.get(name, -(-sizes[axis] // 4))
        elif operation.opcode is op.INPUT:
            edge, leaf = operation.attribute
            value = values[result.graph.edges[edge].key]
            is_array = isinstance(value, np.ndarray)
            number = (value.ctypes.data, *value.shape, *value.strides)[leaf] if is_array else value
        elif operation.result:
            operands = [known.get(x, x) for x in operation.operands]
            folded = fold(operation.opcode, operands, operation.result.type)
            known[operation.result] = folded or operation.result
            continue
        else:
            continue
        known[operation.result] = Constant(operation.result.type, int(number))
    return all(known[branch.operands[0]].value for branch in branches)


def own(y, n):
    y[global_index()] += 1


def interleaved(y, n):
    i = global_index()
    y[2 * i + 1] += 1
    y[2 * i] -= 1


def from_the_end(y, n):
    y[-1 - global_index()] *= 2


def blocks_of_four(y, n):
    for k in range(4):
        y[4 * global_index() + k] += 1


def grid_stride(y, n):
    for k in range(global_index(), n, ndrange()):
        y[k] += 1


def grid_stride_by_hand(y, n):
    k = global_index()
    while k < n:
        y[k] += 1
        k += ndrange()


def first_alone(y, n):
    if global_index() == 0:
        for k in range(n):
            y[k % 3] += 1


def first_of_each_group(y, n):
    if not local_index():
        y[group_index()] += 1


def through_a_slice(y, n):
    y[n:][global_index()] += 1


def private(y, n):
    counts = private_array(4, np.int32)
    counts[int(y[global_index()])] += 1
    y[global_index()] = counts[n]


def tree(y, n):
    tile, item = local_array(64, np.float32), local_index()
    while n:
        if item < n:
            tile[item] += tile[item + n]
        barrier()
        n //= 2


def inner_loop(c, n):
    i, j = global_index()
    for k in range(n):
        c[i, j] += k


def row_view(c, n):
    row = c[global_index()]
    for k in range(n):
        row[int(row[k])] += 1


def transposed(c, n):
    c.T[global_index()] /= 2


def linear(y, n):
    y[global_linear_index()] += 1


def first_of_each_tile(c, n):
    if local_linear_index() == 0:
        c[group_index()] += 1


def fields(cells, n):
    cell = cells[global_index()]
    cell.x += 1
    for k in range(3):
        cell.v[k] -= 1


@pytest.mark.parametrize(
    ("function", "array", "rank"),
    [
        *((f, X, 1) for f in (own, interleaved, from_the_end, blocks_of_four, first_alone, tree)),
        *((f, X, 1) for f in (grid_stride, grid_stride_by_hand, first_of_each_group, private)),
        (through_a_slice, X, 1),
        (linear, X, 2),
        (fields, CELLS, 1),
        (row_view, TABLE, 1),
        *((f, TABLE, 2) for f in (inner_loop, transposed, first_of_each_tile)),
    ],
)
def test_items_with_their_own_elements_need_no_atomic(compiled, function, array, rank):
    assert atomics(compiled(function, array, 3, rank=rank).kernel) == []


def test_sequential_code_needs_no_atomic(compiled):
    def total(y, n):
        for k in range(n):
            y[0] += k

    assert atomics(compiled(total, X, 3, rank=0).kernel) == []


# Each of these yields the indices that item `i` updates, to the kernel and to the test.


def rows(i, n, m, touch):
    for k in range(m):
        touch(i * n + k)


def columns(i, n, m, touch):
    if i < n:
        for k in range(m):
            touch(k * n + i)


def chunks(i, n, m, touch):
    for k in range(i * n, min((i + 1) * n, 40 + m)):
        touch(k)


def shifted(i, n, m, touch):
    touch(i * m - n)


def planes(i, n, m, touch):
    touch(i)
    touch(i + n + m)


def rotated(i, n, m, touch):
    touch((i + m) % n if n else 0)


def periodic(i, n, m, touch):
    touch((i + m) % (abs(n) + 1))


def mirrored(i, n, m, touch):
    if i < n:
        touch(n - 1 - i)


def narrow(i, n, m, touch):
    touch(np.int8(i) * np.int8(n + 58))


def halves(i, n, m, touch):
    touch(i // 2 * n + i % 2 * m)


@pytest.mark.parametrize(
    ("indices", "usual"),
    [
        (rows, (5, 5)),
        (columns, (6, 3)),
        (chunks, (5, 1)),
        (shifted, (1, 1)),
        (planes, (6, 4)),
        (periodic, (9, 1)),
        (mirrored, (6, 0)),
        (narrow, (-57, 0)),
        (rotated, None),
        (halves, None),
    ],
)
def test_a_launch_is_plain_only_if_no_two_items_meet(compiled, indices, usual):
    def kernel(y, n, m):
        def touch(index):
            y[index] += 1

        indices(global_index(), n, m, touch)

    result = compiled(kernel, X, 1, 1)
    assert usual is None or is_plain_in(result, (10,), X, *usual)
    for items, size, n, m in itertools.product(
        (1, 2, 5, 12), (4, 9, 200), range(-2, 7), (-1, 0, 1, 3)
    ):
        owners = {}
        for i in range(items):
            touched = []
            with np.errstate(over="ignore"):
                indices(i, n, m, touched.append)
            for index in touched:
                if -size <= index < size:
                    owners.setdefault(int(index) % size, set()).add(i)
        if any(len(each) > 1 for each in owners.values()):
            assert not is_plain_in(result, (items,), X[:size], n, m), (items, size, n, m)


@pytest.mark.parametrize(
    ("bounds", "usual"),
    [
        (lambda i, n, m: (i * n, (i + 1) * n, 1), (5, 0)),
        (lambda i, n, m: (i * 4, i * 4 + n, 1), (4, 0)),
        (lambda i, n, m: (i, None, n), None),
        (lambda i, n, m: (i * n + m, i * n + m + n, 1), None),
        (lambda i, n, m: (i * n + n, i * n, -1), None),
    ],
)
def test_slices_are_plain_only_if_they_lie_apart(compiled, bounds, usual):
    def kernel(y, n, m):
        start, stop, step = bounds(global_index(), n, m)
        part = y[start:stop:step]
        for k in range(len(part)):
            part[k] += 1

    result = compiled(kernel, X, 1, 1)
    assert usual is None or is_plain_in(result, (10,), X, *usual)
    for items, size, n, m in itertools.product((2, 5), (4, 9, 200), (-2, -1, 1, 2, 6), (-7, 0, 1)):
        counts = np.zeros(size)
        for i in range(items):
            counts[slice(*bounds(i, n, m))] += 1
        if counts.max() > 1:
            assert not is_plain_in(result, (items,), X[:size], n, m), (items, size, n, m)


def test_one_colour_of_a_chessboard_is_plain(compiled):
    def kernel(c, colour):
        i, j = global_index()
        c[i, 2 * j + (i + colour) % 2] += 1

    assert is_plain_in(compiled(kernel, TABLE, 1, rank=2), (20, 15), TABLE, 1)


def test_a_flat_index_taken_apart_in_three_is_plain(compiled):
    def kernel(c, n, m):
        i = global_index()
        c[i // (n * m), i // m % n, i % m] += 1

    cube = np.zeros((2, 3, 4))
    assert is_plain_in(compiled(kernel, cube, 3, 4), (24,), cube, 3, 4)


def test_a_flat_index_taken_apart_is_plain(compiled):
    def kernel(c, n):
        c[divmod(global_index(), n)] += 1

    assert is_plain_in(compiled(kernel, TABLE, 30), (600,), TABLE, 30)


def test_two_arrays_are_plain_unless_they_overlap(compiled):
    def kernel(x, y):
        x[global_index()] += 1
        y[global_index()] += 1

    result = compiled(kernel, X, X)
    assert is_plain_in(result, (9,), X[:100], X[100:])
    assert not is_plain_in(result, (9,), X[:101], X[100:])
    assert result.remarks == []
    result = compiled(kernel, TABLE[:, 0], TABLE[:, 1])
    assert is_plain_in(result, (9,), TABLE[:, 3], TABLE[:, 1])
    assert not is_plain_in(result, (9,), TABLE[1:, 1], TABLE[:, 1])


def test_an_explicit_atomic_is_a_rival(compiled):
    def kernel(y, n):
        y[global_index()] += 1
        atomic_add(y, n, 1)

    assert atomics(compiled(kernel, X, 3).kernel) == [Atomic("add")] * 2


def test_the_form_follows_the_operator_and_the_address(compiled):
    def kernel(total, rows, counts, a):
        row, column = global_index()
        value = a[row, column]
        counts[int(value)] -= 1
        counts[column] //= 2
        rows[row] += value
        total[0] *= value

    found = atomics(compiled(kernel, X, X, np.zeros(9, np.int8), TABLE, rank=2).kernel)
    # The sum of a row waits only if `total`, which comes after it, lies elsewhere.
    assert found == [
        Atomic("add"),
        Atomic("cas"),
        Atomic("add", "row"),
        Atomic("add"),
        Atomic("mul", "group"),
    ]


def test_an_update_does_not_wait_if_its_item_reads_the_array_later(compiled):
    def kernel(y, n):
        y[0] += 1
        y[1 + global_index()] = y[int(y[n])]

    assert atomics(compiled(kernel, X, 3).kernel) == [Atomic("add")]
