"""Lay a profile out as a flame graph, with time running to the right."""

from __future__ import annotations

from typing import NamedTuple

from prelit_harness.render.summaries.profile import function_table
from prelit_harness.render.summary import Row, Table
from prelit_harness.render.wording import duration, milliseconds
from prelit_harness.results.profile import Profile
from prelit_harness.results.time_tree import time_tree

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
    for depth, span in tree.walk(scale * _NARROWEST_BOX):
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
