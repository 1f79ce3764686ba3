"""A profile as a tree, in which the own times add up to the wall time."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field

from prelit_harness.results.profile import Compile, ModuleImport, Profile

_VERBS = {
    "support": "build code for",
    "loaded": "load",
    "runtime_loaded": "load",
    "traced": "trace",
    "driver": "start",
}


@dataclass
class Span:
    label: str
    #: "program", "import", "compile" or "load".
    kind: str
    started: float
    seconds: float
    self_seconds: float
    children: list[Span] = field(default_factory=list)
    #: The top-level package of an import.
    package: str = ""

    def walk(self, least_seconds: float = 0.0) -> Iterator[tuple[int, Span]]:
        """Yield each span of at least that length, with its depth, parents first."""
        pending = [(0, self)]
        while pending:
            depth, span = pending.pop()
            yield depth, span
            shown = [each for each in span.children if each.seconds >= least_seconds]
            pending += [(depth + 1, each) for each in sorted(shown, key=lambda x: -x.started)]


def time_tree(profile: Profile) -> Span:
    root = Span("the program", "program", 0.0, profile.seconds, 0.0)
    imports = [_import_span(x) for x in profile.imports]
    for record, span in zip(profile.imports, imports, strict=True):
        (root if record.parent is None else imports[record.parent]).children.append(span)
    kernel = None
    for each in profile.compiles:
        if each.beside:
            continue
        span = _compile_span(each)
        if each.kind == "inferred" and kernel is not None:
            kernel.children.append(span)
        else:
            (root if each.parent is None else imports[each.parent]).children.append(span)
            kernel = span if each.helper_seconds else kernel
    root.self_seconds = max(0.0, root.seconds - sum(each.seconds for each in root.children))
    return root


def _import_span(record: ModuleImport) -> Span:
    times = record.started, record.seconds, record.self_seconds
    return Span(f"import {record.module}", "import", *times, [], record.module.partition(".")[0])


def fold(span: Span, packages: Container[str]) -> None:
    """Count the imports that these packages make as their own time, unless something compiles."""
    if span.package in packages and all(each.kind == "import" for _, each in span.walk()):
        span.self_seconds, span.children = span.seconds, []
    for child in span.children:
        fold(child, packages)


def times_by_kind(spans: Iterable[Span]) -> dict[str, list[float]]:
    """The own times of these spans and of all below them.

    Short imports that are shown as one must not hide that they spend their time compiling.
    """
    times: dict[str, list[float]] = {"import": [], "compile": [], "load": []}
    for span in spans:
        for _, each in span.walk():
            times[each.kind].append(each.self_seconds)
    return {kind: each for kind, each in times.items() if each}


def _compile_span(work: Compile) -> Span:
    verb = _VERBS.get(work.kind, "compile")
    label = f"{verb} {work.function}" + (f", from {work.caller}" if work.caller else "")
    kind = "load" if verb in ("load", "start") else "compile"
    return Span(label, kind, work.started, work.seconds + work.helper_seconds, work.seconds)
