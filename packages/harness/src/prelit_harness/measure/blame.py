"""Find what each order recompiled, and the packages at fault."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from prelit_harness.results.causes import seconds_lost
from prelit_harness.results.matrix import Recompile
from prelit_harness.runs import Event, Order, Run

#: Runs an order that was not planned. It returns None if the script fails.
Trial = Callable[[Order], Run | None]
#: Gives what two compiles must share to count as the same: `_specialisation` or `_cause`.
_Key = Callable[[Event], tuple[str, ...]]


class _Miss(NamedTuple):
    """A compile in a run that started from a filled cache."""

    event: Event
    #: Whether stored code was found, and an edge of it failed.
    invalidated: bool


def find_recompiles(
    runs: Mapping[Order, Sequence[Run]], trial: Trial
) -> dict[Order, tuple[Recompile, ...]]:
    """Return what each order recompiled in its worst round."""
    evidence = _Evidence(runs, trial)
    return {
        order: tuple(
            Recompile(
                kernel=event.name,
                signature=event.signature,
                target=event.target,
                reason=event.reason,
                through=event.through,
                seconds=seconds_lost(event),
                invalidated=invalidated,
                packages=evidence.at_fault(order, event),
            )
            for event, invalidated in evidence.misses(order)
        )
        for order in runs
    }


class _Evidence:
    """What each order recompiled. It runs further orders if they are needed to place the blame."""

    def __init__(self, runs: Mapping[Order, Sequence[Run]], trial: Trial) -> None:
        self._runs, self._trial = runs, trial
        self._misses = {order: self._worst_round(order, each) for order, each in runs.items()}
        self._combination_by_cause: dict[tuple[str, ...], set[str]] = {}
        self._causes_of_rerun: dict[Order, set[tuple[str, ...]]] = {}

    def misses(self, order: Order) -> list[_Miss]:
        if order not in self._misses:
            run = self._trial(order)
            self._misses[order] = self._worst_round(order, [run]) if run else []
        return self._misses[order]

    def at_fault(self, order: Order, event: Event) -> tuple[str, ...]:
        """Return the packages to blame, or none if the plain run recompiles this kernel too."""
        # The reason is not compared here, because it may quote a value that differs in each run.
        if not order.packages or self._recompiles(order.plain, event, _specialisation):
            return ()
        return tuple(sorted(self._alone(order, event, _cause) or self._combination(order, event)))

    def _alone(self, order: Order, event: Event, key: _Key) -> set[str]:
        """Return the order's packages that cause the recompile by themselves, in any position."""
        culprits: set[str] = set()
        for other in self._runs:
            if len(other.packages) == 1 and self._recompiles(other, event, key):
                culprits.update(other.packages)
        return culprits & set(order.packages)

    def _combination(self, order: Order, event: Event) -> set[str]:
        """Leave out each package in turn, and keep those that the recompile needs."""
        known = self._combination_by_cause.get(_cause(event))
        if known and known <= set(order.packages):
            return known
        # If the reason differs in each run, no trial would match it. Then blame the packages that
        # recompile this specialisation alone, whatever their reason.
        suspects = self._alone(order, event, _specialisation)
        if suspects and not self._recurs(order, event):
            return suspects
        for name in order.packages:
            fewer = order.without(name)
            if self._recompiles(fewer, event, _cause):
                order = fewer
        self._combination_by_cause[_cause(event)] = set(order.packages)
        return set(order.packages)

    def _recurs(self, order: Order, event: Event) -> bool:
        """Whether one more run of the order gives the very same reason."""
        if order not in self._causes_of_rerun:
            run = self._trial(order)
            self._causes_of_rerun[order] = set(map(_cause, run.events if run else ()))
        return _cause(event) in self._causes_of_rerun[order]

    def _recompiles(self, order: Order, event: Event, key: _Key) -> bool:
        return any(key(miss.event) == key(event) for miss in self.misses(order))

    def _worst_round(self, order: Order, runs: Sequence[Run]) -> list[_Miss]:
        plain = self._runs[order.plain][0]
        return max((list(_misses(run, plain)) for run in runs), key=len)


def _misses(run: Run, plain: Run) -> Iterator[_Miss]:
    """Yield the compiles of the script's kernels.

    A package may compile kernels while it is imported. Its own kernels do not count, but they may
    have the same names as the script's. Such a kernel is taken for the script's if the plain run
    has it too, and either its stored code failed or this run loads fewer kernels of that name.
    """
    invalidations = {_cause(event) for event in run.events if event.kind == "invalidated"}
    expected = _kernels(plain)
    unused = expected - _kernels(run)
    for event in run.events:
        invalidated = _cause(event) in invalidations
        belongs_to_script = _specialisation(event) in (expected if invalidated else unused)
        if event.kind == "compiled" and (belongs_to_script or not run.is_added(event)):
            yield _Miss(event, invalidated)


def _kernels(run: Run) -> Counter[tuple[str, str, str]]:
    """Count the kernels that were loaded, or that the script itself compiled."""
    return Counter(
        _specialisation(event)
        for event in run.events
        if event.kind == "loaded" or (event.kind == "compiled" and not run.is_added(event))
    )


def _specialisation(event: Event) -> tuple[str, str, str]:
    return event.name, event.signature, event.target


def _cause(event: Event) -> tuple[str, ...]:
    """Which specialisation was compiled, and why."""
    return *_specialisation(event), event.reason
