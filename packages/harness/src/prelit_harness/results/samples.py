"""The parts that every kind of result is made of."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, median_high

from prelit_harness.results.profile import Profile
from prelit_harness.results.units import Count, Seconds
from prelit_harness.runs import Run


@dataclass(frozen=True)
class Subject:
    """What was measured, and where."""

    script: str
    arguments: tuple[str, ...]
    stack: str
    #: The first kernel and its target. They are empty if the whole script was timed instead.
    kernel: str
    target: str
    machine: str
    #: The stacks that were in use beside `stack`.
    other_stacks: tuple[str, ...] = ()
    #: The compilers that were in use, and whose compiles were not seen.
    unobserved: tuple[str, ...] = ()

    @property
    def command(self) -> str:
        return shlex.join([self.script, *self.arguments])


@dataclass(frozen=True)
class Sample:
    """One run."""

    #: These add up to the time to first kernel.
    phases: dict[str, Seconds]
    script_seconds: Seconds
    cpu_seconds: Seconds
    peak_bytes: Count | None
    #: Empty for a stack whose compiles are not seen.
    counts: dict[str, Count]
    modules: Count
    #: The top-level packages that it imported, beyond the standard library.
    packages: tuple[str, ...]
    #: The own time of the imports, by top-level package. Older files lack this and the next.
    imports: dict[str, Seconds] | None = None
    #: The time of each compile, by function.
    compiles: dict[str, tuple[Seconds, ...]] | None = None


@dataclass(frozen=True)
class Start:
    """One way of starting, over all rounds. Each figure but the counts is a median of its own."""

    samples: tuple[Sample, ...]
    #: That of the round with the median wall time.
    profile: Profile | None = None

    def __post_init__(self) -> None:
        if not self.samples:
            raise ValueError("there are no samples")

    @property
    def phases(self) -> dict[str, float]:
        names = dict.fromkeys(name for sample in self.samples for name in sample.phases)
        return {name: median(x.phases.get(name, 0.0) for x in self.samples) for name in names}

    @property
    def totals(self) -> list[float]:
        return [sum(sample.phases.values()) for sample in self.samples]

    @property
    def totals_beyond_numpy(self) -> list[float]:
        return [
            sum(seconds for name, seconds in sample.phases.items() if name != "import numpy")
            for sample in self.samples
        ]

    @property
    def seconds(self) -> float:
        return median(self.totals)

    @property
    def seconds_beyond_numpy(self) -> float:
        return median(self.totals_beyond_numpy)

    @property
    def script_seconds(self) -> float:
        return median(sample.script_seconds for sample in self.samples)

    @property
    def cpu_seconds(self) -> float:
        return median(sample.cpu_seconds for sample in self.samples)

    @property
    def peak_megabytes(self) -> float | None:
        return peak_megabytes(self.samples)

    @property
    def counts(self) -> dict[str, int]:
        """The highest of any round: a median would hide a compile that happens now and then."""
        kinds = self.samples[0].counts
        return {kind: max(x.counts.get(kind, 0) for x in self.samples) for kind in kinds}

    @property
    def modules(self) -> int:
        return median_high(sample.modules for sample in self.samples)

    @property
    def packages(self) -> set[str]:
        """The packages that more than half of the runs imported."""
        names = [name for sample in self.samples for name in sample.packages]
        return {name for name in names if 2 * names.count(name) > len(self.samples)}


def peak_megabytes(runs: Sequence[Run | Sample]) -> float | None:
    """Return the median peak of resident memory, or None if no run has one."""
    peaks = [run.peak_bytes for run in runs if run.peak_bytes is not None]
    return median(peaks) / 1e6 if peaks else None
