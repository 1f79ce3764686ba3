"""What `precompile` and the processes that record for it tell each other, through a folder."""

from __future__ import annotations

import marshal
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from prelit_cache.digest import encode
from prelit_cache.images.writer import Entry, replace_file
from prelit_cache.keys import Alias


class PrecompileError(Exception):
    """No image can be made, or no package checked. The message is written for the user."""


class Request(NamedTuple):
    image_version: int
    targets: tuple[str, ...]
    #: The targets whose code may be taken from the image at `path`, if its edges hold.
    reusable: tuple[str, ...] = ()
    path: str = ""
    #: The package's name, and its folder or the file of a single module.
    package: str = ""
    location: str = ""
    #: The most processes that compile at once.
    jobs: int = 1
    #: Whether `prelit check` asks, which wants findings and no image.
    wants_findings: bool = False

    def write(self, folder: str) -> None:
        Path(folder, "job").write_bytes(encode(tuple(self)))

    @classmethod
    def read(cls, folder: str) -> Request:
        return cls(*marshal.loads(Path(folder, "job").read_bytes()))


class Report(NamedTuple):
    """One piece of code for one target."""

    label: str
    target: str
    #: "compiled", "reused", "refused" if the target cannot compile it, or "skipped" if no compile
    #: could be tried.
    status: str
    seconds: float
    entry: Entry | None
    #: The notes that go with it.
    notes: tuple[Entry, ...] = ()
    reason: str = ""
    #: The code of the functions that it calls, which other entries may share.
    objects: tuple[Entry, ...] = ()
    #: Those of the functions that it depends on.
    aliases: tuple[Alias, ...] = ()

    @property
    def size(self) -> int:
        if self.entry is None:
            return 0
        return sum(len(payload) for _, payload in (self.entry, *self.objects))

    def __str__(self) -> str:
        text = f"{self.status:<9}{self.seconds * 1e3:>7.1f} ms{self.size / 1e3:>8.1f} kB"
        text += f"  {self.target:<21} {self.label}"
        return text + (": " + self.reason.replace("\n", "\n    ") if self.reason else "")


class Finding(NamedTuple):
    """What has become known of one of a package's functions or modules."""

    #: "defined", "compiles", "fails" or "not tried".
    status: str
    name: str
    file: str
    #: That of a function's first decorator, and 1 for a module.
    line: int
    #: Such as "jit", "vectorize" or "module". Only a definition needs to have it.
    kind: str = ""
    signature: str = ""
    #: The missing feature, or why it was not tried.
    problem: str = ""
    #: The file and the line at which it fails.
    place: tuple[str, int] = ("", 0)
    #: The whole text of the error.
    error: str = ""


Message = Report | Finding
_MESSAGES: dict[str, Any] = {"Report": Report, "Finding": Finding}


def send(folder: str, *messages: Message) -> None:
    """At once, since a process may end without running its exit handlers."""
    name = f"{time.time_ns():020}-{os.urandom(8).hex()}.record"
    content = encode([(type(each).__name__, *each) for each in messages])
    replace_file(os.path.join(folder, name), content)


def receive(folder: str) -> Iterator[Message]:
    for path in sorted(Path(folder).glob("*.record")):
        for kind, *fields in marshal.loads(path.read_bytes()):
            yield _MESSAGES[kind](*fields)
        path.unlink()
