"""Run a script with each package imported before the stack, after it and after the first launch,
then with them all in many orders. Exit with status 1 if an order recompiles a kernel, runs
stale code or fails."""

from __future__ import annotations

import argparse
from pathlib import Path

from prelit_harness.cli.arguments import add_measuring_arguments, whole_number
from prelit_harness.cli.output import deliver
from prelit_harness.cli.progress import progress_bar
from prelit_harness.measure.packages import chosen_packages
from prelit_harness.orders import DEFAULT_PERMUTATIONS, DEFAULT_ROUNDS, measure_orders, plan_orders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--with",
        dest="packages",
        action="extend",
        type=lambda text: [name.strip() for name in text.split(",") if name.strip()],
        metavar="A,B,...",
        help="the packages to import (default: `with` of [tool.prelit.orders] in pyproject.toml)",
    )
    parser.add_argument(
        "--permutations",
        type=whole_number,
        default=DEFAULT_PERMUTATIONS,
        metavar="N",
        help="sample this many if there are more (default: %(default)s)",
    )
    parser.add_argument(
        "--seed", type=whole_number, default=0, metavar="N", help="of that sample (default: 0)"
    )
    parser.add_argument(
        "--no-late",
        dest="late",
        action="store_false",
        help="import nothing after the first launch, for a script that cannot run twice",
    )
    parser.add_argument(
        "--image", action="store_true", help="start from a package image, not from a warm cache"
    )
    parser.add_argument(
        "--no-stale",
        dest="stale",
        action="store_false",
        help="do not look for stale code, which takes a run from an empty cache for each order",
    )
    add_measuring_arguments(parser, DEFAULT_ROUNDS)


def run(options: argparse.Namespace) -> int:
    packages = chosen_packages(options.packages, Path.cwd())
    orders = plan_orders(packages, options.permutations, options.seed, options.late)
    with progress_bar() as progress:
        matrix = measure_orders(
            options.script,
            orders,
            options.rounds,
            options.timeout,
            progress,
            options.image,
            options.stale,
        )
    return deliver(matrix, options)
