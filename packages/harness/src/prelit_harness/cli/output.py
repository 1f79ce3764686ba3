"""Hand a result over in the ways that the command line asked for."""

from __future__ import annotations

import argparse

from prelit_harness.render.markdown import as_markdown
from prelit_harness.render.summaries import summarise
from prelit_harness.render.terminal import print_summary
from prelit_harness.results import Result
from prelit_harness.results.files import save_result


def deliver(result: Result, options: argparse.Namespace) -> int:
    """Save and print the result, and return the exit status."""
    summary = summarise(result)
    try:
        if options.json:
            save_result(result, options.json)
    finally:  # a full disk must not lose the measurement
        if options.markdown:
            print(as_markdown(summary))
        else:
            print_summary(summary)
    return 0 if summary.passed else 1
