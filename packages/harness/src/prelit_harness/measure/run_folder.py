"""The files through which the harness talks to `probes/runner.py`, whose docstring lists them."""

from __future__ import annotations

import hashlib
import marshal
import os
import re
import sys
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path

from prelit_harness.errors import MeasurementError
from prelit_harness.measure.journal import Journal
from prelit_harness.probes import runner
from prelit_harness.probes.stacks import STACKS, Stack
from prelit_harness.runs import Import, Order, Run, Script, outermost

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
        self.journal = Journal(path / "journal")

    def command(self, script: Script, order: Order, reasons: bool = False) -> list[str | Path]:
        """Write the runner's settings, and return the command that starts it."""
        if script.is_file and not os.path.isfile(script.path):
            problem = "is not a file" if os.path.exists(script.path) else "does not exist"
            raise MeasurementError(f"{script.path} {problem}")
        settings = self.journal.settings(script.observed, script.images, reasons) | {
            "findings": str(self.findings),
            # Without a stack, "after" means after the first import statement.
            "stack": script.stack.name if script.stack.packages else "sys",
            "cache_variables": [x.cache_variable for x in (script.stack, *STACKS.values())],
        }
        self._settings.write_bytes(marshal.dumps(settings | vars(order)))
        python = [sys.executable, *script.launcher]
        return [*python, runner.__file__, self._settings, script.path, *script.arguments]

    def read_run(self, script: Script, environment: Mapping[str, str] | None = None) -> Run:
        """Given the `environment` that it started with, check that it kept its caches."""
        findings = marshal.loads(self.findings.read_bytes())
        caches = findings.pop("caches")
        for name in ("all_imports", "added"):
            findings[name] = tuple(Import(*fields) for fields in findings[name])
        findings["imports"] = tuple(_stack_imports(findings["all_imports"], script.stack))
        findings["events"] = self.journal.read()
        findings["modules"] = frozenset(findings["modules"])
        findings["compilers"] = self.journal.compilers()
        findings["output"] = self._digest_of_output(findings["compilers"], caches)
        run = Run(script, **findings)
        used = [script.stack, *(x for x in script.observed if x.name in run.modules)]
        for variable in (stack.cache_variable for stack in used):
            if environment is not None and caches[variable] != environment[variable]:
                raise MeasurementError(
                    f"{script.name}, or a module that it imports, changes {variable}, so the runs "
                    "cannot each have a cache of their own; use os.environ.setdefault there"
                )
        return run

    def _digest_of_output(self, compilers: Container[str], caches: Mapping[str, str]) -> str:
        """Leave out the compilers' own logs and the names of the caches, which always vary."""
        stacks = [stack for stack in STACKS.values() if stack.name in compilers]
        logs = [re.compile(x.own_output.encode()) for x in stacks if x.own_output]
        folders = {os.fsencode(folder) for folder in caches.values() if folder}
        digest = hashlib.sha256()
        with self.output.open("rb") as stream:
            for line in stream:
                if not any(log.match(line) for log in logs):
                    for folder in sorted(folders):
                        line = line.replace(folder, b"(cache)")
                    digest.update(line)
        return digest.hexdigest()

    def last_errors(self) -> tuple[str, ...]:
        """The last lines of the script's standard error."""
        with self.errors.open("rb") as stream:
            stream.seek(max(0, self.errors.stat().st_size - _ERROR_BYTES))
            return tuple(stream.read().decode(errors="replace").splitlines()[-_ERROR_LINES:])


def _stack_imports(imports: Sequence[Import], stack: Stack) -> Iterator[Import]:
    own = [each for each in imports if each.module.partition(".")[0] in stack.packages]
    kept = set(outermost(own))
    return (each for each in imports if each.module == "numpy" or each in kept)
