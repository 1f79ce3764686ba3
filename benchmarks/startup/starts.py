"""Time a fresh process's first kernel beside the peers', interleaved, and print Markdown tables."""

import argparse
import sys
from dataclasses import replace
from statistics import median

from benchmarks.support.goals import at_most, print_goals, yes_or_no
from benchmarks.support.installed_peers import PEERS, describe_setting
from benchmarks.support.markdown_table import print_table
from benchmarks.support.paths import SCRIPTS
from prelit_harness.cli.arguments import positive_count
from prelit_harness.errors import MeasurementError
from prelit_harness.measure.images import prepare_image_start
from prelit_harness.measure.rounds import Case, floor_case, measure_cases
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.probes.stacks import NUMBA
from prelit_harness.results.samples import peak_megabytes
from prelit_harness.runs import Script

COLD, WARM = "prelit, cold", "prelit, warm"


def plan_cases(sandbox):
    ours = Script(SCRIPTS / "first_saxpy.py")
    cases = {
        "floor": floor_case(sandbox),
        COLD: Case(ours),
        WARM: Case(ours, warm=True),
        "prelit, package image": Case(prepare_image_start(sandbox, ours).script),
    }
    for title, stack in PEERS.items():
        script = Script(SCRIPTS / f"first_saxpy_{stack.name}.py", stack=stack)
        cached = replace(script, arguments=("--cache",)) if stack == NUMBA else script
        cases |= {f"{title}, cold": Case(script), f"{title}, warm": Case(cached, warm=True)}
    return cases


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=9)
    rounds = parser.parse_args().rounds

    print(f"{describe_setting()} Medians of {rounds}.")
    with Sandbox() as sandbox:
        runs = measure_cases(sandbox, plan_cases(sandbox), rounds)
    floor = runs.pop("floor")
    floor_seconds = median(run.numpy_seconds for run in floor)
    floor_megabytes = peak_megabytes(floor)

    # All are timed by the same clock around the whole script, not by prelit's own events.
    samples = {name: [run.seconds_beyond_numpy for run in runs[name]] for name in runs}
    seconds = {name: median(samples[name]) for name in runs}
    added = {name: peak_megabytes(runs[name]) - floor_megabytes for name in runs}
    print_table(
        "Import, define and first launch of a 64-element saxpy",
        ("start", "ms", "range, ms", "added MB"),
        [
            (
                name,
                f"{seconds[name] * 1e3:.1f}",
                f"{min(samples[name]) * 1e3:.1f} to {max(samples[name]) * 1e3:.1f}",
                f"{added[name]:.1f}",
            )
            for name in runs
        ],
    )
    print(
        f"\n`import numpy`, left out above, takes {floor_seconds * 1e3:.1f} ms and "
        f"{floor_megabytes:.1f} MB. Numba is serial, and SciPy, which slows its start, is hidden "
        "from it."
    )
    llvm = any("llvmlite" in run.modules for run in runs[WARM])
    goals = [
        at_most("warm start / `import numpy`", seconds[WARM] / floor_seconds, 0.1),
        at_most("warm start, added MB", added[WARM], 5),
        ("warm start imports llvmlite", yes_or_no(llvm), "no", yes_or_no(not llvm)),
    ]
    if "Numba" in PEERS:
        goals.append(at_most("cold start / Numba's", seconds[COLD] / seconds["Numba, cold"], 0.2))
    print_goals(goals)


if __name__ == "__main__":
    try:
        main()
    except MeasurementError as error:
        sys.exit(str(error))
