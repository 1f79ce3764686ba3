"""Compare two starts beyond their first kernel: the whole run, its imports and its compiles."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from prelit_harness.render.summaries.noise import LEAST_SECONDS, is_slower
from prelit_harness.render.wording import ratio
from prelit_harness.results.samples import Sample, Start

# A part of the run counts only if its change is this share of the whole run. There are hundreds of
# parts, so some short one is always slower by chance.
_LEAST_SHARE = 0.05


class Change(NamedTuple):
    what: str
    before: str
    after: str
    difference: str
    #: "worse", "better", or "" for a figure that is only shown.
    verdict: str = ""


class WholeRun:
    """`limit` is the factor by which a time may grow, or None if times are not to be judged."""

    def __init__(self, before: Start, after: Start, limit: float | None, drift: float) -> None:
        self._before, self._after = before.samples, after.samples
        self._limit, self._drift = limit, drift
        self._least = max(LEAST_SECONDS, _LEAST_SHARE * before.script_seconds)

    def changes(self, is_cold: bool) -> Iterator[Change]:
        samples = (*self._before, *self._after)
        old, new = ([_beyond_numpy(x) for x in each] for each in (self._before, self._after))
        yield self._time("whole run, ms beyond numpy", old, new)
        if all(sample.imports is not None for sample in samples):
            yield from self._imports()
        if all(sample.compiles is not None for sample in samples):
            yield from self._functions(is_cold)

    def _imports(self) -> Iterator[Change]:
        packages = {x for sample in (*self._before, *self._after) for x in sample.imports or ()}
        packages.discard("numpy")

        def seconds(samples: Sequence[Sample], names: set[str]) -> list[float]:
            return [sum((x.imports or {}).get(name, 0.0) for name in names) for x in samples]

        def compare(what: str, names: set[str]) -> Change:
            return self._time(what, seconds(self._before, names), seconds(self._after, names))

        yield compare("imports, ms beyond numpy", packages)
        changes = (compare(f"import {name}, ms", {name}) for name in sorted(packages))
        yield from (change for change in changes if change.verdict)

    def _functions(self, is_cold: bool) -> Iterator[Change]:
        names = {x for sample in (*self._before, *self._after) for x in sample.compiles or ()}
        for name in sorted(names):
            old, new = (
                [(sample.compiles or {}).get(name, ()) for sample in samples]
                for samples in (self._before, self._after)
            )
            was, now = max(map(len, old)), max(map(len, new))
            if was != now:
                # More kernels make a cold start compile more, and that is no fault.
                verdict = "" if is_cold else "worse" if now > was else "better"
                yield Change(f"compiles of {name}", str(was), str(now), f"{now - was:+}", verdict)
            old_seconds, new_seconds = [sum(x) for x in old], [sum(x) for x in new]
            change = self._time(f"compiling {name}, ms", old_seconds, new_seconds)
            if change.verdict and was and now:
                yield change

    def _time(self, what: str, old: Sequence[float], new: Sequence[float]) -> Change:
        verdict = ""
        if self._limit is not None:
            if is_slower(old, new, self._limit * max(1.0, self._drift), self._least):
                verdict = "worse"
            elif is_slower(new, old, self._limit / min(1.0, self._drift), self._least):
                verdict = "better"
        was, now = median(old), median(new)
        difference = ratio(now / was) if was else f"{now * 1e3:+.1f}"
        return Change(what, f"{was * 1e3:.1f}", f"{now * 1e3:.1f}", difference, verdict)


def _beyond_numpy(sample: Sample) -> float:
    return max(0.0, sample.script_seconds - sample.phases.get("import numpy", 0.0))
