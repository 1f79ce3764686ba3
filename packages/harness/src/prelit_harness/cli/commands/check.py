"""List which of a Numba package's functions compile under prelit.numba, and group the rest by the
feature that is missing. Explicit signatures give types, and so do the calls of a command."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from prelit.numba.ahead_of_time.check import Outcome, Verdict, check
from prelit.precompiling.protocol import Finding, PrecompileError
from prelit_harness.cli.package_arguments import add_package_arguments
from prelit_harness.errors import MeasurementError
from prelit_harness.output_files import write_whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_package_arguments(parser)
    parser.add_argument("--strict", action="store_true", help="also fail if any was not tried")


def run(options: argparse.Namespace) -> int:
    try:
        outcome = check(options.package, options.command, options.jobs)
    except PrecompileError as error:
        raise MeasurementError(str(error)) from None
    print(*_lines(outcome), sep="\n", flush=True)
    if options.json:
        write_whole(options.json, _as_json(outcome))
    if outcome.failure:
        print(f"prelit check: {outcome.failure}", file=sys.stderr)
    unwanted = {"fails", *["not tried"] * options.strict}
    return int(bool(outcome.failure) or any(x.status in unwanted for x in outcome.verdicts))


def _lines(outcome: Outcome) -> Iterator[str]:
    """The worst comes last, where a terminal still shows it."""
    verdicts = outcome.verdicts
    if compiled := [each for each in verdicts if each.status == "compiles"]:
        yield from _section("Compiles", [_row(each, each.file, each.line) for each in compiled])
    for reason in sorted({each.reason for each in verdicts} - {""}):
        rows = [_row(each, each.file, each.line) for each in verdicts if each.reason == reason]
        yield from _section(f"Not tried: {reason}", rows)
    for feature, failures in _by_feature(verdicts).items():
        rows = [_row(verdict, *each.place, each.signature) for verdict, each in failures]
        yield from _section(f"Fails: {feature}", rows)
    yield _totals(outcome)


def _by_feature(verdicts: Sequence[Verdict]) -> dict[str, list[tuple[Verdict, Finding]]]:
    """The feature that stops most functions comes first."""
    groups: dict[str, list[tuple[Verdict, Finding]]] = {}
    for verdict in verdicts:
        for failure in verdict.failures:
            groups.setdefault(failure.problem, []).append((verdict, failure))
    return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))


def _row(verdict: Verdict, file: str, line: int, signature: str = "") -> tuple[str, str, str]:
    is_below = os.path.abspath(file).startswith(os.getcwd() + os.sep) and os.path.exists(file)
    place = f"{os.path.relpath(file) if is_below else file}:{line}"
    return place, verdict.kind, verdict.name + signature


def _section(heading: str, rows: Sequence[tuple[str, str, str]]) -> Iterator[str]:
    places, kinds = (max(len(row[column]) for row in rows) for column in (0, 1))
    yield heading
    for place, kind, name in rows:
        yield f"  {place:<{places}}  {kind:<{kinds}}  {name}"
    yield ""


def _totals(outcome: Outcome) -> str:
    counts = Counter(each.status for each in outcome.verdicts if each.kind != "module")
    text = (
        f"Functions of {outcome.package}: {counts['compiles']} compiled, "
        f"{counts['fails']} failed, {counts['not tried']} not tried."
    )
    modules = sum(each.kind == "module" for each in outcome.verdicts)
    return text + f" Modules with a problem at import: {modules}." * bool(modules)


def _as_json(outcome: Outcome) -> str:
    document = {
        "format": "prelit-check",
        "version": 1,
        "package": outcome.package,
        "failure": outcome.failure,
        "functions": [
            each._asdict() | {"failures": list(map(_failure_as_json, each.failures))}
            for each in outcome.verdicts
        ],
    }
    return json.dumps(document, indent=1) + "\n"


def _failure_as_json(failure: Finding) -> dict[str, object]:
    file, line = failure.place
    details = {"signature": failure.signature, "error": failure.error or failure.problem}
    return {"feature": failure.problem, "file": file, "line": line, **details}
