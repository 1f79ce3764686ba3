"""Time short loops that are written for Numba, on the drop-in and on Numba."""

import argparse
import os

import numba

import prelit.numba
from benchmarks.functions.sequential import compare, problems_of
from benchmarks.support.markdown_table import print_table
from prelit_harness.cli.arguments import positive_count
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.sandbox import Sandbox

SIDES = {"prelit": prelit.numba.njit, "Numba": numba.njit}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=200)
    rounds = parser.parse_args().rounds
    print(f"{describe_machine('numpy', 'llvmlite', 'numba')}. The best of {rounds}.")
    rows = []
    with Sandbox() as sandbox:
        os.environ["PRELIT_CACHE_DIR"] = str(sandbox.new_folder())
        problems = {side: problems_of(side, "short_loops", SIDES[side]) for side in SIDES}
        for name in problems["prelit"]:
            _, best = compare(name, {side: problems[side][name] for side in SIDES}, rounds)
            times = (f"{1e6 * best[side]:.1f}" for side in SIDES)
            rows.append((name, *times, f"{best['Numba'] / best['prelit']:.2f}"))
    print_table("Short loops, us", ("loop", *SIDES, "speed / Numba's"), rows)


if __name__ == "__main__":
    main()
