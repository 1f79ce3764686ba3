"""Time to first kernel with a cold cache, a warm one and a package image, beside the floor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from prelit_harness.errors import MeasurementError
from prelit_harness.measure.detection import with_detected_stack
from prelit_harness.measure.images import prepare_image_start, without_images
from prelit_harness.measure.phases import first_kernel_phases
from prelit_harness.measure.rounds import Case, Progress, floor_case, measure_cases, no_progress
from prelit_harness.measure.samples import sample_of, start_of, subject_of
from prelit_harness.measure.sandbox import DEFAULT_TIMEOUT, Sandbox
from prelit_harness.probes.stacks import NUMBA, PRELIT
from prelit_harness.results.latency import Latency, Versus
from prelit_harness.results.samples import Start
from prelit_harness.runs import Run, Script

DEFAULT_ROUNDS = 5


def measure_latency(
    script: Script,
    rounds: int = DEFAULT_ROUNDS,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress = no_progress,
    image: bool = True,
    versus: bool = False,
) -> Latency:
    """Time each kind of start `rounds` times. With `image=False`, leave out the package image.

    With `versus`, also time a Numba program under `prelit.numba`.
    """
    with Sandbox(timeout) as sandbox:
        progress("untimed runs", 0, 1)
        script = with_detected_stack(sandbox, script)
        image_start = prepare_image_start(sandbox, script) if image else None
        cases = {
            "cold": Case(without_images(script), check=first_kernel_phases),
            "warm": Case(without_images(script), warm=True, check=first_kernel_phases),
        }
        if image_start:
            cases["image"] = Case(image_start.script, check=first_kernel_phases)
        if versus:
            cases |= _cases_under_prelit(script)
        cases["floor"] = floor_case(sandbox)
        runs = measure_cases(sandbox, cases, rounds, progress)
    floor = (sample_of(run, {"import numpy": run.numpy_seconds}) for run in runs["floor"])
    return Latency(
        subject_of(runs["cold"][0]),
        cold=start_of(runs["cold"], with_profile=True),
        warm=start_of(runs["warm"], with_profile=True),
        image=start_of(runs["image"], with_profile=True) if image_start else None,
        floor=Start(tuple(floor)),
        shipped_by=image_start.shipped_by if image_start else (),
        versus=_versus(runs) if versus else None,
    )


def _cases_under_prelit(script: Script) -> dict[str, Case]:
    if script.stack != NUMBA:
        raise MeasurementError(
            f"--versus prelit takes a Numba program, and {script.name} runs on {script.stack.name}"
        )
    script = replace(
        script, stack=PRELIT, narrowed=False, images=False, launcher=("-m", "prelit.numba")
    )
    return {"prelit cold": Case(script), "prelit warm": Case(script, warm=True)}


def _versus(runs: Mapping[str, Sequence[Run]]) -> Versus:
    expected = {run.output for run in (*runs["cold"], *runs["warm"])}
    found = {run.output for run in (*runs["prelit cold"], *runs["prelit warm"])}
    return Versus(
        cold=start_of(runs["prelit cold"], with_profile=True),
        warm=start_of(runs["prelit warm"], with_profile=True),
        outputs_agree=found == expected if len(expected) == 1 else None,
    )
