"""Repeat several cases in interleaved rounds, so that a busy machine slows them all alike."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.runs import Run, Script

Name = TypeVar("Name")
#: Called before each run with its label, the number of runs that are done, and their total.
Progress = Callable[[str, int, int], None]


def no_progress(label: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Case:
    """A script, and whether it starts from the cache that it has filled or from an empty one."""

    script: Script
    warm: bool = False
    #: Called with every run, the untimed ones too. It may raise to end the measurement early.
    check: Callable[[Run], object] | None = None


def floor_case(sandbox: Sandbox) -> Case:
    """What every script with arrays pays, whatever runs its kernels."""
    return Case(sandbox.write_script("import numpy\n"))


def interleave(names: Sequence[Name], rounds: int) -> Iterator[Name]:
    """Yield each name once a round, starting one further along each time."""
    for number in range(rounds):
        for position in range(len(names)):
            yield names[(number + position) % len(names)]


def measure_cases(
    sandbox: Sandbox, cases: Mapping[Name, Case], rounds: int, progress: Progress = no_progress
) -> dict[Name, list[Run]]:
    """Return `rounds` runs of each case.

    Untimed runs come first. They fill the warm caches, and bring both the cold and the warm path
    into Python's bytecode cache and the system's file cache.
    """
    filled: dict[Script, Path] = {}

    def run(case: Case, cache: Path) -> Run:
        result = sandbox.run(case.script, cache)
        if case.check is not None:
            case.check(result)
        return result

    for case in cases.values():
        progress("untimed runs", 0, rounds * len(cases))
        if case.script not in filled:
            filled[case.script] = sandbox.new_folder()
            run(case, filled[case.script])
        if case.warm:
            run(case, filled[case.script])

    runs: dict[Name, list[Run]] = {name: [] for name in cases}
    for done, name in enumerate(interleave(list(cases), rounds)):
        progress(str(name), done, rounds * len(cases))
        case = cases[name]
        runs[name].append(run(case, filled[case.script] if case.warm else sandbox.new_folder()))
    return runs
