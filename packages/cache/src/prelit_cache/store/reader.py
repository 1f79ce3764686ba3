"""Look things up in the store. A failure is a miss, or else a warning."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from prelit_cache.digest import digest
from prelit_cache.store import (
    ROOT,
    UntrustedError,
    check_folder,
    default_folder,
    folders_down_to,
    path_in,
    read_file,
    touch,
)

if TYPE_CHECKING:
    from prelit_cache.store.writer import Writer


#: The most aliases in an index, and the most entries in a provenance.
_INDEX_ITEMS = 2048


class Store:
    def __init__(self, folder: str | None) -> None:
        self.folder = folder
        self.root = os.path.join(folder or "", ROOT)
        self._warned: set[str] = set()
        self._trusted: set[str] = set()
        self._indexes: dict[str, dict[str, str]] = {}
        self._writer: Writer | None = None

    def variant(self, key: str, variant: str) -> Any:
        """Return one entry, or None."""
        return self._read(f"entries/{key}/{variant}") if self._may_enter(f"entries/{key}") else None

    def variants(self, key: str, but: str | None = None) -> Iterator[Any]:
        """Yield each intact entry under `key`. The one at which the caller stops counts as used."""
        for name in self._list(f"entries/{key}", but):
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

    def add_to_index(self, source: str, aliases: dict[str, str]) -> None:
        self._indexes.pop(source, None)  # another process may have added to it
        self._indexes[source] = index = with_latest(self._index(source), aliases)
        self._write(_index_name(source), index, quietly=True)

    def _index(self, source: str) -> dict[str, str]:
        if (index := self._indexes.get(source)) is None:
            index = self._indexes[source] = (source and self._read(_index_name(source))) or {}
        return index

    def read_provenance(self, source: str, compiler: str) -> Any:
        return self._read(_provenance_name(source, compiler))

    def write_provenance(self, source: str, compiler: str, value: object) -> None:
        """Keep what a compiler notes about the entries of a source file, to find them sooner."""
        self._write(_provenance_name(source, compiler), value, quietly=True)

    def read_object(self, name: str) -> Any:
        return self._read(f"objects/{name}")

    def write_object(self, name: str, value: object) -> None:
        """Keep a part of an entry, which only saves time when another entry is compiled."""
        self._write(f"objects/{name}", value, quietly=True)

    def read_note(self, name: str) -> Any:
        return self._read(f"notes/{name}")

    def write_note(self, name: str, value: object) -> None:
        """Keep something that only serves to explain later compiles."""
        self._write(f"notes/{name}", value)

    def _may_enter(self, folder: str) -> bool:
        try:
            self._check_section(folder)
            check_folder(path_in(self.root, folder), follow_link=False)
        except OSError as error:
            self._warn_if_untrusted(error)
            return False
        return True

    def _list(self, folder: str, but: str | None) -> list[str]:
        try:
            names = os.listdir(path_in(self.root, folder)) if self._may_enter(folder) else []
        except OSError:
            return []
        return [f"{folder}/{x}" for x in sorted(names) if x != but and not x.startswith(".")]

    def _read(self, name: str) -> Any:
        value = self._load(name)
        if value is not None:
            self._mark_used(name)
        return value

    def _check_section(self, name: str) -> None:
        """Check the folders down to, say, `entries`, once: what lies in them is checked anyway."""
        section = name.partition("/")[0]
        if section not in self._trusted:
            for path in folders_down_to(self.folder, section):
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
            touch(path_in(self.root, name))
        except OSError:  # a read-only store still serves
            return

    def _write(self, name: str, value: object, quietly: bool = False) -> None:
        from prelit_cache.store.writer import Writer

        self._writer = self._writer or Writer(self.folder, self._warn)
        try:
            self._writer.write(name, value)
        except OSError as error:
            if not quietly:
                self._warn_of(error)

    def _warn_if_untrusted(self, error: OSError) -> None:
        if isinstance(error, UntrustedError):
            self._warn_of(error)

    def _warn_of(self, error: OSError) -> None:
        place = error.filename if isinstance(error, UntrustedError) else self.folder
        where = f" in {place}" if place else ""
        self._warn(
            "folder",
            f"prelit cannot cache compiled code{where}: {error.strerror or error}. "
            "Set PRELIT_CACHE_DIR to a folder of your own.",
        )

    def _warn(self, topic: str, message: str) -> None:
        if topic in self._warned:
            return
        self._warned.add(topic)
        try:
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        except RuntimeWarning as warning:  # even under -W error, the launch goes on
            warnings.showwarning(warning, RuntimeWarning, "prelit", 0)


def with_latest(earlier: dict[str, str], latest: dict[str, str]) -> dict[str, str]:
    """Join them in the order of their age. The oldest items make room."""
    kept = [item for item in earlier.items() if item[0] not in latest]
    return dict([*kept, *latest.items()][-_INDEX_ITEMS:])


def _provenance_name(source: str, compiler: str) -> str:
    return "aliases/" + digest(f"provenance of {source} for {compiler}")


def _index_name(source: str) -> str:
    # A code object's file name may be of a subclass of str, which marshal refuses.
    return "aliases/" + digest(f"index of {source}")


_stores: dict[str | None, Store] = {}


def default_store() -> Store:
    chosen = os.environ.get("PRELIT_CACHE_DIR", "")
    folder = chosen if chosen in _stores else default_folder()  # a known folder is absolute already
    return _stores.get(folder) or _stores.setdefault(folder, Store(folder))
