"""Time the first kernel in each load order, relative to the plain run, as a Markdown table."""

import argparse
import sys
from statistics import median

from benchmarks.support.goals import at_most, print_goals
from benchmarks.support.markdown_table import print_table
from benchmarks.support.paths import MATRIX_PROJECT, SCRIPTS
from prelit_harness.cli.arguments import positive_count
from prelit_harness.errors import MeasurementError
from prelit_harness.measure.machine import describe_machine
from prelit_harness.orders import measure_orders
from prelit_harness.runs import PLAIN, Order, Script

SCRIPT = Script(SCRIPTS / "first_saxpy.py", environment=(("PYTHONPATH", str(MATRIX_PROJECT)),))
NOISE = "nothing, to show the noise"
GROUPS = {
    "pandas": ("pandas",),
    "SciPy": ("scipy.special",),
    "SymPy": ("sympy",),
    "Numba, compiling": ("numba_user",),
    "the three extensions": ("dual_numbers", "lazy_values", "static_ints"),
    NOISE: ("sys",),
}
POSITIONS = {"before": "before prelit", "after": "after prelit", "late": "after a launch"}
GOAL = 1.05


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=positive_count, default=15)
    parser.add_argument("--image", action="store_true", help="start from a package image")
    options = parser.parse_args()

    versions = "numpy", "pandas", "scipy", "sympy", "numba"
    print(f"{describe_machine(*versions)}. Medians of {options.rounds}.")
    rows = {name: [Order(**{x: group}) for x in POSITIONS] for name, group in GROUPS.items()}
    orders = [order for row in rows.values() for order in row]
    matrix = measure_orders(SCRIPT, orders, options.rounds, image=options.image)
    for outcome in matrix.outcomes:
        if outcome.failure:
            raise MeasurementError(outcome.failure)

    def fastest(order):
        return min(matrix[order].start.totals_beyond_numpy)

    ratios = {x: (matrix.ratio(matrix[x]), fastest(x) / fastest(x.plain)) for x in orders}
    cells = {order: "{:.2f} ({:.2f})".format(*ratios[order]) for order in orders}
    source = "package image" if options.image else "warm cache"
    print_table(
        f"First kernel from a {source} / the plain run's: medians (fastest runs)",
        ("imported", *POSITIONS.values()),
        [(name, *map(cells.get, row)) for name, row in rows.items()],
    )
    plain = sorted(seconds * 1e3 for seconds in matrix[PLAIN].start.totals_beyond_numpy)
    print(
        f"\nThe plain run takes {median(plain):.1f} ms ({plain[0]:.1f} to {plain[-1]:.1f}). "
        "Importing NumPy and the packages is left out, and with it any module that they share with "
        "prelit."
    )
    compiles = sum(len(outcome.recompiles) for outcome in matrix.outcomes)
    medians, bests = zip(*(ratios[x] for x in orders if x not in rows[NOISE]), strict=True)
    print_goals(
        [
            at_most("worst order / plain, by medians", max(medians), GOAL),
            at_most("worst order / plain, by fastest runs", max(bests), GOAL),
            at_most("recompiles", compiles, 0),
        ]
    )


if __name__ == "__main__":
    try:
        main()
    except MeasurementError as error:
        sys.exit(str(error))
