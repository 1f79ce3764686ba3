"""Lay a profile out as a flame graph, with time running to the right."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from prelit_harness.render.summaries.profile import function_table
from prelit_harness.render.summary import Row, Table
from prelit_harness.render.wording import counted, duration, milliseconds
from prelit_harness.results.profile import Profile
from prelit_harness.results.time_tree import Span, time_tree, times_by_kind

# As shares of the width: about two pixels, and room for a few letters.
_NARROWEST_BOX, _NARROWEST_LABEL = 0.002, 0.04
_TICKS = 4


class Box(NamedTuple):
    label: str
    title: str
    kind: str
    depth: int
    #: In percent of the whole.
    left: float
    width: float


class FlameGraph(NamedTuple):
    title: str
    boxes: list[Box]
    rows: int
    ticks: list[str]
    #: All of the profile, including what is too narrow to draw.
    tables: list[Table]


def flame_graph(profile: Profile, title: str) -> FlameGraph:
    tree, scale = time_tree(profile), profile.seconds or 1.0
    boxes = []
    narrowest = scale * _NARROWEST_BOX
    for depth, span in _gathered(tree, narrowest).walk(narrowest):
        left = min(1.0, span.started / scale)
        width = min(1.0 - left, span.seconds / scale)
        label = span.label.removeprefix("import ").removeprefix("compile ")
        times = f"{duration(span.seconds)}, of which {duration(span.self_seconds)} its own"
        boxes.append(
            Box(
                label if width >= _NARROWEST_LABEL else "",
                f"{span.label}: {times}",
                span.kind,
                depth,
                left * 100,
                width * 100,
            )
        )
    ticks = [duration(profile.seconds * number / _TICKS) for number in range(_TICKS + 1)]
    spans = [
        Row(["  " * depth + x.label, milliseconds(x.seconds), milliseconds(x.self_seconds)])
        for depth, x in tree.walk()
    ]
    causes = [
        Row([f"{x.function}({x.signature})", milliseconds(x.seconds), x.caller, x.reason])
        for work in profile.by_function.values()
        for x in work
    ]
    tables = [
        Table("Every import and compile", ["", "total ms", "self ms"], spans),
        function_table(profile, "Every function", most=len(profile.compiles)),
        Table("Every signature and its cause", ["", "self ms", "from", "cause"], causes),
    ]
    rows = max(box.depth for box in boxes) + 1
    return FlameGraph(title, boxes, rows, ticks, [table for table in tables if table.rows])


def _gathered(span: Span, narrowest: float) -> Span:
    """Replace each stretch of spans that are too narrow to draw with one span for each kind."""
    children: list[Span] = []
    in_order = sorted(span.children, key=lambda each: each.started)
    for is_wide, group in groupby(in_order, key=lambda each: each.seconds >= narrowest):
        stretch = list(group)
        if is_wide:
            children += (_gathered(each, narrowest) for each in stretch)
            continue
        started = stretch[0].started
        for kind, times in times_by_kind(stretch).items():
            label, seconds = counted(len(times), f"shorter {kind}"), sum(times)
            children.append(Span(label, kind, started, seconds, seconds))
            started += seconds
    return replace(span, children=children)
