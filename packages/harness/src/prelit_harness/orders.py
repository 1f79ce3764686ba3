"""The load-order matrix: run a script with other packages imported at different moments."""

from __future__ import annotations

import itertools
import math
import random
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from prelit_harness.errors import MeasurementError, TimedOutError
from prelit_harness.measure.blame import find_recompiles
from prelit_harness.measure.detection import with_detected_stack
from prelit_harness.measure.images import ImageStart, prepare_image_start, without_images
from prelit_harness.measure.packages import require_packages
from prelit_harness.measure.phases import timed_launch
from prelit_harness.measure.rounds import Progress, interleave, no_progress
from prelit_harness.measure.samples import start_of, subject_of
from prelit_harness.measure.sandbox import DEFAULT_TIMEOUT, Sandbox
from prelit_harness.measure.staleness import is_stale
from prelit_harness.measure.steadiness import is_output_steady
from prelit_harness.probes.stacks import PYTHON
from prelit_harness.results.matrix import Matrix, Outcome
from prelit_harness.runs import PLAIN, Order, Run, Script

DEFAULT_ROUNDS = 3
DEFAULT_PERMUTATIONS = 24  # four packages have this many, so they need no sample


def plan_orders(
    packages: Sequence[str],
    permutations: int = DEFAULT_PERMUTATIONS,
    seed: int = 0,
    late: bool = True,
) -> list[Order]:
    """List each package in each position, then permutations of them all.

    If there are more than `permutations`, they are sampled. The stack is imported first in the
    first permutation, second in the next, and so on.
    """
    names = tuple(dict.fromkeys(packages))
    orders = []
    for name in names:
        orders += [Order(before=(name,)), Order(after=(name,))]
        if late:
            orders.append(Order(late=(name,)))
    if len(names) > 1:
        for number, sequence in enumerate(_permutations(names, permutations, seed)):
            place = number % (len(names) + 1)
            orders.append(Order(sequence[:place], sequence[place:]))
    return orders


def _permutations(names: tuple[str, ...], most: int, seed: int) -> list[tuple[str, ...]]:
    if math.factorial(len(names)) <= most:
        return list(itertools.permutations(names))
    generator = random.Random(seed)
    chosen: dict[tuple[str, ...], None] = {}
    while len(chosen) < most:
        # Only `random()` is promised to give the same numbers on every Python.
        chosen[tuple(sorted(names, key=lambda _: generator.random()))] = None
    return list(chosen)


def measure_orders(
    script: Script,
    orders: Sequence[Order],
    rounds: int = DEFAULT_ROUNDS,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress = no_progress,
    image: bool = False,
    find_stale: bool = False,
) -> Matrix:
    """Run the orders, and the plain runs that they are compared with.

    One round is enough for the counts; more rounds only steady the times. If the script fails in an
    order, that order's outcome says so. If it fails in a plain run, this raises. With `find_stale`,
    each order is also run from an empty cache.
    """
    packages = tuple(dict.fromkeys(name for order in orders for name in order.packages))
    plain_orders = [PLAIN, *(order.plain for order in orders)]
    runs: dict[Order, list[Run]] = {order: [] for order in (*plain_orders, *orders)}
    failures: dict[Order, str] = {}
    total = rounds * len(runs)
    with Sandbox(timeout) as sandbox:
        progress("untimed runs", 0, total)
        require_packages(sandbox, script, packages)
        script = with_detected_stack(sandbox, script)
        cache = sandbox.new_folder()
        if image:
            script, shipped_by = _start_from_image(sandbox, script, cache)
        else:
            script, shipped_by = without_images(script), ()
            timed_launch(sandbox.run(script, cache))  # raises if there is nothing to time
        # This untimed run brings the warm path into the bytecode cache, and its output is the first
        # that later ones are compared with.
        reference = _run_from_copy(sandbox, script, cache, PLAIN)
        for done, order in enumerate(interleave(list(runs), rounds)):
            progress(order.label(script.stack.name), done, total)
            try:
                if order not in failures:
                    runs[order].append(_run_from_copy(sandbox, script, cache, order))
            except MeasurementError as error:
                if not order.packages:
                    raise MeasurementError(_plain_failure(order, error)) from None
                failures[order] = str(error)

        def trial(order: Order) -> Run | None:
            progress("looking for the cause", total, total)
            with suppress(MeasurementError):
                return _run_from_copy(sandbox, script, cache, order)
            return None

        finished = {order: each for order, each in runs.items() if order not in failures}
        recompiles = find_recompiles(finished, trial)
        unexplained = [order for order in finished if not recompiles[order]]
        steady = is_output_steady(reference, finished, unexplained, trial)

        def cold_trial(order: Order) -> Run | None:
            try:
                return sandbox.run(without_images(script), sandbox.new_folder(), order)
            except TimedOutError:
                raise
            except MeasurementError:
                return None

        stale = {}
        for done, order in enumerate(finished if find_stale and steady else ()):
            progress("from an empty cache", done, len(finished))
            stale[order] = is_stale(order, finished[order], cold_trial, trial)

    def outcome(order: Order) -> Outcome:
        if order in failures:
            return Outcome(order, None, failure=failures[order])
        expected = {run.output for run in runs[order.plain]}
        changed = any(run.output not in expected for run in runs[order]) if steady else None
        start = start_of(runs[order])
        return Outcome(order, start, recompiles[order], changed, stale=stale.get(order))

    return Matrix(
        subject=subject_of(reference),
        packages=packages,
        source="image" if image else "warm",
        outcomes=tuple(map(outcome, runs)),
        shipped_by=shipped_by,
        warnings=(*_warnings(finished, script.stack.name), *_unchecked(stale, script.stack.name)),
    )


