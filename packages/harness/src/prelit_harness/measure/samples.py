"""Reduce runs to the figures that a result keeps."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from prelit_harness.measure.detection import main_stack, stacks_in_use, unobserved_compilers
from prelit_harness.measure.machine import describe_machine
from prelit_harness.measure.phases import first_kernel_phases, timed_launch
from prelit_harness.measure.profiles import profile_of
from prelit_harness.probes.stacks import STACKS
from prelit_harness.results.profile import COMPILING
from prelit_harness.results.samples import Sample, Start, Subject
from prelit_harness.runs import Run


def sample_of(run: Run, phases: dict[str, float]) -> Sample:
    packages = {name.partition(".")[0] for name in run.modules} - sys.stdlib_module_names
    profile = profile_of(run)
    imports: dict[str, float] = {}
    for each in profile.imports:
        package = each.module.partition(".")[0]
        imports[package] = imports.get(package, 0.0) + each.self_seconds
    compiles = {
        function: seconds
        for function, work in profile.by_function.items()
        if (seconds := tuple(each.seconds for each in work if each.kind in COMPILING))
    }
    others = [] if run.script.narrowed else [STACKS[name] for name in stacks_in_use(run)]
    counters = [kind for stack in (run.script.stack, *others) for kind in stack.counters]
    if any(event.kind == "unobserved" for event in run.events):
        counters = []  # a count that leaves out a compiler would pass for the whole
    return Sample(
        phases=phases,
        script_seconds=run.seconds,
        cpu_seconds=run.cpu_seconds,
        peak_bytes=run.peak_bytes,
        counts={kind: run.count(kind) for kind in counters},
        modules=len(run.modules),
        packages=tuple(sorted(name for name in packages if not name.startswith("_"))),
        imports=imports,
        compiles=compiles,
    )


def start_of(runs: Sequence[Run], with_profile: bool = False) -> Start:
    samples = tuple(sample_of(run, first_kernel_phases(run)) for run in runs)
    typical = sorted(runs, key=lambda run: run.seconds)[(len(runs) - 1) // 2]
    return Start(samples, profile_of(typical) if with_profile else None)


def subject_of(run: Run, is_timed: bool = True) -> Subject:
    """`is_timed` says that the result is a time to first kernel, and so names that kernel."""
    launch = timed_launch(run) if is_timed else None
    stack = main_stack(run).name
    return Subject(
        script=str(run.script.path),
        arguments=run.script.arguments,
        stack=stack,
        kernel=launch.name if launch else "",
        target=launch.target if launch else "",
        machine=describe_machine("numpy"),
        other_stacks=tuple(name for name in stacks_in_use(run) if name != stack),
        unobserved=unobserved_compilers(run),
    )
