"""AArch64 code, run under emulation: kernels, the launch code and the pool.

qemu keeps x86-64's order of memory accesses, so this says nothing of a weaker one.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from prelit_test_support import tools
from prelit_test_support.scratch_projects import Project

from ..formats.sample_results import FOLDER, expected
from ..mathematics.reference_table import table
from . import emulated_arm

CASES = Path(__file__).with_name("aarch64_cases.py")
# Without conftest.py, which would give each run a store of its own.
PYTEST = "-m", "pytest", "-q", "--noconftest", "--assert=plain", "-pno:cacheprovider"
PYTEST += ("-pprelit_test_support.sampling",)
PROGRAM = """
import os, prelit, sample
results = sample.results()
print(repr((os.uname().machine, results, [(each.kind, each.name) for each in prelit.events()])))
"""


@pytest.fixture(autouse=True)
def _emulator():
    tools.find("qemu-aarch64")


def test_an_image_made_on_this_machine_runs_there_without_compiling(tmp_path):
    project = Project(tmp_path)
    package = project.folder / "sample"
    shutil.copytree(FOLDER / "sample", package, ignore=shutil.ignore_patterns("__p*"))
    made = project.python("-m", "prelit_harness", "precompile", package, "--target=cpu:aarch64")
    assert made.returncode == 0, made.stderr
    run = emulated_arm.run(
        *("-c", PROGRAM),
        first_on_path=[project.folder],
        variables={"PRELIT_COMPILE": "never", "PRELIT_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stderr) == (0, "")
    machine, results, events = ast.literal_eval(run.stdout)
    assert (machine, results) == ("aarch64", expected())
    assert {("runtime_loaded", "launch"), ("runtime_loaded", "pool")} <= set(events)


def test_the_conformance_suite_generated_kernels_and_routines_pass_there(tmp_path):
    """A sample, or all of it with PRELIT_WHOLE_AARCH64=1, which takes some minutes."""
    whole = os.environ.get("PRELIT_WHOLE_AARCH64", "0")
    variables = {"PRELIT_CACHE_DIR": str(tmp_path / "store"), "PRELIT_WHOLE_SUITE": whole}
    variables["MATH_TABLES"] = str(tmp_path)
    for dtype in np.float32, np.float64:
        np.savez(tmp_path / dtype.__name__, *table(dtype))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    here = subprocess.run([sys.executable, *PYTEST, CASES], env=os.environ | variables, **options)
    assert here.returncode == 0, here.stdout
    there = emulated_arm.run(*PYTEST, CASES, variables=variables, **options)
    assert there.returncode == 0, there.stdout
    passed = [re.search(r"(\d+) passed", run.stdout)[1] for run in (here, there)]
    assert passed[0] == passed[1]
