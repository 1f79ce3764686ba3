"""The files through which the harness talks to `probes/runner.py`, whose docstring lists them."""

from __future__ import annotations

import hashlib
import marshal
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from prelit_harness.errors import MeasurementError
from prelit_harness.probes import runner
from prelit_harness.runs import Event, Import, Order, Run, Script

_ERROR_LINES = 20
_ERROR_BYTES = 4000


class RunFolder:
    """An empty folder, for the files of one run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.output = path / "output"
        self.errors = path / "errors"
        self.findings = path / "findings"
        self._settings = path / "settings"
        self._journal = path / "journal"

    def command(self, script: Script, order: Order, keep_journal: bool = False) -> list[str | Path]:
        """Write the runner's settings, and return the command that starts it."""
        if not os.path.isfile(script.path):
            problem = "is not a file" if os.path.exists(script.path) else "does not exist"
            raise MeasurementError(f"{script.path} {problem}")
        if keep_journal:
            self._journal.touch()
        settings = {
            "findings": str(self.findings),
            "stack": script.stack.name,
            "cache_variable": script.stack.cache_variable,
            "packages": script.stack.packages,
            "probe": script.stack.probe,
            "images": script.images if isinstance(script.images, bool) else str(script.images),
            "journal": str(self._journal) if keep_journal else None,
        }
        self._settings.write_bytes(marshal.dumps(settings | vars(order)))
        return [sys.executable, runner.__file__, self._settings, script.path, *script.arguments]

    def read_run(self, script: Script, environment: Mapping[str, str]) -> Run:
        findings = marshal.loads(self.findings.read_bytes())
        variable = script.stack.cache_variable
        if findings.pop("cache") != environment[variable]:
            raise MeasurementError(
                f"{script.path}, or a module that it imports, changes {variable}, so the runs "
                "cannot each have a cache of their own; use os.environ.setdefault there"
            )
        for name in ("imports", "added"):
            findings[name] = tuple(Import(*fields) for fields in findings[name])
        findings["events"] = tuple(Event(**fields) for fields in findings.get("events", ()))
        findings["modules"] = frozenset(findings["modules"])
        with self.output.open("rb") as stream:
            findings["output"] = hashlib.file_digest(stream, "sha256").hexdigest()
        return Run(script, **findings)

    def read_journal(self) -> tuple[Event, ...]:
        events = []
        # EOFError marks the end, and also an event that was cut short when the script was killed.
        with self._journal.open("rb") as stream, suppress(EOFError):
            while True:
                events.append(Event(**marshal.load(stream)))
        return tuple(events)

    def last_errors(self) -> tuple[str, ...]:
        """The last lines of the script's standard error."""
        with self.errors.open("rb") as stream:
            stream.seek(max(0, self.errors.stat().st_size - _ERROR_BYTES))
            return tuple(stream.read().decode(errors="replace").splitlines()[-_ERROR_LINES:])
