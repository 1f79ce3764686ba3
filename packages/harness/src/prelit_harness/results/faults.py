"""Group a matrix's recompiles by the packages at fault."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from prelit_harness.results.causes import Node, find_causes
from prelit_harness.results.matrix import Outcome, Recompile
from prelit_harness.runs import Event, Order


@dataclass(frozen=True)
class Fault:
    """All that one package, or one combination, recompiled."""

    #: Empty if the script itself is at fault.
    packages: tuple[str, ...]
    orders: tuple[Order, ...]
    causes: list[Node]


def find_faults(outcomes: Iterable[Outcome]) -> list[Fault]:
    """A recompile that several orders had counts once."""
    orders: dict[tuple[str, ...], dict[Order, None]] = {}
    events: dict[tuple[str, ...], dict[tuple[str, ...], Event]] = {}
    for outcome in outcomes:
        for each in outcome.recompiles:
            orders.setdefault(each.packages, {})[outcome.order] = None
            # The script's own recompiles are taken from the plain runs alone, because their reasons
            # may quote a value that differs in every run.
            if each.packages or not outcome.order.packages:
                key = each.kernel, each.signature, each.target, each.reason
                events.setdefault(each.packages, {}).setdefault(key, _as_event(each))
    return [
        Fault(packages, tuple(orders[packages]), find_causes(each.values()))
        for packages, each in events.items()
    ]


def _as_event(recompile: Recompile) -> Event:
    return Event(
        kind="compiled",
        name=recompile.kernel,
        reason=recompile.reason,
        started=0.0,
        times={"compile": recompile.seconds},
        signature=recompile.signature,
        target=recompile.target,
        through=recompile.through,
    )
