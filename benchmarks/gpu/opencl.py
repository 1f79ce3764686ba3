"""Time a warm start and a launch on OpenCL, beside PyOpenCL on the same device."""

import argparse
import os
import time
from statistics import median

import numpy as np

import prelit
from benchmarks.support.goals import at_most, print_goals
from benchmarks.support.markdown_table import print_table
from benchmarks.support.paths import SCRIPTS
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.rounds import Case, interleave, measure_cases
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.runs import Script

SCRIPT = SCRIPTS / "first_saxpy_opencl.py"
SIZE, BATCH = 64, 200
SOURCE = """kernel void saxpy(global float *y, float a, global const float *x) {
    size_t i = get_global_id(0);
    y[i] = a * x[i] + y[i];
}"""


@prelit.kernel
def saxpy(y, a, x):
    i = prelit.global_index()
    y[i] = a * x[i] + y[i]


def our_batch(gpu):
    y, a, x = gpu.zeros(SIZE, np.float32), np.float32(2), gpu.ones(SIZE, np.float32)

    def launch():
        for _ in range(BATCH):
            saxpy(y, a, x, ndrange=SIZE)

    return launch, y.to_numpy


def their_batch(gpu):
    if library := os.environ.get("PRELIT_OPENCL_LIBRARY"):  # PyOpenCL has a loader of its own
        os.environ.setdefault("OCL_ICD_VENDORS", library)
    import pyopencl as cl
    import pyopencl.array

    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    context = cl.Context([next(x for x in devices if x.name.strip() == gpu.queue.device.name)])
    queue, kernel = cl.CommandQueue(context), cl.Program(context, SOURCE).build().saxpy
    kernel.set_scalar_arg_dtypes([None, np.float32, None])  # its fastest way to take a number
    y, x = (pyopencl.array.to_device(queue, np.full(SIZE, n, np.float32)) for n in (0, 1))
    arguments = y.data, np.float32(2), x.data

    def launch():
        for _ in range(BATCH):
            kernel(queue, (SIZE,), None, *arguments)

    return launch, y.get


def compare_launches(gpu, rounds):
    sides = {"prelit": our_batch(gpu), "PyOpenCL": their_batch(gpu)}
    calls, totals = ({name: [] for name in sides} for _ in range(2))
    for name in interleave(list(sides), rounds + 1):
        launch, read = sides[name]
        started = time.perf_counter()
        launch()
        calls[name].append((time.perf_counter() - started) / BATCH * 1e6)
        result = read()
        totals[name].append((time.perf_counter() - started) / BATCH * 1e6)
        if not (result == 2 * BATCH * len(calls[name])).all():
            raise SystemExit(f"{name} gave a wrong result")
    # Each side's first batch is left out, because it builds the kernel.
    figures = {name: (median(calls[name][1:]), median(totals[name][1:])) for name in sides}
    print_table(
        f"A launch of a {SIZE}-element saxpy, in batches of {BATCH}, in us",
        ("stack", "the call", "until it is done"),
        [(name, *(f"{x:.1f}" for x in pair)) for name, pair in figures.items()],
    )
    (our_call, _), (their_call, _) = figures["prelit"], figures["PyOpenCL"]
    return our_call / their_call


def compare_starts(rounds):
    with Sandbox() as sandbox:
        cases = {"cold": Case(Script(SCRIPT)), "warm": Case(Script(SCRIPT), warm=True)}
        runs = measure_cases(sandbox, cases, rounds)
    figures = {}
    for name, each in runs.items():
        starting = [sum(x.seconds for x in run.events if x.kind == "driver") for run in each]
        rest = [run.seconds_beyond_numpy - start for run, start in zip(each, starting, strict=True)]
        building = [
            sum(x.times.get("driver", 0) for x in run.events if x.kind != "driver") for run in each
        ]
        figures[name] = [median(seconds) * 1e3 for seconds in (starting, rest, building)]
    print_table(
        "Import, copy in, launch and copy back, without `import numpy`, in ms",
        ("cache", "starting the driver", "all else", "of which the driver builds or loads"),
        [(name, *(f"{x:.1f}" for x in row)) for name, row in figures.items()],
    )
    _, beyond_driver, _ = figures["warm"]
    return beyond_driver


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=9)
    rounds, gpu = parser.parse_args().rounds, prelit.backend("opencl")
    print(f"{describe_machine('numpy', 'llvmlite', 'pyopencl')}. Medians of {rounds}.")
    print(f"Device: {', '.join(gpu.queue.device.identity[1:])}.")
    print_goals(
        [
            at_most("warm first kernel beyond the driver's start, ms", compare_starts(rounds), 15),
            at_most("launch / PyOpenCL's", compare_launches(gpu, 5 * rounds), 1),
        ]
    )


if __name__ == "__main__":
    main()
