"""Run a script in fresh processes, from a cold and a warm private cache and from a package image,
and print the time to its first kernel by phase."""

from __future__ import annotations

import argparse

from prelit_harness.cli.arguments import add_measuring_arguments
from prelit_harness.cli.output import deliver
from prelit_harness.cli.progress import progress_bar
from prelit_harness.latency import DEFAULT_ROUNDS, measure_latency


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-image", dest="image", action="store_false", help="leave out the package-image start"
    )
    parser.add_argument(
        "--versus", choices=["prelit"], help="also run a Numba program under prelit.numba"
    )
    add_measuring_arguments(parser, DEFAULT_ROUNDS)


def run(options: argparse.Namespace) -> int:
    with progress_bar() as progress:
        latency = measure_latency(
            options.script,
            options.rounds,
            options.timeout,
            progress,
            options.image,
            bool(options.versus),
        )
    return deliver(latency, options)
