"""Time the kernels of suite/ on prelit and its peers, interleaved, and print Markdown tables."""

import argparse
import os
import sys
import time
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np

from benchmarks.support.goals import at_least, at_most, print_goals
from benchmarks.support.markdown_table import print_table
from benchmarks.support.timing import (
    PAUSE_SECONDS,
    add_machine_option,
    match_machines,
    match_threads,
    on_one_thread,
    seconds_of,
)
from benchmarks.throughput.suite import with_ispc, with_numba, with_prelit
from benchmarks.throughput.suite.problems import SUITE, agrees
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.rounds import interleave
from prelit_harness.measure.sandbox import Sandbox

PEERS = ("numba", "fastmath", "taichi", "ispc", "copy")
NOTES = """
prelit checks bounds and has no fastmath; "unchecked" is `boundscheck=False`. The peers check no
bounds. Numba has `parallel=True` and the better of two schedules, and ISPC the better of two
widths. "copy" is a parallel loop that reads and writes as many bytes as the kernel must."""


class Result(NamedTuple):
    """Seconds, by the name of what was timed."""

    title: str
    running: dict[str, float]
    compiling: dict[str, float]


def contestants(name, problem, real, peers, cpu):
    """Functions that run the kernel, by (name, variant). The best variant stands for its name."""
    arguments = problem.arguments
    runs = {
        (title, ""): partial(with_prelit.bind(name, arguments, **options), backend=cpu)
        for title, options in (("prelit", {}), ("unchecked", {"boundscheck": False}))
    }
    for peer in {"numba", "fastmath"} & peers:
        run = runs[peer, ""] = with_numba.bind(name, arguments, fastmath=peer == "fastmath")
        first_input = arguments[2 if name == "saxpy" else 1]  # saxpy's second is its factor
        runs[peer, "in chunks"] = with_numba.in_chunks(run, len(first_input))
    if "taichi" in peers:
        from benchmarks.throughput.suite import with_taichi

        runs["taichi", ""] = with_taichi.bind(name, arguments, real, cpu.num_threads)
    if name in with_ispc.KERNELS:
        runs["one thread", ""] = on_one_thread(runs["prelit", ""])
        for target in with_ispc.TARGETS[cpu.devices()[0]] if "ispc" in peers else ():
            runs["ispc", target] = with_ispc.bind(name, arguments, real, target)
    return runs


