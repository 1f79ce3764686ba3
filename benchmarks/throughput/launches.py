"""Measure what defining and launching cost beside Numba, interleaved, and print Markdown tables."""

import argparse
import importlib
import itertools
import os
import py_compile
import sys
import time
import timeit
import tracemalloc
from functools import partial
from statistics import median
from typing import NamedTuple

import numba
import numpy as np
from llvmlite.binding import ffi

import prelit
from benchmarks.support.goals import at_most, print_goals
from benchmarks.support.markdown_table import print_table
from benchmarks.support.timing import PAUSE_SECONDS, match_threads
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.rounds import interleave
from prelit_harness.measure.sandbox import Sandbox

KERNELS = 500
ARGUMENT_COUNTS = (1, 32, 100)
HELPERS = 10
LAUNCHES = 1_000_000
THREADED_SIZES = (64, 1 << 18, 1 << 20)
NEW_DTYPES = ("f8", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1")
BATCH_SECONDS = 0.002
IDLE_SECONDS = 0.5


def saxpy(y, a, x):
    i = prelit.global_index()
    y[i] = a * x[i] + y[i]


def looped_saxpy(y, a, x):
    for i in numba.prange(y.shape[0]):
        y[i] = a * x[i] + y[i]


def doubled(x):
    return 2 * x


def write_module(folder, name, lines):
    path = folder / f"{name}.py"
    path.write_text("\n".join(["import numba, prelit", *lines, ""]))
    py_compile.compile(path)
    importlib.invalidate_caches()


def medians(samplers, rounds):
    samples = {name: [] for name in samplers}
    for name in interleave(list(samplers), rounds):
        samples[name].append(samplers[name]())
    return {name: median(values) for name, values in samples.items()}


def microseconds(statement, pause=0.0, **names):
    """Return a sampler of a warm statement. It takes the best of some short batches."""
    timer = timeit.Timer(statement, globals=names)
    timer.timeit(3)
    number = max(10, int(BATCH_SECONDS / min(timer.repeat(5, 10)) * 10))

    def sample():
        time.sleep(pause)
        return min(timer.repeat(5, number)) / number * 1e6

    return sample


def saxpy_samplers(size, numba_function, pause=0.0):
    samplers, x = {}, np.arange(size, dtype=np.float32)
    for side, f, statement in (
        ("prelit", prelit.kernel(saxpy), f"f(y, a, x, ndrange={size})"),
        ("Numba", numba_function, "f(y, a, x)"),
    ):
        names = {"f": f, "y": np.zeros(size, np.float32), "a": np.float32(2), "x": x}
        names["a"] = names["a"] if pause else 2.0  # Numba takes a Python float fastest
        eval(statement, names)
        if not np.array_equal(names["y"], 2 * x):
            raise SystemExit(f"saxpy: {side} and NumPy disagree")
        samplers[side] = microseconds(statement, pause, **names)
    return samplers


class Pair(NamedTuple):
    ours: float
    numbas: float


def print_pairs(title, heading, pairs, digits=2):
    rows = [
        (name, f"{ours:.{digits}f}", f"{theirs:.{digits}f}", f"{ours / theirs:.2f}")
        for name, (ours, theirs) in pairs.items()
    ]
    print_table(title, (heading, "prelit", "Numba", "ratio"), rows)


def compare_pairs(samplers, rounds):
    """`samplers` has prelit's and Numba's for each case."""
    flat = {(case, side): each for case in samplers for side, each in samplers[case].items()}
    found = medians(flat, rounds)
    return {case: Pair(found[case, "prelit"], found[case, "Numba"]) for case in samplers}


def compare_imports(folder, rounds):
    def sample(name):
        started = time.perf_counter()
        importlib.import_module(name)
        seconds = time.perf_counter() - started
        del sys.modules[name]
        return seconds / KERNELS * 1e6

    decorators = {"plain_many": "", "prelit_many": "@prelit.kernel", "numba_many": "@numba.njit"}
    for name, decorator in decorators.items():
        lines = (f"{decorator}\ndef f{n}(y, x):\n    y[0] = x[0] + {n}" for n in range(KERNELS))
        write_module(folder, name, lines)
    plain, ours, theirs = medians({x: partial(sample, x) for x in decorators}, rounds).values()
    pairs = {"us a kernel beyond plain functions": (ours - plain, theirs - plain)}
    print_pairs(f"Importing a module of {KERNELS} kernels", "cost", pairs)
    return [at_most("import, us a kernel", ours - plain, 20)]


def generated_samplers(folder, name, arguments, value, preamble=()):
    """Both sides store `value` in their first argument. `preamble` takes a helper's decorator."""
    parameters = ", ".join(f"a{n}" for n in range(arguments))
    arrays, samplers = tuple(np.ones(1) for _ in range(arguments)), {}
    for side, decorator, helper, statement in (
        ("prelit", "@prelit.kernel", "", "f(*arrays, ndrange=1)"),
        ("Numba", "@numba.njit", "@numba.njit", "f(*arrays)"),
    ):
        lines = [line.format(helper) for line in preamble]
        lines.append(f"{decorator}\ndef f({parameters}):\n    a0[0] = {value}")
        write_module(folder, f"{side}_{name}", lines)
        function = importlib.import_module(f"{side}_{name}").f
        samplers[side] = microseconds(statement, f=function, arrays=arrays)
    return samplers


def compare_launches(folder, rounds):
    samplers = {"saxpy": saxpy_samplers(64, numba.njit(looped_saxpy))}
    samplers["result"] = {
        side: microseconds("f(1.0)", f=decorator(doubled))
        for side, decorator in (("prelit", prelit.function), ("Numba", numba.njit))
    }
    for count in ARGUMENT_COUNTS:
        samplers[count] = generated_samplers(folder, count, count, f"a{count - 1}[0]")
    helpers = [f"{{}}\ndef h{n}(x):\n    return x * 1.0" for n in range(HELPERS)]
    value = "".join(f"h{n}(" for n in range(HELPERS)) + "a0[0]" + ")" * HELPERS
    samplers["helpers"] = generated_samplers(folder, "helpers", 1, value, helpers)
    before = prelit.stats()
    found = compare_pairs(samplers, rounds)
    if prelit.stats() != before:
        raise SystemExit("a warm launch compiled or loaded")

    titles = {count: f"arrays passed with `*`: {count}" for count in ARGUMENT_COUNTS}
    titles |= {"saxpy": "64-element saxpy", "helpers": f"1 array, {HELPERS} helpers"}
    titles["result"] = "`@function` of a float, with its result"
    print_pairs("A warm launch, us", "kernel", {titles[x]: found[x] for x in found}, 3)
    early, late = (
        (found[more].ours - found[fewer].ours) / (more - fewer)
        for fewer, more in itertools.pairwise(ARGUMENT_COUNTS)
    )
    print(f"\nAn array adds {early * 1e3:.0f} ns up to 32 of them, and {late * 1e3:.0f} ns beyond.")
    return [
        at_most("warm launch / Numba's", found["saxpy"].ours / found["saxpy"].numbas, 2),
        at_most("cost of a late argument / an early one", late / early, 1.5),
        at_most(f"{HELPERS} helpers, added us", found["helpers"].ours - found[1].ours, 0.5),
    ]


def traced_bytes(launch):
    """Return the most that Python's allocators held during many launches, and what stayed."""
    launch()
    launches = itertools.repeat(None, LAUNCHES)
    tracemalloc.start()
    for _ in launches:
        launch()
    retained, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak, retained


def compare_memory():
    y, x = np.zeros(64, np.float32), np.ones(64, np.float32)
    kernel, function = prelit.kernel(saxpy), numba.njit(looped_saxpy)
    ours = traced_bytes(lambda: kernel(y, 2.0, x, ndrange=64))
    theirs = traced_bytes(lambda: function(y, 2.0, x))
    print_table(
        f"Python's allocators over {LAUNCHES:,} launches of saxpy",
        ("bytes", "prelit", "Numba"),
        list(zip(("most held at once", "retained"), map(str, ours), map(str, theirs), strict=True)),
    )
    return [at_most("bytes retained", ours[1], 0)]


def compare_threads(rounds):
    threads, function = match_threads(), numba.njit(parallel=True)(looped_saxpy)
    samplers = {f"{n:,}": saxpy_samplers(n, function, PAUSE_SECONDS) for n in THREADED_SIZES}
    found = compare_pairs(samplers, rounds)
    if threads > 1 and not any(event.name == "pool" for event in prelit.events()):
        raise SystemExit("no launch was long enough to start the pool")
    print_pairs(f"saxpy on {threads} threads, against `parallel=True`, us", "elements", found)

    idle = {}
    for side, sample in reversed(samplers[f"{THREADED_SIZES[-1]:,}"].items()):
        sample()
        time.sleep(PAUSE_SECONDS)
        started = time.process_time()
        time.sleep(IDLE_SECONDS)
        idle[side] = (time.process_time() - started) / IDLE_SECONDS
    print(
        f"\nprelit runs the smallest on the calling thread. Afterwards the idle process uses "
        f"{idle['prelit']:.2%} of a core with prelit and {idle['Numba']:.2%} with Numba, whose "
        f"threading layer is {numba.threading_layer()}."
    )
    return [
        *(at_most(f"{n} elements / Numba's parallel", a / b, 2) for n, (a, b) in found.items()),
        at_most("idle, share of a core", idle["prelit"], 0.001),
    ]


def split_milliseconds(action):
    """Return the time that `action` takes, and the part of it outside LLVM's own functions."""
    entered, left = [], []
    callbacks = [lambda x=x: x.append(time.perf_counter()) for x in (entered, left)]
    ffi.register_lock_callback(*callbacks)  # llvmlite takes its lock for each call into LLVM
    started = time.perf_counter()
    action()
    seconds = time.perf_counter() - started
    ffi.unregister_lock_callback(*callbacks)
    return seconds * 1e3, (seconds - sum(left) + sum(entered)) * 1e3


def compare_new_dtypes():
    sides = {"prelit": partial(prelit.kernel(saxpy), ndrange=64), "Numba": numba.njit(looped_saxpy)}

    def sample(function, dtypes):
        x = np.ones(64, next(dtypes))
        y = x.copy()
        times = split_milliseconds(lambda: function(y, x[0], x))
        if not (y == 2).all():
            raise SystemExit(f"saxpy is wrong for {x.dtype}")
        return times

    samples = {side: [] for side in sides}
    dtypes = {side: iter(("f4", *NEW_DTYPES)) for side in sides}
    for side, function in sides.items():
        sample(function, dtypes[side])
    before = prelit.stats().compiled
    for side in interleave(list(sides), len(NEW_DTYPES)):
        samples[side].append(sample(sides[side], dtypes[side]))
    if prelit.stats().compiled - before != len(NEW_DTYPES):
        raise SystemExit("a new dtype was not compiled")
    whole, host = ([median(x[n] for x in samples[side]) for side in sides] for n in (0, 1))
    pairs = {"first launch": whole, "of that, outside LLVM": host}
    print_pairs(f"A new dtype in a running process, ms, medians of {len(NEW_DTYPES)}", "", pairs, 1)
    return [at_most("new dtype / Numba's", whole[0] / whole[1], 0.35)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=15)
    rounds = parser.parse_args().rounds

    print(f"{describe_machine('numpy', 'llvmlite', 'numba')}. Medians of {rounds}.")
    with Sandbox() as sandbox:
        os.environ["PRELIT_CACHE_DIR"] = str(sandbox.new_folder())
        sys.path.insert(0, str(folder := sandbox.new_folder()))
        goals = compare_imports(folder, rounds)
        goals += compare_launches(folder, rounds)
        goals += compare_memory()
        goals += compare_threads(rounds)
        goals += compare_new_dtypes()
    print_goals(goals)


if __name__ == "__main__":
    main()
