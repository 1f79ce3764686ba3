"""Run a package's @prelit.workload functions, and write what they launch, compiled for each target,
to the package's __prelit__ folder. A package that is written for Numba runs on prelit.numba, and
its explicit signatures are compiled too. Only what has changed is compiled again."""

from __future__ import annotations

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from prelit.precompiling import PORTABLE_TARGETS, Outcome, precompile
from prelit.precompiling.protocol import PrecompileError, Report
from prelit_cache.images import SHARED_VARIABLE
from prelit_harness.cli.package_arguments import add_package_arguments
from prelit_harness.errors import MeasurementError
from prelit_harness.output_files import write_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_package_arguments(parser)
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        dest="targets",
        metavar="TARGET",
        help=f"may be repeated (default: {', '.join(PORTABLE_TARGETS)})",
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FOLDER",
        help=f"write to a folder for {SHARED_VARIABLE}, and leave the package as it is",
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing, and fail if the image is out of date (default targets: its own)",
    )
    parser.add_argument(
        "--numba",
        action=argparse.BooleanOptionalAction,
        help="answer `import numba` with prelit.numba (default: unless the package has kernels)",
    )
    parser.add_argument(
        "--no-signatures",
        action="store_false",
        dest="signatures",
        help="compile only what is called, and not every explicit signature",
    )


def run(options: argparse.Namespace) -> int:
    try:
        outcome = precompile(
            options.package,
            options.targets,
            options.command,
            options.check,
            _print_record,
            output=options.output,
            drop_in=options.numba,
            signatures=options.signatures,
            jobs=options.jobs,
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
    for target in sorted({each.target for each in outcome.reports if each.status != "skipped"}):
        records = [each for each in outcome.reports if each.target == target]
        counts = sorted(Counter(each.status for each in records).items())
        seconds, size = sum(x.seconds for x in records), sum(x.size for x in records)
        statuses = ", ".join(f"{count} {status}" for status, count in counts)
        print(f"{'total':<9}{seconds * 1e3:>7.1f} ms{size / 1e3:>8.1f} kB  {target:<14} {statuses}")
