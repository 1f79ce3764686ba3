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
    root, kernel = Node(""), Node("")
    for event in events:
        if event.kind in ("compiled", "built") or _is_loaded_retrace(event):
            kernel = root
            for label in (event.reason, *event.through, _kernel_label(event)):
                kernel = kernel.below.setdefault(label, Node(label))
                kernel.compiles += 1
                kernel.seconds += seconds_lost(event)
        elif event.kind == "inferred" and event.times:  # a helper of the last kernel
            label = _kernel_label(event)
            helper = kernel.below.setdefault(label, Node(label))
            helper.compiles += 1
            helper.seconds += event.seconds
    return root.children


def seconds_lost(event: Event) -> float:
    """All that a launch spent before its kernel ran."""
    return event.seconds + event.helper_seconds - event.times.get("run", 0.0)


def _is_loaded_retrace(event: Event) -> bool:
    """JAX's cache saves the compile, but a needless trace still has a cause and a remedy."""
    return event.kind == "loaded" and bool(event.remedy)


def _kernel_label(event: Event) -> str:
    label = f"{event.name}({event.signature})" + (f" for {event.target}" if event.target else "")
    return f"{label}, from {event.caller}" if event.caller else label
