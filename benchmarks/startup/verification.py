"""Show what edges, unrelated overloads and a full store cost a first launch, in Markdown."""

import argparse
import os
import sys
from statistics import median
from typing import NamedTuple

from benchmarks.support.markdown_table import print_table
from prelit_abi.artefact import Specialisation
from prelit_cache.digest import digest
from prelit_cache.store.reader import Store
from prelit_harness.cli.arguments import positive_count
from prelit_harness.errors import MeasurementError
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.phases import first_kernel_phases, first_launch
from prelit_harness.measure.rounds import interleave
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.runs import Run, Script

HELPERS = 64
OVERLOADS = 1_000
ENTRIES = 10_000

# Each helper costs three edges.
HELPER = """
WEIGHT_{number} = {weight}

def helper_{number}(value):
    return value * 0.5 + WEIGHT_{number}
"""

MANY_EDGES = """\
import numpy as np

import prelit
{helpers}

def chain(value):
{calls}
    return value

@prelit.kernel
def apply(x):
    i = prelit.global_index()
    x[i] = chain(x[i])

x = np.ones(64, np.float32)
apply(x, ndrange=64)
assert (x == chain(np.float32(1))).all()
"""

# The methods extend the very functions that the kernel calls, which is the worst case.
SAXPY = """\
import operator
import sys
from time import perf_counter

import numpy as np

import prelit
from prelit_cache.events import Event, record

def method(left, right):
    return right

classes = [type(f"Number{number}", (), {}) for number in range(int(sys.argv[1]))]
event = Event("registered", "overloads")
for number, cls in enumerate(classes):
    prelit.overload((operator.mul, operator.add)[number % 2], cls, object)(method)
event.times["register"] = perf_counter() - event.started
record(event)

@prelit.kernel
def saxpy(y, a, x):
    i = prelit.global_index()
    y[i] = a * x[i] + y[i]

x, y = np.ones(64, np.float32), np.ones(64, np.float32)
saxpy(y, 2.0, x, ndrange=64)
assert (y == 3).all()
"""


def many_edges_source():
    numbers = range(HELPERS)
    return MANY_EDGES.format(
        helpers="".join(HELPER.format(number=number, weight=number / 8) for number in numbers),
        calls="\n".join(f"    value = helper_{number}(value)" for number in numbers),
    )


def count_edges(cache):
    (path,) = (path for path in cache.glob("*/entries/*/*") if path.name != "code")
    (entry,) = Store(str(cache)).variants(path.parent.name)
    return len(Specialisation.from_stored(entry).edges)


def crowded_cache(sandbox):
    cache = sandbox.new_folder()
    store = Store(str(cache))
    for number in range(ENTRIES):
        store.add_variant(digest(number), digest("variant"), bytes(3000))
    return cache


class Starts(NamedTuple):
    cold: Run
    warm: Run


def cold_then_warm(sandbox, script, cache):
    """Run the script twice, then delete what it stored, so that the next run is cold again."""
    before = set(cache.glob("*/*/*"))
    runs = Starts(sandbox.run(script, cache), sandbox.run(script, cache))
    kinds = [first_launch(run).kind for run in runs]
    if kinds != ["compiled", "loaded"]:
        raise MeasurementError(f"expected a compile and then a load, not {' and '.join(kinds)}")
    for path in set(cache.glob("*/*/*")) - before:
        for file in path.iterdir() if path.is_dir() else [path]:
            file.unlink()
        if path.is_dir():
            path.rmdir()
    return runs


def launch_milliseconds(run):
    """From the call to its return, with the shared launch code and any imports that it needs."""
    before = ("import numpy", "import prelit", "script", "register")
    return sum(x for phase, x in first_kernel_phases(run).items() if phase not in before) * 1e3


def launch_row(name, pairs, plain):
    cells = []
    for kind in Starts._fields:
        own = median(launch_milliseconds(getattr(pair, kind)) for pair in pairs)
        base = median(launch_milliseconds(getattr(pair, kind)) for pair in plain)
        cells += [f"{own:.2f}", "-" if pairs is plain else f"{own / base - 1:+.1%}"]
    registering = median(first_kernel_phases(warm)["register"] for _, warm in pairs) * 1e3
    adds_overloads = pairs[0].warm.script != plain[0].warm.script
    return name, *cells, f"{registering:.2f}" if adds_overloads else "-"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=15)
    rounds = parser.parse_args().rounds
    os.environ.pop("PRELIT_CACHE_SIZE", None)  # a small cap would evict the other entries

    print(f"{describe_machine('numpy', 'llvmlite')}. Medians of {rounds}.")
    with Sandbox() as sandbox:
        many_edges, its_cache = sandbox.write_script(many_edges_source()), sandbox.new_folder()
        sandbox.run(many_edges, its_cache)
        edges = count_edges(its_cache)

        saxpy = sandbox.write_script(SAXPY).path
        plain, overloaded = Script(saxpy, ("0",)), Script(saxpy, (str(OVERLOADS),))
        cases = {
            "plain": (plain, sandbox.new_folder()),
            f"{OVERLOADS:,} unrelated overloads": (overloaded, sandbox.new_folder()),
            f"{ENTRIES:,} other entries": (plain, crowded_cache(sandbox)),
        }
        for case in cases.values():  # untimed, for the bytecode and file caches
            cold_then_warm(sandbox, *case)
        runs = {name: [] for name in (*cases, "edges")}
        for name in interleave(list(runs), rounds):
            if name in cases:
                runs[name].append(cold_then_warm(sandbox, *cases[name]))
            else:
                runs[name].append(first_launch(sandbox.run(many_edges, its_cache)))

    loads = runs.pop("edges")
    if any(event.kind != "loaded" for event in loads):
        raise MeasurementError("the kernel with many edges was compiled again")
    verifying = (
        median(event.times["verify"] for event in events) * 1e3
        for events in ([first_launch(warm) for _, warm in runs["plain"]], loads)
    )
    print_table(
        "Verifying a stored kernel (goal: under 5 ms for 200 edges)",
        ("kernel", "verify, ms"),
        [
            (name, f"{milliseconds:.2f}")
            for name, milliseconds in zip(
                ("saxpy", f"{HELPERS + 1} helpers, {edges} edges"), verifying, strict=True
            )
        ],
    )
    print_table(
        "The first launch of saxpy (goal: under 10% slower than plain)",
        ("case", "cold, ms", "slower", "warm, ms", "slower", "registering, ms"),
        [launch_row(name, pairs, runs["plain"]) for name, pairs in runs.items()],
    )


if __name__ == "__main__":
    try:
        main()
    except MeasurementError as error:
        sys.exit(str(error))
