"""Neighbouring work-items use vector accesses on every machine."""

import ast
import math
import re

import numpy as np
import pytest

from prelit_abi.artefact import CompileJob
from prelit_abi.language import (
    atomic_add,
    atomic_max,
    atomic_sub,
    barrier,
    global_index,
    local_array,
    local_index,
    subgroup_lane,
    unroll,
)
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Atomic
from prelit_compiler.ir.nodes import walk
from prelit_compiler.targets.cpu.choice import choose_versions
from prelit_compiler.targets.cpu.costs import is_brief
from prelit_compiler.targets.cpu.final_additions import find_final_addition
from prelit_compiler.targets.cpu.machines import MACHINES
from prelit_compiler.targets.interface import LaunchLayout

X = np.zeros(8, np.float32)


def saxpy(y, a, x):
    i = global_index()
    y[i] = a * x[i] + y[i]


@pytest.mark.parametrize("machine", MACHINES)
def test_saxpy_has_vector_loads_and_no_gather(compiled, machine):
    result = compiled(saxpy, X, 2.0, X, machine=machine)
    llvm, vector = result.program.text(), f"<{MACHINES[machine].lanes} x float>"
    assert len(re.findall(f"load {vector}|{vector} @llvm.masked.load", llvm)) >= 2
    assert f"fmul {vector}" in llvm
    assert not re.search("gather|scatter", llvm)
    assert result.remarks == []


def test_a_strided_array_is_gathered_with_a_remark(compiled):
    def roots(y, x):
        y[global_index()] = math.sqrt(math.sqrt(x[global_index()]))

    result = compiled(roots, X, X[::2], machine="x86-64-v4")
    assert "llvm.masked.gather" in result.program.text()
    (remark,) = result.remarks
    assert remark.startswith(f"{__file__}:{roots.__code__.co_firstlineno + 1}: gather")


def choice_for(compiled, function, *values, rank=1):
    result = compiled(function, *values, rank=rank)
    launch = LaunchLayout(CompileJob.of(rank=rank), {}, 0, result.graph.edges)
    return choose_versions(result.kernel, launch, MACHINES["x86-64-v3"])


def opcodes(version):
    return {operation.opcode.name for operation in walk(version.kernel.body)}


def test_the_interior_has_no_checks_clamps_or_tests_for_an_edge(compiled):
    def blur(y, x, width):
        i = global_index()
        if 0 < i < len(y) - 1:
            for k in range(width):
                y[i] += x[max(i - k, 0)] + x[(i + 1) % len(x)] + x[k * width + i]

    choice = choice_for(compiled, blur, X, X, 3)
    spared = {"check_index", "wrap_index", "modulo", "maximum"}
    assert spared <= opcodes(choice.general)
    assert not spared & opcodes(choice.inner.version)
    assert choice.general.uniformity.divergent
    assert not choice.inner.version.uniformity.divergent


def test_a_loaded_index_is_checked_in_the_interior_too(compiled):
    def take(y, x, places):
        y[global_index()] = x[places[global_index()]]

    assert "wrap_index" in opcodes(choice_for(compiled, take, X, X, X.astype(int)).inner.version)


def test_an_index_under_a_test_of_its_counter_keeps_its_check(compiled):
    def differences(y, x):
        for k in range(len(x)):
            if k > 0:
                y[global_index()] += x[k] - x[k - 1]

    interior = choice_for(compiled, differences, X, X).inner.version.kernel
    (kept,) = (each for each in walk(interior.body) if each.opcode in op.INDEX_CHECKS)
    assert ast.unparse(kept.site.node) == "x[k - 1]"


def test_a_long_body_is_compiled_once(compiled):
    def long(y):
        for k in unroll(range(200)):
            y[global_index() + k] += 1

    assert choice_for(compiled, long, X).inner is None


def column_sums(y, x):
    total = 0.0
    for row in x:
        total += row[global_index()]
    y[global_index()] = total


def test_lanes_are_given_up_for_gathers_and_doubled_for_a_chain(compiled):
    def take_rows(y, x):
        for k in range(0, x.shape[1], 2):
            y[global_index(), k] = x[global_index(), k]

    def with_lanes(y, x):
        take_rows(y, x)
        y[0, 0] = subgroup_lane()

    grid = X.reshape(2, 4)
    assert choice_for(compiled, take_rows, grid, grid).lanes == 1
    assert ["gather" in x for x in compiled(take_rows, grid, grid).remarks] == [True, False]
    assert choice_for(compiled, with_lanes, grid, grid).lanes == 8
    summing = choice_for(compiled, column_sums, X, grid)
    assert (summing.lanes, summing.general.lanes, summing.single.lanes) == (16, 8, 1)


def test_windows_give_lanes_back_to_a_long_walk_along_a_row(compiled):
    def row_sums(count):
        def kernel(y, x):
            total = 0.0
            for k in range(count):
                total += x[global_index(), k]
            y[global_index()] = total

        return choice_for(compiled, kernel, X, X.reshape(2, 4))

    assert (row_sums(1000).lanes, row_sums(1000).buffered.lanes) == (1, 8)
    assert row_sums(4).buffered is None


