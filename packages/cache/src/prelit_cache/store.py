"""The disk store: one checksummed file per entry, published by renaming.

    folder  = FOLDER/store-VERSION/
    entry   = folder entries/KEY/VARIANT
    alias   = folder aliases/DIGEST
    note    = folder notes/DIGEST
    file    = "prelit" version:u16le checksum:16 payload
    payload = plain data in marshal's format 2

The checksum is BLAKE2b of the file's name within the folder and its payload. A file that fails
any check is a miss. No failure here ever stops a launch.
"""

from __future__ import annotations

import marshal
import os
import stat
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from prelit_cache.digest import DIGEST_SIZE, checksum, encode

VERSION = 1
_MAGIC = b"prelit" + VERSION.to_bytes(2, "little")
_HEADER_SIZE = len(_MAGIC) + DIGEST_SIZE


class Store:
    def __init__(self, folder: str | None) -> None:
        self.folder = folder
        self._warned = False
        self._root = None if folder is None else os.path.join(folder, f"store-{VERSION}")

    def variants(self, key: str) -> Iterator[Any]:
        """Yield each intact entry under `key`."""
        if self._root is None:
            return
        try:
            names = sorted(os.listdir(f"{self._root}/entries/{key}"))
        except OSError:
            return
        for name in names:
            if not name.startswith("."):
                entry = self._read(f"entries/{key}/{name}")
                if entry is not None:
                    yield entry

    def add_variant(self, key: str, variant: str, entry: object) -> None:
        self._write(f"entries/{key}/{variant}", entry)

    def read_alias(self, name: str) -> str | None:
        value = self._read(f"aliases/{name}")
        return value if isinstance(value, str) else None

    def write_alias(self, name: str, value: str) -> None:
        self._write(f"aliases/{name}", value)

    def read_note(self, name: str) -> Any:
        return self._read(f"notes/{name}")

    def write_note(self, name: str, value: object) -> None:
        """Keep something that only serves to explain later compiles."""
        self._write(f"notes/{name}", value)

    def _read(self, name: str) -> Any:
        if self._root is None:
            return None
        try:
            with open(f"{self._root}/{name}", "rb", buffering=0) as file:
                if not self._is_private(os.fstat(file.fileno()), os.stat(self._root)):
                    return None
                data = file.readall()
        except OSError:
            return None
        payload = data[_HEADER_SIZE:]
        if data[:_HEADER_SIZE] != _MAGIC + checksum(name.encode() + payload):
            return None
        return marshal.loads(payload)

    def _is_private(self, *statuses: os.stat_result) -> bool:
        """Entries are machine code, so whoever could have written one must be trusted."""
        if sys.platform == "win32":
            return True
        owners = (0, os.geteuid())
        if any(each.st_mode & stat.S_IWOTH or each.st_uid not in owners for each in statuses):
            self._warn("other users can write to it")
            return False
        return True

    def _write(self, name: str, value: object) -> None:
        if self._root is None:
            self._warn("there is no home folder")
            return
        payload = encode(value)
        path = f"{self._root}/{name}"
        temporary = f"{os.path.dirname(path)}/.{os.urandom(8).hex()}"
        try:
            _make_private_folders(os.path.dirname(path))
            with open(temporary, "xb", opener=_open_private) as file:
                file.write(_MAGIC + checksum(name.encode() + payload) + payload)
            os.replace(temporary, path)
        except OSError as error:
            self._warn(error.strerror or str(error))
            if os.path.exists(temporary):
                os.unlink(temporary)

    def _warn(self, cause: str) -> None:
        if not self._warned:
            self._warned = True
            where = f" in {self.folder}" if self.folder else ""
            warnings.warn(
                f"prelit cannot cache compiled code{where}: {cause}. "
                "Set PRELIT_CACHE_DIR to a folder of your own.",
                RuntimeWarning,
                stacklevel=2,
            )


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _make_private_folders(path: str) -> None:
    # os.makedirs gives its mode to the last folder only.
    if not os.path.isdir(path) and os.path.dirname(path) != path:
        _make_private_folders(os.path.dirname(path))
        os.makedirs(path, 0o700, exist_ok=True)


def default_folder() -> str | None:
    """Return PRELIT_CACHE_DIR, else prelit's place in the platform's cache folder."""
    chosen = os.environ.get("PRELIT_CACHE_DIR")
    if chosen:
        return os.path.abspath(os.path.expanduser(chosen))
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
