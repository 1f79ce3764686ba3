"""Compile errors: the user's file and line, a caret, one sentence, and the calls that led there."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from prelit_abi.errors import CompileError
from prelit_compiler.syntax.sites import Site

_CALLERS_SHOWN = 4
_LINE_WIDTH = 120


def location(site: Site) -> str:
    return f"{site.source.definition.filename}:{getattr(site.node, 'lineno', '?')}"


def remark(site: Site | None, text: str) -> str:
    return f"{location(site)}: {text}" if site else text


def excerpt(site: Site) -> list[str]:
    """The site's first line, with carets under the node."""
    node = site.node
    number = getattr(node, "lineno", 0)
    line = site.source.definition.lines[number - 1].encode()  # columns count UTF-8 bytes
    start = getattr(node, "col_offset", 0)
    stop = (
        getattr(node, "end_col_offset", None) if getattr(node, "end_lineno", 0) == number else None
    )
    before = line[:start].decode().lstrip().expandtabs(1)[-_LINE_WIDTH:]
    marked = line[start:stop].decode().rstrip()[:_LINE_WIDTH]
    after = line[start:].decode()[len(marked) :].rstrip()[:_LINE_WIDTH]
    return [f"    {before}{marked}{after}", "    " + " " * len(before) + "^" * max(len(marked), 1)]


def compile_error(
    chain: Sequence[Site],
    problem: str,
    hint: str | None = None,
    related: Iterable[tuple[Site, str]] = (),
    signature: str | None = None,
) -> CompileError:
    """`chain` is the site of the problem and then its callers."""
    if not chain:
        return CompileError(problem + (f"\n  hint: {hint}" if hint else ""))
    lines = [f"{location(chain[0])}: {problem}", *excerpt(chain[0])]
    for site, text in related:
        lines += [f"  {location(site)}: {text}", excerpt(site)[0]]
    if signature:
        lines.append(f"  in {signature}")
    callers = [f"  called from {location(site)}: {excerpt(site)[0].strip()}" for site in chain[1:]]
    if len(callers) > _CALLERS_SHOWN:
        callers[2:-1] = [f"  ... {len(callers) - 3} more calls"]
    error = CompileError("\n".join([*lines, *callers, *([f"  hint: {hint}"] if hint else [])]))
    error.problem, error.hint = problem, hint or ""
    error.places = tuple(
        (x.source.code.co_filename, getattr(x.node, "lineno", 0), x.source.code.co_firstlineno)
        for x in chain
    )
    return error


def error_at(site: Site | None, problem: str, hint: str | None = None) -> CompileError:
    return compile_error(site.chain() if site else [], problem, hint)


def suggestion(name: str, candidates: Iterable[str]) -> str | None:
    import difflib

    matches = difflib.get_close_matches(name, sorted(set(map(str, candidates)) - {name}), n=1)
    return f"did you mean `{matches[0]}`?" if matches else None
