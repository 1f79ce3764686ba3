"""Each transforming pass, by the shape of the IR that it leaves."""

from collections import Counter

import numpy as np
import pytest

from prelit_abi.language import atomic_add, global_index, local_array
from prelit_compiler.analysis.loops import most_iterations
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import walk
from prelit_compiler.ir.scalars import LOCAL

X = np.zeros(8, np.float32)


def opcodes(region):
    return Counter(operation.opcode.name for operation in walk(region))


def square(value):
    return value * value


def test_calls_dissolve_and_equal_operations_are_shared(compiled):
    def kernel(x):
        value = x[global_index()]
        x[global_index()] = square(value) + square(value)

    result = compiled(kernel, X)
    body = opcodes(result.kernel.body)
    assert opcodes(result.typed.body)["call"] == 1
    assert (body["call"], body["block"], body["multiply"], body["check_index"]) == (0, 0, 1, 1)


def test_loads_are_not_shared_across_a_store(compiled):
    def kernel(x, y):
        y[0] = x[0]
        y[1] = x[0]

    assert opcodes(compiled(kernel, X, X).kernel.body)["load"] == 2


def test_a_load_is_shared_but_not_with_a_loop_that_may_write(compiled):
    def kernel(x, y):
        first = x[0] * x[0]
        for k in range(len(y)):
            y[k] = first + x[0] + x[0]

    assert opcodes(compiled(kernel, X, X).kernel.body)["load"] == 2


def test_an_empty_range_is_not_divided_and_a_launch_measures_its_own_once(compiled):
    def strided(x, step):
        for k in range(global_index(), len(x), step):
            x[k] = 0

    def alike(x, step):
        for k in range(0, len(x), step):
            x[k] = global_index()

    body = compiled(strided, X, 3).kernel.body
    assert opcodes(body)["floor_divide"] == 1
    assert all(operation.opcode is not op.FLOOR_DIVIDE for operation in body)  # it is under a test
    kernel = compiled(alike, X, 3).kernel
    (loop,) = (operation for operation in kernel.body if operation.opcode is op.LOOP)
    assert most_iterations(loop) in [operation.result for operation in kernel.prologue]


def test_what_the_whole_launch_shares_moves_to_the_prologue(compiled):
    def kernel(x, a):
        x[global_index()] += square(a)

    result = compiled(kernel, X, 2.0).kernel
    assert (opcodes(result.prologue)["multiply"], opcodes(result.body)["multiply"]) == (1, 0)


@pytest.mark.parametrize(
    ("arm", "branches"),
    [(lambda x, v: -v, 0), (lambda x, v: 1 / v, 1), (lambda x, v: x[0], 1)],
    ids=["cheap", "costly", "load"],
)
def test_only_a_cheap_if_becomes_a_select(compiled, arm, branches):
    def kernel(x):
        value = x[global_index()]
        if value < 0:
            value = arm(x, value)
        x[global_index()] = value

    body = opcodes(compiled(kernel, X).kernel.body)
    assert (body["if"], body["select"]) == (branches, 1 - branches)


@pytest.mark.parametrize(
    ("index", "wraps"),
    [
        (lambda i, n: 2 * i + 1, 0),
        (lambda i, n: max(i - 1, 0), 0),
        (lambda i, n: n % 5, 0),
        (lambda i, n: n & 7, 0),
        (lambda i, n: i - 1, 1),
        (lambda i, n: i + n, 1),
        (lambda i, n: i * i, 0),  # an overflow raises
        (lambda i, n: i - 1 if i > 0 else 0, 0),
        (lambda i, n: np.int64(i) * i, 1),
        (lambda i, n: np.int8(np.int64(i)), 1),
    ],
)
def test_an_index_wraps_only_if_it_may_be_negative(compiled, index, wraps):
    def kernel(x, n):
        x[index(global_index(), n)] = 1

    checked = opcodes(compiled(kernel, X, 1).kernel.body)
    unchecked = opcodes(compiled(kernel, X, 1, boundscheck=False).kernel.body)
    assert (checked["wrap_index"], checked["check_index"]) == (wraps, 1 - wraps)
    assert (unchecked["wrap_index"], unchecked["check_index"]) == (wraps, 0)


@pytest.mark.parametrize(("size", "checks"), [(8, 0), (7, 1)])
def test_an_index_that_must_be_inside_is_not_checked(compiled, size, checks):
    def kernel():
        local_array(size, np.int32)[global_index() & 7] = 1

    assert opcodes(compiled(kernel).kernel.body)["check_index"] == checks


def test_dead_loads_and_loop_variables_go_but_checks_and_atomics_stay(compiled):
    def kernel(x, n):
        unused = 1.0
        for k in range(n):
            unused *= x[k]
            atomic_add(x, 0, 1)

    result = compiled(kernel, X, 1).kernel
    body = opcodes(result.body)
    assert (body["load"], body["multiply"], body["check_index"], body["atomic"]) == (0, 0, 2, 1)
    (loop,) = (each for each in walk(result.body) if each.opcode is op.LOOP)
    assert len(loop.head.parameters) == 1


def test_allocations_are_aligned_and_do_not_overlap(compiled):
    def kernel():
        local_array(5, np.int32)[0] = 1
        local_array((2, 4), np.float64)[0, 0] = 1

    result = compiled(kernel).kernel
    starts = [each.operands[0].value for each in walk(result.body) if each.opcode is op.ALLOCATE]
    assert (starts, result.memory_sizes[LOCAL].value) == ([0, 32], 96)
