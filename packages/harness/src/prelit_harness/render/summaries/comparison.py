"""Set two results side by side, and decide what has regressed.

Counts are exact, so any rise is a regression. Times are noisy, so a slowdown counts only on clear
evidence.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from prelit_harness.errors import MeasurementError
from prelit_harness.probes.stacks import PYTHON
from prelit_harness.render.summaries.matrix import fault_trees
from prelit_harness.render.summaries.noise import FEWEST_ROUNDS, LEAST_SECONDS, exceeds, is_slower
from prelit_harness.render.summaries.whole_run import WholeRun
from prelit_harness.render.summary import Row, Summary
from prelit_harness.render.wording import (
    LABELS,
    counted,
    describe_platform,
    describe_unobserved,
    listed,
    milliseconds,
    phase_names,
    ratio,
    spread,
    tenths,
)
from prelit_harness.results import Result
from prelit_harness.results.faults import find_faults
from prelit_harness.results.files import kind_of
from prelit_harness.results.latency import Latency
from prelit_harness.results.matrix import Matrix, Outcome
from prelit_harness.results.samples import Start, Subject

DEFAULT_THRESHOLD = 0.1

_COUNTS_OF_MISSES = ("compiled", "invalidated", "runtime_compiled")
_MOST_NAMED = 8
_LEAST_MEGABYTES = 1.0
_UNJUDGED = "No regression in the counts, but times were not judged."


def compare(before: Result, after: Result, threshold: float = DEFAULT_THRESHOLD) -> Summary:
    """`threshold` is the fraction by which time and memory may grow."""
    if not _share_a_stack(before.subject, after.subject):
        raise MeasurementError(
            f"the first file measures {before.subject.stack} and the second {after.subject.stack}"
        )
    comparison = _Comparison(before, after, threshold)
    if isinstance(before, Latency) and isinstance(after, Latency):
        return comparison.of_latencies(before, after)
    if isinstance(before, Matrix) and isinstance(after, Matrix):
        return comparison.of_matrices(before, after)
    if kind_of(before) == kind_of(after):
        raise MeasurementError("`explain` makes a single run; compare results of `latency`")
    raise MeasurementError(
        f"the first file is from `{kind_of(before)}` and the second from `{kind_of(after)}`"
    )


def _share_a_stack(before: Subject, after: Subject) -> bool:
    """A change may add a compiler or take one away, and the result still compares."""
    old, new = ({each.stack, *each.other_stacks} - {PYTHON.name} for each in (before, after))
    return not old or not new or bool(old & new)


def _share_a_platform(before: Subject, after: Subject) -> bool:
    targets = {before.target, after.target} - {""}
    return before.machine == after.machine and len(targets) < 2


class _Comparison:
    def __init__(self, before: Result, after: Result, threshold: float) -> None:
        self._limit = 1 + threshold
        self._before, self._after = before.subject, after.subject
        self._same_platform = _share_a_platform(before.subject, after.subject)
        self._times_judged = self._same_platform
        self._regressions: list[str] = []
        self._notes: dict[str, None] = {}

    def of_latencies(self, before: Latency, after: Latency) -> Summary:
        sections = [
            list(self._start_rows(name, before.starts[name], start, after.is_cold(start)))
            for name, start in after.starts.items()
            if name in before.starts
        ]
        for name in before.starts.keys() ^ after.starts.keys():
            self._note(f"Only one file has a start from a {name}.")
        if before.image and after.image:
            self._check_images(before, after)
        return self._summary("Time to first kernel", sections)

    def of_matrices(self, before: Matrix, after: Matrix) -> Summary:
        if before.source != after.source:
            self._note(f"The orders started from `{before.source}` before, now `{after.source}`.")
        else:
            self._check_images(before, after)
        plain = list(self._start_rows("plain", before.plain, after.plain, is_cold=False))
        earlier = {outcome.order: outcome for outcome in before.outcomes}
        rows, worse, same = [], [], 0
        for outcome in after.outcomes:
            old = earlier.pop(outcome.order, None)
            # An order that failed before has improved if it runs now, whatever it recompiles.
            added = not (old and old.failure) and bool(_problems(outcome) - _problems(old))
            if _problems(old) != _problems(outcome):
                cells = [outcome.order.label(after.subject.stack), _state(old), _state(outcome), ""]
                rows.append(_row(cells, worse=added, better=not added))
            elif old:
                same += 1
            if added:
                worse.append(outcome)
        if worse:
            self._regressions.append(f"{counted(len(worse), 'load order')} got worse")
        self._note(f"{counted(same, 'order')} did as before.")
        if new := len(after.outcomes) - len(rows) - same:
            self._note(f"{counted(new, 'new order')} passed.")
        if earlier:
            self._note(f"{counted(len(earlier), 'order')} ran before and not now.")
        trees = fault_trees(find_faults(worse))
        return replace(self._summary("Load orders", [plain, rows]), trees=trees)

    def _check_images(self, before: Latency | Matrix, after: Latency | Matrix) -> None:
        """Report a package that no longer ships its image.

        No count or time shows that loss, because the harness then makes a temporary image.
        """
        if lost := [name for name in before.shipped_by if name not in after.shipped_by]:
            self._regressions.append(f"the package image of {listed(lost)} is gone")

    def _start_rows(self, name: str, before: Start, after: Start, is_cold: bool) -> Iterator[Row]:
        yield from self._time_rows(name, before, after)
        yield from self._whole_run_rows(name, before, after, is_cold)
        yield from self._memory_rows(name, before.peak_megabytes, after.peak_megabytes)
        for kind, new in after.counts.items():
            old = before.counts.get(kind, new)
            # More kernels make a cold start compile more, and that is no fault.
            worse = new > old and kind in _COUNTS_OF_MISSES and not is_cold
            if worse:
                self._regressions.append(f"{name}: {LABELS[kind]} {old} to {new}")
            if new != old or kind == "compiled":
                cells = [f"{name}: {LABELS.get(kind, kind)}", str(old), str(new)]
                yield _row([*cells, f"{new - old:+}" if new != old else ""], worse)
        if added := sorted(after.packages - before.packages):
            self._note(f"{name}: now also imports {listed(added)}.")

    def _time_rows(self, name: str, before: Start, after: Start) -> Iterator[Row]:
        old, new = before.totals_beyond_numpy, after.totals_beyond_numpy
        enough = min(len(old), len(new)) >= FEWEST_ROUNDS
        if not enough:
            self._times_judged = False
            self._note(f"Times are not judged on fewer than {FEWEST_ROUNDS} rounds.")
        # Without a launch the whole script is timed, which is no time to first kernel.
        is_alike = bool(self._before.kernel) == bool(self._after.kernel)
        if not is_alike:
            self._note("Only one file has a first kernel, so the time up to it is not judged.")
        judged = self._same_platform and enough and is_alike
        worse = judged and self._is_slower(before, after)
        better = judged and self._is_slower(after, before)
        change = ratio(median(new) / median(old) if median(old) else None)
        if worse:
            self._regressions.append(f"{name}: {change} the time")
        elif judged and exceeds(median(old), median(new), self._limit):
            self._note(f"{name}: {change} the time may be noise; measure again on a quiet machine.")
        cells = [f"{milliseconds(median(each))} ({spread(each)})" for each in (old, new)]
        yield _row([f"{name}: ms beyond numpy", *cells, change], worse, better)
        if worse or better:
            yield from _moved_phases(name, before, after)

    def _whole_run_rows(
        self, name: str, before: Start, after: Start, is_cold: bool
    ) -> Iterator[Row]:
        enough = min(len(before.samples), len(after.samples)) >= FEWEST_ROUNDS
        limit = self._limit if self._same_platform and enough else None
        for change in WholeRun(before, after, limit, _drift(before, after)).changes(is_cold):
            label, worse = f"{name}: {change.what}", change.verdict == "worse"
            if worse:
                self._regressions.append(f"{label} {change.before} to {change.after}")
            cells = [label, change.before, change.after, change.difference]
            yield _row(cells, worse, change.verdict == "better")
        if None in (before.samples[0].compiles, after.samples[0].compiles):
            self._note("A file is too old to have the time of each import and function.")

    def _is_slower(self, before: Start, after: Start) -> bool:
        limit = self._limit * max(1.0, _drift(before, after))
        return is_slower(before.totals_beyond_numpy, after.totals_beyond_numpy, limit)

    def _memory_rows(self, name: str, old: float | None, new: float | None) -> Iterator[Row]:
        if old and new:
            clear = self._same_platform and abs(new - old) > _LEAST_MEGABYTES
            worse, better = clear and new > old * self._limit, clear and old > new * self._limit
            if worse:
                self._regressions.append(f"{name}: {ratio(new / old)} the memory")
            yield _row(
                [f"{name}: peak MB", tenths(old), tenths(new), ratio(new / old)], worse, better
            )

    def _note(self, text: str) -> None:
        self._notes[text] = None

    def _summary(self, what: str, sections: Sequence[Sequence[Row]]) -> Summary:
        if self._before.command != self._after.command:
            self._note(f"Before, the command was {self._before.command}.")
        if not self._same_platform:
            self._note(
                f"Times and memory are not judged. Before: {describe_platform(self._before)}"
            )
        regressions = "; ".join(self._regressions[:_MOST_NAMED])
        if len(self._regressions) > _MOST_NAMED:
            regressions += f"; and {len(self._regressions) - _MOST_NAMED} more"
        if regressions:
            verdict = f"Regression. {regressions[0].upper()}{regressions[1:]}."
        else:
            verdict = "No regression." if self._times_judged else _UNJUDGED
        return Summary(
            title=f"{what} of {self._after.command}, before and after",
            verdict=verdict,
            passed=not regressions,
            headings=["", "before", "after", "change", ""],
            sections=sections,
            notes=[
                *self._notes,
                *describe_unobserved(self._after.unobserved),
                "Times are medians, with their range.",
                describe_platform(self._after),
            ],
        )


def _drift(before: Start, after: Start) -> float:
    """NumPy's import is the same work in both, so it shows how much busier the machine was."""
    old, new = (start.phases.get("import numpy", 0.0) for start in (before, after))
    return new / old if min(old, new) > LEAST_SECONDS else 1.0