@pytest.mark.parametrize(("loops", "queues"), [(16, 16), (17, 0)])
def test_a_kernel_has_few_queues(compiled, loops, queues):
    def count(x):
        counts = local_array(4, int)
        for _ in unroll(range(loops)):
            for k in range(len(x)):
                atomic_add(counts, k, 1)

    assert len(choice_for(compiled, count, X).general.queued) == queues


def test_only_updates_that_nothing_sees_are_queued(compiled):
    def count(y, x):
        unseen, read, answered = local_array(4, int), local_array(4, int), local_array(4, int)
        for k in range(len(x)):
            atomic_add(unseen, k, x[k])
            atomic_sub(read, k, x[k])
            y[k] = read[0] + atomic_max(answered, k, x[k])

    (queued,) = choice_for(compiled, count, X, X).general.queued.values()
    assert [atomic.attribute for atomic in queued] == [Atomic("add")]


def test_a_stencil_has_a_rim_and_prefetches_each_row_once(compiled):
    def stencil(y, x):
        i, j = global_index()
        y[i, j] = x[i - 1, j] + x[i, j - 1] + x[i, j + 1]

    choice = choice_for(compiled, stencil, X.reshape(2, 4), X.reshape(2, 4), rank=2)
    assert choice.is_peeled
    (streams,) = choice.inner.version.streams.values()
    assert [access.opcode for access in streams] == [op.LOAD, op.LOAD, op.STORE]


def test_only_an_array_that_only_a_branch_reads_is_prefetched_there(compiled):
    def upwind(y, x, z):
        i, j = global_index()
        y[i, j] = x[i - 1, j] + z[i, j] if x[i, j] > 0 else x[i, j + 1]

    choice = choice_for(compiled, upwind, *[X.reshape(2, 4)] * 3, rank=2)
    groups = choice.inner.version.streams.values()
    texts = [[ast.unparse(x.site.node) for x in each if x.opcode is op.LOAD] for each in groups]
    assert texts == [["x[i, j]", "x[i - 1, j]"], ["z[i, j]"]]


@pytest.mark.parametrize(("machine", "shares"), [("x86-64-v3", True), ("x86-64-v4", False)])
def test_vectors_that_share_a_line_prefetch_it_once(compiled, machine, shares):
    def ramp(y, x):
        y[global_index()] = x[global_index()] * local_index()

    blocks = compiled(ramp, X, X, machine=machine).program.text().split("\n\n")
    (tests_range,) = (block for block in blocks if str(1 << 21) in block)
    (loads,) = (block for block in blocks if re.search(r"load <\d+ x float>", block))
    assert tests_range is not loads
    assert bool(re.search(r"and i64 %\S+ 15\n.*icmp ult i64 %\S+ 8\n", loads)) == shares


@pytest.mark.parametrize(("dtype", "lanes"), [(np.float32, 16), (np.float64, 8)])
def test_a_light_kernel_takes_a_line_at_a_time(compiled, dtype, lanes):
    assert choice_for(compiled, saxpy, X.astype(dtype), 2.0, X.astype(dtype)).lanes == lanes


def test_a_mask_of_two_registers_is_tested_without_packing(compiled):
    def escape(y):
        value, count = y[global_index()], 0
        while count < 100 and value < 4:
            value, count = value * value, count + 1
        y[global_index()] = count

    llvm = compiled(escape, X, machine="x86-64-v3").program.text()
    assert "fmul <16 x float>" in llvm
    assert "bitcast <16 x i1>" not in llvm
    (chosen,) = re.findall(r"(%\S+) = select i1 %\S+ <16 x i32>", llvm)
    assert re.search(f"and <16 x i32> %\\S+ {chosen}\n", llvm)


def test_a_short_loop_does_not_poll(compiled):
    def repeat(count):
        def kernel(y):
            for _ in range(count):
                y[global_index()] *= 2

        return [is_brief(x) for x in walk(compiled(kernel, X).kernel.body) if x.opcode is op.LOOP]

    assert (repeat(16), repeat(10**6)) == ([True], [False])


@pytest.mark.parametrize(("loops", "has_strips"), [(12, True), (13, False)])
def test_only_a_kernel_with_few_loops_polls_in_strips(compiled, loops, has_strips):
    def kernel(y):
        for _ in unroll(range(loops)):
            for k in range(len(y)):
                y[0] *= k

    assert ("stretch" in compiled(kernel, X, rank=0).program.text()) == has_strips


def test_a_strip_repeats_by_one_conditional_jump(compiled):
    def follow(y):
        place = 0
        for k in range(len(y)):
            place = int(y[place] - y[k])
        y[0] = place

    assembly = compiled(follow, X, rank=0, machine="x86-64-v3").program.assembly()
    jumps = re.findall(r"\t(j\w+)\t", assembly.partition("vsubs")[2].partition("\tincq")[2])
    assert jumps[0] == "jl"  # else it is a `jmp` to the test


