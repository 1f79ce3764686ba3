"""Draw results of `prelit latency`, `orders` and `explain` on one HTML page, which needs
no other file and no network."""

from __future__ import annotations

import argparse
import os

from prelit_harness.cli.arguments import output_file
from prelit_harness.errors import MeasurementError
from prelit_harness.output_files import write_whole
from prelit_harness.render.html import render_page
from prelit_harness.results.files import open_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", nargs="+", metavar="RESULT.json")
    parser.add_argument(
        "-o",
        "--output",
        type=output_file,
        default="prelit-report.html",
        metavar="FILE",
        help="the page to write (default: %(default)s)",
    )


def run(options: argparse.Namespace) -> int:
    results = [open_result(path) for path in options.results]
    if os.path.realpath(options.output) in map(os.path.realpath, options.results):
        raise MeasurementError(f"the page would overwrite the results in {options.output}")
    write_whole(options.output, render_page(results))
    print(f"Wrote {options.output}")
    return 0
