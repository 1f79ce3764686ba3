"""Print two results of `prelit latency --json` or `prelit orders --json` side by side, as Markdown
for a pull request. Exit with status 1 on a regression, and 2 if the files cannot be compared."""

from __future__ import annotations

import argparse
import sys

from prelit_harness.cli.arguments import positive_number
from prelit_harness.errors import MeasurementError
from prelit_harness.render.markdown import as_markdown
from prelit_harness.render.summaries.comparison import DEFAULT_THRESHOLD, compare
from prelit_harness.results.files import open_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE.json")
    parser.add_argument("after", metavar="AFTER.json")
    parser.add_argument(
        "--threshold",
        type=positive_number,
        default=DEFAULT_THRESHOLD * 100,
        metavar="PERCENT",
        help="by how much time and memory may grow (default: %(default)g)",
    )


def run(options: argparse.Namespace) -> int:
    try:
        before, after = open_result(options.before), open_result(options.after)
        summary = compare(before, after, options.threshold / 100)
    except MeasurementError as error:
        print(f"prelit compare: {error}", file=sys.stderr)
        return 2
    print(as_markdown(summary))
    return 0 if summary.passed else 1