@pytest.mark.parametrize("machine", MACHINES)
def test_a_routine_is_not_repeated_and_comes_only_with_fused_multiply_add(compiled, machine):
    def waves(y):
        for _ in unroll(range(5)):
            y[global_index()] = math.sin(y[global_index()])

    result = compiled(waves, X, machine=machine)
    llvm, has_fma = result.program.text(), MACHINES[machine].has_fma
    assert len(re.findall("define .*@routine.sin", llvm)) == 2 * has_fma  # one for each width
    assert ("@sinf" in llvm) == bool(result.remarks) == (not has_fma)


def test_strided_accesses_give_lanes_to_the_interior_alone(compiled):
    def relax(y, x):
        i = global_index()
        for k in unroll(range(6)):
            y[i, k] = (x[i, k] * 3 + 1) * (x[i, k] * 5 + 2) * (x[i, k] * 7 + 3)

    choice = choice_for(compiled, relax, X.reshape(2, 4), X.reshape(2, 4))
    assert (choice.lanes, choice.general.lanes) == (8, 1)
    assert len(choice.inner.version.cheap_gathers.strided) == 12


def test_gathers_share_their_rows_and_are_not_repeated(compiled):
    def pull(y, points, neighbours):
        i, total = global_index(), 0.0
        for k in range(neighbours.shape[1]):
            j = neighbours[i, k]
            total += points[i, 0] * points[j, 0] / points[j, 1]
        y[i] = total

    grid = X.reshape(2, 4)
    cheap = choice_for(compiled, pull, X, grid, grid.astype(np.int32)).buffered.cheap_gathers
    ((repeated,),) = cheap.repeated.values()
    assert ast.unparse(repeated.site.node) == "points[i, 0]"
    assert [ast.unparse(x.site.node) for x in cheap.columns] == ["points[j, 0]", "points[j, 1]"]


@pytest.mark.parametrize(
    ("dtype", "waits", "is_deferred"), [(int, 0, 1), (int, 1, 0), (float, 0, 0)]
)
def test_a_final_addition_waits_only_if_nothing_can_tell(compiled, dtype, waits, is_deferred):
    def add(y):
        barrier()
        if waits:
            while atomic_add(y, 0, 0) == 0:
                pass
        atomic_add(y, global_index(), 1)

    interior = choice_for(compiled, add, X.astype(dtype)).inner.version
    assert (find_final_addition(interior) is not None) == is_deferred


@pytest.mark.parametrize("is_triangular", [False, True])
def test_rows_that_take_one_path_share_their_loads(compiled, is_triangular):
    def product(c, a, b):
        (i, j), total = global_index(), 0.0
        for k in range(i if is_triangular else len(b)):
            total += a[i, k] * b[k, j]
        c[i, j] = total

    jammed = choice_for(compiled, product, *[X.reshape(2, 4)] * 3, rank=2).jammed
    if is_triangular:
        assert not jammed
    else:
        loads = [
            ast.unparse(x.site.node) for x in walk(jammed[0][0].kernel.body) if x.opcode is op.LOAD
        ]
        assert loads == ["a[i, k]"] * 4 + ["b[k, j]"]


@pytest.mark.parametrize(("width", "lanes"), [(8, 8), (16, 16), (24, 8)])
def test_wide_tiles_take_two_vectors_at_a_time(compiled, width, lanes):
    def stage(y):
        tile = local_array(width, y.dtype)
        tile[local_index()[1]] = y[global_index()]
        barrier()
        y[global_index()] = tile[0]

    assert choice_for(compiled, stage, X.reshape(2, 4), rank=2).lanes == lanes


@pytest.mark.parametrize(("shifts", "is_dropped"), [((0, 1), True), ((0,), False)])
def test_the_centre_of_a_periodic_stencil_does_not_wrap_round(compiled, shifts, is_dropped):
    def total(y, x):
        for shift in unroll(shifts):
            y[global_index()] += x[(global_index() - shift) % len(x)]

    assert ("modulo" not in opcodes(choice_for(compiled, total, X, X).inner.version)) == is_dropped


def test_a_transpose_runs_in_one_lane(compiled):
    def transpose(y, x):
        i, j = global_index()
        y[i, j] = x[j, i]

    assert choice_for(compiled, transpose, X.reshape(2, 4), X.reshape(2, 4), rank=2).lanes == 1


def test_narrow_rows_and_row_buffers_are_both_shared_among_rows(compiled):
    def products(y, x):
        (i, j), total = global_index(), 0.0
        for k in range(x.shape[1]):
            total += x[i, k] * x[j, k]
        y[i, j] = total

    choice = choice_for(compiled, products, X.reshape(2, 4), X.reshape(2, 4), rank=2)
    (narrow, _), (buffered, _) = choice.jammed
    assert narrow.narrow_strides
    assert len(buffered.row_buffers.found) == 1
