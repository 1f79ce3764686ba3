"""Import a package and compile its explicit signatures, on all the cores that are free.

    python -m prelit.numba.ahead_of_time.runner [--workloads]

The workloads run first, so that the signatures of what they make are compiled too.
"""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path

from prelit.numba.ahead_of_time.observer import (
    Definition,
    finding_about,
    missing_feature,
    observer,
)
from prelit.numba.ahead_of_time.signatures import Task, runs_in_python, tasks_for
from prelit.numba.inspection import NoExample
from prelit.precompiling.helpers import hand_over
from prelit.precompiling.protocol import Finding, Report, send
from prelit.precompiling.recorder import recorder
from prelit.precompiling.sources import Module, modules_of
from prelit.precompiling.workload_runner import import_or_exit, run_workloads
from prelit_abi.errors import CompileError


def main() -> None:
    request = recorder().request
    modules = modules_of(request.package, Path(request.location))
    if not request.wants_findings:
        import_or_exit(request.package)
    is_whole = _import_modules(request.package, modules)
    try:
        has_workloads = is_whole and "--workloads" in sys.argv and run_workloads()
    finally:  # a check reports on the signatures even if a workload fails
        tasks = _list_tasks(is_whole) if request.wants_findings or not sys.exception() else []
        _run_all(tasks)
    if "--workloads" in sys.argv and not (has_workloads or tasks or request.wants_findings):
        advice = "no explicit signature and no function marked @prelit.workload"
        sys.exit(f"{request.package} has {advice}; add one, or use --from")


def _import_modules(package: str, modules: Sequence[Module]) -> bool:
    """Import those that may use Numba, and return whether the package itself could be imported."""
    own = next((each for each in modules if each.name == package), None)
    is_whole = own is None or _try_import(own, is_whole=True)
    if not is_whole and (spec := find_spec(package)) and spec.submodule_search_locations:
        # An empty package in its place lets its other modules show what they lack.
        sys.modules[package] = module_from_spec(spec)
    for module in modules:
        if module is not own and not module.is_test_or_script and module.may_use_numba():
            _try_import(module, is_whole)
    return is_whole


def _try_import(module: Module, is_whole: bool) -> bool:
    try:
        import_module(module.name)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a script may exit, and pytest's `importorskip` raises one too
        _report_import(module, error, is_whole)
        return False
    return True


def _report_import(module: Module, error: BaseException, is_whole: bool) -> None:
    problem = missing_feature(error)
    if not recorder().request.wants_findings:
        _skip(module.name, f"it cannot be imported: {problem}")
        return
    steps = [
        (frame.f_code.co_filename, line, frame.f_globals.get("__name__"))
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    own = [(file, line) for file, line, name in steps if observer().is_own(file, name)]
    places = [place[:2] for place in getattr(error, "places", ())]
    # An optional dependency that is absent is no fault, and nor is what the empty package lacks.
    subject = getattr(error, "name", None) if isinstance(error, ImportError) else None
    is_numbas = f"{subject}.".removeprefix("prelit.").startswith("numba.")
    is_absent = isinstance(error, ModuleNotFoundError) and not is_numbas
    is_absent |= not is_whole and subject == recorder().request.package
    finding = Finding(
        "not tried" if is_absent else "fails",
        module.name,
        str(module.path),
        1,
        kind="module",
        problem=f"it cannot be imported: {problem}" if is_absent else problem,
        place=(*places, *reversed(own), (str(module.path), 1))[0],
        error="".join(traceback.format_exception_only(error)).strip(),
    )
    observer().report(finding)


def _list_tasks(is_whole: bool) -> list[Task]:
    every_version = not recorder().request.wants_findings
    definitions = [each for each in observer().definitions if _has_module(each, is_whole)]
    for each in filter(runs_in_python, definitions):
        reason = "it runs in Python, because of forceobj=True"
        observer().report(finding_about(each.function, "not tried", problem=reason))
    return [task for each in definitions for task in tasks_for(each, every_version)]


def _has_module(definition: Definition, is_whole: bool) -> bool:
    """After an import has failed, its functions may lack the globals that come later."""
    namespace = definition.function.__globals__
    if (name := namespace.get("__name__")) == recorder().request.package:
        return is_whole
    return "__spec__" not in namespace or name in sys.modules


def _run_all(tasks: Sequence[Task]) -> None:
    if len(tasks) > 1:
        import_module("prelit_compiler.driver")  # once, and not in each helper
    folder, jobs = recorder().folder, recorder().request.jobs
    for _ in tasks[1:]:
        if not hand_over(folder, jobs, partial(_run_unclaimed, tasks)):
            break
    _run_unclaimed(tasks)


def _run_unclaimed(tasks: Sequence[Task]) -> None:
    """Each task goes to the process that claims it first. A core that falls free joins in."""
    folder, jobs = recorder().folder, recorder().request.jobs
    for number, task in enumerate(tasks):
        try:
            os.mkdir(os.path.join(folder, f"{number}.claim"))
        except FileExistsError:
            continue
        _run(task)
        if number < len(tasks) - 2:
            hand_over(folder, jobs, partial(_run_unclaimed, tasks))


def _run(task: Task) -> None:
    function = task.definition.function
    try:
        task.run()
    except NoExample as reason:
        details = {"signature": task.signature, "problem": str(reason)}
        observer().report(finding_about(function, "not tried", **details))
        _skip(function.__name__ + task.signature, str(reason))
    except Exception as error:
        if not isinstance(error, CompileError):  # which the recorder has reported
            _skip(function.__name__ + task.signature, missing_feature(error))
        observer().note_failed_signature(function, task.signature, error)
    else:
        observer().report(finding_about(function, "compiles", signature=task.signature))


def _skip(label: str, reason: str) -> None:
    send(recorder().folder, Report(label, "all", "skipped", 0.0, None, (), reason))


if __name__ == "__main__":
    main()
