"""Show summaries, and why a script compiled, on a terminal."""

from __future__ import annotations

import io
from collections.abc import Sequence

from rich import box, table
from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from prelit_harness.render.summary import Row, Summary, Table
from prelit_harness.render.wording import cost, counted, describe_unobserved, duration, printable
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
    console.print(_table(summary.headings, summary.sections))
    for note in summary.notes:
        say(note, "dim")
    print_tables(summary.tables, console)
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


def print_tables(tables: Sequence[Table], console: Console) -> None:
    for each in tables:
        console.print("", Text(printable(each.title), "bold"), sep="\n")
        console.print(_table(each.headings, [each.rows], box.SIMPLE_HEAD))


def table_as_text(content: Table) -> str:
    text = io.StringIO()
    console = Console(file=text, force_terminal=False, force_jupyter=False, width=_UNLIMITED_WIDTH)
    console.print(_table(content.headings, [content.rows], box.SIMPLE_HEAD))
    return text.getvalue()


def print_explanation(
    events: Sequence[Event], unobserved: Sequence[str] = (), tables: Sequence[Table] = ()
) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    _unwrap_if_piped(console)
    for cause in find_causes(events):
        console.print(_tree(cause, "bold"))
        console.print()
    for event in events:
        if event.kind == "skipped":
            console.print(f"Skipped {event.name}: {event.reason}.", soft_wrap=True)
    has_totals = not unobserved or any(event.times for event in events)
    for line in [*([_totals(events)] if has_totals else []), *describe_unobserved(unobserved)]:
        console.print(printable(line), soft_wrap=True)
    print_tables(tables, console)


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
    if built := seconds("built"):
        taichi = f"{counted(len(built), 'kernel')} compiled or loaded in {duration(sum(built))}"
        parts = [*parts, taichi] if seconds("compiled") or seconds("loaded") else [taichi]
    if shared := seconds("runtime_compiled"):
        parts.append(f"shared launch code compiled in {duration(sum(shared))}")
    return ", ".join(parts) + "."


def _table(
    headings: Sequence[str], sections: Sequence[Sequence[Row]], lines: box.Box = box.HORIZONTALS
) -> table.Table:
    grid = table.Table(box=lines, collapse_padding=True, show_edge=lines is box.HORIZONTALS)
    for number, heading in enumerate(headings):
        grid.add_column(Text(heading), justify="right" if number else "left", overflow="fold")
    for section in sections:
        for row in section:
            grid.add_row(*(Text(printable(cell)) for cell in row.cells), style=_STYLES[row.tone])
        grid.add_section()
    return grid


def _tree(node: Node, style: str = "") -> Tree:
    label = printable(node.label)
    tree = Tree(Text.assemble((label, style), (f"  ({cost(node)})", "dim"), overflow="fold"))
    tree.children = [_tree(child) for child in node.children]
    return tree
