"""The disk store: one checksummed file per entry, published by renaming.

    root      = FOLDER/store-VERSION/
    entry     = root entries/KEY/VARIANT
    alias     = root aliases/DIGEST
    index     = root aliases/DIGEST           of a source file's path
    note      = root notes/DIGEST
    temporary = root temporary/.RANDOM        a file that is being written
    usage     = root usage                    its length is the store's size in blocks
    file      = "prelit" version:u16le checksum:16 payload
    payload   = plain data in marshal's format 4; an index's is {DIGEST: fingerprint, KEY: VARIANT}

The checksum is BLAKE2b of the file's name within the root and its payload. A file that fails
any check is a miss. No failure here ever stops a launch.

An index repeats the aliases of one source file's kernels, and names the latest variant under each
of their keys. It spares each kernel a file and a listing, and nothing depends on its being whole.

Package images are stores that packages ship. They are found here, so that a start without any
does not import their reader.
"""

from __future__ import annotations

import os
import stat
import sys
import warnings
from collections.abc import Iterator
from time import time_ns
from types import ModuleType
from typing import TYPE_CHECKING, Any

from prelit_cache.digest import digest, unseal

if TYPE_CHECKING:
    from prelit_cache.image import Image

VERSION = 1
MAGIC = b"prelit" + VERSION.to_bytes(2, "little")
ROOT, TEMPORARY, USAGE = f"store-{VERSION}", "temporary", "usage"
IMAGE_FILE = os.path.join("__prelit__", "image")

_INDEX_ITEMS = 2048
# In a file's place, a link is not followed and a named pipe is not waited for.
_OPEN_FLAGS = sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


class UntrustedError(OSError):
    """Entries are machine code, so whoever could have written one must be trusted."""


