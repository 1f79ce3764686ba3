"""Time to first kernel with a cold and a warm cache, beside the `import numpy` floor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, median_high

from prelit_harness.phases import first_kernel_phases, first_launch
from prelit_harness.rounds import Case, floor_case, measure
from prelit_harness.runs import Run, Script
from prelit_harness.sandbox import DEFAULT_TIMEOUT, Sandbox

COUNTERS = ("compiled", "loaded", "invalidated", "inferred", "runtime_compiled")
DEFAULT_ROUNDS = 5


@dataclass(frozen=True)
class Start:
    """One way of starting, over all rounds. Each figure is a median of its own."""

    runs: Sequence[Run]
    #: For each run, seconds by phase.
    samples: Sequence[dict[str, float]]

    @property
    def phases(self) -> dict[str, float]:
        names = dict.fromkeys(name for sample in self.samples for name in sample)
        return {name: median(sample.get(name, 0.0) for sample in self.samples) for name in names}

    @property
    def totals(self) -> list[float]:
        return [sum(sample.values()) for sample in self.samples]

    @property
    def seconds(self) -> float:
        return median(self.totals)

    @property
    def seconds_beyond_numpy(self) -> float:
        return median(sum(sample.values()) - sample["import numpy"] for sample in self.samples)

    @property
    def counts(self) -> dict[str, int]:
        return {kind: median_high(run.count(kind) for run in self.runs) for kind in COUNTERS}


@dataclass(frozen=True)
class Latency:
    kernel: str
    cold: Start
    warm: Start
    floor: Start


def measure_latency(
    script: Script, rounds: int = DEFAULT_ROUNDS, timeout: float = DEFAULT_TIMEOUT
) -> Latency:
    with Sandbox(timeout) as sandbox:
        cases = {
            "cold": Case(script, check=first_launch),
            "warm": Case(script, warm=True, check=first_launch),
            "floor": floor_case(sandbox),
        }
        runs = measure(sandbox, cases, rounds)
    cold, warm, floor = runs["cold"], runs["warm"], runs["floor"]
    return Latency(
        kernel=first_launch(cold[0]).name,
        cold=Start(cold, [first_kernel_phases(run) for run in cold]),
        warm=Start(warm, [first_kernel_phases(run) for run in warm]),
        floor=Start(floor, [{"import numpy": run.numpy_seconds} for run in floor]),
    )


def peak_megabytes(runs: Sequence[Run]) -> float | None:
    """Return the median peak of resident memory, or None where the system does not tell."""
    peaks = [run.peak_bytes for run in runs if run.peak_bytes is not None]
    return median(peaks) / 1e6 if peaks else None
