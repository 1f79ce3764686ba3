"""The summary of `prelit latency`."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from prelit_harness.render.summaries.profile import profile_tables
from prelit_harness.render.summary import Row, Summary
from prelit_harness.render.wording import (
    LABELS,
    counted,
    describe_image,
    describe_platform,
    describe_rounds,
    describe_stacks,
    listed,
    milliseconds,
    phase_names,
    spread,
    tenths,
)
from prelit_harness.results.latency import Latency
from prelit_harness.results.samples import Start


def summarise_latency(latency: Latency) -> Summary:
    subject = latency.subject
    starts = [*latency.starts.values(), latency.floor]

    def row(label: str, cell: Callable[[Start], str]) -> Row:
        return Row([label, *map(cell, starts)])

    medians = [start.phases for start in starts]
    phases = [
        Row([LABELS.get(name, name), *(milliseconds(each.get(name)) for each in medians)])
        for name in phase_names(starts)
    ]
    total = "first kernel" if subject.kernel else "total"
    totals = [
        row(total, lambda start: milliseconds(start.seconds))._replace(tone="strong"),
        row("  range", lambda start: spread(start.totals)),
        row("  beyond numpy", lambda start: milliseconds(start.seconds_beyond_numpy)),
    ]
    whole = [
        row("whole script, ms", lambda start: milliseconds(start.script_seconds)),
        row("CPU time, ms", lambda start: milliseconds(start.cpu_seconds)),
        row("peak memory, MB", lambda start: tenths(start.peak_megabytes)),
        row("modules imported", lambda start: str(start.modules)),
    ]
    kinds = dict.fromkeys(kind for start in latency.starts.values() for kind in start.counts)
    counts = [_count_row(latency, kind) for kind in kinds]
    times = (
        f"{milliseconds(start.seconds_beyond_numpy)} ms from a {name}"
        for name, start in latency.starts.items()
    )
    what = f"Time to first kernel ({subject.kernel})" if subject.kernel else "Time"
    return Summary(
        title=f"{what} of {subject.command}",
        verdict=_versus_verdict(latency) or f"Beyond importing NumPy: {listed(times)}.",
        passed=True,
        headings=["phase, ms", *latency.starts, "floor"],
        sections=[phases, totals, whole + counts],
        notes=[
            f"{describe_rounds(latency.cold)} The floor only imports NumPy.",
            *([f"The third start is from {describe_image(latency)}."] if latency.image else []),
            *_unused_caches(latency),
            *describe_stacks(subject),
            describe_platform(subject),
        ],
        tables=[
            table
            for name, start in latency.starts.items()
            if start.profile and start is not latency.image
            for table in profile_tables(start.profile, name)
        ],
    )


def _versus_verdict(latency: Latency) -> str:
    if latency.versus is None:
        return ""
    pairs = {
        "cold": (latency.cold, latency.versus.cold),
        "warm": (latency.warm, latency.versus.warm),
    }
    times = (
        f"{milliseconds(numba.script_seconds)} ms with Numba and "
        f"{milliseconds(prelit.script_seconds)} ms with prelit from a {name} cache"
        for name, (numba, prelit) in pairs.items()
    )
    outputs = {
        True: "The outputs agree.",
        False: "The outputs differ.",
        None: "The outputs cannot be compared, since they vary under Numba too.",
    }
    return f"The whole script takes {'; '.join(times)}. {outputs[latency.versus.outputs_agree]}"


def _count_row(latency: Latency, kind: str) -> Row:
    counts = [str(start.counts.get(kind, "-")) for start in latency.starts.values()]
    return Row([LABELS.get(kind, kind), *counts, "-"])  # the floor has no kernels


def _unused_caches(latency: Latency) -> Iterable[str]:
    for name, start in latency.starts.items():
        if not latency.is_cold(start) and (count := start.counts.get("compiled")):
            yield f"From a {name} it still compiles {counted(count, 'kernel')}."
