"""Find stale code: saved code that gives another answer than a fresh compile would."""

from __future__ import annotations

from collections.abc import Sequence

from prelit_harness.errors import TimedOutError
from prelit_harness.measure.blame import Trial
from prelit_harness.runs import Order, Run

# A package may make the output vary by itself, so a difference must come back this many times.
_CONFIRMATIONS = 2


def is_stale(order: Order, warm_runs: Sequence[Run], cold: Trial, warm: Trial) -> bool | None:
    """Whether the order prints something else from an empty cache.

    None if that cannot be told, since its output varies or `cold` runs into the timeout.
    """
    try:
        return _differs(order, warm_runs, cold, warm)
    except TimedOutError:
        return None


def _differs(order: Order, warm_runs: Sequence[Run], cold: Trial, warm: Trial) -> bool | None:
    warm_outputs = {_output(run) for run in warm_runs}
    cold_outputs = {_output(cold(order))}
    if cold_outputs == warm_outputs:
        return False
    for _ in range(_CONFIRMATIONS):
        cold_outputs.add(_output(cold(order)))
        warm_outputs.add(_output(warm(order)))
        if len(cold_outputs) > 1 or len(warm_outputs) > 1:
            return None
    return True


def _output(run: Run | None) -> str | None:
    """A failure is an answer too: stale code may hide that the fresh code no longer compiles."""
    return run.output if run else None
