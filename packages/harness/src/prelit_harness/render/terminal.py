"""Show summaries, and why a script compiled, on a terminal."""

from __future__ import annotations

import io
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from prelit_harness.render.summary import Summary
from prelit_harness.render.wording import cost, counted, duration, printable
from prelit_harness.results.causes import Node, find_causes, seconds_lost
from prelit_harness.runs import Event

_STYLES = {"": "", "strong": "bold", "bad": "red"}
_UNLIMITED_WIDTH = 100_000


def print_summary(summary: Summary, console: Console | None = None) -> None:
    """Every string goes in as `Text`, so that a user's name is never markup."""
    console = console or Console()
    _unwrap_if_piped(console)

    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style), soft_wrap=True)

    say(summary.title, "bold")
    console.print(_table(summary))
    for note in summary.notes:
        say(note, "dim")
    for heading, causes in summary.trees:
        tree = Tree(Text(printable(heading), "bold"))
        tree.children = [_tree(cause) for cause in causes]
        console.print("", tree)
    for heading, text in summary.errors:
        console.print()
        say(heading, "bold")
        for line in text.splitlines():
            say(f"  {line}")
    console.print()
    say(summary.verdict, "bold" if summary.passed else "bold red")


def as_text(summary: Summary) -> str:
    text = io.StringIO()
    print_summary(summary, Console(file=text, force_terminal=False, force_jupyter=False))
    return text.getvalue()


def print_explanation(events: Sequence[Event]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    _unwrap_if_piped(console)
    for cause in find_causes(events):
        console.print(_tree(cause, "bold"))
        console.print()
    for event in events:
        if event.kind == "skipped":
            console.print(f"Skipped {event.name}: {event.reason}.", soft_wrap=True)
    console.print(_totals(events), soft_wrap=True)


def _unwrap_if_piped(console: Console) -> None:
    """Keep each row and node on one line, for grep."""
    if not console.is_terminal:
        console.width = _UNLIMITED_WIDTH


def _totals(events: Sequence[Event]) -> str:
    def seconds(kind: str) -> list[float]:
        return [seconds_lost(event) for event in events if event.kind == kind]

    def kernels(kind: str) -> str:
        each = seconds(kind)
        text = f"{counted(len(each), 'kernel')} {kind}"
        return f"{text} in {duration(sum(each))}" if each else text

    parts = [kernels("compiled"), kernels("loaded")]
    if shared := seconds("runtime_compiled"):
        parts.append(f"shared launch code compiled in {duration(sum(shared))}")
    return ", ".join(parts) + "."


def _table(summary: Summary) -> Table:
    table = Table(box=box.HORIZONTALS, collapse_padding=True)
    for number, heading in enumerate(summary.headings):
        table.add_column(Text(heading), justify="right" if number else "left", overflow="fold")
    for section in summary.sections:
        for row in section:
            table.add_row(*(Text(printable(cell)) for cell in row.cells), style=_STYLES[row.tone])
        table.add_section()
    return table


def _tree(node: Node, style: str = "") -> Tree:
    label = printable(node.label)
    tree = Tree(Text.assemble((label, style), (f"  ({cost(node)})", "dim"), overflow="fold"))
    tree.children = [_tree(child) for child in node.children]
    return tree
