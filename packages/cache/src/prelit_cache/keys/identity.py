"""The *identity* of a compiler, which is a digest of its source files.

An alias in the store leads to it from the files' metadata, so they are read only after a change.
Even the metadata of all takes long to get. A *stamp* is that of the files which some compiles used.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from time import time_ns

from prelit_cache.digest import checksum, digest
from prelit_cache.store.reader import default_store

#: A file's path, size, modification time and change time. The last moves even when an installer
#: restores the modification time.
Metadata = tuple[str, int, int, int]
#: For each of some folders: its path, the names of files in it, and a digest of their metadata.
Stamp = tuple[tuple[str, tuple[str, ...], str], ...]


def package_folder(name: str) -> str:
    """Find a top-level package without importing it."""
    if name in sys.modules:
        return str(sys.modules[name].__path__[0])
    for finder in sys.meta_path:
        # As `import` does: some finders need all three arguments, and old ones lack the method.
        spec = finder.find_spec(name, None, None) if hasattr(finder, "find_spec") else None
        if spec is not None and spec.submodule_search_locations:
            return str(spec.submodule_search_locations[0])
    raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def survey(
    paths: Sequence[str], marker: str = "", imported_at: int | None = None
) -> tuple[str | None, list[Metadata]]:
    """Return the identity of the Python files at or under `paths`, and their metadata.

    A folder that holds a file named `marker` is left out, with all that lies under it.

    There is no identity if a file has changed since `imported_at`: modules are imported as they
    are needed, so the process may then be running a mixture of old and new ones.
    """
    try:
        metadata = metadata_under(paths, marker)
        if imported_at and _any_changed_since(metadata, imported_at):
            return None, []
        return _identity(metadata), metadata
    except FileNotFoundError:  # an installer is at work
        return None, []


def stamp_of(metadata: Iterable[Metadata]) -> Stamp:
    folders: dict[str, list[Metadata]] = {}
    for file in metadata:
        folder, name = os.path.split(file[0])
        folders.setdefault(folder or os.curdir, []).append((name, *file[1:]))
    return tuple(
        (folder, tuple(name for name, *_ in files), digest(files))
        for folder, files in folders.items()
    )


def stamp_holds(stamp: Stamp, imported_at: int) -> bool:
    """Whether its files are as they were, and have been so since `imported_at`."""
    return all(_digest_of(folder, names, imported_at) == then for folder, names, then in stamp)


@cache  # the stamps of a program's modules have most folders in common
def _digest_of(folder: str, names: tuple[str, ...], imported_at: int) -> str | None:
    try:
        files = _metadata_in(folder, names)
    except OSError:
        return None
    return None if _any_changed_since(files, imported_at) else digest(files)


def has_changed(paths: Sequence[str], since: int) -> bool:
    try:
        return _any_changed_since(metadata_under(paths), since)
    except FileNotFoundError:
        return True


def _any_changed_since(metadata: list[Metadata], since: int) -> bool:
    now = time_ns()  # a change time in the future comes from another machine's clock
    return any(since < changed <= now for _, _, _, changed in metadata)


def metadata_under(paths: Sequence[str], marker: str = "") -> list[Metadata]:
    metadata: list[Metadata] = []
    pending = list(paths)
    for path in pending:
        try:
            if path.endswith(".py"):
                metadata.append(_metadata(path))
            else:
                pending += _scan_folder(path, marker, metadata)
        except NotADirectoryError:
            archive = _existing_part(path)  # a zip file, which counts whole
            if archive != path and _metadata(archive) not in metadata:
                metadata.append(_metadata(archive))
    return metadata


def _scan_folder(folder: str, marker: str, metadata: list[Metadata]) -> list[str]:
    """Add the folder's modules to `metadata`, and return what may be its subpackages."""
    if sys.platform == "win32":
        from prelit_cache.keys.windows import files_in

        names = list(files_in(folder))
    else:
        names = os.listdir(folder)
    modules, subpackages = _modules_and_subpackages(folder, names, marker)
    metadata += [(f"{folder}/{file[0]}", *file[1:]) for file in _metadata_in(folder, modules)]
    return subpackages


def _metadata_in(folder: str, names: Iterable[str]) -> list[Metadata]:
    """That of these files in a folder, with their names for their paths.

    A path that is relative to an open folder spares the system a walk from the root for each
    file, but Windows has no such thing.
    """
    if sys.platform == "win32":
        from prelit_cache.keys.windows import files_in

        files = files_in(folder)
        return [(name, *files[name]) for name in names if name in files]
    metadata = []
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in names:
            status = os.stat(name, dir_fd=descriptor)
            metadata.append((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    finally:
        os.close(descriptor)
    return metadata


def _modules_and_subpackages(
    folder: str, names: list[str], marker: str
) -> tuple[list[str], list[str]]:
    modules, subpackages = [], []
    for name in () if marker in names else sorted(names):
        if name.isidentifier():
            if name != "__pycache__":
                subpackages.append(f"{folder}/{name}")
        elif name.removesuffix(".py").isidentifier():  # editors leave other files about
            modules.append(name)
    return modules, subpackages


def _metadata(file: str) -> Metadata:
    if sys.platform == "win32":
        from prelit_cache.keys.windows import files_in

        folder, name = os.path.split(file)
        if listed := files_in(folder or os.curdir).get(name):
            return file, *listed
    status = os.stat(file)
    return file, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _existing_part(path: str) -> str:
    return path if not path or os.path.exists(path) else _existing_part(os.path.dirname(path))


def _identity(metadata: list[Metadata]) -> str:
    name = digest(metadata)
    identity = default_store().read_alias(name)
    if identity is None:
        identity = digest([(os.path.basename(x), checksum(_content(x))) for x, *_ in metadata])
        default_store().write_alias(name, identity)
    return identity


def _content(file: str) -> bytes:
    with open(file, "rb", buffering=0) as stream:
        return stream.read()
