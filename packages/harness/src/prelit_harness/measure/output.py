"""Decide whether a script prints the same in every run, so that a change can be blamed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from prelit_harness.measure.blame import Trial
from prelit_harness.runs import PLAIN, Order, Run

# A script that prints one of two texts at random repeats itself this often less than once in a
# hundred times.
_RUNS_TO_TRUST_OUTPUT = 8


def is_output_steady(
    reference: Run, runs: Mapping[Order, Sequence[Run]], unexplained: Sequence[Order], trial: Trial
) -> bool:
    """Whether the plain runs agree with each other, and with `reference`, which is one more.

    A few may agree by luck. So if an `unexplained` order, one without a recompile, printed
    something else, further plain runs are made before its packages are said to change the output.
    """
    for plain in dict.fromkeys(order.plain for order in runs):
        seen = [run.output for run in runs[plain]]
        if plain == PLAIN:
            seen.append(reference.output)
        others = {run.output for x in unexplained if x.plain == plain for run in runs[x]}
        while len(set(seen)) == 1 and others - set(seen) and len(seen) < _RUNS_TO_TRUST_OUTPUT:
            run = trial(plain)
            seen.append(run.output if run else "")
        if len(set(seen)) > 1:
            return False
    return True
