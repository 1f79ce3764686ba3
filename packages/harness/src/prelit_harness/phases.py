"""Split the time from a script's start to the end of its first kernel into phases."""

from __future__ import annotations

from prelit_harness.runs import Event, MeasurementError, Run

PHASES = (
    "import numpy",
    "import prelit",
    "script",
    "import",
    "verify",
    "load",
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
    # An event that did not run comes from `Kernel.compile`.
    launches = [each for each in run.events if each.kind in _KERNEL_KINDS and "run" in each.times]
    if not launches:
        raise MeasurementError(
            f"{run.script.path} launched no kernel, so there is nothing to time "
            "(launches on the interpreter or in child processes do not count)"
        )
    return min(launches, key=lambda event: event.started)


def first_kernel_phases(run: Run) -> dict[str, float]:
    """Return seconds by phase, which add up to the time to first kernel."""
    launch = first_launch(run)
    earlier = [event for event in run.events if event.started < launch.started]
    during = _events_of_launch(run, launch)
    phases = dict.fromkeys(PHASES, 0.0) | _import_phases(run, launch, earlier)
    for event in (*earlier, *during):
        for phase, seconds in event.times.items():
            phases[phase] = phases.get(phase, 0.0) + seconds
    finished = launch.started + sum(event.seconds for event in during)
    phases["script"] = finished - run.started - sum(phases.values())
    return phases


def _events_of_launch(run: Run, launch: Event) -> list[Event]:
    """Return the launch's own event and those nested in it, such as the shared launch code's."""
    events = [launch]
    finished = launch.started + launch.seconds
    for event in sorted(run.events, key=lambda event: event.started):
        if event.kind in _KERNEL_KINDS:
            continue
        if launch.started <= event.started <= finished + _SECONDS_BETWEEN_PHASES:
            events.append(event)
            finished += event.seconds
    return events


def _import_phases(run: Run, launch: Event, earlier: list[Event]) -> dict[str, float]:
    """Time the imports before the launch that no event has counted already."""
    imports = [
        each._replace(finished=min(each.finished, launch.started))
        for each in run.imports
        if each.started < launch.started
        and not any(0 <= each.started - event.started < event.seconds for event in earlier)
    ]
    phases = {"import numpy": 0.0, "import prelit": 0.0}
    for each in imports:
        seconds = each.finished - each.started
        phases["import numpy" if each.module == "numpy" else "import prelit"] += seconds
        enclosed = any(other.started < each.started < other.finished for other in imports)
        if enclosed:  # the script left it to prelit to import NumPy
            phases["import prelit"] -= seconds
    return phases
