"""What is measured, and what one process leaves behind."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class MeasurementError(Exception):
    """A script could not be measured. The message is written for the user."""


@dataclass(frozen=True)
class Stack:
    """A kernel compiler: its top-level packages, and the variable that moves its cache."""

    name: str
    packages: tuple[str, ...]
    cache_variable: str


PRELIT = Stack(
    "prelit",
    ("prelit", "prelit_cache", "prelit_compiler", "prelit_cpu", "prelit_llvm"),
    "PRELIT_CACHE_DIR",
)


@dataclass(frozen=True)
class Script:
    path: str | Path
    arguments: tuple[str, ...] = ()
    stack: Stack = PRELIT


class Import(NamedTuple):
    """A part of NumPy's import, or an outermost import from the stack, which may enclose one."""

    module: str
    started: float
    finished: float


class Event(NamedTuple):
    """An entry of `prelit.events()`."""

    kind: str
    name: str
    reason: str
    started: float
    times: dict[str, float]
    signature: str = ""
    target: str = ""
    through: tuple[str, ...] = ()

    @property
    def seconds(self) -> float:
        return sum(self.times.values())


@dataclass(frozen=True)
class Observation:
    """What a script did with the user's own cache, up to its end or its failure."""

    events: tuple[Event, ...]
    #: Why it did not succeed, worded for the user; empty if it did.
    failure: str
    #: The last lines of its standard error.
    errors: tuple[str, ...]
    interrupted: bool


@dataclass(frozen=True)
class Run:
    """One script in one fresh process. Instants are readings of its `time.perf_counter`."""

    script: Script
    started: float
    finished: float
    cpu_seconds: float
    peak_bytes: int | None
    imports: tuple[Import, ...]
    events: tuple[Event, ...]
    modules: frozenset[str]

    @property
    def seconds(self) -> float:
        """The whole script, without the interpreter's start-up and shutdown."""
        return self.finished - self.started

    @property
    def numpy_seconds(self) -> float:
        return sum(each.finished - each.started for each in self.imports if each.module == "numpy")

    @property
    def seconds_beyond_numpy(self) -> float:
        return self.seconds - self.numpy_seconds

    def count(self, kind: str) -> int:
        return sum(event.kind == kind for event in self.events)
