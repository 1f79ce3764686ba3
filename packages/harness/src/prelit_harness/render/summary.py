"""A result in words and tables, before it is laid out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from prelit_harness.results.causes import Node


class Row(NamedTuple):
    cells: Sequence[str]
    tone: Literal["", "strong", "bad"] = ""


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Row]


@dataclass(frozen=True)
class Summary:
    """Every string is plain text, and may be the user's."""

    title: str
    verdict: str
    passed: bool
    headings: Sequence[str]
    sections: Sequence[Sequence[Row]]
    notes: Sequence[str]
    #: Headings, each with trees of causes or with an error's text.
    trees: Sequence[tuple[str, Sequence[Node]]] = field(default_factory=list)
    errors: Sequence[tuple[str, str]] = field(default_factory=list)
    #: Further tables, after the main one.
    tables: Sequence[Table] = field(default_factory=list)
