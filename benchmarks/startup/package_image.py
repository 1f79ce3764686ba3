"""Time the example library's first kernel from its package image, beside a warm cache and Numba."""

import argparse
import os
import shutil
import sys
from statistics import median

from benchmarks.support.markdown_table import print_table
from benchmarks.support.paths import ROOT, SCRIPTS
from prelit.precompiling import precompile
from prelit_harness.cli.arguments import positive_count
from prelit_harness.errors import MeasurementError
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.rounds import Case, measure_cases
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.probes.stacks import NUMBA
from prelit_harness.runs import Script

LIBRARY = ROOT / "examples/smoothing/src/smoothing"
IMAGE, WARM = "prelit, package image and empty cache", "prelit, warm cache"
GOAL = 1.5


def library_script(sandbox, precompiled):
    """The script, with a copy of the library of its own."""
    folder = sandbox.new_folder()
    shutil.copytree(LIBRARY, folder / "smoothing", ignore=shutil.ignore_patterns("__prelit__"))
    if precompiled:
        precompile("smoothing", root=folder)
    return Script(shutil.copy(SCRIPTS / "first_smoothing.py", folder))


def compiles_nothing(run):
    if run.count("compiled") or run.count("runtime_compiled") or "llvmlite" in run.modules:
        raise MeasurementError("the start from the package image used the compiler")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=9)
    rounds = parser.parse_args().rounds

    print(f"{describe_machine('numpy', 'llvmlite', 'numba')}. Medians of {rounds}.")
    with Sandbox() as sandbox:
        os.environ["PRELIT_CACHE_DIR"] = str(sandbox.new_folder())
        plain, theirs = library_script(sandbox, False), SCRIPTS / "first_smoothing_numba.py"
        cases = {
            IMAGE: Case(library_script(sandbox, True), check=compiles_nothing),
            WARM: Case(plain, warm=True),
            "prelit, cold": Case(plain),
            "Numba, warm cache": Case(Script(theirs, ("--cache",), NUMBA), warm=True),
            "Numba, cold": Case(Script(theirs, (), NUMBA)),
        }
        runs = measure_cases(sandbox, cases, rounds)

    samples = {name: [run.seconds_beyond_numpy * 1e3 for run in runs[name]] for name in runs}
    ratios = {name: median(samples[name]) / median(samples[WARM]) for name in runs}
    print_table(
        "Import and first call of the example library, without `import numpy`",
        ("start", "ms", "range, ms", "/ warm cache"),
        [
            (name, f"{median(x):.1f}", f"{min(x):.1f} to {max(x):.1f}", f"{ratios[name]:.2f}")
            for name, x in samples.items()
        ],
    )
    verdict = "met" if ratios[IMAGE] <= GOAL else "missed"
    print(f"\nThe goal, a package image within {GOAL}x of a warm cache, is {verdict}.")


if __name__ == "__main__":
    try:
        main()
    except MeasurementError as error:
        sys.exit(str(error))
