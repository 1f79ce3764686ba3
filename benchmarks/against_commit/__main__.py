"""Time this checkout beside another commit, interleaved: starts, launches and the suite's kernels.

Both run this checkout's kernels, each in processes that import prelit from its own source.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.against_commit.worker import launches
from benchmarks.support.markdown_table import print_table
from benchmarks.support.paths import ROOT, SCRIPTS
from benchmarks.throughput.suite.problems import SUITE
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.rounds import interleave

TIME_A_START = f"""
import time, numpy
with open({str(SCRIPTS / "first_saxpy.py")!r}) as file:
    code = compile(file.read(), file.name, "exec")
started = time.perf_counter()
exec(code)
print(time.perf_counter() - started)
"""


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
        self._worker = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.against_commit.worker"],
            cwd=ROOT,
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
        print(name, file=self._worker.stdin, flush=True)
        return float(self._worker.stdout.readline() or sys.exit(f"timing {name} failed"))

    def close(self):
        self._worker.communicate()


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
        archive = subprocess.run(export, cwd=ROOT, stdout=subprocess.PIPE)
        if archive.returncode != 0:
            sys.exit(archive.returncode)
        subprocess.run(["tar", "-x"], cwd=scratch, input=archive.stdout, check=True)
        sides = [Side(root, scratch) for root in (scratch, ROOT)]
        results = {name: compare(name, sides, options.rounds) for name in options.only}
        for side in sides:
            side.close()
    rows = [
        (name, f"{theirs * 1e3:.4g}", f"{ours * 1e3:.4g}", f"{ratio:.3f}")
        for name, (theirs, ours, ratio) in results.items()
    ]
    print_table("Milliseconds", ("what", options.commit, "this checkout", "ratio"), rows)
    if ratios := [ratio for name, (_, _, ratio) in results.items() if name in SUITE]:
        print(f"\nThe kernels' ratios have a geometric mean of {geometric_mean(ratios):.3f}.")


if __name__ == "__main__":
    main()
