"""Make a package's image: run what launches its kernels, and gather the code that this needs.

The workloads run in other processes, with an empty store, so that neither what this one has
imported nor what was compiled before can find its way into the image.
"""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prelit.backends import BackendUnavailable, find_toolchain
from prelit.dispatch.keys import compiler_identity
from prelit.precompiling.packages import Package, locate
from prelit.precompiling.protocol import PrecompileError, Report, Request, take_reports
from prelit_cache.digest import digest, encode
from prelit_cache.images import IMAGE_FILE, PRECOMPILE_VARIABLE
from prelit_cache.images.reader import IMAGE_VERSION, Image
from prelit_cache.images.writer import Entry, encode_image, replace_file

PORTABLE_TARGETS = ("cpu:x86-64-v2", "cpu:x86-64-v3", "cpu:x86-64-v4", "cpu:aarch64")

#: The entry that lists each target with the identity of the compiler that made its code.
_MANIFEST = digest("manifest")
_SECONDS_BETWEEN_POLLS = 0.05


class Outcome(NamedTuple):
    path: Path
    reports: list[Report]
    #: How the image that was there differs from the one that the workloads need.
    differences: list[str]
    written: bool


def precompile(
    name: str,
    targets: Sequence[str] = (),
    command: Sequence[str] = (),
    check: bool = False,
    on_report: Callable[[Report], None] = lambda report: None,
    root: Path | None = None,
) -> Outcome:
    """Write the image of a package, given by name or folder. With `check`, only compare.

    `command` replaces the package's workloads. `on_report` gets each report as it arrives.
    The package is looked for in `root` first, by default the working directory.
    """
    package = locate(name, root or Path.cwd())
    path = package.folder / IMAGE_FILE
    old = Image(package.name, str(path)) if path.exists() else None
    made_by = dict(next(old.read(_MANIFEST), ())) if old else {}
    compilers = _identify(targets or (check and list(made_by)) or PORTABLE_TARGETS)
    # An upgrade leaves an image valid, but writing starts afresh, to be reproducible.
    is_unchanged = {
        x: bool(identity) and made_by.get(x) == identity for x, identity in compilers.items()
    }
    reusable = [target for target in compilers if check or is_unchanged[target]]

    reports: dict[object, Report] = {}

    def receive(report: Report) -> None:
        same = report.label, report.target, report.entry and digest(report.entry)
        if same not in reports:  # several processes may launch the same
            reports[same] = report
            on_report(report)

    request = Request(IMAGE_VERSION, tuple(compilers), tuple(reusable if old else ()), str(path))
    extra_entries: set[Entry] = set()
    for report in _run(request, package, command):
        receive(report)
        extra_entries.update(report.extra_entries, report.objects)
    entries = {each.entry for each in reports.values() if each.entry}
    if not entries:
        what = shlex.join(command) if command else f"the workloads of {package.name}"
        raise PrecompileError(f"{what} launched no kernel that compiles for these targets")

    differences = _compare(old, made_by, list(compilers), list(reports.values()))
    manifest = _MANIFEST, encode(tuple(sorted(compilers.items())))
    try:
        written = not check and replace_file(
            str(path), encode_image([manifest, *entries, *extra_entries])
        )
    except OSError as error:
        raise PrecompileError(f"cannot write {path}: {error.strerror}") from None
    return Outcome(path, list(reports.values()), differences, written)


def _identify(targets: Sequence[str]) -> dict[str, str]:
    """Return the identity of each target's compiler, by the target's full name."""
    try:
        toolchains = list(map(find_toolchain, targets))
        for toolchain in toolchains:
            toolchain.make_target(for_image=True)
    except (BackendUnavailable, ValueError) as error:
        raise PrecompileError(str(error)) from None
    return {each.target: compiler_identity(each.package) for each in toolchains}


def _run(request: Request, package: Package, command: Sequence[str]) -> Iterator[Report]:
    what = shlex.join(command) if command else f"running the workloads of {package.name}"
    if not command:
        module = f"{__name__}.workload_runner"
        command = [sys.executable, "-P", "-m", module, package.name, str(package.folder)]
    elif command[0].endswith(".py"):
        command = [sys.executable, *command]
    with tempfile.TemporaryDirectory(prefix="prelit-precompile-") as folder:
        request.write(folder)
        environment = os.environ | {
            PRECOMPILE_VARIABLE: folder,
            "PRELIT_CACHE_DIR": os.path.join(folder, "store"),
            "PRELIT_COMPILE": "",
            "PATH": _program_path(),
            "PYTHONPATH": package.search_path(),
        }
        try:
            process = subprocess.Popen(command, env=environment)
        except OSError as error:
            raise PrecompileError(f"cannot run {command[0]}: {error.strerror}") from None
        try:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_SECONDS_BETWEEN_POLLS)
                yield from take_reports(folder)
        finally:
            process.kill()
            process.wait()
    if process.returncode:
        raise PrecompileError(f"{what} failed with exit status {process.returncode}")


def _program_path() -> str:
    """As if this environment were active, so that `pytest` is not some other Python's."""
    scripts, folders = sysconfig.get_path("scripts"), os.get_exec_path()
    return os.pathsep.join(folders if scripts in folders else [scripts, *folders])


def _compare(
    old: Image | None, made_by: dict[str, str], targets: Sequence[str], reports: Sequence[Report]
) -> list[str]:
    if old is None:
        return ["there is no image"]
    # Aliases are strings and differ between Pythons; notes are lists and follow from the code.
    held = {
        (name, encode(value))
        for name in old.names()
        for value in old.read(name)
        if isinstance(value, tuple) and name != _MANIFEST
    }
    if old.problem:
        return [old.problem]
    differences = [f"it is also for {each}" for each in made_by if each not in targets]
    differences += [
        f"it lacks {each.label} for {each.target}" + (f": {each.reason}" if each.reason else "")
        for each in reports
        if each.status == "compiled"
    ]
    needed = {entry for each in reports for entry in (each.entry, *each.objects)}
    if not differences and (unused := held - needed):
        differences.append(f"it holds code that nothing launches ({len(unused)} entries)")
    return differences
