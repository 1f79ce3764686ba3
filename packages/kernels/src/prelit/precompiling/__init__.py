"""Make a package's image: run what launches its kernels, and gather the code that this needs.

`packages` and `sources` find the package and read it. `recording` runs the processes that use it,
in which `recorder` compiles each launch, with the `helpers` that it finds cores for.
"""

from __future__ import annotations

import os
import shlex
import stat
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from prelit.backends import BackendUnavailable, find_toolchain
from prelit.dispatch.identity import compiler_identity
from prelit.precompiling.packages import Package, locate
from prelit.precompiling.protocol import PrecompileError, Report, Request
from prelit.precompiling.recording import programs_for, record, usable_cores
from prelit.precompiling.sources import modules_of
from prelit_cache.digest import digest, encode
from prelit_cache.images import IMAGE_FILE, SHARED_SUFFIX
from prelit_cache.images.reader import ALIASES, IMAGE_VERSION, Image
from prelit_cache.images.shared import is_open_to_all
from prelit_cache.images.writer import Entry, encode_image, replace_file
from prelit_cache.keys import Alias

#: Each target adds its code to the image, so Windows gets only the level that most CPUs have.
PORTABLE_TARGETS = (
    *("cpu:x86-64-v2", "cpu:x86-64-v3", "cpu:x86-64-v4", "cpu:aarch64"),
    *("cpu:x86-64-v3-windows", "cpu:aarch64-macos"),
)

#: The entry that lists each target with the identity of the compiler that made its code.
_MANIFEST = digest("manifest")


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
    *,
    output: Path | None = None,
    drop_in: bool | None = None,
    signatures: bool = True,
    jobs: int | None = None,
) -> Outcome:
    """Write the image of a package, given by name or folder. With `check`, only compare.

    `command` replaces the package's workloads. `on_report` gets each report as it arrives.
    The package is looked for in `root` first, by default the working directory. The image goes into
    the package, or else into the folder `output`. `drop_in` says whether `import numba` gives
    `prelit.numba`, as by default it does unless the package has kernels of prelit's own.
    """
    package = locate(name, root or Path.cwd(), may_be_module=output is not None)
    path = _image_path(package, output, is_written=not check)
    modules = modules_of(package.name, package.location)
    if drop_in is None:
        drop_in = not any(each.has_kernels() for each in modules)
    signatures = signatures and any(
        each.may_use_numba() if drop_in else each.imports_drop_in() for each in modules
    )

    old = Image(package.name, str(path)) if path.exists() else None
    made_by = dict(next(old.read(_MANIFEST), ())) if old else {}
    compilers = _identify(targets or (check and list(made_by)) or PORTABLE_TARGETS)
    # An upgrade leaves an image valid, but writing starts afresh, to be reproducible.
    is_unchanged = {
        x: bool(identity) and made_by.get(x) == identity for x, identity in compilers.items()
    }
    reusable = [target for target in compilers if old and (check or is_unchanged[target])]
    request = Request(
        IMAGE_VERSION,
        tuple(compilers),
        tuple(reusable),
        str(path),
        package.name,
        str(package.location),
        jobs or usable_cores(),
    )

    reports: dict[object, Report] = {}
    extra_entries: set[Entry] = set()
    aliases: set[Alias] = set()
    programs = programs_for(package.name, command, signatures)
    for report in record(request, package, programs, drop_in):
        assert isinstance(report, Report)
        extra_entries.update(report.notes, report.objects)
        aliases.update(report.aliases)
        same = report.label, report.target, report.entry and digest(report.entry)
        if same not in reports:  # several processes may launch the same
            reports[same] = report
            on_report(report)
    entries = {each.entry for each in reports.values() if each.entry}
    if not entries:
        what = shlex.join(command) if command else f"the workloads of {package.name}"
        raise PrecompileError(f"{what} launched no kernel that compiles for these targets")

    differences = _compare(old, made_by, list(compilers), list(reports.values()))
    extra_entries.add((_MANIFEST, encode(tuple(sorted(compilers.items())))))
    extra_entries.add((ALIASES, encode(dict(sorted(aliases)))))
    try:
        written = not check and replace_file(str(path), encode_image([*entries, *extra_entries]))
        for each in (path, path.parent) if written and output else ():
            if is_open_to_all(str(each)):  # by the umask, and no process would trust it
                each.chmod(each.stat().st_mode & ~stat.S_IWOTH)
    except OSError as error:
        raise PrecompileError(f"cannot write {path}: {error.strerror}") from None
    return Outcome(path, list(reports.values()), differences, written)


def _image_path(package: Package, output: Path | None, is_written: bool) -> Path:
    """Refuse a place that cannot be written now, and not after minutes of compiling."""
    path = package.location / IMAGE_FILE
    if output is not None:
        path = output.absolute() / f"{package.name}{SHARED_SUFFIX}"
    nearest = next(each for each in path.parents if os.path.exists(each))
    if not nearest.is_dir():
        raise PrecompileError(f"cannot write {path}: {nearest} is not a folder")
    if is_written and not os.access(nearest, os.W_OK):
        cure = "" if output else "; give --output a folder of your own"
        raise PrecompileError(f"cannot write {path}: {nearest} is read-only{cure}")
    if output and nearest == path.parent and is_open_to_all(str(nearest)):
        raise PrecompileError(f"every user may write to {nearest}, so no process would trust it")
    return path


def _identify(targets: Sequence[str]) -> dict[str, str]:
    """Return the identity of each target's compiler, by the target's full name."""
    try:
        toolchains = list(map(find_toolchain, targets))
        for toolchain in toolchains:
            toolchain.make_target(for_image=True)
    except (BackendUnavailable, ValueError) as error:
        raise PrecompileError(str(error)) from None
    return {each.target: compiler_identity(each.package) for each in toolchains}


def _compare(
    old: Image | None, made_by: dict[str, str], targets: Sequence[str], reports: Sequence[Report]
) -> list[str]:
    if old is None:
        return ["there is no image"]
    # The aliases are a dict and differ between Pythons; notes are lists and follow from the code.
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
