"""Measure prelit on an NVIDIA GPU, beside numba-cuda, CuPy and Triton if they are installed.

Each measurement is a process of its own. The peers' processes ignore PYTHONPATH, which can
therefore give prelit another llvmlite than Numba's.
"""

import argparse
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from benchmarks.gpu.cuda_stacks.measure import REPEATS, seconds_each
from benchmarks.support.goals import at_least, at_most, print_goals
from benchmarks.support.markdown_table import print_table
from prelit_cuda.api import Driver
from prelit_cuda.device import CUDADevice
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.rounds import interleave
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.probes.stacks import PRELIT, Stack

MEASURE = Path(__file__).resolve().parent / "cuda_stacks" / "measure.py"
_NUMBA_VARIABLES = (("NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS", "0"),)
PEERS = (
    Stack("numba", ("numba_cuda",), "NUMBA_CACHE_DIR", _NUMBA_VARIABLES),
    Stack("cupy", ("cupy",), "CUPY_CACHE_DIR"),
    Stack("triton", ("triton", "torch"), "TRITON_CACHE_DIR"),
)
#: How many float32 numbers a kernel must read or write for each element.
ACCESSES = {"saxpy": 3, "saxpy_tuned": 3, "stencil": 2, "stencil_tuned": 2}
SECONDS_FOR_A_PROCESS = 120


class Bench:
    """A stack that fails is reported and left out, so that the others' figures are not lost."""

    def __init__(self, sandbox, stacks):
        self.sandbox = sandbox
        self.stacks = {stack.name: stack for stack in stacks}
        self.caches = {name: sandbox.new_folder() for name in self.stacks}
        self.bytecode = sandbox.new_folder()
        self.failed = []

    def run(self, name, *arguments, cold=False):
        if name in self.failed:
            return {}
        cache = self.sandbox.new_folder() if cold else self.caches[name]
        environment = os.environ | self.stacks[name].environment(cache)
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        options = ["-X", f"pycache_prefix={self.bytecode}"]
        if name != PRELIT.name:
            options.append("-E")
        command = [sys.executable, *options, MEASURE, name, *map(str, arguments)]
        try:
            process = subprocess.run(
                command, env=environment, capture_output=True, timeout=SECONDS_FOR_A_PROCESS
            )
            process.check_returncode()
        except subprocess.SubprocessError as error:
            print(f"\n{error}\n{(error.stderr or b'').decode()[-2000:]}", flush=True)
            self.failed.append(name)
            return {}
        return json.loads(process.stdout.splitlines()[-1])


def copy_bandwidth(device, size):
    """Bytes read and written in a second, by the driver's own copy."""
    device.open()
    target, source = device.allocate(size), device.allocate(size)
    seconds = seconds_each(device.copy, (target, source, size), REPEATS, device.wait)
    device.free(target)
    device.free(source)
    return 2 * size / seconds


def compare_kernels(bench, device, side):
    size = 4 * side * side
    copy = copy_bandwidth(device, size)
    times = {name: found for name in bench.stacks if (found := bench.run(name, "steady", side))}
    launches = {name: found.pop("launch") for name, found in times.items()}
    rows = [(name, f"{seconds * 1e6:.2f}") for name, seconds in launches.items()]
    print_table("The host's time for one launch", ("stack", "us"), rows)
    rates = {
        (name, kernel.replace("_", ", ")): ACCESSES[kernel] * size / seconds
        for name, found in times.items()
        for kernel, seconds in found.items()
    }
    print_table(
        f"float32 kernels on {side} x {side} elements; a copy moves {copy / 1e9:.0f} GB/s",
        ("kernel", "GB/s", "of the copy"),
        [(": ".join(key), f"{x / 1e9:.0f}", f"{x / copy:.0%}") for key, x in rates.items()],
    )
    goals = [
        at_least(f"{kernel}: bandwidth / the copy's", rate / copy, 0.9)
        for (name, kernel), rate in rates.items()
        if name == PRELIT.name
    ]
    if {"prelit", "cupy"} <= launches.keys():
        goals.append(at_most("launch / CuPy's", launches["prelit"] / launches["cupy"], 1))
    return goals


def compare_starts(bench, rounds):
    for name in bench.stacks:
        bench.run(name, "first")  # fills the caches
    samples = {(name, cold): [] for name in bench.stacks for cold in (True, False)}
    for name, cold in interleave(list(samples), rounds):
        samples[name, cold] += bench.run(name, "first", cold=cold).values()
    names = [name for name in bench.stacks if name not in bench.failed]
    cold, warm = ({name: median(samples[name, each]) for name in names} for each in (True, False))
    print_table(
        "Import, define, copy and run a 64-element saxpy, beyond NumPy and creating the context",
        ("stack", "cold, ms", "warm, ms"),
        [(name, f"{cold[name] * 1e3:.1f}", f"{warm[name] * 1e3:.1f}") for name in names],
    )
    if {"prelit", "numba"} <= warm.keys():
        return [at_least("warm start: numba-cuda's / prelit's", warm["numba"] / warm["prelit"], 10)]
    return []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=3, help="of the starts")
    parser.add_argument("--side", type=positive_count, default=8192, help="a multiple of 64")
    parser.add_argument("--only", choices=("starts", "kernels"))
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    if options.side % 64:
        parser.error("--side must be a multiple of 64")

    device = CUDADevice(Driver(), 0)
    peers = [each for each in PEERS if not options.no_peers and all(map(find_spec, each.packages))]
    print(f"{', '.join(device.identity)}; {describe_machine('numpy', 'llvmlite')}.")
    print(f"Peers: {', '.join(peer.name for peer in peers) or 'none'}.", flush=True)
    goals = []
    with Sandbox() as sandbox:
        bench = Bench(sandbox, [PRELIT, *peers])
        if options.only != "starts":
            goals += compare_kernels(bench, device, options.side)
        if options.only != "kernels":
            goals += compare_starts(bench, options.rounds)
    print_goals(goals)
    if bench.failed:
        sys.exit(f"These failed: {', '.join(bench.failed)}")


if __name__ == "__main__":
    main()
