"""Nest a run's imports, and place each compile under the import that set it off."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from prelit_harness.results.profile import Compile, ModuleImport, Profile
from prelit_harness.runs import Event, Import, Run, outermost


def profile_of(run: Run) -> Profile:
    events = sorted((x for x in run.events if x.times), key=lambda event: event.started)
    spans = _imports_outside(run, [x for x in events if not _beside(x)])
    starts, parents = [each.started for each in spans], _parents(spans)

    def import_at(instant: float) -> int | None:
        index: int | None = bisect_right(starts, instant) - 1
        while index is not None and index >= 0 and spans[index].finished <= instant:
            index = parents[index]
        return None if index == -1 else index

    compiles = [replace(compile_of(x, run.started), parent=import_at(x.started)) for x in events]
    own = [each.finished - each.started for each in spans]
    for span, parent in zip(spans, parents, strict=True):
        if parent is not None:
            own[parent] -= span.finished - span.started
    for each in compiles:
        if each.parent is not None and not each.beside:
            own[each.parent] -= each.seconds
    imports = (
        ModuleImport(x.module, parent, x.started - run.started, x.finished - x.started, max(0, own))
        for x, parent, own in zip(spans, parents, own, strict=True)
    )
    outside = max(0.0, run.process_seconds - run.seconds)
    return Profile(run.seconds, tuple(imports), tuple(x for x in compiles if x.stages), outside)


def compile_of(event: Event, origin: float) -> Compile:
    return Compile(
        function=event.function,
        signature=event.signature,
        stack=event.stack,
        kind=event.kind,
        reason=event.reason,
        remedy=event.remedy,
        caller=event.caller,
        parent=None,
        started=max(0.0, event.started - origin),
        stages={name: max(0.0, seconds) for name, seconds in event.times.items() if name != "run"},
        helper_seconds=event.helper_seconds,
        beside=_beside(event),
    )


def _beside(event: Event) -> str:
    return "process" if event.in_child else "thread" if event.in_thread else ""


def _imports_outside(run: Run, events: Sequence[Event]) -> list[Import]:
    """What a compiler imports while it works is part of that work's time."""
    busy = outermost(Import("", event.started, event.finished) for event in events)
    starts = [each.started for each in busy]

    def is_outside(span: Import) -> bool:
        index = bisect_right(starts, span.started) - 1
        return index < 0 or busy[index].finished <= span.started

    during = (x for x in run.all_imports if run.started <= x.started < run.finished)
    return sorted(filter(is_outside, during), key=lambda span: (span.started, -span.finished))


def _parents(spans: Sequence[Import]) -> list[int | None]:
    parents: list[int | None] = []
    enclosing: list[int] = []
    for index, span in enumerate(spans):
        while enclosing and spans[enclosing[-1]].finished <= span.started:
            enclosing.pop()
        parents.append(enclosing[-1] if enclosing else None)
        enclosing.append(index)
    return parents
