"""Places in users' source."""

from __future__ import annotations

import ast
from typing import NamedTuple

from prelit_compiler.syntax.scopes import Source


class Site(NamedTuple):
    """A place in users' source, and the call that was inlined to reach it."""

    source: Source
    node: ast.AST
    caller: Site | None = None

    def chain(self) -> list[Site]:
        """This site and its callers, innermost first."""
        return without_repeats([self, *(self.caller.chain() if self.caller else ())])


def without_repeats(chain: list[Site]) -> list[Site]:
    """Drop each caller on the same line as its callee, such as a `sum` around a generator."""
    lines = [(site.source, getattr(site.node, "lineno", 0)) for site in chain]
    return [site for n, site in enumerate(chain) if not n or lines[n] != lines[n - 1]]
