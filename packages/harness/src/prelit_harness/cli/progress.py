"""Show how far a measurement has come."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from prelit_harness.measure.rounds import Progress


@contextmanager
def progress_bar(animated: bool = False) -> Iterator[Progress]:
    """Unless it is animated, the bar is drawn only between runs, and takes no time from them."""
    console = Console(stderr=True)
    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=console,
        auto_refresh=animated,
        refresh_per_second=1,
        transient=True,
        disable=not console.is_terminal,
    )
    task = bar.add_task("", total=None)
    with bar:
        yield lambda label, done, total: bar.update(
            task, description=label, completed=done, total=total, refresh=True
        )
