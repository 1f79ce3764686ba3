"""Make a package's image: run what launches its kernels, and gather what that records.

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

from prelit.backends import BackendUnavailable, find_specialiser
from prelit.precompiling.jobs import JOB_VARIABLE, Job, PrecompileError, Record, take_records
from prelit.precompiling.packages import Package, locate
from prelit.specialise import compiler_identity
from prelit_cache.digest import digest, encode
from prelit_cache.images import IMAGE_FILE
from prelit_cache.images.reader import IMAGE_VERSION, Image
from prelit_cache.images.writer import Entry, encode_image, replace_file

PORTABLE_TARGETS = ("cpu:x86-64-v2", "cpu:x86-64-v3", "cpu:x86-64-v4", "cpu:aarch64")

#: The entry that lists each target with the identity of the compiler that made its code.
_MANIFEST = digest("manifest")
_SECONDS_BETWEEN_POLLS = 0.05


class Outcome(NamedTuple):
    path: Path
    records: list[Record]
    #: How the image that was there differs from the one that the workloads need.
    differences: list[str]
    written: bool


def precompile(
    name: str,
    targets: Sequence[str] = (),
    command: Sequence[str] = (),
    check: bool = False,
    report: Callable[[Record], None] = lambda record: None,
    root: Path | None = None,
) -> Outcome:
    """Write the image of a package, given by name or folder. With `check`, only compare.

    `command` takes the place of the package's workloads. `report` sees each record as it arrives.
    The package is looked for in `root` first, by default the working directory.
    """
    package = locate(name, root or Path.cwd())
    path = package.folder / IMAGE_FILE
    old = Image(package.name, str(path)) if path.exists() else None
    made_by = dict(next(old.read(_MANIFEST), ())) if old else {}
    compilers = _identify(targets or (check and list(made_by)) or PORTABLE_TARGETS)
    # An upgrade leaves an image valid, but writing starts afresh, to be reproducible.
    reusable = [x for x in compilers if (compilers[x] and made_by.get(x) == compilers[x]) or check]

    records: dict[object, Record] = {}

    def receive(record: Record) -> None:
        same = record.label, record.target, record.entry and digest(record.entry)
        if same not in records:  # several processes may launch the same
            records[same] = record
            report(record)

    job = Job(IMAGE_VERSION, tuple(compilers), tuple(reusable if old else ()), str(path))
    aids: set[Entry] = set()
    for record in _run(job, package, command):
        receive(record)
        aids.update(record.aids)
    entries = {each.entry for each in records.values() if each.entry}
    if not entries:
        what = shlex.join(command) if command else f"the workloads of {package.name}"
        raise PrecompileError(f"{what} launched no kernel that compiles for these targets")

    differences = _compare(old, made_by, list(compilers), list(records.values()))
    manifest = _MANIFEST, encode(tuple(sorted(compilers.items())))
    try:
        written = not check and replace_file(str(path), encode_image([manifest, *entries, *aids]))
    except OSError as error:
        raise PrecompileError(f"cannot write {path}: {error.strerror}") from None
    return Outcome(path, list(records.values()), differences, written)


def _identify(targets: Sequence[str]) -> dict[str, str]:
    """Return the identity of each target's compiler, by the target's full name."""
    try:
        specialisers = list(map(find_specialiser, targets))
        for specialiser in specialisers:
            specialiser.make_image_target()
    except (BackendUnavailable, ValueError) as error:
        raise PrecompileError(str(error)) from None
    return {each.target: compiler_identity(each.package) for each in specialisers}


def _run(job: Job, package: Package, command: Sequence[str]) -> Iterator[Record]:
    what = shlex.join(command) if command else f"running the workloads of {package.name}"
    if not command:
        module = f"{__name__}.running"
        command = [sys.executable, "-P", "-m", module, package.name, str(package.folder)]
    elif command[0].endswith(".py"):
        command = [sys.executable, *command]
    with tempfile.TemporaryDirectory(prefix="prelit-precompile-") as folder:
        job.write(folder)
        environment = os.environ | {
            JOB_VARIABLE: folder,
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
                yield from take_records(folder)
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
    old: Image | None, made_by: dict[str, str], targets: Sequence[str], records: Sequence[Record]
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
        for each in records
        if each.status == "compiled"
    ]
    if not differences and (unused := held - {each.entry for each in records}):
        differences.append(f"it holds code that nothing launches ({len(unused)} entries)")
    return differences
