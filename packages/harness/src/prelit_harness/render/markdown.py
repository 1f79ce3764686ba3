"""Write a summary as GitHub's Markdown, which also reads well as it stands."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from prelit_harness.render.summary import Row, Summary
from prelit_harness.render.wording import cost, printable
from prelit_harness.results.causes import Node

_ROWS_SHOWN = 30
# An underscore inside a word is no markup, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
# GitHub finds mentions and issues' numbers in the rendered text, where a backslash is gone.
_REFERENCE = re.compile(r"@(?=\w)|#(?=\d)")


def as_markdown(summary: Summary) -> str:
    blocks = [f"### {_text(summary.title)}", f"**{_text(summary.verdict)}**"]
    for heading, causes in summary.trees:
        blocks += [f"#### {_text(heading)}", _fenced(list(_branches(causes, "")))]
    for heading, text in summary.errors:
        blocks += [f"#### {_text(heading)}", _fenced(text.splitlines())]
    rows = [row for section in summary.sections for row in section]
    table = _table(summary.headings, rows) if summary.headings else ""
    if len(rows) > _ROWS_SHOWN:
        table = f"<details><summary>All {len(rows)} rows</summary>\n\n{table}\n\n</details>"
    notes = "<br>\n".join(map(_text, summary.notes))
    blocks += [table] if summary.headings else []
    for each in summary.tables:
        rows = [_with_visible_indent(row) for row in each.rows]
        blocks += [f"#### {_text(each.title)}", _table(each.headings, rows)]
    blocks.append(f"<sub>{notes}</sub>")
    return "\n\n".join(blocks)


def _with_visible_indent(row: Row) -> Row:
    """A table's cell drops the spaces at its start."""
    label = row.cells[0].lstrip(" ")
    depth = (len(row.cells[0]) - len(label)) // 2
    return row._replace(cells=[". " * depth + label, *row.cells[1:]])


def _text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", printable(text))
    return _REFERENCE.sub(r"\g<0><!-- -->", escaped)


def _table(headings: Sequence[str], rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[str]:
        texts = [_text(cell.strip()) for cell in row.cells]
        return [f"**{text}**" if row.tone and text else text for text in texts]

    return aligned_table(cells(Row(headings)), [cells(row) for row in rows])


def aligned_table(head: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    """The cells are Markdown. The first column is aligned left and the others right."""
    widths = [max(3, *map(len, column)) for column in zip(head, *body, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(cells: Sequence[str]) -> str:
        aligned = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        return f"| {' | '.join(aligned)} |"

    return "\n".join(map(line, (head, rule, *body)))


def _branches(nodes: Sequence[Node], indent: str) -> Iterator[str]:
    for node in nodes:
        yield f"{indent}{node.label}  ({cost(node)})"
        yield from _branches(node.children, f"{indent}    ")


def _fenced(lines: Sequence[str]) -> str:
    text = "\n".join(map(printable, lines))
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
