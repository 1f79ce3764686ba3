"""Find what each order recompiled, and the packages at fault."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from prelit_harness.results.causes import seconds_lost
from prelit_harness.results.matrix import Recompile
from prelit_harness.runs import Event, Order, Run

#: Runs an order that was not planned. It returns None if the script fails.
Trial = Callable[[Order], Run | None]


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
            for event, invalidated in evidence.recompiled(order)
        )
        for order in runs
    }


class _Evidence:
    """What each order recompiled. It runs further orders if they are needed to place the blame."""

    def __init__(self, runs: Mapping[Order, Sequence[Run]], trial: Trial) -> None:
        self._runs, self._trial = runs, trial
        self._recompiled = {order: self._worst(order, each) for order, each in runs.items()}
        self._combinations: dict[tuple[str, ...], set[str]] = {}
        self._repeated: dict[Order, set[tuple[str, ...]]] = {}

    def recompiled(self, order: Order) -> list[tuple[Event, bool]]:
        if order not in self._recompiled:
            run = self._trial(order)
            self._recompiled[order] = self._worst(order, [run]) if run else []
        return self._recompiled[order]

    def at_fault(self, order: Order, event: Event) -> tuple[str, ...]:
        # A reason may quote a value that varies, and then only the specialisation is the same.
        if not order.packages or self._has(order.plain, event, _specialisation):
            return ()
        return tuple(sorted(self._alone(order, event, _cause) or self._combination(order, event)))

    def _alone(self, order: Order, event: Event, key: Callable[[Event], object]) -> set[str]:
        """Return the order's packages that cause the recompile by themselves, in any position."""
        singles = (each for each in self._runs if len(each.packages) == 1)
        return {x.packages[0] for x in singles if self._has(x, event, key)} & set(order.packages)

    def _combination(self, order: Order, event: Event) -> set[str]:
        """Leave out each package in turn, and keep those that the recompile needs."""
        known = self._combinations.get(_cause(event))
        if known and known <= set(order.packages):
            return known
        suspects = self._alone(order, event, _specialisation)
        if suspects and _cause(event) not in self._causes_again(order):
            return suspects
        for name in order.packages:
            if self._has(fewer := order.without(name), event, _cause):
                order = fewer
        self._combinations[_cause(event)] = set(order.packages)
        return set(order.packages)

    def _causes_again(self, order: Order) -> set[tuple[str, ...]]:
        """Run the order once more. A cause whose reason varies from run to run does not recur."""
        if order not in self._repeated:
            run = self._trial(order)
            self._repeated[order] = set(map(_cause, run.events if run else ()))
        return self._repeated[order]

    def _has(self, order: Order, event: Event, key: Callable[[Event], object]) -> bool:
        return any(key(other) == key(event) for other, _ in self.recompiled(order))

    def _worst(self, order: Order, runs: Sequence[Run]) -> list[tuple[Event, bool]]:
        return max((list(_recompiled(run, self._runs[order.plain][0])) for run in runs), key=len)


def _recompiled(run: Run, plain: Run) -> Iterator[tuple[Event, bool]]:
    """Yield each recompile, and whether it was an invalidation.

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
            yield event, invalidated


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
