"""Time to first kernel with a cold cache, a warm one and a package image, beside the floor."""

from __future__ import annotations

from prelit_harness.measure.images import prepare_image_start, without_images
from prelit_harness.measure.phases import first_kernel_phases
from prelit_harness.measure.rounds import Case, Progress, floor_case, measure_cases, no_progress
from prelit_harness.measure.samples import sample_of, start_of, subject_of
from prelit_harness.measure.sandbox import DEFAULT_TIMEOUT, Sandbox
from prelit_harness.results.latency import Latency
from prelit_harness.results.samples import Start
from prelit_harness.runs import Script

DEFAULT_ROUNDS = 5


def measure_latency(
    script: Script,
    rounds: int = DEFAULT_ROUNDS,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress = no_progress,
    image: bool = True,
) -> Latency:
    """Time each kind of start `rounds` times. With `image=False`, leave out the package image."""
    with Sandbox(timeout) as sandbox:
        progress("untimed runs", 0, 1)
        image_start = prepare_image_start(sandbox, script) if image else None
        cases = {
            "cold": Case(without_images(script), check=first_kernel_phases),
            "warm": Case(without_images(script), warm=True, check=first_kernel_phases),
        }
        if image_start:
            cases["image"] = Case(image_start.script, check=first_kernel_phases)
        cases["floor"] = floor_case(sandbox)
        runs = measure_cases(sandbox, cases, rounds, progress)
    floor = (sample_of(run, {"import numpy": run.numpy_seconds}) for run in runs["floor"])
    return Latency(
        subject_of(runs["cold"][0]),
        cold=start_of(runs["cold"]),
        warm=start_of(runs["warm"]),
        image=start_of(runs["image"]) if image_start else None,
        floor=Start(tuple(floor)),
        shipped_by=image_start.shipped_by if image_start else (),
    )
