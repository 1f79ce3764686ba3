"""Time programs that are written with NumPy: as they are, with prelit, and with Numba."""

import argparse
import os

import numba
import numpy as np

from benchmarks.arrays.comparison import compare, print_rows
from benchmarks.arrays.programs import problems
from benchmarks.support.timing import match_threads
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.sandbox import Sandbox

#: With `parallel=True`, Numba 0.68 takes minutes on each. For the first it wakes its threads for
#: each tiny array, and on the second its propagation of copies does not end.
SERIAL_ONLY = {"3-element vectors in a loop", "the same without a matrix"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="WORD", help="part of a program's name")
    parser.add_argument("--rounds", type=positive_count, default=10)
    options, rows = parser.parse_args(), []
    print(f"{describe_machine('numpy', 'llvmlite', 'numba')}, {match_threads()} threads.")
    with Sandbox() as sandbox:
        os.environ["PRELIT_CACHE_DIR"] = str(sandbox.new_folder())
        for name, (function, *arguments) in problems(np.random.default_rng(0)).items():
            if not options.only or any(word in name for word in options.only):
                variants = [numba.njit(function)]
                if name not in SERIAL_ONLY:
                    variants.append(numba.njit(function, parallel=True))
                rows.append(compare(name, function, variants, arguments, options.rounds))
    print_rows(f"NumPy programs, the best of {options.rounds}", rows)


if __name__ == "__main__":
    main()
