"""The `prelit` command."""

from __future__ import annotations

import argparse
import io
import math
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from prelit_harness.cache_command import ACTIONS, run_cache_action
from prelit_harness.explanation import print_explanation
from prelit_harness.latency import DEFAULT_ROUNDS, measure_latency
from prelit_harness.runs import MeasurementError, Script
from prelit_harness.sandbox import DEFAULT_TIMEOUT, Sandbox
from prelit_harness.tables import print_latency


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # users' names need not fit its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _exit_on_signals():
            status: int = options.action(options)
    except MeasurementError as error:
        print(f"prelit {options.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="prelit", description="Measure scripts that run kernels, and look after the cache."
    )
    commands = parser.add_subparsers(dest="command", required=True)

    latency = commands.add_parser(
        "latency",
        help="time a script's first kernel with a cold and a warm cache",
        description="Run a script in fresh processes, with a cold and a warm private cache, and "
        "print the time to its first kernel by phase.",
        usage="%(prog)s [-h] [--rounds N] [--timeout SECONDS] SCRIPT [ARGS ...]",
    )
    latency.add_argument(
        "--rounds",
        type=positive_count,
        default=DEFAULT_ROUNDS,
        metavar="N",
        help="timed runs of each kind (default: %(default)s)",
    )
    _add_script_arguments(latency)
    latency.set_defaults(action=_latency)

    explain = commands.add_parser(
        "explain",
        help="say why a script compiles",
        description="Run a script once, with your cache, and show each compile under its cause.",
        usage="%(prog)s [-h] [--timeout SECONDS] SCRIPT [ARGS ...]",
    )
    _add_script_arguments(explain)
    explain.set_defaults(action=_explain)

    cache = commands.add_parser(
        "cache",
        help="show, check, prune or clear your cache",
        description="info shows the cache's folder and size. verify checks every file. prune "
        "deletes unusable files, and the least recently used ones above PRELIT_CACHE_SIZE. clear "
        "deletes all. Files that prelit did not write are left alone.",
    )
    cache.add_argument("task", choices=ACTIONS)
    cache.set_defaults(action=lambda options: run_cache_action(options.task))
    return parser


def _add_script_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=_positive_seconds,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="the limit for one run (default: %(default)g)",
    )
    # One positional for both: as two, argparse would drop a `--` meant for the script.
    parser.add_argument(
        "words",
        nargs=argparse.REMAINDER,
        action=_ScriptAction,
        metavar="SCRIPT [ARGS ...]",
        help="a Python file and its arguments, as after `python`",
    )


def _latency(options: argparse.Namespace) -> int:
    print_latency(measure_latency(options.script, options.rounds, options.timeout))
    return 0


def _explain(options: argparse.Namespace) -> int:
    with Sandbox(options.timeout) as sandbox:
        observation = sandbox.observe(options.script)
    print_explanation(observation.events)
    # Even after a success: a warning that the cache is unusable explains every compile.
    if observation.failure or observation.errors:
        heading = observation.failure or f"{options.script.path} wrote to standard error"
        heading += ":" if observation.errors else ""
        print(f"prelit explain: {heading}", *observation.errors, sep="\n  ", file=sys.stderr)
    if observation.interrupted:
        return 128 + signal.SIGINT
    return 1 if observation.failure else 0


class _ScriptAction(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Sequence[str] | None,
        option_string: str | None = None,
    ) -> None:
        words = list(values or ())
        if words[:1] == ["--"]:
            del words[0]
        if not words:
            parser.error("name the script to run")
        namespace.script = Script(words[0], tuple(words[1:]))


def positive_count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def _positive_seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, not {text!r}")
    return seconds


@contextmanager
def _exit_on_signals() -> Iterator[None]:
    """Unwind when told to stop: a script has a session of its own, so it would outlive us."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
