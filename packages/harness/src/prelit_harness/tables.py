"""Print measurements on a terminal."""

from __future__ import annotations

import shlex
from statistics import median

from rich import box
from rich.console import Console
from rich.table import Table

from prelit_harness.latency import COUNTERS, Latency, Start, peak_megabytes
from prelit_harness.machine import describe_machine

_LABELS = {
    "import": "import compiler",
    "generate": "generate code",
    "compiled": "kernels compiled",
    "loaded": "kernels loaded",
    "invalidated": "kernels invalidated",
    "inferred": "functions inferred",
    "runtime_compiled": "launch code compiled",
}


def print_latency(latency: Latency) -> None:
    # Paths and kernels' names are the user's text, never markup.
    console = Console(markup=False, emoji=False, highlight=False)
    script = latency.cold.runs[0].script
    command = shlex.join([str(script.path), *script.arguments])
    console.print(f"Time to first kernel ({latency.kernel}) of {command}", soft_wrap=True)
    console.print(_latency_table(latency))
    console.print(
        f"Medians of {len(latency.cold.runs)}, each run in a fresh process. "
        "The floor only imports NumPy.",
        describe_machine("numpy"),
        sep="\n",
        soft_wrap=True,
    )


def _latency_table(latency: Latency) -> Table:
    starts = latency.cold, latency.warm, latency.floor
    table = Table(box=box.HORIZONTALS)
    table.add_column("phase, ms", overflow="fold")
    for heading in ("cold cache", "warm cache", "floor"):
        table.add_column(heading, justify="right", overflow="fold")

    for phase in latency.cold.phases | latency.warm.phases:
        cells = (_milliseconds(start.phases.get(phase, 0.0)) for start in starts)
        table.add_row(_LABELS.get(phase, phase), *cells)

    table.add_section()
    table.add_row("first kernel", *(_milliseconds(start.seconds) for start in starts), style="bold")
    table.add_row("  range", *map(_range, starts))
    table.add_row("  beyond numpy", *(_milliseconds(each.seconds_beyond_numpy) for each in starts))

    table.add_section()
    wall = (median(run.seconds for run in start.runs) for start in starts)
    table.add_row("whole script, ms", *map(_milliseconds, wall))
    cpu = (median(run.cpu_seconds for run in start.runs) for start in starts)
    table.add_row("CPU time, ms", *map(_milliseconds, cpu))
    peaks = (peak_megabytes(start.runs) for start in starts)
    table.add_row("peak memory, MB", *("-" if peak is None else f"{peak:.1f}" for peak in peaks))
    for kind in COUNTERS:
        table.add_row(_LABELS[kind], str(latency.cold.counts[kind]), str(latency.warm.counts[kind]))
    return table


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.1f}" if seconds else "-"


def _range(start: Start) -> str:
    return f"{min(start.totals) * 1e3:.0f} to {max(start.totals) * 1e3:.0f}"
