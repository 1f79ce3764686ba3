"""Run a script in a fresh process, and leave nothing behind."""

from __future__ import annotations

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from prelit_harness.errors import MeasurementError, TimedOutError
from prelit_harness.measure.processes import describe_failure, execute
from prelit_harness.measure.run_folder import RunFolder
from prelit_harness.runs import PLAIN, Observation, Order, Run, Script

DEFAULT_TIMEOUT = 300.0


class Sandbox:
    """A temporary folder for caches and runs, removed at the end of the `with` block."""

    def __init__(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._timeout = timeout
        self._temporary = tempfile.TemporaryDirectory(prefix="prelit-harness-")
        self._folder = Path(self._temporary.name).resolve()

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        self._temporary.cleanup()

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    def copy_folder(self, folder: Path) -> Path:
        return shutil.copytree(folder, self.new_folder(), dirs_exist_ok=True)

    def write_script(self, source: str) -> Script:
        path = self.new_folder() / "script.py"
        path.write_text(source, encoding="utf-8")
        return Script(path)

    def run(self, script: Script, cache: Path, order: Order = PLAIN) -> Run:
        """Measure a script that uses `cache`. It must succeed."""
        under = f" under `python {' '.join(script.launcher)}`" if script.launcher else ""
        return self._run(script, cache, order, script.name + under)

    def run_internal(self, script: Script, description: str) -> None:
        """Run one of the harness's own scripts. An error gives its description, not its path."""
        self._run(script, self.new_folder(), PLAIN, description)

    def observe(self, script: Script) -> Observation:
        """Run a script with the user's own caches, and keep its events however it ends."""
        folder = RunFolder(self.new_folder())
        command = folder.command(script, PLAIN, reasons=True)
        environment = os.environ | dict(script.environment)
        failure, interrupted, started = "", False, perf_counter()
        try:
            status = execute(
                command, environment, folder.output, folder.errors, self._timeout, interrupt=True
            )
            if status != 0:
                failure = f"{script.name} {describe_failure(status, self._timeout)}"
        except KeyboardInterrupt:
            failure, interrupted = f"{script.name} was interrupted", True
        finished = perf_counter()
        if folder.findings.exists() and folder.findings.stat().st_size:
            run = replace(folder.read_run(script), process_seconds=finished - started)
        else:
            run = Run(script, started, finished, 0.0, 0, (), folder.journal.read(), frozenset())
            run = replace(run, compilers=folder.journal.compilers())
        return Observation(run, failure, folder.last_errors(), interrupted)

    def _run(self, script: Script, cache: Path, order: Order, name: str) -> Run:
        folder = RunFolder(self.new_folder())
        command = folder.command(script, order)
        environment = self._environment(script, cache)
        started = perf_counter()
        status = execute(command, environment, folder.output, folder.errors, self._timeout)
        seconds = perf_counter() - started
        if status != 0:
            error = TimedOutError if status is None else MeasurementError
            raise error(_with_errors(f"{name} {describe_failure(status, self._timeout)}", folder))
        if not folder.findings.exists():
            message = (
                f"{name} skipped Python's exit handlers, as os._exit and os.exec do, "
                "so its measurements were lost"
            )
            raise MeasurementError(_with_errors(message, folder))
        run = replace(folder.read_run(script, environment), process_seconds=seconds)
        shutil.rmtree(folder.path)
        return run

    def _environment(self, script: Script, cache: Path) -> dict[str, str]:
        environment = os.environ | script.stack.environment(cache) | dict(script.environment)
        # Where bytecode is not or cannot be written, each run would time Python compiling modules.
        forbidden = environment.pop("PYTHONDONTWRITEBYTECODE", "")
        if forbidden or not environment.get("PYTHONPYCACHEPREFIX"):
            environment["PYTHONPYCACHEPREFIX"] = str(self._folder / "bytecode")
        return environment


def _with_errors(message: str, folder: RunFolder) -> str:
    lines = folder.last_errors()
    return "\n  ".join([f"{message}:", *lines]) if lines else message
