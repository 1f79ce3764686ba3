"""Tell a slowdown from noise."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median

FEWEST_ROUNDS = 3
LEAST_SECONDS = 1e-3
#: A run of this many times the median was held up.
_STALLED = 1.5


def exceeds(old: float, new: float, limit: float, least: float = LEAST_SECONDS) -> bool:
    return new > old * limit and new - old > least


def is_slower(
    old: Sequence[float], new: Sequence[float], limit: float, least: float = LEAST_SECONDS
) -> bool:
    """Whether the median has grown past the limit, and every new run is slower than the old."""
    return exceeds(median(old), median(new), limit, least) and min(new) > _slowest_usual(old)


def _slowest_usual(seconds: Sequence[float]) -> float:
    """Return the slowest run that did not stall, so that a stall cannot excuse a slowdown.

    At most one run in four is set aside as stalled, so of three runs none is.
    """
    stalls = sum(each > median(seconds) * _STALLED for each in seconds)
    set_aside = min(stalls, len(seconds) // 4)
    return sorted(seconds, reverse=True)[set_aside]
