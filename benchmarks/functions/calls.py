"""Time warm calls of functions that do next to nothing, with prelit and with Numba."""

import argparse
import importlib
import os
import sys
import timeit

import numpy as np

from benchmarks.support.goals import at_most, print_goals
from benchmarks.support.markdown_table import print_table
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.rounds import interleave
from prelit_harness.measure.sandbox import Sandbox

HELPERS, CALLS, FAN = 500, 5000, 25
DECORATORS = {"prelit": "prelit.function", "Numba": "numba.njit"}
LIBRARY = """
@jit
def alone(x, k):
    return x[k]

@jit
def with_helpers(x, k):
    return x[k] if k == 0 else {reach}

@jit
def pair(x, k):
    return x[k], k

@jit
def new_array(x, k):
    return np.empty(len(x))
"""
#: Each is a statement in the library's own namespace.
CASES = {
    "no helper": "alone(x, 0)",
    f"{HELPERS} helpers": "with_helpers(x, 0)",
    f"{HELPERS} helpers, whose module changes": "global last; last = with_helpers(x, 0)",
    "returns a tuple": "pair(x, 0)",
    "returns a new array": "new_array(x, 0)",
}


def library_text(side):
    """The helpers can all be reached, but the timed call runs none of them."""
    parts, callers = [f"import numpy as np, {side.lower()}\njit = {DECORATORS[side]}"], []
    for first in range(0, HELPERS, FAN):
        leaves = range(first + 1, first + FAN)
        parts += [f"@jit\ndef f{n}(k):\n    return abs(k - {n})\n" for n in leaves]
        parts.append(f"@jit\ndef f{first}(k):\n    return {' + '.join(f'f{n}(k)' for n in leaves)}")
        callers.append(f"f{first}(k)")
    return "\n".join([*parts, LIBRARY.format(reach=" + ".join(callers))])


def namespace_of(side, folder):
    (folder / f"calls_with_{side}.py").write_text(library_text(side))
    importlib.invalidate_caches()
    namespace = vars(importlib.import_module(f"calls_with_{side}"))
    namespace["x"] = np.arange(4.0)
    return namespace


def best_nanoseconds(statement, namespaces, rounds):
    timers = {side: timeit.Timer(statement, globals=each) for side, each in namespaces.items()}
    samples = {side: [] for side in timers}
    for side in interleave(list(timers), rounds + 1):  # the first round compiles
        samples[side].append(1e9 * timers[side].timeit(CALLS) / CALLS)
    return {side: min(each) for side, each in samples.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=200)
    rounds = parser.parse_args().rounds
    print(f"{describe_machine('numpy', 'llvmlite', 'numba')}. The best of {rounds}.")
    with Sandbox() as sandbox:
        os.environ["PRELIT_CACHE_DIR"] = str(sandbox.new_folder())
        sys.path.insert(0, str(folder := sandbox.new_folder()))
        namespaces = {side: namespace_of(side, folder) for side in DECORATORS}
        if len({each["with_helpers"](each["x"], 1) for each in namespaces.values()}) > 1:
            raise SystemExit("prelit and Numba disagree")
        found = {name: best_nanoseconds(each, namespaces, rounds) for name, each in CASES.items()}
    rows = [(name, *(f"{each[x]:.0f}" for x in DECORATORS)) for name, each in found.items()]
    print_table("A warm call, ns", ("function", *DECORATORS), rows)
    ratios = {name: each["prelit"] / each["Numba"] for name, each in found.items()}
    print_goals([at_most(f"{name} / Numba's", ratio, 1) for name, ratio in ratios.items()])


if __name__ == "__main__":
    main()
