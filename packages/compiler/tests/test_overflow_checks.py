"""Which checks on integers are left in a kernel, and which of those in its interior."""

import numpy as np
import pytest

from prelit_abi.language import global_index
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import walk
from prelit_compiler.targets.cpu.interior import find_interior

X = np.zeros(8, np.int64)
BYTES = np.zeros(8, np.uint8)


def count(kernel, opcode=op.CHECK):
    return sum(operation.opcode is opcode for operation in walk(kernel.body))


def counted(x, n):
    total = 0
    for _ in range(n):
        for value in x:
            if value > 0:
                total += 1
    return total


def summed(x, n):
    total = 0
    for value in x:
        total += int(value)
    return total


def doubled(x, n):
    total = 1
    for _ in x:
        total += total
    return total


def bounded_by_its_test(x, n):
    while n < 1000:
        n += 7
    return n


def fits_a_byte(x, n):
    count = 0
    while count < 255 and count != n:
        count += 1
    return np.uint8(count)


def hashed(x, n):
    for value in x:
        n = n * 31 + int(value)
    return n & 0xFFFF


def accumulated(x, n):
    total = 0
    for value in x:
        total += value
    return total


@pytest.mark.parametrize(
    ("function", "data", "checks"),
    [
        (lambda x, n: global_index() * 100 - 7, X, 0),
        (lambda x, n: len(x) - 1, X, 0),
        (lambda x, n: (n % 1000) * (n & 0xFFFF), X, 0),
        (lambda x, n: int(x[0]) ** 4, BYTES, 0),
        (lambda x, n: n - 1 if n > 0 else n + 1, X, 0),
        (lambda x, n: n // 3 + (n >> 1) % 7, X, 0),
        (lambda x, n: (n * n + 1) & 0xFFFFFFFF, X, 0),
        (lambda x, n: x[0] * n + 1, X, 0),
        (lambda x, n: x[global_index() + n], X, 0),
        (counted, X, 0),
        (summed, BYTES, 0),
        (bounded_by_its_test, X, 0),
        (fits_a_byte, X, 0),
        (hashed, X, 0),
        (accumulated, X, 0),
        (lambda x, n: n + 1, X, 1),
        (lambda x, n: len(x) + 1, X, 1),
        (lambda x, n: (n * n >> 40) & 0xFFFFFFFF, X, 1),
        (lambda x, n: 7 % n, X, 1),
        (lambda x, n: x[n * global_index()], X, 1),
        (summed, X, 1),
        (doubled, X, 1),
        (accumulated, BYTES, 1),
    ],
)
def test_a_check_stays_only_where_it_may_fail_and_matters(compiled, function, data, checks):
    def kernel(out, x, n):
        out[global_index()] = function(x, n)

    assert count(compiled(kernel, X, data, 1).kernel) == checks


def test_a_check_does_not_keep_a_short_branch_from_becoming_a_select(compiled):
    def kernel(x):
        n = int(x[global_index()])
        x[global_index()] = n * n if n < 5 else -n

    result = compiled(kernel, X).kernel
    assert (count(result, op.IF), count(result, op.SELECT), count(result)) == (0, 1, 1)


def test_the_interior_checks_nothing_that_is_linear_or_the_same_for_all(compiled):
    def kernel(out, n, m):
        i = global_index()
        out[i] = i * n + m
        out[i * 1000 + n * m] = i % m

    result = compiled(kernel, np.zeros(8, np.float32), 1, 1).kernel
    assert (count(result), count(find_interior(result, 1).kernel)) == (6, 0)
