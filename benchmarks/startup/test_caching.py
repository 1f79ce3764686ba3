"""What keeps code from going stale, within a process: guards, table look-ups and edges."""

import operator

import numpy as np
import pytest

import prelit
from prelit.dispatch.call import Call
from prelit_abi.artefact import CompileJob
from prelit_abi.describe import describe, lineage
from prelit_cache.edges import EdgeGraph
from prelit_cache.methods import MethodTable, dispatch
from prelit_compiler.driver import Compilation
from prelit_compiler.targets.cpu.target import CPUTarget

HELPER = """
WEIGHT_{number} = 1.0

def helper_{number}(value):
    return value + WEIGHT_{number}
"""
KERNEL = """
@prelit.kernel
def chain(x):
    value = np.float32(0)
{calls}
    x[0] = value
"""


@pytest.fixture(params=[0, 8, 64], ids="{} helpers".format)
def chain(request, tmp_path):
    """A kernel that stores the number of its helpers. Each of them costs three edges."""
    numbers = range(request.param)
    calls = "\n".join(f"    value = helper_{number}(value)" for number in numbers)
    parts = [*(HELPER.format(number=number) for number in numbers), KERNEL.format(calls=calls)]
    (tmp_path / "chain.py").write_text("".join(parts))
    names = {"np": np, "prelit": prelit}
    exec(compile("".join(parts), tmp_path / "chain.py", "exec"), names)
    return names["chain"], request.param


def unrelated_table(methods):
    table = MethodTable("unrelated")
    for number in range(methods):
        table.add(operator.add, (type(f"Number{number}", (), {}), object), operator.add)
    return table


@pytest.mark.benchmark(group="guard check: a launch of one item, to compare with no helpers")
def test_guard_check(benchmark, chain):
    (kernel, helpers), x = chain, np.full(1, -1, np.float32)
    kernel(x, ndrange=1)
    before = prelit.stats()
    benchmark(lambda: kernel(x, ndrange=1))
    assert (x[0], prelit.stats()) == (helpers, before)


@pytest.mark.benchmark(group="table look-up, answered by the last table")
@pytest.mark.parametrize("methods", [1, 1000], ids="{} methods".format)
@pytest.mark.parametrize("tables", [1, 2, 4, 8], ids="{} tables".format)
def test_table_look_up(benchmark, tables, methods):
    stack = [unrelated_table(methods) for _ in range(tables)]
    stack[-1].add(operator.add, (np.floating, object), operator.sub)
    method = benchmark(dispatch, stack, operator.add, [lineage(np.float32), lineage(float)])
    assert method.implementation is operator.sub


@pytest.mark.benchmark(group="edge verification")
@pytest.mark.parametrize("methods", [0, 1000], ids="{} overloads".format)
def test_edge_verification(benchmark, chain, methods):
    call, tables = Call(chain[0], (np.zeros(1, np.float32),), {}, 1), [unrelated_table(methods)]
    edges = Compilation(call, CompileJob.of(rank=1), CPUTarget("x86-64-v3"), ()).finish().edges
    benchmark.extra_info["edges"] = len(edges)
    assert len(edges) > 3 * chain[1]
    assert benchmark(lambda: EdgeGraph(call, describe).replay(edges, tables, lineage)) is None
