"""Check `prelit explain` on released libraries: what it names, what it adds up to, and its cost."""

import argparse
import os
import re
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.support.goals import at_least, at_most, print_goals
from benchmarks.support.markdown_table import print_table
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.run_folder import RunFolder
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.probes.stacks import PYTHON
from prelit_harness.runs import PLAIN, Script

FOLDER = Path(__file__).with_name("libraries")
#: By the distribution that it uses: the program, and the modules that it imports.
PROGRAMS = {
    "umap-learn": ("first_embedding.py", "umap"),
    "stumpy": ("first_matrix_profile.py", "stumpy"),
    "jax": ("first_training.py", "jax, optax"),
}
EXPLAIN = sys.executable, "-m", "prelit_harness", "explain", "--timeout=1200"
HEADINGS = (
    "program",
    "command, s",
    "rows, s",
    "compiler's timer, s",
    "named, s",
    "functions named",
    "CPU time, observed to plain",
)


def cold_environment(sandbox, bytecode):
    """Every compiler's cache is empty. Python's own is filled."""
    environment = os.environ | PYTHON.environment(sandbox.new_folder())
    return environment | {"PYTHONPYCACHEPREFIX": str(bytecode), "PYTHONDONTWRITEBYTECODE": ""}


def fill_bytecode(modules, sandbox, bytecode):
    environment = cold_environment(sandbox, bytecode) | {"NUMBA_DISABLE_JIT": "1"}
    command = *EXPLAIN, "-c", f"import {modules}"
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)


def rows_of(report, title):
    """The cells of a table that the command has printed."""
    lines = report.partition(f"\n{title}\n")[2].partition("\n\n")[0].splitlines()[2:]
    return [re.split(r"\s{2,}", line.strip()) for line in lines]


def explain(program, sandbox, bytecode):
    """Read the figures from what the command prints, as a user would."""
    timer = sandbox.new_folder() / "seconds"
    command = *EXPLAIN, program, timer
    started = time.perf_counter()
    report = subprocess.check_output(command, env=cold_environment(sandbox, bytecode), text=True)
    wall = time.perf_counter() - started
    rows = sum(float(cells[-1]) for cells in rows_of(report, "Where the time goes")) / 1e3
    named = [
        float(milliseconds) / 1e3
        for name, milliseconds, *_ in rows_of(report, "Functions by compile time")
        if not re.match(r"\(Numba's own work\)|\d+ other function", name)
    ]
    return wall, rows, float(timer.read_text()), sum(named), len(named)


def overhead(program, sandbox, bytecode):
    """Return the CPU time of an observed process over that of a plain one.

    The two run at once on one core, so that whatever else the machine does slows them alike.
    """
    script = Script(program, (os.devnull,), narrowed=False)
    observed = RunFolder(sandbox.new_folder()).command(script, PLAIN, reasons=True)
    core = {min(os.sched_getaffinity(0))}
    processes = [
        subprocess.Popen(
            command,
            env=cold_environment(sandbox, bytecode),
            stdout=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, core),
        )
        for command in (observed, [sys.executable, program, os.devnull])
    ]
    seconds = []
    for process in processes:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds.append(usage.ru_utime + usage.ru_stime)
    if any(process.returncode for process in processes):
        sys.exit(f"{program} failed")
    return seconds[0] / seconds[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--rounds", type=positive_count, default=1, help="of the CPU time")
    options, rows, goals = parser.parse_args(), [], []
    with Sandbox() as sandbox:
        bytecode = sandbox.new_folder()
        for name in options.programs:
            file, modules = PROGRAMS[name]
            program = FOLDER / file
            fill_bytecode(modules, sandbox, bytecode)
            wall, summed, compiling, named, count = explain(program, sandbox, bytecode)
            ratios = [overhead(program, sandbox, bytecode) for _ in range(options.rounds)]
            cost = f"{median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})"
            times = (f"{each:.2f}" for each in (wall, summed, compiling, named))
            rows.append((f"{name} {version(name)}", *times, str(count), cost))
            goals += [
                at_least(f"{name}: share of the compile time named", named / compiling, 0.9),
                at_most(f"{name}: rows differ from the wall time by", abs(summed / wall - 1), 0.05),
                at_most(f"{name}: CPU time, observed to plain", median(ratios), 1.05),
            ]
    print_table("`prelit explain` from empty caches", HEADINGS, rows)
    print_goals(goals)


if __name__ == "__main__":
    main()
