"""Time the warm start of programs with 1, 100 and 1,000 kernels, and print Markdown tables."""

import argparse
import sys
from statistics import median

from benchmarks.support.goals import at_most, print_goals
from benchmarks.support.installed_peers import describe_setting
from benchmarks.support.markdown_table import print_table
from prelit_harness.cli.arguments import positive_count
from prelit_harness.errors import MeasurementError
from prelit_harness.measure.rounds import Case, measure_cases
from prelit_harness.measure.sandbox import Sandbox

COUNTS = 1, 100, 1000

KERNEL = """
def shifted_{number}(value):
    return value + {number}

@prelit.kernel
def kernel_{number}(y, a, x):
    i = prelit.global_index()
    y[i] += a * shifted_{number}(x[i])
"""
# The kernels are in a module, as Python would compile a script's text at each start.
SCRIPT = """
import numpy as np
import kernels

x, y = np.ones(64, np.float32), np.zeros(64, np.float32)
for number in range({count}):
    getattr(kernels, f"kernel_{{number}}")(y, 2.0, x, ndrange=64)
assert y.tolist() == [{count} * ({count} + 1)] * 64
"""


def write_program(sandbox, count):
    script = sandbox.write_script(SCRIPT.format(count=count))
    kernels = "".join(KERNEL.format(number=number) for number in range(count))
    script.path.with_name("kernels.py").write_text(f"import prelit\n{kernels}", encoding="utf-8")
    return script


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=9)
    rounds = parser.parse_args().rounds

    print(f"{describe_setting()} Medians of {rounds}.")
    with Sandbox() as sandbox:
        cases = {count: Case(write_program(sandbox, count), warm=True) for count in COUNTS}
        runs = measure_cases(sandbox, cases, rounds)
    for count in COUNTS:
        if any((run.count("loaded"), run.count("compiled")) != (count, 0) for run in runs[count]):
            raise MeasurementError(f"a warm start of {count} kernels did not load them all")

    samples = {count: [run.seconds_beyond_numpy * 1e3 for run in runs[count]] for count in COUNTS}
    total = {count: median(samples[count]) for count in COUNTS}
    print_table(
        "Import, define and launch each kernel once, warm; each has a helper of its own",
        ("kernels", "ms", "range, ms", "ms a kernel", "ms for each after the first"),
        [
            (
                f"{count:,}",
                f"{total[count]:.1f}",
                f"{min(samples[count]):.1f} to {max(samples[count]):.1f}",
                f"{total[count] / count:.3f}",
                f"{(total[count] - total[1]) / (count - 1):.3f}" if count > 1 else "",
            )
            for count in COUNTS
        ],
    )
    print("\n`import numpy` is left out, and `import prelit` is counted.")
    print_goals(
        [
            at_most("100 kernels, ms a kernel", total[100] / 100, 0.3),
            at_most("1,000 kernels / 100 kernels", total[1000] / total[100], 10),
        ]
    )


if __name__ == "__main__":
    try:
        main()
    except MeasurementError as error:
        sys.exit(str(error))