def _row(cells: Sequence[str], worse: bool, better: bool = False) -> Row:
    return Row([*cells, "worse" if worse else "better" if better else ""], "bad" if worse else "")


def _moved_phases(name: str, before: Start, after: Start) -> Iterator[Row]:
    """List the phases that account for a fifth of the difference or more."""
    least = abs(after.seconds_beyond_numpy - before.seconds_beyond_numpy) / 5
    for phase in phase_names([before, after]):
        old, new = before.phases.get(phase, 0.0), after.phases.get(phase, 0.0)
        if phase != "import numpy" and abs(new - old) >= least:
            label = f"{name}: of that, {LABELS.get(phase, phase)}"
            yield _row(
                [label, milliseconds(old), milliseconds(new), f"{(new - old) * 1e3:+.1f}"], False
            )


def _problems(outcome: Outcome | None) -> set[object]:
    """What is wrong with an order. Reasons are left out, as they quote line numbers."""
    if outcome is None:
        return set()
    kernels = [(each.kernel, each.signature) for each in outcome.recompiles]
    # They are numbered, so that a second recompile of one kernel is a problem of its own.
    problems: set[object] = {
        (kernel, number) for kernel, count in Counter(kernels).items() for number in range(count)
    }
    if outcome.failure:
        problems.add("fails")
    if outcome.stale:
        problems.add("stale")
    if outcome.output_changed:
        problems.add("output changed")
    return problems


def _state(outcome: Outcome | None) -> str:
    if outcome is None:
        return "not run"
    if outcome.failure:
        return "fails"
    state = f"{len(outcome.recompiles)} recompiled" + (", stale" if outcome.stale else "")
    return f"{state}, output changed" if outcome.output_changed else state
