"""Every script in examples/ runs, agrees with NumPy, and is vectorised."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import prelit

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))
MAY_RUN_LANE_BY_LANE = ("atomic", "print", "library call")

each_example = pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)


def test_the_examples_are_found_and_shadow_no_standard_module():
    names = {script.stem for script in EXAMPLES}
    assert names >= {"copy_array", "heat", "histogram", "matmul", "nbody", "reduction", "transpose"}
    assert not names & sys.stdlib_module_names


@each_example
def test_example_matches_numpy(script, tmp_path):
    run = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert "matches NumPy" in run.stdout


@each_example
def test_example_notices_kernels_that_do_nothing(script, monkeypatch):
    monkeypatch.setattr(prelit.Kernel, "__call__", lambda *arguments, **keywords: None)
    with pytest.raises((AssertionError, SystemExit)):
        runpy.run_path(str(script), run_name="__main__")


@each_example
def test_only_atomics_printing_and_library_calls_run_lane_by_lane(script, monkeypatch):
    launches = {}
    launch = prelit.Kernel.__call__

    def record(kernel, *arguments, **keywords):
        kinds = tuple(each if callable(each) else getattr(each, "ndim", 0) for each in arguments)
        launches[kernel, kinds] = arguments, keywords
        launch(kernel, *arguments, **keywords)

    monkeypatch.setattr(prelit.Kernel, "__call__", record)
    names = runpy.run_path(str(script), run_name="__main__")
    kernels = {value for value in names.values() if isinstance(value, prelit.Kernel)}
    assert {kernel for kernel, _ in launches} == kernels != set()

    reasons = [
        remark.partition(": lane by lane: ")[2]
        for (kernel, _), (arguments, keywords) in launches.items()
        for remark in kernel.compile(*arguments, **keywords).remarks
        if ": lane by lane: " in remark
    ]
    assert [reason for reason in reasons if not reason.startswith(MAY_RUN_LANE_BY_LANE)] == []
    # Without this, a change in the remarks' wording would leave nothing to check.
    if script.stem == "histogram":
        assert any(reason.startswith("atomic") for reason in reasons)


def test_a_second_gpu_target_infers_under_a_third_again(monkeypatch):
    inferred = {"opencl": 0, "cuda:sm_90": 0}
    launch, seen = prelit.Kernel.__call__, set()

    def compile_first(kernel, *arguments, **keywords):
        for target in inferred if kernel not in seen else ():
            before = prelit.stats().inferred
            kernel.compile(*arguments, **keywords, target=target)
            inferred[target] += prelit.stats().inferred - before
        seen.add(kernel)
        launch(kernel, *arguments, **keywords)

    monkeypatch.setattr(prelit.Kernel, "__call__", compile_first)
    for script in EXAMPLES:
        runpy.run_path(str(script), run_name="__main__")
    assert inferred["opencl"] >= len(EXAMPLES)
    assert 3 * inferred["cuda:sm_90"] < inferred["opencl"]
