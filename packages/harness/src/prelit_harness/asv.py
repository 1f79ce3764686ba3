"""Ready benchmarks for airspeed velocity. In a file of a library's benchmarks:

from prelit_harness.asv import startup_benchmarks

Startup = startup_benchmarks("physics", first_call="physics.simulate(10)")
"""

from __future__ import annotations

import math
import shutil
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from statistics import median

from prelit_harness.errors import MeasurementError
from prelit_harness.measure.detection import unobserved_compilers
from prelit_harness.measure.rounds import Case, measure_cases
from prelit_harness.measure.sandbox import DEFAULT_TIMEOUT, Sandbox
from prelit_harness.runs import Run, Script


def startup_benchmarks(
    package: str,
    first_call: str = "",
    precompile: bool = False,
    rounds: int = 3,
    timeout: float = DEFAULT_TIMEOUT,
) -> type:
    """Return a class of benchmarks, each a median of `rounds` fresh processes with private caches.

    `first_call` is code that runs after `import package`. `timeout` limits each process.
    """

    def runs(code: str, warm: bool) -> list[Run]:
        with Sandbox(timeout) as sandbox:
            # A file, since compilers read the source of the kernels that the code defines.
            script = Script(sandbox.write_script(code).path, narrowed=False)
            return measure_cases(sandbox, {"": Case(script, warm)}, rounds)[""]

    def seconds(code: str, warm: bool) -> float:
        return median(run.seconds for run in runs(code, warm))

    importing = f"import {package}\n"
    calling = importing + first_call
    measures: dict[str, Callable[[], float]] = {
        "import_cold": lambda: seconds(importing, warm=False),
        "import_warm": lambda: seconds(importing, warm=True),
    }
    if first_call:
        measures["first_call_cold"] = lambda: seconds(calling, warm=False)
        measures["first_call_warm"] = lambda: seconds(calling, warm=True)
        measures["warm_compiles"] = lambda: _most_compiles(runs(calling, warm=True))
    if precompile:
        measures["precompile"] = lambda: median(
            _precompile_seconds(package, timeout) for _ in range(rounds)
        )
    # asv's own version is a hash of the source, which is the same whatever these measure.
    version = calling.encode().hex()
    methods = {f"track_{name}": _tracker(name, measure) for name, measure in measures.items()}
    # asv names benchmarks after their class, and keeps only one class of each name.
    title = f"Startup_{package.replace('.', '_')}"
    return type(title, (), {**methods, "timeout": timeout * (rounds + 2), "version": version})


def _most_compiles(runs: Sequence[Run]) -> float:
    """NaN, which asv shows as "n/a", if a compiler's compiles cannot be counted."""
    if any(unobserved_compilers(run) or run.count("built") for run in runs):
        return math.nan
    return max(run.count("compiled") for run in runs)


def _tracker(name: str, measure: Callable[[], float]) -> Callable[[object], float]:
    def track(_: object) -> float:
        return measure()

    track.__name__ = f"track_{name}"
    vars(track)["unit"] = "compiles" if name.endswith("compiles") else "seconds"
    return track


def _precompile_seconds(package: str, timeout: float) -> float:
    """Precompile a copy of the package, so that the installed one keeps its image."""
    spec = find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        raise MeasurementError(f"{package} is not an installed package")
    with Sandbox(timeout) as sandbox:
        copy = sandbox.new_folder() / package
        without_image = shutil.ignore_patterns("__prelit__")
        shutil.copytree(spec.submodule_search_locations[0], copy, ignore=without_image)
        command = Script("-m", ("prelit_harness", "precompile", str(copy)))
        return sandbox.run(command, sandbox.new_folder()).seconds
