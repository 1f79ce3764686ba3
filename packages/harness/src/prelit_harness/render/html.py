"""Lay results out for `report.html`, a page without scripts in which every name is escaped."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import jinja2

from prelit_harness.render.flame_graph import FlameGraph, flame_graph
from prelit_harness.render.summaries import summarise
from prelit_harness.render.wording import LABELS, cost, milliseconds, phase_names, printable, ratio
from prelit_harness.results import Result
from prelit_harness.results.explanation import Explanation
from prelit_harness.results.latency import Latency
from prelit_harness.results.matrix import Matrix, Outcome
from prelit_harness.results.samples import Start
from prelit_harness.runs import Order

# Cool for getting ready, green for stored code, warm for compiling. They suit both backgrounds.
_COLOURS = {
    "import numpy": "#9aa3ad",
    "imports": "#5f9ea8",
    "trace": "#f2c94c",
    "lower": "#c73e4d",
    "script": "#8fc1e8",
    "import": "#9b7bd4",
    "setup": "#d9a8e0",
    "driver": "#d9a8e0",
    "verify": "#2a9d78",
    "load": "#8fd6a8",
    "compile": "#e8793a",
    "infer": "#f2c94c",
    "optimise": "#e8793a",
    "generate": "#c73e4d",
    "store": "#a67c5b",
    "run": "#3fc5d6",
}
_OTHER_COLOUR = "#3b78c9"
_HOTTEST_RATIO = 8
# Of a table that is not folded away.
_ROWS_SHOWN = 40


class Segment(NamedTuple):
    label: str
    colour: str
    seconds: float


class Bar(NamedTuple):
    label: str
    seconds: float
    segments: list[Segment]


class Bars(NamedTuple):
    bars: list[Bar]
    legend: list[Segment]
    #: The seconds of a bar that fills its row.
    scale: float


class Cell(NamedTuple):
    order: str
    text: str
    problems: list[str]
    #: From 0, as fast as the plain run, to 1.
    heat: float


class HeatMap(NamedTuple):
    positions: list[str]
    rows: dict[str, list[Cell | None]]
    permutations: list[Cell]


def render_page(results: Sequence[Result]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(str(value)),
    )
    environment.filters.update(cost=cost, milliseconds=milliseconds)
    environment.globals["rows_shown"] = _ROWS_SHOWN
    parts = [
        {
            "summary": summarise(result),
            "chart": _bars(result) if isinstance(result, Latency) else None,
            "map": _heat_map(result) if isinstance(result, Matrix) else None,
            "graphs": _flame_graphs(result),
        }
        for result in results
    ]
    return environment.get_template("report.html").render(parts=parts)


def _flame_graphs(result: Result) -> list[FlameGraph]:
    if isinstance(result, Explanation):
        return [flame_graph(result.profile, "Timeline")]
    starts = result.starts if isinstance(result, Latency) else {}
    return [flame_graph(x.profile, f"Timeline: {name}") for name, x in starts.items() if x.profile]


def _bars(latency: Latency) -> Bars:
    """NumPy's import gets a bar of its own, so that the others can be told apart."""
    names = [name for name in phase_names(list(latency.starts.values())) if name != "import numpy"]

    def segments(start: Start, names: Sequence[str]) -> list[Segment]:
        return [_segment(name, seconds) for name in names if (seconds := start.phases.get(name))]

    bars = [
        Bar(label, start.seconds_beyond_numpy, segments(start, names))
        for label, start in latency.starts.items()
    ]
    bars.append(
        Bar("import numpy", latency.floor.seconds, segments(latency.floor, ["import numpy"]))
    )
    scale = max(sum(segment.seconds for segment in bar.segments) for bar in bars)
    return Bars(bars, [_segment(name, 0.0) for name in names], scale)


def _segment(phase: str, seconds: float) -> Segment:
    return Segment(LABELS.get(phase, phase), _COLOURS.get(phase, _OTHER_COLOUR), seconds)


def _heat_map(matrix: Matrix) -> HeatMap:
    stack = matrix.subject.stack
    cells = {outcome.order: _cell(matrix, outcome) for outcome in matrix.outcomes}
    positions = [f"before {stack}", f"after {stack}"]
    has_late = any(order.late for order in cells)
    if has_late:
        positions.append("after the first launch")
    rows = {}
    for name in matrix.packages:
        orders = [Order(before=(name,)), Order(after=(name,))]
        if has_late:
            orders.append(Order(late=(name,)))
        rows[name] = [cells.get(order) for order in orders]
    return HeatMap(positions, rows, [cells[order] for order in cells if len(order.packages) > 1])


def _cell(matrix: Matrix, outcome: Outcome) -> Cell:
    slowdown = matrix.ratio(outcome)
    problems = {
        "failed": outcome.failure,
        "stale": outcome.stale,
        f"{len(outcome.recompiles)} recompiled": outcome.recompiles,
        "output changed": outcome.output_changed,
    }
    found = [text for text, present in problems.items() if present]
    heat = min(1.0, math.log(max(1.0, slowdown or 1.0), _HOTTEST_RATIO))
    return Cell(outcome.order.label(matrix.subject.stack), ratio(slowdown), found, heat)
