"""Every test that runs a kernel does so on the test driver, unless ci/nvidia_gpu.py runs it."""

import os
import subprocess
import sys
import textwrap

import pytest

from prelit_test_support.gpus.cuda_driver.library import use_test_driver


@pytest.fixture(scope="module")
def driver():
    with pytest.MonkeyPatch.context() as patch:
        if os.environ.get("PRELIT_TEST_REAL_GPU") != "1":
            use_test_driver(patch)
        yield


@pytest.fixture
def run(tmp_path):
    """Run a script, which has `double` to hand, in a process of its own, and return its lines."""

    def run(source, **variables):
        path = tmp_path / "script.py"
        path.write_text(_PRELUDE + textwrap.dedent(source))
        environment = os.environ | {"PRELIT_CACHE_DIR": str(tmp_path / "cache")} | variables
        result = subprocess.run(
            [sys.executable, path], env=environment, capture_output=True, text=True, timeout=120
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout.splitlines()

    return run


_PRELUDE = """
import sys
import numpy as np
import prelit

@prelit.kernel
def double_kernel(x):
    x[prelit.global_index()] *= 2

def double(backend="cuda"):
    x = prelit.backend(backend).asarray([1, 2, 3])
    double_kernel(x, ndrange=3)
    return x.to_numpy().tolist()
"""
