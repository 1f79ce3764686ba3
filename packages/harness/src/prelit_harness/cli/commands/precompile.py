"""Run a package's @prelit.workload functions, and write what they launch, compiled for each target,
to the package's __prelit__ folder. Only what has changed is compiled again."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
from collections import Counter

from prelit.precompiling import PORTABLE_TARGETS, Outcome, precompile
from prelit.precompiling.protocol import PrecompileError, Report
from prelit_harness.cli.arguments import output_file
from prelit_harness.errors import MeasurementError
from prelit_harness.output_files import write_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("package", metavar="PACKAGE", help="its name or its folder")
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        dest="targets",
        metavar="TARGET",
        help=f"may be repeated (default: {', '.join(PORTABLE_TARGETS)})",
    )
    parser.add_argument(
        "--from",
        type=_command,
        default=(),
        dest="command",
        metavar="COMMAND",
        help="record a script or a test run instead of the workloads, such as 'pytest tests'",
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing, and fail if the image is out of date (default targets: its own)",
    )
    parser.add_argument(
        "--json", type=output_file, metavar="FILE", help="also save what was done, as JSON"
    )


def run(options: argparse.Namespace) -> int:
    try:
        outcome = precompile(
            options.package, options.targets, options.command, options.check, _print_record
        )
    except PrecompileError as error:
        raise MeasurementError(str(error)) from None
    _print_totals(outcome)
    if options.json:
        write_whole(options.json, _as_json(outcome))
    if options.check and outcome.differences:
        heading = f"prelit precompile: {outcome.path} is out of date:"
        print(heading, *outcome.differences, sep="\n  ", file=sys.stderr)
        return 1
    size = f"({outcome.path.stat().st_size / 1e3:.1f} kB)"
    print(f"Wrote {outcome.path} {size}." if outcome.written else f"{outcome.path} is up to date.")
    return 0


def _as_json(outcome: Outcome) -> str:
    fields = "label", "target", "status", "reason", "seconds", "size"
    document = {
        "format": "prelit-precompile",
        "version": 1,
        "image": str(outcome.path),
        "written": outcome.written,
        "differences": outcome.differences,
        "code": [{name: getattr(each, name) for name in fields} for each in outcome.reports],
    }
    return json.dumps(document, indent=1) + "\n"


def _print_record(record: Report) -> None:
    print(record, flush=True)


def _print_totals(outcome: Outcome) -> None:
    print()
    for target in sorted({each.target for each in outcome.reports}):
        records = [each for each in outcome.reports if each.target == target]
        counts = sorted(Counter(each.status for each in records).items())
        seconds, size = sum(x.seconds for x in records), sum(x.size for x in records)
        statuses = ", ".join(f"{count} {status}" for status, count in counts)
        print(f"{'total':<9}{seconds * 1e3:>7.1f} ms{size / 1e3:>8.1f} kB  {target:<14} {statuses}")


def _command(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r}: {error}") from None
    if not words:
        raise argparse.ArgumentTypeError("expected a command")
    return words
