"""Algorithms are stored, invalidated and precompiled as any kernel is."""

import numpy as np
import pytest

import prelit
from prelit import algorithms
from prelit.precompiling import precompile
from prelit_cpu import runnable_machines
from prelit_test_support import tools
from prelit_test_support.scratch_projects import Outcome, Project, compiled, free, loaded

DOUBLING = """
    def double(x):
        return 2 * x

    def run():
        result = prelit.algorithms.map(lambda x: double(x), np.arange(3, dtype=np.int8))
        return result.tolist(), result.dtype.name
"""
LIBRARY = """
    def check(size):
        x, algorithms = (np.arange(size) % 100).astype(np.int8), prelit.algorithms
        return [
            np.array_equal(algorithms.map(lambda a: a > 5, x), x > 5),
            np.array_equal(algorithms.sum(x), x.sum()),
            np.array_equal(algorithms.scan(np.add, x.view(np.uint8)), x.cumsum()),
            np.array_equal(algorithms.sort(x[::2]), np.sort(x[::2])),
            np.array_equal(algorithms.reduce(np.add, np.ones(size, np.float32), 1), size + 1),
        ]

    @prelit.workload
    def small():
        check(4)
"""
HAS_COMPILER = "any(name in sys.modules for name in ('llvmlite', 'prelit_compiler.driver'))"


def test_warm_start_knows_the_dtype_without_a_compiler_and_sees_an_edit(tmp_path):
    project = Project(tmp_path)
    project.write(doubling=DOUBLING)
    with project.start() as process:
        assert process("import doubling; 'prelit.algorithms' in sys.modules") == free(False)
        assert process("doubling.run()") == compiled([[0, 2, 4], "int8"], 2)
    with project.start() as process:
        assert process("import doubling; doubling.run()") == loaded([[0, 2, 4], "int8"], 2)
        assert process("doubling.run()") == free([[0, 2, 4], "int8"])
        assert process(HAS_COMPILER) == free(False)
    project.edit("doubling", "2 * x", "x / 2")
    edited = project.run("import doubling; doubling.run()")
    assert edited == Outcome([[0, 0.5, 1], "float64"], compiled=2, invalidated=1)  # a new `out`


def test_small_workload_on_the_cpu_serves_large_arrays_and_a_gpu(tmp_path):
    project = Project(tmp_path)
    project.write(**{"library/__init__": LIBRARY})
    precompile(str(project.folder / "library"), [f"cpu:{runnable_machines()[0]}", "opencl"])
    for backend in ("cpu", "opencl"):
        variables = {"PRELIT_COMPILE": "never", "PRELIT_BACKEND": backend}
        if backend == "opencl":
            variables["PRELIT_OPENCL_LIBRARY"] = str(tools.find("intel-opencl"))
        with project.start(**variables) as process:
            assert process("import library; library.check(100_000)").value == [True] * 5
            assert process(HAS_COMPILER) == free(False)


def test_later_calls_take_no_slow_path(monkeypatch):
    def run(size, scale):
        x = np.arange(size, dtype=np.float64)
        scaled = algorithms.map(lambda a: scale * a, x)
        return algorithms.sum(algorithms.scan(np.add, algorithms.sort(scaled)))

    run(5000, 1.0)
    monkeypatch.setattr(
        "prelit.dispatch.call.Call.__init__", lambda *_: pytest.fail("no plan served")
    )
    assert (run(3, -2.0), run(2000, 3.0)) == (-16, 3 * np.arange(2000).cumsum().sum())


def test_sizes_as_lists_or_numpy_integers_need_no_new_specialisation():
    @prelit.kernel
    def count(out):
        prelit.atomic_add(out, 0, 1)

    out = np.zeros(1, int)
    count(out, ndrange=6, workgroup=2)
    count(out, ndrange=(2, 3), workgroup=(1, 2))
    stats = prelit.stats()
    before = stats.compiled, stats.loaded, stats.inferred
    spellings = [
        ([6], [2]),
        (np.int32(6), np.uint8(2)),
        (np.array(6), (np.int64(2),)),
        ([2, 3], [1, 2]),
        (np.array([2, 3], np.uint16), [np.int8(1), 2]),
        ((np.intp(2), 3), None),
    ]
    for ndrange, workgroup in spellings:
        count(out, ndrange=ndrange, workgroup=workgroup)
    stats = prelit.stats()
    assert (stats.compiled, stats.loaded, stats.inferred) == before
    assert out[0] == 6 * (2 + len(spellings))


def test_asking_for_a_results_dtype_is_no_launch():
    before = len(prelit.events())
    algorithms.map(lambda x: x * 3 - 17, np.ones(4, np.int16))
    kernels = [each for each in prelit.events()[before:] if each.kind in ("compiled", "loaded")]
    assert [(each.name == "result_type", "run" in each.times) for each in kernels] == [
        (True, False),
        (False, True),
    ]
