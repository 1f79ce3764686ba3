"""Time this checkout beside another commit, interleaved: starts, launches and the suite's kernels.

Both run this checkout's kernels, each in processes that import prelit from its own source.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections import namedtuple
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

import prelit
from markdown_table import print_table
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.rounds import interleave
from suite import with_prelit
from suite.problems import SUITE, agrees

HERE = Path(__file__).resolve().parent
# Long enough for one side's idle threads to stop spinning before the other side is timed.
PAUSE_SECONDS = 0.02
LAUNCHES = 20_000
TIME_A_START = f"""
import time, numpy
with open({str(HERE / "scripts/first_saxpy.py")!r}) as file:
    code = compile(file.read(), file.name, "exec")
started = time.perf_counter()
exec(code)
print(time.perf_counter() - started)
"""
Point = namedtuple("Point", "x y")


def launches():
    x, point = np.zeros(64, np.float32), Point(1.0, 2.0)
    saxpy, product = prelit.kernel(with_prelit.saxpy), prelit.function(lambda p: p.x * p.y)
    add = prelit.function(lambda a, b: a + b)
    return {
        "launch of saxpy": lambda: saxpy(x, 2.0, x, ndrange=64),
        "call on ints": lambda: add(1, 2),
        "call on a named tuple": lambda: product(point),
    }


def time_kernel(run):
    time.sleep(PAUSE_SECONDS)
    run()  # wakes the threads
    return min(timeit.repeat(run, number=1, repeat=3))


def time_launch(run):
    return min(timeit.repeat(run, number=LAUNCHES, repeat=3)) / LAUNCHES


def prepare(name):
    if name not in SUITE:
        return partial(time_launch, launches()[name])
    kernel, make, real = SUITE[name]
    problem = make(real)
    run = with_prelit.bind(kernel, problem.arguments)
    run()
    if not agrees(problem):
        sys.exit(f"{name} and NumPy disagree")
    return partial(time_kernel, run)


def serve():
    """Answer each name on standard input with one time."""
    last, measure = None, None
    for line in sys.stdin:
        if line != last:
            last, measure = line, prepare(line.strip())
        print(measure(), flush=True)


class Side:
    """One version of prelit, and a process that runs it."""

    def __init__(self, root, scratch):
        self._scratch = Path(tempfile.mkdtemp(dir=scratch))
        self._environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, root.glob("packages/*/src"))),
            "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
            "PRELIT_CACHE_DIR": str(self._scratch / "cache"),
        }
        self._server = subprocess.Popen(
            [sys.executable, "-c", "import against_commit; against_commit.serve()"],
            cwd=HERE,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def seconds(self, name):
        if name.endswith("start"):
            cache = tempfile.mkdtemp(dir=self._scratch) if name == "cold start" else self._scratch
            environment = self._environment | {"PRELIT_CACHE_DIR": str(Path(cache, "starts"))}
            command = [sys.executable, "-c", TIME_A_START]
            return float(subprocess.check_output(command, env=environment))
        print(name, file=self._server.stdin, flush=True)
        return float(self._server.stdout.readline() or sys.exit(f"timing {name} failed"))

    def close(self):
        self._server.communicate()


def compare(name, sides, rounds):
    """Return the median seconds of each side, and the median of the rounds' ratios."""
    samples = {side: [] for side in sides}
    for side in interleave(sides, rounds + 1):
        samples[side].append(side.seconds(name))
    theirs, ours = (samples[side][1:] for side in sides)  # the first fills the caches
    return median(theirs), median(ours), median(b / a for a, b in zip(theirs, ours, strict=True))


def main():
    names = ["cold start", "warm start", *launches(), *SUITE]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument("--rounds", type=positive_count, default=15)
    options = parser.parse_args()
    print(f"{describe_machine('numpy', 'llvmlite')}. Medians of {options.rounds}.")
    with tempfile.TemporaryDirectory(prefix="prelit-against-") as folder:
        scratch = Path(folder)
        export = ["git", "archive", "--end-of-options", options.commit, "packages"]
        archive = subprocess.run(export, cwd=HERE.parent, stdout=subprocess.PIPE)
        if archive.returncode != 0:
            sys.exit(archive.returncode)
        subprocess.run(["tar", "-x"], cwd=scratch, input=archive.stdout, check=True)
        sides = [Side(root, scratch) for root in (scratch, HERE.parent)]
        results = {name: compare(name, sides, options.rounds) for name in options.only}
        for side in sides:
            side.close()
    rows = [
        (name, f"{theirs * 1e3:.4g}", f"{ours * 1e3:.4g}", f"{ratio:.3f}")
        for name, (theirs, ours, ratio) in results.items()
    ]
    print_table("Milliseconds", ("what", options.commit, "this checkout", "ratio"), rows)
    if ratios := [results[name][-1] for name in results if name in SUITE]:
        print(f"\nThe kernels' ratios have a geometric mean of {geometric_mean(ratios):.3f}.")


if __name__ == "__main__":
    main()
