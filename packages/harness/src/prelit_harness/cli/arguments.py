"""Command-line arguments that several sub-commands share."""

from __future__ import annotations

import argparse
import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from prelit_harness.measure.sandbox import DEFAULT_TIMEOUT
from prelit_harness.probes.stacks import PRELIT, STACKS
from prelit_harness.runs import Script

# After the script's name these go to the script, and the command would silently do something else.
_EASILY_MISPLACED = ("--with", "--json", "--image")


def add_measuring_arguments(parser: argparse.ArgumentParser, rounds: int) -> None:
    """Add what `latency` and `orders` both take."""
    parser.add_argument(
        "--rounds",
        type=positive_count,
        default=rounds,
        metavar="N",
        help="timed runs of each kind (default: %(default)s)",
    )
    parser.add_argument("--markdown", action="store_true", help="print Markdown")
    add_script_arguments(parser)


def add_script_arguments(parser: argparse.ArgumentParser) -> None:
    """Add what every command that runs a program takes. The program becomes `options.script`."""
    parser.usage = "%(prog)s [OPTIONS] (SCRIPT | -m MODULE | -c CODE) [ARGS ...]"
    parser.add_argument(
        "--stack", choices=STACKS, help="observe only this compiler (default: all that are used)"
    )
    parser.add_argument(
        "--json", type=output_file, metavar="FILE", help="also save the results, as JSON"
    )
    parser.add_argument(
        "--timeout",
        type=positive_number,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="the limit for one run (default: %(default)g)",
    )
    for flag, meaning in {"-m": "a module", "-c": "a string of code"}.items():
        parser.add_argument(
            flag, nargs=argparse.REMAINDER, help=f"run {meaning}, as `python {flag}` does"
        )
    # One positional for both: as two, argparse would drop a `--` meant for the script.
    parser.add_argument(
        "words",
        nargs=argparse.REMAINDER,
        action=_ScriptAction,
        metavar="SCRIPT [ARGS ...]",
        help="a Python file and its arguments, as after `python`",
    )


class _ScriptAction(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Sequence[str] | None,
        option_string: str | None = None,
    ) -> None:
        words = list(values or ())
        if namespace.m is not None or namespace.c is not None:
            flag, given = ("-c", namespace.c) if namespace.m is None else ("-m", namespace.m)
            if not given:
                parser.error(f"{flag} needs an argument")
            words = [flag, *given, *words]
        elif words[:1] == ["--"]:
            del words[0]
        if not words:
            parser.error("name the script to run")
        for word in words[1:]:
            if (name := word.partition("=")[0]) in _EASILY_MISPLACED:
                print(
                    f"{parser.prog}: {name} follows the script, so it is passed to the script",
                    file=sys.stderr,
                )
        # Options precede the script, so --stack has been parsed.
        stack, narrowed = STACKS[namespace.stack or PRELIT.name], namespace.stack is not None
        namespace.script = Script(words[0], tuple(words[1:]), stack, narrowed=narrowed)


def output_file(text: str) -> Path:
    """Refuse a bad path now, not after minutes of measuring."""
    path = Path(text)
    if os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"{text} is a folder")
    if not os.path.isdir(path.parent):
        raise argparse.ArgumentTypeError(f"there is no folder {path.parent}")
    return path


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def positive_count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def positive_number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number above 0, not {text!r}")
    return number
