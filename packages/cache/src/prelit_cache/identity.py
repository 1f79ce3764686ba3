"""The identity of a compiler: a digest of its files' content, found again from their metadata."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence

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
    files = [file for path in paths for file in _python_files(path)]
    name = digest([_metadata(file) for file in files])
    identity = default_store().read_alias(name)
    if identity is None:
        identity = digest([(os.path.basename(file), _content(file)) for file in files])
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


def _metadata(file: str) -> tuple[object, ...]:
    status = os.stat(file)
    # The change time moves even when an installer restores the modification time.
    return file, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _content(file: str) -> bytes:
    with open(file, "rb") as stream:
        return stream.read()
