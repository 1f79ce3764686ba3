"""The summary of `prelit orders`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from prelit_harness.probes.stacks import PYTHON
from prelit_harness.render.summary import Row, Summary
from prelit_harness.render.wording import (
    counted,
    describe_image,
    describe_platform,
    describe_rounds,
    describe_stacks,
    listed,
    milliseconds,
    ratio,
)
from prelit_harness.results.causes import Node
from prelit_harness.results.faults import Fault, find_faults
from prelit_harness.results.matrix import Matrix, Outcome

_OUTPUTS = {True: "changed", False: "same", None: "varies"}


def summarise_matrix(matrix: Matrix) -> Summary:
    stack = matrix.subject.stack
    # The plain runs share a section, each package has its own, and the permutations share the last.
    sections: dict[tuple[str, ...] | None, list[Row]] = {}
    for outcome in matrix.outcomes:
        packages = outcome.order.packages
        section = sections.setdefault(packages if len(packages) < 2 else None, [])
        section.append(_order_row(matrix, outcome))
    faults = find_faults(matrix.outcomes)
    errors: dict[str, list[str]] = {}
    for outcome in matrix.outcomes:
        if outcome.failure:
            errors.setdefault(outcome.failure, []).append(outcome.order.label(stack))
    return Summary(
        title=f"Load orders of {matrix.subject.command}",
        verdict=_verdict(matrix, faults),
        passed=matrix.passed,
        headings=["order", "recompiled", "invalidated", "ms", "to plain", "output"],
        sections=list(sections.values()),
        trees=fault_trees(faults),
        errors=[(f"Failed: {'; '.join(labels)}", text) for text, labels in errors.items()],
        notes=[
            *_matrix_notes(matrix),
            *describe_stacks(matrix.subject),
            describe_platform(matrix.subject),
        ],
    )


def _order_row(matrix: Matrix, outcome: Outcome) -> Row:
    label = outcome.order.label(matrix.subject.stack)
    if outcome.start is None:
        return Row([label, "-", "-", "-", "-", "failed"], "bad")
    counts = {
        "compiled": len(outcome.recompiles),
        "invalidated": sum(each.invalidated for each in outcome.recompiles),
    }
    cells = [
        label,
        *(str(count) if kind in outcome.start.counts else "-" for kind, count in counts.items()),
        milliseconds(outcome.start.seconds_beyond_numpy),
        ratio(matrix.ratio(outcome)),
        "stale" if outcome.stale else _OUTPUTS[outcome.output_changed],
    ]
    return Row(cells, "" if outcome.passed and not outcome.output_changed else "bad")


def _verdict(matrix: Matrix, faults: Sequence[Fault]) -> str:
    total = counted(len(matrix.outcomes), "order")
    if recompiling := sum(bool(outcome.recompiles) for outcome in matrix.outcomes):
        alone = {fault.packages[0] for fault in faults if len(fault.packages) == 1}
        # A combination is not worth naming if each of its packages is at fault alone.
        named = (x for x in faults if len(x.packages) < 2 or not alone.issuperset(x.packages))
        culprits = listed(map(_culprit, named))
        parts = [f"Kernels recompile in {recompiling} of {total}, because of {culprits}."]
    elif matrix.subject.stack == PYTHON.name:
        parts = [f"Timed {total}. The script uses no compiler that is observed."]
    elif "compiled" not in matrix.plain.counts:
        parts = [f"Timed {total}. The compiles of {matrix.subject.stack} are not counted."]
    else:
        parts = [f"No kernel recompiles in {total}."] if matrix.passed else []
    if failed := sum(bool(outcome.failure) for outcome in matrix.outcomes):
        parts.append(f"The script fails in {failed} of {total}.")
    if stale := [x.order.label(matrix.subject.stack) for x in matrix.outcomes if x.stale]:
        parts.append(
            f"Stale code runs in {len(stale)} of {total}, such as `{stale[0]}`: "
            "from an empty cache the output is another."
        )
    if changed := sum(bool(outcome.output_changed) for outcome in matrix.outcomes):
        parts.append(f"The output changes in {counted(changed, 'order')}.")
    return " ".join([*parts, *matrix.warnings])


def _culprit(fault: Fault) -> str:
    return " with ".join(fault.packages) or "the script itself"


def fault_trees(faults: Iterable[Fault]) -> list[tuple[str, Sequence[Node]]]:
    def heading(fault: Fault) -> str:
        kernels = counted(sum(cause.compiles for cause in fault.causes), "kernel")
        return f"{_culprit(fault)} recompiles {kernels}, in {counted(len(fault.orders), 'order')}"

    return [(heading(fault), fault.causes) for fault in faults]


def _matrix_notes(matrix: Matrix) -> Iterable[str]:
    plain = matrix.plain
    source = (
        describe_image(matrix) if matrix.source == "image" else "a copy of the plain run's cache"
    )
    end = f"the first kernel ({matrix.subject.kernel})" if matrix.subject.kernel else "its end"
    yield (
        f"{describe_rounds(plain)} Each starts from {source}. Times run from the script's start "
        f"to {end}, without importing NumPy and the packages."
    )
    if any(outcome.order.late for outcome in matrix.outcomes):
        yield "At (launch) the script runs; after the import it runs again, in the same process."
    if all(outcome.output_changed is None for outcome in matrix.outcomes):
        yield "The output differs from run to run, so stale code cannot be found."
    if own := [name for name in matrix.packages if name in plain.packages]:
        yield f"The script imports {listed(own)} itself, so only an earlier import is a change."