class Store:
    def __init__(self, folder: str | None) -> None:
        self.folder = folder
        self.root = os.path.join(folder or "", ROOT)
        self._warned: set[str] = set()
        self._trusted: set[str] = set()
        self._indexes: dict[str, dict[str, str]] = {}
        self.swept = False

    def variants(self, key: str, source: str = "") -> Iterator[Any]:
        """Yield each intact entry under `key`, but first the one that the index of `source` names.

        The one at which the caller stops counts as used.
        """
        for name in self._list(f"entries/{key}", self._index(source).get(key)):
            entry = self._load(name)
            if entry is not None:
                try:
                    yield entry
                except GeneratorExit:
                    self._mark_used(name)
                    raise

    def add_variant(self, key: str, variant: str, entry: object) -> None:
        self._write(f"entries/{key}/{variant}", entry)

    def read_alias(self, name: str, source: str = "") -> str | None:
        value = self._index(source).get(name) or self._read(f"aliases/{name}")
        return value if isinstance(value, str) else None

    def write_alias(self, name: str, value: str) -> None:
        """Fail in silence: an alias only saves time, and a package image needs no store."""
        self._write(f"aliases/{name}", value, quietly=True)

    def add_to_index(self, source: str, items: dict[str, str]) -> None:
        """`items` are aliases, and keys with their variants. The oldest make room for them."""
        self._indexes.pop(source, None)  # another process may have added to it
        kept = [item for item in self._index(source).items() if item[0] not in items]
        self._indexes[source] = index = dict([*kept, *items.items()][-_INDEX_ITEMS:])
        self._write(_index_name(source), index, quietly=True)

    def _index(self, source: str) -> dict[str, str]:
        if (index := self._indexes.get(source)) is None:
            index = self._indexes[source] = (source and self._read(_index_name(source))) or {}
        return index

    def read_note(self, name: str) -> Any:
        return self._read(f"notes/{name}")

    def write_note(self, name: str, value: object) -> None:
        """Keep something that only serves to explain later compiles."""
        self._write(f"notes/{name}", value)

    def _list(self, folder: str, first: str | None) -> Iterator[str]:
        try:
            self._check_section(folder)
            check_folder(path := f"{self.root}/{folder}", follow_link=False)
            if first:
                yield f"{folder}/{first}"
            names = os.listdir(path)
        except OSError as error:
            self._warn_if_untrusted(error)
            return
        yield from (f"{folder}/{x}" for x in sorted(names) if x != first and not x.startswith("."))

    def _read(self, name: str) -> Any:
        value = self._load(name)
        if value is not None:
            self._mark_used(name)
        return value

    def _check_section(self, name: str) -> None:
        """Check the folders down to, say, `entries`, once: what lies in them is checked anyway."""
        section = name.partition("/")[0]
        if section not in self._trusted:
            for path in self.folders_down_to(section):
                check_folder(path, follow_link=path == self.folder)
            self._trusted.add(section)

    def _load(self, name: str) -> Any:
        try:
            self._check_section(name)
            return read_file(self.root, name)
        except OSError as error:
            self._warn_if_untrusted(error)
            return None

    def _mark_used(self, name: str) -> None:
        try:
            touch(f"{self.root}/{name}")
        except OSError:  # a read-only store still serves
            return

    def folders_down_to(self, folder: str) -> list[str]:
        if self.folder is None:
            raise OSError("there is no home folder")
        paths = [self.folder, self.root]
        for part in folder.split("/"):
            paths.append(f"{paths[-1]}/{part}")
        return paths

    def _write(self, name: str, value: object, quietly: bool = False) -> None:
        from prelit_cache.publishing import write_file

        try:
            write_file(self, name, value)
        except OSError as error:
            if not quietly:
                self.warn_of(error)

    def _warn_if_untrusted(self, error: OSError) -> None:
        if isinstance(error, UntrustedError):
            self.warn_of(error)

    def warn_of(self, error: OSError) -> None:
        place = error.filename if isinstance(error, UntrustedError) else self.folder
        where = f" in {place}" if place else ""
        self.warn(
            "folder",
            f"prelit cannot cache compiled code{where}: {error.strerror or error}. "
            "Set PRELIT_CACHE_DIR to a folder of your own.",
        )

    def warn(self, topic: str, message: str) -> None:
        if topic in self._warned:
            return
        self._warned.add(topic)
        try:
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        except RuntimeWarning as warning:  # even under -W error, the launch goes on
            warnings.showwarning(warning, RuntimeWarning, "prelit", 0)


def _index_name(source: str) -> str:
    # A code object's file name may be of a subclass of str, which marshal refuses.
    return "aliases/" + digest(f"index of {source}")


def read_file(root: str, name: str) -> Any:
    """Return a file's data, or None if it is damaged."""
    path = f"{root}/{name}"
    descriptor = open_private(path, os.O_RDONLY)
    try:
        status = os.fstat(descriptor)
        _check_private(path, status)
        data = os.read(descriptor, status.st_size)
    finally:
        os.close(descriptor)
    return unseal(os.fsencode(name), data[len(MAGIC) :]) if data.startswith(MAGIC) else None


def check_folder(path: str, follow_link: bool) -> None:
    """Raise OSError unless this is a folder that the store may use."""
    status = os.stat(path, follow_symlinks=follow_link)
    if stat.S_ISLNK(status.st_mode):
        raise UntrustedError(None, "it is a symbolic link", path)
    if not stat.S_ISDIR(status.st_mode):
        raise NotADirectoryError(None, "it is not a folder", path)
    _check_private(path, status)


def _check_private(path: str, status: os.stat_result) -> None:
    if sys.platform == "win32":
        return
    if status.st_mode & stat.S_IWOTH:
        raise UntrustedError(None, "other users can write to it", path)
    if status.st_uid and status.st_uid != os.geteuid():
        raise UntrustedError(None, "another user owns it", path)


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags | _OPEN_FLAGS, 0o600)


def touch(path: str) -> None:
    # The file system's own clock ticks too slowly to order one process's uses.
    now = time_ns()
    os.utime(path, ns=(now, now))


