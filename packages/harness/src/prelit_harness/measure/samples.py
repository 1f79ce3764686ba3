"""Reduce runs to the figures that a result keeps."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.phases import first_kernel_phases, timed_launch
from prelit_harness.results.samples import Sample, Start, Subject
from prelit_harness.runs import Run


def sample_of(run: Run, phases: dict[str, float]) -> Sample:
    packages = {name.partition(".")[0] for name in run.modules} - sys.stdlib_module_names
    return Sample(
        phases=phases,
        script_seconds=run.seconds,
        cpu_seconds=run.cpu_seconds,
        peak_bytes=run.peak_bytes,
        counts={kind: run.count(kind) for kind in run.script.stack.counters},
        modules=len(run.modules),
        packages=tuple(sorted(name for name in packages if not name.startswith("_"))),
    )


def start_of(runs: Sequence[Run]) -> Start:
    return Start(tuple(sample_of(run, first_kernel_phases(run)) for run in runs))


def subject_of(run: Run) -> Subject:
    launch = timed_launch(run)
    return Subject(
        script=str(run.script.path),
        arguments=run.script.arguments,
        stack=run.script.stack.name,
        kernel=launch.name if launch else "",
        target=launch.target if launch else "",
        machine=describe_machine("numpy"),
    )
