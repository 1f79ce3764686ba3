"""Split the time from a script's start to the end of its first kernel into phases."""

from __future__ import annotations

from prelit_harness.errors import MeasurementError
from prelit_harness.probes.stacks import PRELIT, STACKS
from prelit_harness.runs import Event, Import, Run, outermost

_LAUNCH_PHASES = (
    "import",
    "driver",
    "setup",
    "verify",
    "load",
    "trace",
    "lower",
    "compile",
    "infer",
    "optimise",
    "generate",
    "store",
    "run",
)
_KERNEL_KINDS = ("compiled", "loaded")
# A launch spends moments between its phases, so its times add up to a little less than its span.
_SECONDS_BETWEEN_PHASES = 1e-3


def first_launch(run: Run) -> Event:
    launches = _launches(run)
    if not launches:
        raise _no_kernel(run)
    return min(launches, key=lambda event: event.started)


def timed_launch(run: Run) -> Event | None:
    """Return the first launch, and raise if the script has nothing to time.

    Return None if no launch was seen and none is required. The whole script is then timed.
    """
    stack = run.script.stack
    if _launches(run) or (run.script.narrowed and stack == PRELIT):
        return first_launch(run)
    if run.script.narrowed and stack.name not in run.compilers:
        raise _no_kernel(run)
    return None


def _launches(run: Run) -> list[Event]:
    # A kernel that was compiled ahead, as by `Kernel.compile`, has no `run` phase and is no launch.
    return [x for x in _script_events(run) if x.kind in _KERNEL_KINDS and "run" in x.times]


def _no_kernel(run: Run) -> MeasurementError:
    used = [name for name in STACKS if name in run.compilers]
    name = run.script.stack.name
    if used and name not in used:
        hint = f"it imports {used[0]}, not {name}: try --stack {used[0]}"
    elif name == PRELIT.name:
        hint = "launches on the interpreter or in child processes do not count"
    else:
        hint = f"it never imports {name}"
    return MeasurementError(
        f"{run.script.name} launched no kernel, so there is nothing to time ({hint})"
    )


def first_kernel_phases(run: Run) -> dict[str, float]:
    """Return seconds by phase, which add up to the time to first kernel.

    The imports that an order added are left out. If the script ran twice, what its first kernel
    cost the second time is included.
    """
    launch = timed_launch(run)
    if launch is None:
        return _phases_until(run, run.restarted or run.finished, [])
    phases = _phases_until(run, launch.started, _events_of_launch(run, launch))
    for event in _script_events(run):
        in_second_run = run.restarted is not None and event.started >= run.restarted
        if in_second_run and (event.name, event.signature) == (launch.name, launch.signature):
            _add(phases, event)
    return phases


def _phases_until(run: Run, end: float, launch: list[Event]) -> dict[str, float]:
    """Split the time up to `end`, then add the events of the launch that starts there."""
    stack_phase = f"import {run.script.stack.name}"
    phases = dict.fromkeys(("import numpy", stack_phase, "imports", "script", *_LAUNCH_PHASES), 0.0)
    spans = _imports_before(run, end)
    left_out = 0.0
    for span, seconds in _exclusive_seconds(spans).items():
        if span in run.added:
            left_out += seconds
        else:
            phases["import numpy" if span.module == "numpy" else stack_phase] += seconds
    for event in _script_events(run):
        if event.started < end:
            _add(phases, event)
    rest = max(0.0, end - run.started - left_out - sum(phases.values()))
    phases["script"] = min(rest, _seconds_outside_imports(run, end))
    phases["imports"] = rest - phases["script"]
    for event in launch:
        _add(phases, event)
    return phases


def _seconds_outside_imports(run: Run, end: float) -> float:
    """The time up to `end` that belongs neither to an import nor to an event."""
    events = [event for event in _script_events(run) if event.started < end]
    imports = [
        each
        for each in outermost((*run.all_imports, *run.added))
        if each.started < end and not any(event.covers(each.started) for event in events)
    ]
    seconds = end - run.started - sum(min(x.finished, end) - x.started for x in imports)
    for event in events:
        if not any(each.started <= event.started < each.finished for each in imports):
            seconds -= event.seconds
    return max(0.0, seconds)


def _add(phases: dict[str, float], event: Event) -> None:
    for phase, seconds in event.times.items():
        phases[phase] = phases.get(phase, 0.0) + seconds


def _script_events(run: Run) -> list[Event]:
    """Leave out child processes, and the imports of the packages that the order adds."""
    return [event for event in run.events if not event.in_child and not run.is_added(event)]


def _events_of_launch(run: Run, launch: Event) -> list[Event]:
    """Return the launch's own event and those nested in it, such as the shared launch code's."""
    events = [launch]
    finished = launch.started + launch.seconds
    for event in sorted(_script_events(run), key=lambda event: event.started):
        if event.kind in _KERNEL_KINDS or not event.times:
            continue
        if launch.started <= event.started <= finished + _SECONDS_BETWEEN_PHASES:
            events.append(event)
            finished += event.seconds
    return events


def _imports_before(run: Run, end: float) -> list[Import]:
    """List the imports before `end` that no event has counted already."""

    def is_inside_event(span: Import) -> bool:
        return any(event.covers(span.started) for event in run.events if not event.in_child)

    return [
        span._replace(finished=min(span.finished, end))
        for span in (*run.imports, *run.added)
        if span.started < end and not is_inside_event(span)
    ]


def _exclusive_seconds(spans: list[Import]) -> dict[Import, float]:
    """Time each import without the imports inside it.

    They nest because an added package may import the stack, which imports NumPy.
    """
    seconds: dict[Import, float] = {}
    enclosing: list[Import] = []
    for span in sorted(spans, key=lambda span: span.started):
        enclosing = [each for each in enclosing if span.started < each.finished]
        seconds[span] = span.finished - span.started
        if enclosing:
            seconds[enclosing[-1]] -= seconds[span]
        enclosing.append(span)
    return seconds