def measure(key, peers, rounds, cpu):
    name, make, real = SUITE[key]
    problem = make(real)
    runs, first = contestants(name, problem, real, peers, cpu), {}
    for contestant, run in runs.items():
        problem.arguments[0][...] = 0
        first[contestant] = seconds_of(run)
        if not agrees(problem, reorders=contestant[0] in ("fastmath", "taichi", "ispc")):
            raise SystemExit(f"{key}: {' '.join(contestant).strip()} and NumPy disagree")
    if "copy" in peers and problem.traffic:
        runs["copy", ""] = with_numba.bind("copy", np.ones((2, problem.traffic // 8), np.float32))
    samples = {contestant: [] for contestant in runs}
    for contestant in interleave(list(runs), rounds):
        time.sleep(PAUSE_SECONDS)
        runs[contestant]()  # wakes the threads, as the previous step of a simulation would
        samples[contestant].append(seconds_of(runs[contestant]))
    running = {}
    for (peer, _), seconds in samples.items():
        running[peer] = min(median(seconds), running.get(peer, np.inf))
    compiling = {
        peer: first[peer, ""] - running[peer]
        for peer in ("prelit", "numba", "taichi")
        if peer in running
    }
    return Result(f"{key}, {problem.size}", running, compiling)


def warm_up(peers, cpu):
    """Pay for importing each compiler, and for its threads, with a kernel that is not timed."""
    x = np.zeros(1 << 20, np.int32)
    with_prelit.bind("saxpy", (x, 1, x))(backend=cpu)
    if {"numba", "fastmath"} & peers:
        with_numba.bind("saxpy", (x, 1, x))()


def print_times(title, results, columns, ratio):
    """`results` has a dictionary for each row. `ratio` is (heading, above, below)."""
    columns = {
        key: text for key, text in columns.items() if any(key in x for x in results.values())
    }
    heading, above, below = ratio
    rows = [
        (
            name,
            *(f"{times[key] * 1e3:.1f}" if key in times else "" for key in columns),
            f"{times[above] / times[below]:.2f}" if above in times and below in times else "",
        )
        for name, times in results.items()
    ]
    if rows:
        print_table(title, ("kernel", *columns.values(), heading), rows)


def find_goals(running, compiling, threads, target):
    def ratios(results, above, below, prefixes=""):
        return {
            name: times[above] / times[below]
            for name, times in results.items()
            if above in times and below in times and name.startswith(prefixes)
        }

    def worst(goal, figure, found, limit):
        if found:
            name = (min if goal is at_least else max)(found, key=found.get)
            yield goal(f"{figure}, at worst ({name})", found[name], limit)

    if speeds := ratios(running, "numba", "prelit"):
        mean = geometric_mean(speeds.values())
        yield at_least("speed / Numba's, geometric mean", mean, 4 if "x86-64-v4" in target else 3)
    yield from worst(at_least, "speed / Numba's", speeds, 1)
    yield from worst(at_most, "time / ISPC's", ratios(running, "one thread", "ispc"), 1.3)
    streams = ratios(running, "copy", "prelit", ("saxpy", "stencil"))
    yield from worst(at_least, "bandwidth / a copy's", streams, 0.85)
    yield from worst(at_most, "time / unchecked", ratios(running, "prelit", "unchecked"), 1.1)
    gains = ratios(running, "one thread", "prelit") if threads == 2 else {}
    yield from worst(at_least, "two threads' speed / one's", gains, 1.8)
    yield from worst(at_most, "compile time / Numba's", ratios(compiling, "prelit", "numba"), 1)


def report(results, threads, target):
    running = {result.title: result.running for result in results}
    compiling = {result.title: result.compiling for result in results}
    names = {"prelit": "prelit", "unchecked": "unchecked", "numba": "Numba"}
    names |= {"fastmath": "with fastmath", "taichi": "Taichi", "copy": "copy"}
    title = f"Run time on {threads} {'thread' if threads == 1 else 'threads'}, ms"
    print_times(title, running, names, ("speed / Numba's", "numba", "prelit"))
    print(NOTES)
    alone = {name: times for name, times in running.items() if "one thread" in times}
    columns = {"one thread": "prelit", "ispc": "ISPC"}
    print_times("On one thread, ms", alone, columns, ("time / ISPC's", "one thread", "ispc"))
    print_times("Compile time, ms", compiling, names, ("time / Numba's", "prelit", "numba"))
    print_goals(list(find_goals(running, compiling, threads, target)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", nargs="+", choices=SUITE, default=list(SUITE), metavar="NAME")
    parser.add_argument("--peers", nargs="*", choices=PEERS, help="default: all that are installed")
    parser.add_argument("--rounds", type=positive_count, default=5)
    add_machine_option(parser)
    options = parser.parse_args()
    if options.machine and "taichi" in (options.peers or ()):
        parser.error("Taichi always compiles for the host, so it cannot run with --machine")
    missing = {"taichi": not find_spec("taichi"), "ispc": not with_ispc.is_installed()}
    absent = [peer for peer in options.peers or PEERS if missing.get(peer)]
    if options.peers and absent:
        parser.error(f"not installed: {', '.join(absent)}")
    peers = set(PEERS if options.peers is None else options.peers) - set(absent)
    if options.machine:
        peers.discard("taichi")

    versions = describe_machine("numpy", "llvmlite", "numba", *({"taichi"} & peers))
    print(f"{versions}. Medians of {options.rounds}.")
    if absent:
        print(f"Not installed: {', '.join(absent)}.")
    with Sandbox() as sandbox:
        os.environ["PRELIT_CACHE_DIR"] = str(sandbox.new_folder())
        cpu = match_machines(options.machine)
        threads = match_threads()
        warm_up(peers, cpu)
        with redirect_stdout(sys.stderr):  # Taichi greets at each start
            results = [measure(key, peers, options.rounds, cpu) for key in options.kernels]
    report(results, threads, cpu.devices()[0])


if __name__ == "__main__":
    main()
