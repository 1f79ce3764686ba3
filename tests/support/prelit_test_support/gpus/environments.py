"""Give child processes, such as asv's, a GPU back-end on a machine without a GPU.

usage: python -m prelit_test_support.gpus.environments BACKEND COMMAND [ARGS ...]

OpenCL is Intel's runtime for CPUs. The others run on the test drivers, whose times mean nothing.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from prelit_test_support import tools
from prelit_test_support.gpus import level_zero
from prelit_test_support.gpus.cuda_driver.library import use_test_driver

BACKENDS = ("opencl", "oneapi", "cuda", "metal")


def provide(backend, monkeypatch):
    if backend == "opencl":
        monkeypatch.setenv("PRELIT_OPENCL_LIBRARY", str(tools.find("intel-opencl")))
    elif backend == "oneapi":
        for name, value in level_zero.environment().items():
            monkeypatch.setenv(name, value)
    elif backend == "cuda":
        use_test_driver(monkeypatch)
    elif backend == "metal":
        for name in ("cc", "opt-14", "llvm-dis-14"):
            tools.find(name)
        site = Path(__file__).resolve().with_name("metal_site")
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)


def main(backend="", *command):
    if backend not in BACKENDS or not command:
        return __doc__
    monkeypatch = pytest.MonkeyPatch()
    try:
        provide(backend, monkeypatch)
    except (pytest.skip.Exception, pytest.fail.Exception) as missing:
        return f"{backend} {missing}"
    if "PYTHONPATH" in os.environ:  # asv drops that one
        monkeypatch.setenv("ASV_PYTHONPATH", os.environ["PYTHONPATH"])
    monkeypatch.setenv("PRELIT_BENCHMARK_BACKENDS", backend)
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
