"""Run a script once, with your cache, and show each compile under its cause."""

from __future__ import annotations

import argparse
import signal
import sys

from prelit_harness.cli.arguments import add_script_arguments
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.render.terminal import print_explanation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_script_arguments(parser)


def run(options: argparse.Namespace) -> int:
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
