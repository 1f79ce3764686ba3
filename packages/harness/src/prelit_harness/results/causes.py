"""Group a script's compiles into trees: from each cause, through helpers, to kernels."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from prelit_harness.runs import Event


@dataclass
class Node:
    """A cause, a helper or a kernel, with the compiles at or below it."""

    label: str
    compiles: int = 0
    seconds: float = 0.0
    below: dict[str, Node] = field(default_factory=dict)

    @property
    def children(self) -> list[Node]:
        """The costliest first."""
        return sorted(self.below.values(), key=lambda node: -node.seconds)


def find_causes(events: Iterable[Event]) -> list[Node]:
    root = Node("")
    for event in events:
        if event.kind == "compiled":
            node = root
            for label in (event.reason, *event.through, _kernel_label(event)):
                node = node.below.setdefault(label, Node(label))
                node.compiles += 1
                node.seconds += seconds_lost(event)
    return root.children


def seconds_lost(event: Event) -> float:
    """All that a launch spent before its kernel ran."""
    return event.seconds - event.times.get("run", 0.0)


def _kernel_label(event: Event) -> str:
    return f"{event.name}({event.signature})" + (f" for {event.target}" if event.target else "")
