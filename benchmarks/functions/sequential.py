"""Time sequential programs with prelit, which checks bounds, and with Numba, which does not."""

import argparse
import importlib.util
import os
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numba
import numpy as np

import prelit
from benchmarks.support.goals import at_least, print_goals
from benchmarks.support.markdown_table import print_table
from benchmarks.support.timing import seconds_of
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.rounds import interleave
from prelit_harness.measure.sandbox import Sandbox

SIDES = {"prelit": prelit.function, "Numba": numba.njit}


def problems_of(side, name="programs", jit=None):
    """Run a file of this folder with the side's decorator, or with `jit`."""
    path = Path(__file__).with_name(f"{name}.py")
    spec = importlib.util.spec_from_file_location(f"{name}_with_{side}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    module.jit = jit or SIDES[side]
    spec.loader.exec_module(module)
    found = module.problems(np.random.default_rng(0))
    return {name: partial(*call) for name, call in found.items()}


def compare(name, runs, rounds):
    """Return each side's first call and its best later one, in seconds."""
    first = {side: seconds_of(run) for side, run in runs.items()}
    if not np.allclose(*(run() for run in runs.values()), rtol=1e-12):
        raise SystemExit(f"{name}: prelit and Numba disagree")
    samples = {side: [] for side in runs}
    for side in interleave(list(runs), rounds):
        samples[side].append(seconds_of(runs[side]))
    return first, {side: min(each) for side, each in samples.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=15)
    parser.add_argument("only", nargs="*", metavar="WORD", help="part of a program's name")
    options = parser.parse_args()
    print(f"{describe_machine('numpy', 'llvmlite', 'numba')}. The best of {options.rounds}.")
    rows, speeds = [], []
    with Sandbox() as sandbox:
        os.environ["PRELIT_CACHE_DIR"] = str(sandbox.new_folder())
        problems = {side: problems_of(side) for side in SIDES}
        for name in problems["prelit"]:
            if options.only and not any(word in name for word in options.only):
                continue
            first, best = compare(name, {x: problems[x][name] for x in SIDES}, options.rounds)
            speeds.append(best["Numba"] / best["prelit"])
            times = (f"{1e3 * each[side]:.1f}" for each in (first, best) for side in SIDES)
            rows.append((name, *times, f"{speeds[-1]:.2f}"))
    headings = "program", "first call", "Numba's", "later call", "Numba's", "speed / Numba's"
    print_table("Sequential programs, ms", headings, rows)
    print_goals(
        [
            at_least("speed / Numba's, geometric mean", geometric_mean(speeds), 1),
            at_least("speed / Numba's, lowest", min(speeds), 0.7),
        ]
    )


if __name__ == "__main__":
    main()
