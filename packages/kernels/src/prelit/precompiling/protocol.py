"""What `precompile` and the processes that record for it tell each other, through a folder."""

from __future__ import annotations

import marshal
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from prelit_cache.digest import encode
from prelit_cache.images.writer import Entry, replace_file


class PrecompileError(Exception):
    """No image can be made. The message is written for the user."""


class Request(NamedTuple):
    image_version: int
    targets: tuple[str, ...]
    #: The targets whose code may be taken from the image at `path`, if its edges hold.
    reusable: tuple[str, ...]
    path: str

    def write(self, folder: str) -> None:
        Path(folder, "job").write_bytes(encode(tuple(self)))

    @classmethod
    def read(cls, folder: str) -> Request:
        return cls(*marshal.loads(Path(folder, "job").read_bytes()))


class Report(NamedTuple):
    """One piece of code for one target."""

    label: str
    target: str
    #: "compiled", "reused", or "refused" if the target cannot compile it.
    status: str
    seconds: float
    entry: Entry | None
    #: The aliases and notes that go with it.
    extra_entries: tuple[Entry, ...] = ()
    reason: str = ""
    #: The code of the functions that it calls, which other entries may share.
    objects: tuple[Entry, ...] = ()

    def send(self, folder: str) -> None:
        """At once, since a process may end without running its exit handlers."""
        name = f"{time.time_ns():020}-{os.urandom(8).hex()}.record"
        replace_file(os.path.join(folder, name), encode(tuple(self)))

    @property
    def size(self) -> int:
        if self.entry is None:
            return 0
        return sum(len(payload) for _, payload in (self.entry, *self.objects))

    def __str__(self) -> str:
        text = f"{self.status:<9}{self.seconds * 1e3:>7.1f} ms{self.size / 1e3:>8.1f} kB"
        text += f"  {self.target:<14} {self.label}"
        return text + (": " + self.reason.replace("\n", "\n    ") if self.reason else "")


def take_reports(folder: str) -> Iterator[Report]:
    for path in sorted(Path(folder).glob("*.record")):
        yield Report(*marshal.loads(path.read_bytes()))
        path.unlink()
