"""Uniformity, barrier crossings and written arrays."""

import numpy as np
import pytest

from prelit_abi.language import atomic_add, barrier, global_index
from prelit_compiler.analysis.uniformity import Uniformity
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import walk
from prelit_compiler.targets.cpu.barriers import Crossings

X = np.zeros(8, np.int64)


def find(kernel, opcode):
    return [operation for operation in walk(kernel.body) if operation.opcode is opcode]


def across_items(kernel):
    return Uniformity(kernel, lambda operation, _: 1 if operation.opcode is op.QUERY else None)


def count_to(limit):
    count = 0
    while count < limit:
        count += 1
    return count


@pytest.mark.parametrize(
    ("value", "step"),
    [
        (lambda x, i, n: x[n] + 1, 0),
        (lambda x, i, n: count_to(n), 0),
        (lambda x, i, n: (i + n) - i, 0),
        (lambda x, i, n: 3 * i + n, 3),
        (lambda x, i, n: n - i, -1),
        (lambda x, i, n: i * n, None),
        (lambda x, i, n: x[i], None),
        (lambda x, i, n: np.int8(i), None),
        (lambda x, i, n: count_to(i), None),
        (lambda x, i, n: x[0] if i else x[1], None),
        (lambda x, i, n: atomic_add(x, 0, 1), None),
    ],
)
def test_steps_between_neighbouring_items(compiled, value, step):
    def kernel(x, n):
        i = global_index()
        x[i] = value(x, i, n)

    result = compiled(kernel, X, 1).kernel
    (store,) = find(result, op.STORE)
    assert list(map(across_items(result).step, store.operands)) == [8, step]


def test_a_counter_stays_uniform_in_a_loop_that_items_leave_apart(compiled):
    def kernel(x):
        for k in range(global_index()):
            x[k] = 1

    result = compiled(kernel, X).kernel
    (loop,), uniformity = find(result, op.LOOP), across_items(result)
    assert loop.end in uniformity.divergent
    assert uniformity.step(loop.head.parameters[0]) == 0


def test_only_values_that_are_used_after_a_barrier_cross_it(compiled):
    def kernel(x):
        kept, spent = x[0], x[1]
        x[2] = spent
        barrier()
        x[3] = kept + x[4]

    result = compiled(kernel, X).kernel
    crossing = Crossings(result).values
    assert [load.result in crossing for load in find(result, op.LOAD)] == [True, False, False]


def test_a_value_crosses_a_barrier_that_follows_its_use_in_a_loop(compiled):
    def kernel(x, n):
        kept = x[0]
        for _ in range(n):
            x[1] = kept + x[2]
            barrier()

    result = compiled(kernel, X, 1).kernel
    crossings = Crossings(result)
    assert [load.result in crossings.values for load in find(result, op.LOAD)] == [True, False]
    assert crossings.constructs == set(find(result, op.LOOP))


@pytest.mark.parametrize("enabled", [False, True])
def test_written_arrays_are_traced_through_views_joins_and_atomics(compiled, enabled):
    def kernel(read, first, second, counts, optional):
        view = first[1:] if read[0] else second[::2]
        view[0] = atomic_add(counts, 0, 1)
        if enabled:
            optional[0] = 1

    result = compiled(kernel, X, X, X, X, X)
    positions = [result.graph.edges[edge].key for edge in result.finish().written]
    assert positions == [1, 2, 3, 4][: 3 + enabled]
