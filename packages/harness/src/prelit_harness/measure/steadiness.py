"""Decide whether a script prints the same in every run, so that a change can be blamed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from prelit_harness.measure.blame import Trial
from prelit_harness.runs import PLAIN, Order, Run

# If a script prints one of two texts at random, the chance that this many runs agree is under 1%.
_RUNS_TO_TRUST_OUTPUT = 8


def is_output_steady(
    reference: Run, runs: Mapping[Order, Sequence[Run]], unexplained: Sequence[Order], trial: Trial
) -> bool:
    """Whether all plain runs, including the untimed `reference`, printed the same.

    A few runs may agree by luck. So if an `unexplained` order, one without a recompile, printed
    something else, further plain runs are made before its packages are said to change the output.
    """
    for plain in dict.fromkeys(order.plain for order in runs):
        seen = [run.output for run in runs[plain]]
        if plain == PLAIN:
            seen.append(reference.output)
        compared = [run for order in unexplained if order.plain == plain for run in runs[order]]
        is_contradicted = any(run.output not in seen for run in compared)
        while is_contradicted and len(set(seen)) == 1 and len(seen) < _RUNS_TO_TRUST_OUTPUT:
            run = trial(plain)
            seen.append(run.output if run else "")
        if len(set(seen)) > 1:
            return False
    return True
