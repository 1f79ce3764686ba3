"""What the live mask costs a kernel. The conformance suite checks what it computes."""

from collections import Counter
from types import SimpleNamespace

import numpy as np

from prelit_abi.artefact import CompileJob
from prelit_abi.language import barrier, global_index, subgroup_sum
from prelit_compiler.driver import Compilation
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Mark
from prelit_compiler.ir.nodes import walk
from prelit_compiler.targets.gpu.spirv.target import SPIRVTarget

X = np.zeros(8, np.int32)


def masked(function):
    call = SimpleNamespace(function=function, names=["x"], values=[X])
    return Compilation(call, CompileJob.of(rank=1), SPIRVTarget("opencl", None), ()).kernel.body


def marks(function):
    operations = list(walk(masked(function)))
    counts = Counter(each.opcode.name for each in operations)
    watchful = sum(
        each.attribute is Mark.WATCHFUL for each in operations if each.opcode is op.BARRIER
    )
    return counts["barrier"], watchful, counts["share"]


def outside_live_blocks(region):
    for operation in region:
        if operation.attribute is not Mark.LIVE:
            yield operation.opcode.name
            for inner in operation.regions:
                yield from outside_live_blocks(inner)


def test_a_kernel_without_barriers_is_left_alone():
    def kernel(x):
        if x[global_index()]:
            return
        x[global_index()] = 1

    assert not any(each.attribute is Mark.LIVE for each in walk(masked(kernel)))


def test_a_short_loop_needs_no_further_barrier():
    def kernel(x):
        for step in range(64):
            barrier()
            x[global_index()] += step

    assert marks(kernel) == (1, 0, 0)
    followed = set(outside_live_blocks(masked(kernel)))
    assert "barrier" in followed
    assert not followed & {"load", "store", "check_index", "wrap_index"}


def test_a_loop_in_a_kernel_where_nothing_dies_is_not_watched():
    def kernel(x):
        for _ in range(len(x)):
            barrier()

    assert marks(kernel) == (1, 0, 0)


def test_a_long_loop_is_watched_only_now_and_then():
    def kernel(x):
        for step in range(len(x)):
            barrier()
            x[global_index()] += step

    assert marks(kernel) == (2, 1, 0)
    loop = next(each for each in walk(masked(kernel)) if each.opcode is op.LOOP)
    assert Mark.WATCHFUL not in [each.attribute for each in loop.regions[0]]


def test_a_loop_without_barriers_or_deaths_is_watched_from_outside():
    def kernel(x):
        total, step = x[global_index()], len(x)
        while step != 1:
            total, step = subgroup_sum(total), step // 2
        x[global_index()] = total

    assert marks(kernel) == (1, 1, 0)
    assert Mark.WATCHFUL in [each.attribute for each in masked(kernel)]


def test_a_condition_from_memory_is_shared():
    def kernel(x):
        if x[0]:
            barrier()

    assert marks(kernel) == (1, 0, 1)
    assert "load" not in outside_live_blocks(masked(kernel))


def test_one_barrier_of_a_loop_with_a_return_is_watchful():
    def kernel(x):
        for step in range(len(x)):
            barrier()
            if x[global_index()] == step:
                return
            barrier()

    assert marks(kernel) == (2, 1, 0)


def test_a_loop_that_can_pass_its_barrier_by_gets_another():
    def kernel(x):
        for step in range(len(x)):
            if x[global_index()] == step:
                return
            if step % 2:
                barrier()

    assert marks(kernel) == (2, 1, 0)
