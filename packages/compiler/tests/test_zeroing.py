"""Local and private arrays are zeroed only if an element may be read before it is written."""

import numpy as np
import pytest

from prelit_abi.errors import CompileError
from prelit_abi.language import barrier, global_index, local_array, local_index, private_array
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Constant, walk

X = np.zeros(8, np.float32)


def by_a_loop(table, n):
    for row in range(2):
        for column in range(n):
            table[row, column] = 1


def by_slices(table, n):
    table[0] = 1
    table[1, :] = 2


def where_it_is_read(table, n):
    table[global_index(), n] = 1


def but_for_a_row(table, n):
    table[0] = 1


def but_for_a_column(table, n):
    for column in range(n - 1):
        table[:, column] = 1


def until_a_break(table, n):
    for column in range(n):
        table[:, column] = 1
        if column == global_index():
            break


def under_a_condition(table, n):
    if global_index():
        table[:] = 1


def after_a_read(table, n):
    for column in range(n):
        table[:, column] = table[0, 0]


@pytest.mark.parametrize(
    ("write", "fills"),
    [
        *((f, 0) for f in (by_a_loop, by_slices, where_it_is_read)),
        *((f, 1) for f in (but_for_a_row, but_for_a_column, until_a_break, under_a_condition)),
        (after_a_read, 1),
    ],
)
def test_a_private_array_that_is_written_first_is_not_filled(compiled, write, fills):
    def kernel(x, n):
        table = private_array((2, n), np.float32)
        write(table, n)
        x[global_index()] = table[global_index(), n]

    stores = [x for x in walk(compiled(kernel, X, 3).kernel.body) if x.opcode is op.STORE]
    assert sum(store.operands[1].type.kind == "u" for store in stores) == fills


def zeroed(result):
    """The bytes that are zeroed before a group starts, or "some launches"."""
    (allocation,) = (x for x in walk(result.kernel.body) if x.opcode is op.ALLOCATE)
    _, size = (*allocation.operands, Constant(None, 0))[:2]
    return getattr(size, "value", "some launches")


def test_a_local_array_is_filled_only_in_the_launches_that_need_it(compiled):
    def own_element(x):
        tile = local_array(8, np.float32)
        tile[local_index()] = 1
        x[global_index()] = tile[local_index()]

    def any_element(x):
        tile = local_array(8, np.float32)
        tile[local_index()] = 1
        barrier()
        x[global_index()] = sum(tile)

    def after_a_return(x):
        tile = local_array(8, np.float32)
        if x[global_index()]:
            return
        tile[local_index()] = 1
        barrier()
        x[global_index()] = sum(tile)

    sizes = [zeroed(compiled(kernel, X)) for kernel in (own_element, any_element, after_a_return)]
    assert sizes == [0, "some launches", 32]


def test_a_local_array_cannot_be_zeroed_in_a_loop_that_items_leave_apart(compiled):
    def kernel(x):
        for _ in range(global_index()):
            tile = local_array(8, np.float32)
            x[global_index()] = tile[0]

    with pytest.raises(CompileError, match=r"(?s)make this array together.*before the loop"):
        compiled(kernel, X)
