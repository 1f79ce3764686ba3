"""Run a library's workload in fresh processes, which share a cache and a copy of the library."""

import ast
import compileall
import json
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from benchmarks.support.paths import ROOT
from prelit_harness.errors import MeasurementError
from prelit_harness.measure.processes import describe_failure, execute

_TIMEOUT_SECONDS = 900


def workload_of(library):
    return f"benchmarks.libraries.workloads.with_{library}"


def folder_of(package):
    return Path(find_spec(package).origin).parent


def compile_bytecode(folder):
    """Or else the first process to import it would, and would seem slow."""
    compileall.compile_dir(folder, quiet=2)


class Session:
    def __init__(self, compiler, library, folder):
        self._compiler, self._library = compiler, library
        self._folder = folder / f"{compiler}-{library}"
        self._copy = self._folder / "path" / library
        shutil.copytree(folder_of(library), self._copy, ignore=lambda *_: ["__pycache__"])
        compile_bytecode(self._copy)

    def run(self, calls=0, cache="cache"):
        """Return the worker's report."""
        report, output, errors = (self._folder / x for x in ("report.json", "output", "errors"))
        path = [self._copy.parent, ROOT, *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, path)),
            "PRELIT_CACHE_DIR": str(self._folder / cache),
            "NUMBA_CACHE_DIR": str(self._folder / cache),
        }
        arguments = self._compiler, workload_of(self._library), str(calls), report
        command = [sys.executable, "-m", "benchmarks.libraries.worker", *arguments]
        status = execute(command, environment, output, errors, _TIMEOUT_SECONDS)
        if status != 0:
            failure = describe_failure(status, _TIMEOUT_SECONDS)
            text = errors.read_text()[-2000:]
            raise MeasurementError(f"{self._library} on {self._compiler} {failure}\n{text}")
        return json.loads(report.read_text())

    def edit(self, file, helper, old, new):
        """Replace a text within one function of the library's copy."""
        path = self._copy / file
        text = path.read_text(encoding="utf-8")
        nodes = (x for x in ast.parse(text).body if isinstance(x, ast.FunctionDef))
        source = next((ast.get_source_segment(text, x) for x in nodes if x.name == helper), "")
        if old not in source:
            raise MeasurementError(f"{helper}() in this release's {file} has no {old!r}")
        path.write_text(text.replace(source, source.replace(old, new)), encoding="utf-8")
        compileall.compile_file(path, force=True, quiet=2)
