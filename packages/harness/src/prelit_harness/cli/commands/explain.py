"""Run a program once, with your caches. Show each compile under its cause, where the time goes, and
what would save most."""

from __future__ import annotations

import argparse
import signal
import sys

from prelit_harness.cli.arguments import add_script_arguments
from prelit_harness.cli.progress import progress_bar
from prelit_harness.measure.profiles import profile_of
from prelit_harness.measure.samples import subject_of
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.render.summaries.profile import profile_tables
from prelit_harness.render.terminal import print_explanation
from prelit_harness.results.explanation import Explanation
from prelit_harness.results.files import save_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_script_arguments(parser)


def run(options: argparse.Namespace) -> int:
    with Sandbox(options.timeout) as sandbox, progress_bar(animated=True) as progress:
        progress(options.script.name, 0, 1)
        observation = sandbox.observe(options.script)
    subject, profile = subject_of(observation.run, is_timed=False), profile_of(observation.run)
    print_explanation(observation.run.events, subject.unobserved, profile_tables(profile))
    # Even after a success: a warning that the cache is unusable explains every compile.
    if observation.failure or observation.errors:
        heading = observation.failure or f"{options.script.name} wrote to standard error"
        heading += ":" if observation.errors else ""
        print(f"prelit explain: {heading}", *observation.errors, sep="\n  ", file=sys.stderr)
    if options.json:
        save_result(Explanation(subject, profile, observation.failure), options.json)
    if observation.interrupted:
        return 128 + signal.SIGINT
    return 1 if observation.failure else 0
