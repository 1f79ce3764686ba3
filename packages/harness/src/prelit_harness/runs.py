"""What is measured, and what one process leaves behind."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from prelit_harness.probes.stacks import PRELIT, Stack


@dataclass(frozen=True)
class Script:
    path: str | Path
    arguments: tuple[str, ...] = ()
    stack: Stack = PRELIT
    #: Variables that override all others, such as `(("PRELIT_BACKEND", "opencl"),)`.
    environment: tuple[tuple[str, str], ...] = ()
    #: Whether it sees the images of the packages that it imports. A path is the folder of one more
    #: package, whose image it sees as well.
    images: bool | Path = True


@dataclass(frozen=True)
class Order:
    """When other packages are imported into a script's process."""

    #: Before the script starts.
    before: tuple[str, ...] = ()
    #: After the script's import statement that loads the stack.
    after: tuple[str, ...] = ()
    #: After the script's end, whereupon it runs again. If this is None, it runs once.
    late: tuple[str, ...] | None = None

    @property
    def packages(self) -> tuple[str, ...]:
        return (*self.before, *self.after, *(self.late or ()))

    @property
    def plain(self) -> Order:
        """The same without the packages, which this order is compared with."""
        return Order(late=None if self.late is None else ())

    def without(self, package: str) -> Order:
        def others(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name for name in names if name != package)

        late = None if self.late is None else others(self.late)
        return Order(others(self.before), others(self.after), late)

    def label(self, stack: str = PRELIT.name) -> str:
        if not self.packages:
            return "plain" if self.late is None else "plain, twice"
        late = () if self.late is None else ("(launch)", *self.late)
        return ", ".join((*self.before, stack, *self.after, *late))


PLAIN = Order()


class Import(NamedTuple):
    """A timed import: of NumPy, of a module of the stack, or of a package that an order adds."""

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
    peak_bytes: int
    imports: tuple[Import, ...]
    events: tuple[Event, ...]
    modules: frozenset[str]
    #: The imports that its order added.
    added: tuple[Import, ...] = ()
    #: When it began to run for the second time, if it did.
    restarted: float | None = None
    #: The packages whose images it could see.
    images: tuple[str, ...] = ()
    #: A digest of its standard output.
    output: str = ""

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

    def is_added(self, event: Event) -> bool:
        """Whether it happened while a package of the order was being imported."""
        return any(each.started <= event.started < each.finished for each in self.added)

    def count(self, kind: str) -> int:
        return sum(event.kind == kind for event in self.events)