def _warnings(runs: Mapping[Order, Sequence[Run]], stack: str) -> Iterator[str]:
    def came_too_late(order: Order, run: Run) -> bool:
        launch = timed_launch(run)
        in_time = {x.module for x in run.added if launch is None or x.started < launch.started}
        return not in_time.issuperset(order.after)

    if not any(came_too_late(order, each[0]) for order, each in runs.items()):
        return
    if stack == PYTHON.name:
        yield "The script has no import statement, so no package could be imported after one."
    else:
        yield (
            f"The first kernel launches before an import statement for {stack} has finished, so "
            f"packages after {stack} come too late for it. Start the script with `import {stack}`, "
            "and launch from the script, not while a module is imported."
        )


def _unchecked(stale: Mapping[Order, bool | None], stack: str) -> Iterator[str]:
    if orders := [order.label(stack) for order, verdict in stale.items() if verdict is None]:
        yield (
            f"Stale code cannot be ruled out in {len(orders)} of them, such as `{orders[0]}`: "
            "the output varies, or the run from an empty cache reaches the timeout."
        )


def _start_from_image(sandbox: Sandbox, script: Script, cache: Path) -> ImageStart:
    """Fill `cache` with what no image holds: drivers' binaries, and kernels not shipped."""
    start = prepare_image_start(sandbox, script)
    if start is None:
        raise MeasurementError(f"{script.name} has no prelit kernel for a package image")
    run = sandbox.run(start.script, cache)
    # Later runs would load these kernels from the cache, and so hide that the image is of no use.
    if run.count("compiled") and not (start.shipped_by and run.count("loaded")):
        missed = (
            f"\n  {x.name}({x.signature}): {x.reason}" for x in run.events if x.kind == "compiled"
        )
        raise MeasurementError(f"the package image does not serve {script.name}:{''.join(missed)}")
    return start


def _run_from_copy(sandbox: Sandbox, script: Script, cache: Path, order: Order) -> Run:
    """Each run has its own copy, so that what one order compiles cannot hide the next's miss."""
    copy = sandbox.copy_folder(cache)
    run = sandbox.run(script, copy, order)
    shutil.rmtree(copy, ignore_errors=True)
    timed_launch(run)  # raises if there is nothing to time
    return run


def _plain_failure(order: Order, error: MeasurementError) -> str:
    if order.late is None:
        return str(error)
    return (
        f"{error}\nIt was run twice in one process, so that its kernels launch again after a late "
        "import. --no-late leaves those orders out."
    )
