"""Find out which compilers a program uses."""

from __future__ import annotations

from dataclasses import replace

from prelit_harness.measure.phases import timed_launch
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.probes.stacks import PYTHON, STACKS, UNOBSERVED, Stack
from prelit_harness.runs import Run, Script


def with_detected_stack(sandbox: Sandbox, script: Script) -> Script:
    """Run the script once to choose its stack, unless it is narrowed to one."""
    if script.narrowed:
        return script
    return replace(script, stack=main_stack(sandbox.run(script, sandbox.new_folder())))


def main_stack(run: Run) -> Stack:
    """The stack of the first launch, or else of the first compile, or else one that is imported."""
    if run.script.narrowed:
        return run.script.stack
    launch = timed_launch(run)
    names = [launch.stack] if launch else stacks_in_use(run)
    return STACKS[names[0]] if names else PYTHON


def stacks_in_use(run: Run) -> list[str]:
    """Those that did some work come first."""
    working = [event.stack for event in sorted(run.events, key=lambda event: event.started)]
    imported = [name for name in STACKS if name in run.compilers]
    return list(dict.fromkeys([*working, *imported]))


def unobserved_compilers(run: Run) -> tuple[str, ...]:
    """Name each compiler that is in use, and whose compiles are missing from the run's events."""
    observed = {stack.name for stack in run.script.observed}
    names = [name for module, name in UNOBSERVED.items() if module in run.compilers]
    names += [f"{x} (left out by --stack)" for x in stacks_in_use(run) if x not in observed]
    names += [f"{x.name} ({x.reason})" for x in run.events if x.kind == "unobserved"]
    return tuple(dict.fromkeys(names))