def default_folder() -> str | None:
    """Return PRELIT_CACHE_DIR, else prelit's place in the platform's cache folder."""
    chosen = os.environ.get("PRELIT_CACHE_DIR", "")
    if chosen in _stores:  # it is absolute already
        return chosen
    chosen = os.path.expanduser(chosen)
    if chosen.startswith("~"):
        return None
    if chosen:
        try:
            return os.path.abspath(chosen)
        except OSError:  # the working directory is gone, as the first write will report
            return chosen
    variable, usual = {
        "darwin": ("", "~/Library/Caches"),
        "win32": ("LOCALAPPDATA", "~/AppData/Local"),
    }.get(sys.platform, ("XDG_CACHE_HOME", "~/.cache"))
    for base in (os.environ.get(variable, ""), os.path.expanduser(usual)):
        if os.path.isabs(base):
            return os.path.join(base, "prelit")
    return None


_stores: dict[str | None, Store] = {}


def default_store() -> Store:
    folder = default_folder()
    return _stores.get(folder) or _stores.setdefault(folder, Store(folder))


#: Precompiling puts the image that it is making here, and then no other is read.
only_images: list[Image] = []
_images: dict[str, Image] = {}  # by folder
_examined: set[str] = set()
_namespaces: set[str] = set()
_last_modules: list[str] = []
_namespace_of = vars(ModuleType)["__dict__"].__get__


def find_images(module: str | None = None) -> list[Image]:
    """List the image of the package that `module` is in, then those of other imported ones.

    An image lies in a top-level package, or in one that has only namespace packages above it.
    """
    if only_images:
        return only_images
    _examine_modules(str(module).partition(".")[0])
    images = list(_images.values())
    if len(images) > 1:
        images.sort(key=lambda x: (not f"{module}.".startswith(f"{x.package}."), x.package))
    return images


def _examine_modules(own_package: str) -> None:
    """A program may have thousands of modules, so each of the others is looked at once."""
    modules = list(sys.modules)
    if modules == _last_modules:
        _examine(own_package)
        return
    new = set(modules) - _examined
    pending = [x for x in new if "." not in x and x not in sys.stdlib_module_names]
    pending.append(own_package)
    for namespace in list(_namespaces):
        pending += _directly_in(namespace, new)
    for name in pending:
        if _examine(name) and name not in _namespaces:
            _namespaces.add(name)
            pending += _directly_in(name, new)
    _examined.update(new)
    _last_modules[:] = modules


def _directly_in(package: str, names: set[str]) -> list[str]:
    prefix = f"{package}."
    return [x for x in names if x.startswith(prefix) and "." not in x[len(prefix) :]]


def _examine(name: str) -> bool:
    """Note the module's image, if it has one. Return whether it is a namespace package."""
    module = sys.modules.get(name)
    if not issubclass(type(module), ModuleType):
        return False
    # Asking it for any attribute, even `__dict__`, may make a lazy module load itself.
    attributes: dict[str, Any] = _namespace_of(module)
    if "__path__" not in attributes:
        return False
    try:
        folders = [each for each in attributes["__path__"] if isinstance(each, str)]
    except (KeyError, TypeError):  # a namespace's parent is gone, or it only poses as a package
        return False
    for folder in folders:
        if folder not in _images and (image := _open_image(name, folder)):
            _images[folder] = image
    return bool(folders) and attributes.get("__file__") is None


def _open_image(package: str, folder: str) -> Image | None:
    path, content = f"{folder}{os.sep}{IMAGE_FILE}", None
    if not os.access(path, os.F_OK):  # cheaper than stat, which would raise
        if os.access(folder, os.F_OK):
            return None
        try:
            from zipimport import zipimporter

            content = zipimporter(folder).get_data(path)
        except Exception:  # no archive, no image in it, or any of the ways in which one breaks
            return None
    from prelit_cache.image import Image

    return Image(package, path, content)
