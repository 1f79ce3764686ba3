"""Observe this process and its children, as the pytest plugin does."""

from __future__ import annotations

import atexit
import marshal
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import perf_counter

from prelit_harness.measure.journal import Journal
from prelit_harness.probes.stacks import STACKS
from prelit_harness.runs import Run, Script


class OwnProcess:
    def __init__(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="prelit-harness-"))
        process = os.getpid()
        atexit.register(_remove, folder, process)
        self._journal, self._settings_file = Journal(folder / "journal"), folder / "settings"
        settings = self._journal.settings(STACKS.values())
        settings["process"] = process
        self._settings_file.write_bytes(marshal.dumps(settings))
        # Executed under the probes' name, so that its frames are not taken for a compile's caller.
        namespace = {"__name__": "_prelit_probe"}
        exec(Path(settings["observer"]).read_bytes(), namespace)
        self._observer = namespace["Observer"](settings)  # type: ignore[operator]
        self._observer.install()

    @property
    def child_environment(self) -> dict[str, str]:
        return dict(self._observer.child_environment(str(self._settings_file)))

    def run_since(self, started: float) -> Run:
        """What has happened since this reading of `time.perf_counter`."""
        events = [
            each
            for each in self._journal.read()
            if each.started >= started or each.kind == "unobserved"
        ]
        script, modules = Script("pytest", narrowed=False), frozenset(sys.modules)
        run = Run(script, started, perf_counter(), 0.0, 0, (), tuple(events), modules)
        return replace(run, compilers=self._journal.compilers())


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a fork
        shutil.rmtree(folder, ignore_errors=True)


@cache
def own_process() -> OwnProcess:
    """Hooks cannot be taken out again, so a process has one observer for good."""
    return OwnProcess()
