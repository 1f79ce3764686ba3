"""Read a package image: a store in one read-only file, which a package ships.

    file    = "prelit-image" version:u16le rows:u32le checksum:16 index entry*
    index   = (name:16 offset:u64le size:u32le)*        one row for each entry
    entry   = checksum:16 payload
    payload = plain data in marshal's format 2

The first checksum is BLAKE2b of the index, and an entry's is of its name and its payload. So an
entry vouches for itself, and damage costs only the entries that it touches. A name may repeat.
"""

from __future__ import annotations

import io
import os
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from prelit_cache.digest import DIGEST_SIZE, checksum, digest, unseal
from prelit_cache.events import Event, record

#: Stands in for the compiler's identity, so that images outlive upgrades. Raise it when a payload,
#: the launch ABI or the meaning of a kernel changes, or a miscompile is fixed: that retires every
#: image. Then run `ci/renew_formats.py`.
IMAGE_VERSION = 3
MAGIC = b"prelit-image"
HEADER = struct.Struct(f"<{len(MAGIC)}sHI{DIGEST_SIZE}s")
ROW = struct.Struct(f"<{DIGEST_SIZE}sQI")
#: The name of the one entry that has the aliases, which a launch may need by the hundred.
ALIASES = digest("aliases")


class Image:
    """`content` is given for an image that is no file of its own, as in a zip archive."""

    def __init__(self, package: str, path: str, content: bytes | None = None) -> None:
        self.package = package
        self.path = path
        #: Why some or all of it is not used, once that has come to light.
        self.problem = ""
        self._content = content
        self._read_index()

    def _read_index(self) -> None:
        self._index = b""
        self._unchecked: bytes | None = None
        self._aliases: dict[str, str] | None = None
        self._header = header = self._bytes(0, HEADER.size)
        if len(header) < HEADER.size or not header.startswith(MAGIC):
            self._report("is damaged")
            return
        _, version, rows, expected = HEADER.unpack(header)
        if version != IMAGE_VERSION:
            self._report(f"has image version {version}, and this prelit reads {IMAGE_VERSION}")
            return
        self._index, self._unchecked = self._bytes(HEADER.size, rows * ROW.size), expected

    def read(self, name: str) -> Iterator[Any]:
        """Yield each intact entry of this name, which is a digest."""
        wanted, position = bytes.fromhex(name), -1
        header, index = self._header, self._index
        # A linear search is fast enough, and unlike a binary one it survives a damaged row.
        while (position := index.find(wanted, position + 1)) >= 0:
            if position % ROW.size or position + ROW.size > len(index):
                continue
            _, offset, size = ROW.unpack_from(index, position)
            entry, present_header = self._pieces([(offset, size), (0, HEADER.size)])
            if present_header != header:  # upgraded under this process
                self._read_index()
                yield from self.read(name)
                return
            if (value := unseal(wanted, entry)) is not None:
                yield value
            else:
                self._report("is damaged")

    def aliases(self) -> dict[str, str]:
        """The fingerprints of all its functions, by the digests of their code. It is read once."""
        if (aliases := self._aliases) is None:
            aliases = self._aliases = next(self.read(ALIASES), {})
        return aliases

    def lists(self, name: str) -> bool:
        """Whether the index has this name. The entry may yet be damaged, or out of date."""
        return bytes.fromhex(name) in self._index

    def read_many(self, names: Iterable[str]) -> dict[str, Any]:
        """Return an intact entry for each name that has one, with one pass over the index."""
        wanted, found = set(map(bytes.fromhex, names)), {}
        index = self._index[: len(self._index) // ROW.size * ROW.size]
        rows = [row for row in ROW.iter_unpack(index) if row[0] in wanted]
        header, *entries = self._pieces([(0, HEADER.size), *(row[1:] for row in rows)])
        if header != self._header:  # upgraded under this process
            self._read_index()
            return self.read_many([name.hex() for name in wanted])
        for (name, _, _), entry in zip(rows, entries, strict=True):
            if (value := unseal(name, entry)) is not None:
                found[name.hex()] = value
            else:
                self._report("is damaged")
        return found

    def names(self) -> list[str]:
        self.check_index()
        starts = range(0, len(self._index) - ROW.size + 1, ROW.size)
        return sorted({self._index[start : start + DIGEST_SIZE].hex() for start in starts})

    def check_index(self) -> None:
        """After a miss, find out whether damage may have caused it. A hit never pays for this."""
        expected, self._unchecked = self._unchecked, None
        if expected is not None and expected != checksum(self._index):
            self._report("is damaged")

    def _bytes(self, offset: int, size: int) -> bytes:
        (piece,) = self._pieces([(offset, size)])
        return piece

    def _pieces(self, places: Sequence[tuple[int, int]]) -> list[bytes]:
        """Read so many bytes at each offset."""
        try:
            with self._open() as file:
                end, pieces = file.seek(0, os.SEEK_END), []  # a damaged number may be huge
                for offset, size in places:
                    start = file.seek(min(offset, end))
                    pieces.append(file.read(min(size, end - start)))
                return pieces
        except OSError as error:
            self._report(f"cannot be read ({error.strerror})")
            return [b""] * len(places)

    def _open(self) -> BinaryIO:
        return open(self.path, "rb", 0) if self._content is None else io.BytesIO(self._content)

    def _report(self, problem: str) -> None:
        if not self.problem:
            self.problem = f"the package image of {self.package} {problem}"
            record(Event("skipped", self.path, reason=self.problem))
