"""The identity of a compiler: a digest of its files' content, found again from their metadata."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from time import time_ns

from prelit_cache import IMPORTED_AT
from prelit_cache.digest import digest
from prelit_cache.store import default_store


def package_folder(name: str) -> str:
    """Find a top-level package without importing it."""
    if name in sys.modules:
        return str(sys.modules[name].__path__[0])
    for finder in sys.meta_path:
        spec = finder.find_spec(name, None)
        if spec is not None and spec.submodule_search_locations:
            return str(spec.submodule_search_locations[0])
    raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def content_identity(paths: Sequence[str]) -> str:
    """Digest the Python files at or under `paths`; they are read only after one has changed."""
    return _identity(_metadata_under(paths))


def live_identity(paths: Sequence[str]) -> str | None:
    """The same, or None if a file has changed since this process began to import them.

    Modules are imported as they are needed, so the process may then be running a mixture.
    """
    try:
        metadata = _metadata_under(paths)
        changed = any(IMPORTED_AT < each[-1] <= time_ns() for each in metadata)
        return None if changed else _identity(metadata)
    except FileNotFoundError:  # an installer is at work
        return None


def _metadata_under(paths: Sequence[str]) -> list[tuple[str, int, int, int]]:
    return [_metadata(file) for path in paths for file in _python_files(path)]


def _identity(metadata: list[tuple[str, int, int, int]]) -> str:
    name = digest(metadata)
    identity = default_store().read_alias(name)
    if identity is None:
        identity = digest([(os.path.basename(file), _content(file)) for file, *_ in metadata])
        default_store().write_alias(name, identity)
    return identity


def _python_files(path: str) -> Iterator[str]:
    if path.endswith(".py"):
        yield path
        return
    with os.scandir(path) as found:
        entries = sorted((entry.name, entry.is_dir()) for entry in found)
    for name, is_folder in entries:
        # Only what Python can import: editors leave other files about.
        module = name if is_folder else name.removesuffix(".py")
        if module.isidentifier() and is_folder == (module == name) and name != "__pycache__":
            yield from _python_files(f"{path}/{name}")


def _metadata(file: str) -> tuple[str, int, int, int]:
    status = os.stat(file)
    # The change time moves even when an installer restores the modification time.
    return file, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _content(file: str) -> bytes:
    with open(file, "rb") as stream:
        return stream.read()
