"""Compile the NumPy programs of NPBench unchanged, and time them at size S.

NPBench is not part of this repository. Pass the folder of a clone of spcl/npbench.
"""

import argparse
import json
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from benchmarks.arrays.comparison import compare, print_rows
from benchmarks.support.timing import match_threads
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.sandbox import Sandbox

#: Its variants in Numba's nopython mode: serial, with `parallel=True`, and with `prange`.
VARIANTS = "n", "np", "npr"


def arguments_of(program, module):
    values = dict(program["parameters"]["S"])
    if start := program.get("init"):
        made = getattr(import_module(module), start["func_name"])(
            *map(values.get, start["input_args"])
        )
        names = start["output_args"]
        values |= zip(names, made if len(names) > 1 else [made], strict=True)
    return [values[name] for name in program["input_args"]]


def run(path, options):
    program = json.loads(path.read_text())["benchmark"]
    package = program["relative_path"].replace("/", ".")
    module = f"npbench.benchmarks.{package}.{program['module_name']}"

    def function_in(suffix):
        names = vars(import_module(f"{module}_{suffix}"))
        return names.get(program["func_name"]) or names.get("nopython_mode")

    found = [f"numba_{each}" for each in VARIANTS if find_spec(f"{module}_numba_{each}")]
    variants = [] if options.without_numba else list(map(function_in, found))
    arguments = arguments_of(program, module)
    return compare(path.stem, function_in("numpy"), variants, arguments, options.rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("only", nargs="*", metavar="NAME")
    parser.add_argument("--rounds", type=positive_count, default=10)
    parser.add_argument("--without-numba", action="store_true")
    options = parser.parse_args()
    paths = sorted((options.folder / "bench_info").glob("*.json"))
    if not paths:
        parser.error(f"{options.folder} has no programs in bench_info/")
    sys.path.insert(0, str(options.folder))
    print(f"{describe_machine('numpy', 'llvmlite', 'numba')}, {match_threads()} threads.")
    rows = []
    with Sandbox() as sandbox:
        os.environ["PRELIT_CACHE_DIR"] = str(sandbox.new_folder())
        for path in (each for each in paths if each.stem in (options.only or [each.stem])):
            print(path.stem, end=" ", file=sys.stderr, flush=True)
            rows.append(run(path, options))
    print_rows(f"NPBench, the best of {options.rounds}", rows)


if __name__ == "__main__":
    main()
