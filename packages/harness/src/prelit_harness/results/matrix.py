"""The result of `prelit orders`."""

from __future__ import annotations

from dataclasses import dataclass

from prelit_harness.results.samples import Start, Subject
from prelit_harness.results.units import Seconds
from prelit_harness.runs import PLAIN, Order


@dataclass(frozen=True)
class Recompile:
    """A kernel that was compiled, though the cache had been filled by the plain run."""

    kernel: str
    signature: str
    target: str
    #: Names the method, and where it was added, if that is the cause.
    reason: str
    #: The helpers that lead from the reason to the kernel.
    through: tuple[str, ...]
    seconds: Seconds
    #: Whether stored code was found and an edge of it failed.
    invalidated: bool
    #: The packages at fault. It is empty if the plain run recompiles this kernel too.
    packages: tuple[str, ...]


@dataclass(frozen=True)
class Outcome:
    """What one order did."""

    order: Order
    #: None if it failed.
    start: Start | None
    recompiles: tuple[Recompile, ...] = ()
    #: None if the plain run's own output varies, or if it failed.
    output_changed: bool | None = None
    failure: str = ""
    #: Whether it prints something else from an empty cache. None if that is not known.
    stale: bool | None = None

    @property
    def kernels(self) -> set[str]:
        """The names of the kernels that it recompiled."""
        return {each.kernel for each in self.recompiles}

    @property
    def passed(self) -> bool:
        return not self.recompiles and not self.failure and not self.stale


@dataclass(frozen=True)
class Matrix:
    subject: Subject
    packages: tuple[str, ...]
    #: What every order started from: "warm" or "image".
    source: str
    outcomes: tuple[Outcome, ...]
    #: The packages whose own images it started from.
    shipped_by: tuple[str, ...] = ()
    #: Sentences on why some orders show less than they seem to.
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        measured = {outcome.order for outcome in self.outcomes if outcome.start is not None}
        if not {PLAIN, *(outcome.order.plain for outcome in self.outcomes)} <= measured:
            raise ValueError("a plain run is missing")

    def __getitem__(self, order: Order) -> Outcome:
        return {outcome.order: outcome for outcome in self.outcomes}[order]

    @property
    def plain(self) -> Start:
        start = self[PLAIN].start
        assert start is not None
        return start

    @property
    def passed(self) -> bool:
        return all(outcome.passed for outcome in self.outcomes)

    def ratio(self, outcome: Outcome) -> float | None:
        """Its time to first kernel over the plain run's, both without NumPy's import."""
        plain = self[outcome.order.plain].start
        if outcome.start is None or plain is None or not plain.seconds_beyond_numpy:
            return None
        return outcome.start.seconds_beyond_numpy / plain.seconds_beyond_numpy
