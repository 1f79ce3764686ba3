"""The words and number formats that every kind of output shares."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from prelit_harness.results.causes import Node
from prelit_harness.results.latency import Latency
from prelit_harness.results.matrix import Matrix
from prelit_harness.results.samples import Start, Subject

#: The headings of the phases and counts whose names are too short to show.
LABELS = {
    "import": "import compiler",
    "imports": "other imports",
    "built": "kernels compiled or loaded",
    "generate": "generate code",
    "compiled": "kernels compiled",
    "loaded": "kernels loaded",
    "invalidated": "kernels invalidated",
    "inferred": "functions inferred",
    "runtime_compiled": "launch code compiled",
}


def phase_names(starts: Sequence[Start]) -> list[str]:
    """The phases in which some start spent time."""
    medians = [start.phases for start in starts]
    names = dict.fromkeys(name for each in medians for name in each)
    return [name for name in names if any(each.get(name) for each in medians)]


def describe_image(result: Latency | Matrix) -> str:
    if not result.shipped_by:
        return "a temporary package image, made from the script"
    noun = "image" if len(result.shipped_by) == 1 else "images"
    return f"the package {noun} of {listed(result.shipped_by)}"


def describe_rounds(start: Start) -> str:
    count = len(start.samples)
    return (
        "One run each, in a fresh process."
        if count == 1
        else f"Medians of {count} fresh processes."
    )


def describe_platform(subject: Subject) -> str:
    stack = f"{subject.stack} on {subject.target}" if subject.target else subject.stack
    return f"{stack}. {subject.machine}."


def describe_stacks(subject: Subject) -> list[str]:
    others = [f"It also uses {listed(subject.other_stacks)}."] if subject.other_stacks else []
    return [*others, *describe_unobserved(subject.unobserved)]


def describe_unobserved(names: Sequence[str]) -> list[str]:
    return (
        [f"Not observed, and so in no count or time of compiles: {listed(names)}."] if names else []
    )


def cost(node: Node) -> str:
    time = duration(node.seconds)
    return f"{node.compiles} compiles, {time}" if node.compiles > 1 else time


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.1f} ms"


def tenths(value: float | None) -> str:
    return f"{value:.1f}" if value else "-"


def milliseconds(seconds: float | None) -> str:
    return "-" if seconds is None else tenths(seconds * 1e3)


def spread(seconds: Sequence[float]) -> str:
    return f"{min(seconds) * 1e3:.0f} to {max(seconds) * 1e3:.0f}"


def ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}x"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def printable(text: str) -> str:
    """Spell out control characters, which would move a terminal's cursor or reorder a page."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
