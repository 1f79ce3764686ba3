"""The digests in a key: the *fingerprint* of a function, and the *identity* of a compiler.

Both are digests of source, which a warm start must not read. So each is found again through an
*alias* in the store: a fingerprint from the function's bytecode, and an identity from the metadata
of the compiler's files. `source` finds a function's definition, and `syntax` digests it.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from time import time_ns
from types import FunctionType
from weakref import ref

from prelit_cache.digest import checksum, code_digest, digest
from prelit_cache.images import find_images
from prelit_cache.store.reader import default_store

#: A digest of a function's code, and its fingerprint.
Alias = tuple[str, str]
#: A file's path, size, modification time and change time. The last moves even when an installer
#: restores the modification time.
Metadata = tuple[str, int, int, int]

_NO_SOURCE = "code:"
_aliases: dict[str, str] = {}
#: By its id, the alias of each living code object, so that a helper is digested once however many
#: kernels reach it. The reference takes the item out when the code goes.
_by_code: dict[int, tuple[object, Alias]] = {}


def fingerprint(function: FunctionType) -> str:
    """Name the function's syntax tree or, where it has no source, its code."""
    _, known = alias(function)
    return known


def alias(function: FunctionType) -> Alias:
    """Return the digest of the function's code, and its fingerprint."""
    code = function.__code__
    if seen := _by_code.get(id(code)):
        return seen[1]
    name = code_digest(code)
    known = _aliases.get(name) or _stored_alias(name, function)
    if known is None:
        from prelit_cache.keys.source import SourceUnavailable, find_definition
        from prelit_cache.keys.syntax import serialise

        try:
            known, _ = serialise(find_definition(function).node)
        except SourceUnavailable:
            return name, _NO_SOURCE + name
        default_store().write_alias(name, known)
    _aliases[name] = known
    _by_code[id(code)] = ref(code, partial(_by_code.pop, id(code))), (name, known)
    return name, known


def _stored_alias(name: str, function: FunctionType) -> str | None:
    for image in find_images(function.__module__):
        for known in image.read(name):
            return str(known)
    return default_store().read_alias(name, function.__code__.co_filename)


def learn(aliases: Iterable[Alias]) -> None:
    """Take the aliases that an entry carries, which spares a file read for each helper."""
    for name, known in aliases:
        _aliases.setdefault(name, known)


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


def content_identity(
    paths: Sequence[str], marker: str = "", imported_at: int | None = None
) -> str | None:
    """Digest the Python files at or under `paths`. They are read only after one has changed.

    A folder that holds a file named `marker` is left out, with all that lies under it.

    Return None if one has changed since `imported_at`: modules are imported as they are needed,
    so the process may then be running a mixture of old and new ones.
    """
    try:
        metadata = metadata_under(paths, marker)
        if imported_at and _any_changed_since(metadata, imported_at):
            return None
        return _identity(metadata)
    except FileNotFoundError:  # an installer is at work
        return None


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
    """Add the folder's modules to `metadata`, and return what may be its subpackages.

    Every start does this for some hundreds of files. A path that is relative to an open folder
    spares the system a walk from the root for each, but Windows has no such thing.
    """
    if sys.platform == "win32":
        from prelit_cache.keys.windows import files_in

        files = files_in(folder)
        modules, subpackages = _modules_and_subpackages(folder, list(files), marker)
        metadata += [(f"{folder}/{name}", *files[name]) for name in modules]
        return subpackages
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        modules, subpackages = _modules_and_subpackages(folder, os.listdir(descriptor), marker)
        for name in modules:
            status = os.stat(name, dir_fd=descriptor)
            path = f"{folder}/{name}"
            metadata.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    finally:
        os.close(descriptor)
    return subpackages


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
