"""A profile in three tables: where the time goes, the costliest functions, and what to change."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from prelit_harness.probes.stacks import STACKS
from prelit_harness.render.summary import Row, Summary, Table
from prelit_harness.render.wording import (
    counted,
    describe_platform,
    describe_unobserved,
    duration,
    listed,
    milliseconds,
)
from prelit_harness.results.explanation import Explanation
from prelit_harness.results.profile import COMPILING, Compile, Profile
from prelit_harness.results.time_tree import fold, time_tree, times_by_kind

# The shares of the wall time below which a row of the tree, or a change, is not shown.
_LEAST_ROW, _LEAST_SAVING = 0.02, 0.01
# The list of functions goes on until it has this share of their time, and this many rows.
_NAMED_SHARE, _FEWEST_FUNCTIONS = 0.95, 10
_MOST_CHANGES, _MOST_NAMES = 5, 3
_LEAST_SLOW_IMPORT = 0.1
# A program needs these whole, so their insides are of no help.
_FOUNDATIONS = {"numpy", *(name for stack in STACKS.values() for name in stack.packages)}


def summarise_explanation(explanation: Explanation) -> Summary:
    profile, subject = explanation.profile, explanation.subject
    compiling = sum(each.seconds for each in profile.compiles)
    verdict = f"It ran for {duration(profile.seconds)}. Compilers took {duration(compiling)}."
    return Summary(
        title=f"One run of {subject.command}",
        verdict=" ".join([verdict, *describe_unobserved(subject.unobserved), explanation.failure]),
        passed=not explanation.failure,
        headings=[],
        sections=[],
        notes=[describe_platform(subject)],
        tables=profile_tables(profile),
    )


def profile_tables(profile: Profile, start: str = "") -> list[Table]:
    """`start` names the kind of start, if there are several."""
    suffix = f": {start}" if start else ""
    tables = [
        Table(f"Where the time goes{suffix}", ["", "total ms", "self ms"], _tree_rows(profile)),
        function_table(profile, f"Functions by compile time{suffix}"),
        Table(f"What would save most{suffix}", ["", "up to, s"], _change_rows(profile)),
    ]
    return [table for table in tables if table.rows]


def _tree_rows(profile: Profile) -> list[Row]:
    """A row's own time includes the spans below it that are too short to show."""
    least = profile.seconds * _LEAST_ROW
    tree, rows = time_tree(profile), []
    fold(tree, _FOUNDATIONS)
    for depth, span in tree.walk(least):
        short = [each for each in span.children if each.seconds < least]
        own, indent, extra = span.self_seconds, "  " * depth, []
        for kind, times in times_by_kind(short).items():
            if sum(times) >= least / 2:
                label = f"{indent}  {counted(len(times), f'shorter {kind}')}"
                extra.append(Row([label, *[milliseconds(sum(times))] * 2]))
            else:
                own += sum(times)
        cells = [indent + span.label, milliseconds(span.seconds), milliseconds(own)]
        rows += [Row(cells, "" if depth else "strong"), *extra]
    if profile.outside_seconds:
        cells = ["Python's start-up and exit", *[milliseconds(profile.outside_seconds)] * 2]
        rows.append(Row(cells, "strong"))
    return rows


def function_table(profile: Profile, title: str, most: int | None = None) -> Table:
    """Without `most`, list the functions that make up nearly all of the time."""
    total = sum(each.seconds for each in profile.compiles)
    functions = list(profile.by_function.items())
    rows: list[Row] = []
    named = 0.0
    for name, work in functions[:most]:
        if most is None and named >= total * _NAMED_SHARE and len(rows) >= _FEWEST_FUNCTIONS:
            break
        seconds = sum(each.seconds for each in work)
        named += seconds
        rows.append(Row([name, milliseconds(seconds), _share(seconds, total), *_details(work)]))
    if rest := len(functions) - len(rows):
        cells = [milliseconds(total - named), _share(total - named, total), "", "", ""]
        rows.append(Row([counted(rest, "other function"), *cells]))
    return Table(title, ["", "self ms", "share", "compiles", "loads", "stages, ms"], rows)


def _details(work: Sequence[Compile]) -> list[str]:
    stages: dict[str, float] = {}
    for each in work:
        for name, seconds in each.stages.items():
            stages[name] = stages.get(name, 0.0) + seconds
    longest = sorted(stages, key=lambda name: -stages[name])[:3]
    parts = [f"{name} {stages[name] * 1e3:.0f}" for name in stages if name in longest]
    places = sorted({f"in a {each.beside}" for each in work if each.beside})
    kinds = Counter(each.kind for each in work)
    loads = "?" if kinds["built"] else str(kinds["loaded"] + kinds["runtime_loaded"])
    compiles = sum(kinds[kind] for kind in (*COMPILING, "runtime_compiled"))
    return [str(compiles), loads, ", ".join([*parts, *places])]


def _share(seconds: float, total: float) -> str:
    return f"{seconds / total:.0%}" if total else "-"


def _change_rows(profile: Profile) -> list[Row]:
    changes = sorted([*_remedies(profile), *_slow_imports(profile)], reverse=True)
    return [
        Row([text, f"{seconds:.2f}"])
        for seconds, text in changes[:_MOST_CHANGES]
        if seconds >= max(0.005, profile.seconds * _LEAST_SAVING)
    ]


def _remedies(profile: Profile) -> Iterator[tuple[float, str]]:
    savings: dict[str, dict[str, float]] = {}
    for each in profile.compiles:
        remedy, seconds = each.remedy, each.seconds + each.helper_seconds
        if each.stack == "prelit" and each.kind == "compiled":
            remedy = "Keep the cache, or run `prelit precompile`"
        elif each.stack == "jax" and "cache" in remedy:  # which saves no tracing or lowering
            seconds = each.stages.get("compile", 0.0)
        if remedy:
            functions = savings.setdefault(remedy, {})
            functions[each.function] = functions.get(each.function, 0.0) + seconds
    for remedy, functions in savings.items():
        names = sorted(functions, key=functions.__getitem__, reverse=True)
        rest = [f"{len(names) - _MOST_NAMES} more"] if len(names) > _MOST_NAMES else []
        yield sum(functions.values()), f"{remedy}: {listed([*names[:_MOST_NAMES], *rest])}"


def _slow_imports(profile: Profile) -> Iterator[tuple[float, str]]:
    """Find the packages that are slow to import, apart from what they compile.

    Only those count that a directly imported package pulls in.
    """
    packages = [each.module.partition(".")[0] for each in profile.imports]
    # For each import: the program's own import above it, and the first other package below that.
    owners: list[tuple[str, str]] = []
    seconds: dict[tuple[str, str], float] = {}
    for each, package in zip(profile.imports, packages, strict=True):
        top, dependency = (package, "") if each.parent is None else owners[each.parent]
        owners.append((top, dependency or (package if package != top else "")))
        seconds[owners[-1]] = seconds.get(owners[-1], 0.0) + each.self_seconds
    for (top, dependency), total in seconds.items():
        if dependency and total >= _LEAST_SLOW_IMPORT and not {top, dependency} & _FOUNDATIONS:
            yield total, f"Have {top} import {dependency} only where it is used"
