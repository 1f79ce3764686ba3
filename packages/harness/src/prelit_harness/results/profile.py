"""Where the time of one run went: its imports, and its compilers' work."""

from __future__ import annotations

from dataclasses import dataclass

from prelit_harness.results.units import Count, Seconds

#: The kinds of work that make a function's code, or that may have.
COMPILING = ("compiled", "inferred", "built")


@dataclass(frozen=True)
class ModuleImport:
    module: str
    #: The index of the import that made it, which comes earlier; None if the program made it.
    parent: Count | None
    #: Since the program's start.
    started: Seconds
    seconds: Seconds
    #: Without the imports and the compiles below it.
    self_seconds: Seconds


@dataclass(frozen=True)
class Compile:
    """A compiler's work on one function. The fields are those of `runs.Event`."""

    function: str
    signature: str
    stack: str
    kind: str
    reason: str
    remedy: str
    caller: str
    #: The index of the import during which it happened, or None.
    parent: Count | None
    started: Seconds
    #: Its own time by stage, without its helpers' and without running it.
    stages: dict[str, Seconds]
    helper_seconds: Seconds
    #: "thread" or "process" if it ran beside the main thread, and so is no part of the wall time.
    beside: str

    @property
    def seconds(self) -> float:
        return sum(self.stages.values())


@dataclass(frozen=True)
class Profile:
    #: The wall time of the program, without Python's start-up and shutdown.
    seconds: Seconds
    imports: tuple[ModuleImport, ...]
    compiles: tuple[Compile, ...]
    #: The rest of its process's wall time: Python's start-up, lingering threads, and the exit.
    outside_seconds: Seconds = 0.0

    def __post_init__(self) -> None:
        if any(x.parent is not None and x.parent >= n for n, x in enumerate(self.imports)):
            raise ValueError("an import comes before its parent")
        if any(x.parent is not None and x.parent >= len(self.imports) for x in self.compiles):
            raise ValueError("a compile's parent is missing")

    @property
    def by_function(self) -> dict[str, list[Compile]]:
        """The costliest function first."""
        groups: dict[str, list[Compile]] = {}
        for each in self.compiles:
            groups.setdefault(each.function, []).append(each)
        return dict(sorted(groups.items(), key=lambda item: -sum(x.seconds for x in item[1])))
