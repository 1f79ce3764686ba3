"""Write the LLVM text of every conformance and benchmark kernel, for each target, to a folder.

The kernels run on the CPU, and each compile is repeated for the other targets, so no driver is
needed. A test or a benchmark gets one file for each target. It holds each kernel as it is lowered
and as it is optimised, or the error with which the target refuses it.
"""

import argparse
import importlib
import os
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest import mock

import pytest

from prelit.backends import find_toolchain
from prelit.dispatch import compile as compiling
from prelit_abi.errors import CompileError

ROOT = Path(__file__).resolve().parent.parent
#: The host's own CPU is always dumped. These add each other emitter, and a device without float64.
TARGETS = ("cpu:x86-64-v3", "cuda", "opencl", "metal")
#: Errors give a file and a line, which may change while the code stays the same.
PLACE = re.compile(r"\S+\.py:\d+")
CONFORMANCE = """
import prelit.testing

class TestCPU(prelit.testing.Conformance):
    backend = "cpu"
"""


class Dump:
    """Stands in for `compile_call`, and is the pytest plugin that tells it which test runs."""

    def __init__(self, folder: Path, targets: list[str]) -> None:
        self._folder = folder
        self._others = [find_toolchain(target) for target in targets]
        self._compile = compiling.compile_call
        # Sets, since the threads of a test compile in any order.
        self._texts: dict[str, set[str]] = defaultdict(set)

    def compile_call(self, toolchain, call, job, **options):
        if not call.owner.sequential:
            for other in self._others:
                try:
                    other_job = job.for_target(other.target)
                    self._add(other.target, self._compile(other, call, other_job, for_image=True))
                except CompileError as error:
                    self._texts[other.target].add(f"; refused\n{PLACE.sub('', str(error))}\n")
        compilation = self._compile(toolchain, call, job, **options)
        self._add("host", compilation)
        return compilation

    def _add(self, target: str, compilation) -> None:
        lowered, optimised = compilation._lowered.llvm, compilation.program.text()
        self._texts[target].add(f"; lowered\n{lowered}\n; optimised\n{optimised}\n")

    def write(self, name: str) -> None:
        for target, texts in self._texts.items():
            path = self._folder / target.replace(":", "-") / f"{name.replace('/', '_')}.ll"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(sorted(texts)))
        self._texts.clear()

    def pytest_runtest_teardown(self, item) -> None:
        self.write(item.name)


def run_conformance(dump: Dump, scratch: Path, selection: str) -> None:
    tests = scratch / "test_conformance.py"
    tests.write_text(CONFORMANCE)
    arguments = [str(tests), "-q", "-x", "-p", "no:cacheprovider", "-k", selection]
    status = pytest.main(arguments, plugins=[dump])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        sys.exit("the conformance suite failed")


def run_benchmarks(dump: Dump, selection: str) -> None:
    sys.path.insert(0, str(ROOT))
    problems = importlib.import_module("benchmarks.throughput.suite.problems")
    kernels = importlib.import_module("benchmarks.throughput.suite.with_prelit")
    for name, (kernel, make, real) in problems.SUITE.items():
        if selection in f"benchmark_{name}":
            kernels.bind(kernel, make(real).arguments)()
            dump.write(f"benchmark_{name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="WORD", help="part of the tests' names")
    parser.add_argument("--targets", nargs="*", default=TARGETS, help="besides the host's CPU")
    options = parser.parse_args()
    dump = Dump(options.folder, options.targets)
    with (
        tempfile.TemporaryDirectory(prefix="prelit-dump-") as scratch,
        mock.patch.dict(os.environ, PRELIT_CACHE_DIR=f"{scratch}/cache", PRELIT_COMPILE=""),
        mock.patch.object(compiling, "compile_call", dump.compile_call),
    ):
        run_benchmarks(dump, options.only)
        run_conformance(dump, Path(scratch), options.only)


if __name__ == "__main__":
    main()
