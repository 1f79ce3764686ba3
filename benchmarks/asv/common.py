"""What the series share: their parameters and their subjects."""

import os
import runpy
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.support.paths import MATRIX_PROJECT, SCRIPTS
from prelit_harness.runs import Script

#: Those to run on, of cpu, opencl, oneapi, cuda and metal. Compiling for a target needs no device.
BACKENDS = tuple(os.environ.get("PRELIT_BENCHMARK_BACKENDS", "cpu").split(","))
TARGETS = ("cpu:x86-64-v3", "cpu:aarch64", "opencl", "oneapi", "cuda:sm_90", "metal")
STARTS = ("cold", "warm", "image")
#: Of the series that start fresh processes, which `asv run --quick` does not reach.
ROUNDS = int(os.environ.get("PRELIT_BENCHMARK_ROUNDS", 7))


def unit(name):
    def label(benchmark):
        benchmark.unit = name
        return benchmark

    return label


def saxpy_script(backend):
    path = os.pathsep.join(filter(None, (str(MATRIX_PROJECT), os.environ.get("PYTHONPATH"))))
    environment = ("PRELIT_BACKEND", backend), ("PYTHONPATH", path)
    return Script(SCRIPTS / "first_saxpy.py", environment=environment)


def fresh_library():
    """Return the matrix's kernels with their arguments, defined anew so that none is inferred."""
    kernels = runpy.run_path(str(MATRIX_PROJECT / "library/__init__.py"))["KERNELS"]
    x = np.zeros(8, np.float32)
    return {kernel: (x, x, *others) for kernel, others in kernels.items()}


class InEmptyStore:
    """For a series that runs in asv's own process. Each sample gets empty caches and a folder."""

    def setup(self, *_):
        self.temporary = tempfile.TemporaryDirectory(prefix="prelit-asv-")
        self.folder = Path(self.temporary.name)
        os.environ.update(saxpy_script("cpu").stack.environment(self.folder / "cache"))

    def teardown(self, *_):
        self.temporary.cleanup()


class Once(InEmptyStore):
    """For work that cannot be repeated without another `setup`."""

    number = 1
    warmup_time = 0
    repeat = 5
    timeout = 600
