"""What is measured, and what one process leaves behind."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from prelit_harness.probes.stacks import PRELIT, STACKS, Stack


@dataclass(frozen=True)
class Script:
    #: A file, or else "-m" or "-c", whose module or code is then the first argument.
    path: str | Path
    arguments: tuple[str, ...] = ()
    #: The stack whose first kernel is timed.
    stack: Stack = PRELIT
    #: Variables that override all others, such as `(("PRELIT_BACKEND", "opencl"),)`.
    environment: tuple[tuple[str, str], ...] = ()
    #: Whether it sees the images of the packages that it imports. A path is the folder of one more
    #: package, whose image it sees as well.
    images: bool | Path = True
    #: Whether only `stack` is observed, and must be used. Otherwise a measurement detects it.
    narrowed: bool = True
    #: Words between `python` and the program, such as `("-m", "prelit.numba")`.
    launcher: tuple[str, ...] = ()

    @property
    def is_file(self) -> bool:
        return self.path not in ("-m", "-c")

    @property
    def name(self) -> str:
        """What a message calls it."""
        if self.is_file:
            return str(self.path)
        return self.arguments[0] if self.path == "-m" else "the code"

    @property
    def observed(self) -> tuple[Stack, ...]:
        return (self.stack,) if self.narrowed else tuple(STACKS.values())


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
    """A timed import, with those that it makes in turn."""

    module: str
    started: float
    finished: float


def outermost(imports: Iterable[Import]) -> list[Import]:
    """List the imports that are inside no other, in the order of time."""
    found: list[Import] = []
    for each in sorted(imports, key=lambda each: (each.started, -each.finished)):
        if not found or each.started >= found[-1].finished:
            found.append(each)
    return found


class Event(NamedTuple):
    """A piece of a compiler's work. The first fields are those of `prelit.events()`.

    Other stacks add the kinds "built" (compiled or loaded), "traced" (and not compiled), "failed",
    "support" (code that no function owns alone) and "unobserved" (the probe does not fit).
    """

    kind: str
    name: str
    reason: str
    started: float
    times: dict[str, float]
    signature: str = ""
    target: str = ""
    through: tuple[str, ...] = ()
    stack: str = PRELIT.name
    #: The module that defines the function, if the stack tells.
    module: str = ""
    #: "module:line" of what set it off, or for a helper the function that needs it.
    caller: str = ""
    #: The change that would save it.
    remedy: str = ""
    #: When it was done, without its first run.
    finished: float = 0.0
    #: The time of the helpers that were compiled for it. Their events follow it.
    helper_seconds: float = 0.0
    in_child: bool = False
    in_thread: bool = False

    @property
    def function(self) -> str:
        # multiprocessing gives the script another name in a child that it spawns.
        module = "__main__" if self.module == "__mp_main__" else self.module
        return f"{module}.{self.name}" if module else self.name

    def covers(self, instant: float) -> bool:
        return self.started <= instant < max(self.finished, self.started + self.seconds)

    @property
    def seconds(self) -> float:
        return sum(self.times.values())


@dataclass(frozen=True)
class Observation:
    """What a script did with the user's own cache, up to its end or its failure."""

    #: If it was killed, this has only its events and its time.
    run: Run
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
    #: The imports of NumPy, and the outermost ones of the stack's packages.
    imports: tuple[Import, ...]
    #: Those of its child processes too.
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
    #: Every import of its main thread.
    all_imports: tuple[Import, ...] = ()
    #: The modules that show a compiler to be in use, whichever of its processes imported them.
    compilers: frozenset[str] = frozenset()
    #: From the start of its process to the exit, if that is known.
    process_seconds: float = 0.0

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
