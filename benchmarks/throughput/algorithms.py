"""Time `prelit.algorithms` beside NumPy, at a size and at ten times it, as Markdown tables."""

import argparse
import os
import time
import timeit
import tracemalloc
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

import numpy as np

import prelit
from benchmarks.support.goals import at_least, at_most, print_goals
from benchmarks.support.markdown_table import print_table
from prelit import algorithms
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.rounds import interleave
from prelit_harness.measure.sandbox import Sandbox

SMALL, SMALL_CALLS = 64, 2000
#: Ten times the size may cost this many times as much. Caches, and sorting's logarithm, add some.
LINEAR_TIME, LINEAR_MEMORY = 13, 10.1


def fused(x, y):
    return 2 * x + y * y  # three operations


def larger(a, b):
    return a if a > b else b


class Case(NamedTuple):
    ours: Callable
    numpys: Callable
    least_speed_up: float | None = None


class Cost(NamedTuple):
    seconds: float
    #: Of the arrays that it makes, its result included.
    peak_bytes: float


class Comparison(NamedTuple):
    ours: Cost
    numpys: Cost

    @property
    def speed_up(self):
        return self.numpys.seconds / self.ours.seconds


CASES = {
    "map of 2 * x + y * y": Case(lambda x, y: algorithms.map(fused, x, y), fused, 2),
    "sum": Case(lambda x, _: algorithms.sum(x), lambda x, _: np.sum(x), 1),
    "max": Case(lambda x, _: algorithms.max(x), lambda x, _: np.max(x)),
    "scan": Case(lambda x, _: algorithms.scan(np.add, x), lambda x, _: np.cumsum(x), 1),
    "sort": Case(lambda x, _: algorithms.sort(x), lambda x, _: np.sort(x), 1),
    "argsort": Case(lambda x, _: algorithms.argsort(x), lambda x, _: np.argsort(x), 1),
}
SMALL_CASES = {
    "reduce with np.add": Case(
        lambda x, _: algorithms.reduce(np.add, x, 0), lambda x, _: np.add.reduce(x, initial=0)
    ),
    "reduce with a function": Case(
        lambda x, _: algorithms.reduce(larger, x, 0), lambda x, _: np.maximum.reduce(x, initial=0)
    ),
    "mapreduce": Case(
        lambda x, y: algorithms.mapreduce(fused, np.add, x, y, init=0),
        lambda x, y: fused(x, y).sum(),
    ),
}


def check(name, x, y):
    """NumPy computes sums in float64 here: its float32 `cumsum` stops growing at 2^24."""
    ours, numpys, _ = CASES[name]
    if name in ("sum", "scan"):
        agree = np.allclose(ours(x, y), numpys(x.astype(np.float64), y), rtol=1e-5)
    elif name == "argsort":  # NumPy's quickest is not stable
        agree = np.array_equal(ours(x, y), np.argsort(x, kind="stable"))
    else:
        agree = np.array_equal(ours(x, y), numpys(x, y))
    if not agree:
        raise SystemExit(f"{name}: prelit and NumPy disagree")


def run_once(function, *arrays):
    tracemalloc.start()
    started = time.perf_counter()
    result = function(*arrays)
    seconds = time.perf_counter() - started
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del result
    return Cost(seconds, peak)


def measure(name, rounds, *arrays):
    """Compare the medians of prelit and of NumPy."""
    case = CASES[name]
    samples = {case.ours: [], case.numpys: []}
    for function in interleave(list(samples), rounds):
        samples[function].append(run_once(function, *arrays))
    return Comparison(median_cost(samples[case.ours]), median_cost(samples[case.numpys]))


def median_cost(costs):
    return Cost(median(cost.seconds for cost in costs), median(cost.peak_bytes for cost in costs))


def compare_large(size, dtype, rounds):
    """Print the table, and return each case's comparison."""
    random = np.random.default_rng(0)
    x, y = random.random(size, dtype), random.random(size, dtype)
    rows, results = [], {}
    for name in CASES:
        results[name] = measure(name, max(rounds // 3, 1) if name == "argsort" else rounds, x, y)
        times = (f"{cost.seconds * 1e3:.1f}" for cost in results[name])
        memory = (f"{cost.peak_bytes / 1e6:.1f}" for cost in results[name])
        rows.append((name, *times, f"{results[name].speed_up:.2f}x", *memory))
    headings = "algorithm", "prelit, ms", "NumPy, ms", "speed-up", "prelit, MB", "NumPy, MB"
    print_table(f"{size:,} elements of {dtype}", headings, rows)
    return results


def compare_small(dtype):
    x, rows = np.random.default_rng(0).random(SMALL, dtype), []
    for name, case in (CASES | SMALL_CASES).items():
        functions = case.ours, case.numpys
        best = (min(timeit.repeat(lambda f=f: f(x, x), number=SMALL_CALLS)) for f in functions)
        rows.append((name, *(f"{seconds / SMALL_CALLS * 1e6:.1f}" for seconds in best)))
    print_table(f"A call on {SMALL} elements", ("algorithm", "prelit, us", "NumPy, us"), rows)
    return {name: float(ours) for name, ours, _ in rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=9)
    parser.add_argument("--size", type=positive_count, default=1 << 24)
    parser.add_argument("--dtype", choices=("float32", "float64"), default="float32")
    options = parser.parse_args()

    threads = prelit.backend("cpu").num_threads
    print(f"{describe_machine('numpy', 'llvmlite')}. prelit has {threads} threads, NumPy one.")
    with Sandbox() as sandbox:
        os.environ["PRELIT_CACHE_DIR"] = str(sandbox.new_folder())
        for name in CASES:  # which also compiles
            check(name, *np.random.default_rng(1).random((2, 1 << 20), options.dtype))
        usual = compare_large(options.size, options.dtype, options.rounds)
        tenfold = compare_large(10 * options.size, options.dtype, max(options.rounds // 2, 1))
        small = compare_small(options.dtype)

    goals = [at_most(f"{name}: us on {SMALL} elements", time, 3) for name, time in small.items()]
    for name, case in CASES.items():
        time_growth, memory_growth = np.divide(tenfold[name].ours, usual[name].ours)
        if goal := case.least_speed_up:
            goals.append(at_least(f"{name}: speed / NumPy's", usual[name].speed_up, goal))
        goals.append(at_most(f"{name}: time at ten times the size", time_growth, LINEAR_TIME))
        goals.append(at_most(f"{name}: memory at ten times the size", memory_growth, LINEAR_MEMORY))
    print_goals(goals)


if __name__ == "__main__":
    main()
