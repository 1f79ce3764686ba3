"""Read Metal's library files, whose grammar is at the head of the compiler's `metallib`."""

import struct
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple

_HEADER, _WRAPPER = struct.Struct("<4s3H2BH2B9Q"), struct.Struct("<5I")
_FOR_MACOS, _WRAPPER_MAGIC = 0x8000, 0x0B17C0DE
_END = b"ENDT"


class MetallibError(ValueError):
    def __init__(self, problem: str) -> None:
        super().__init__(f"this is not a sound metallib: {problem}")


class Entry(NamedTuple):
    name: str
    bitcode: bytes
    tags: dict[bytes, bytes]


class Library(NamedTuple):
    file_version: tuple[int, ...]
    macos_version: tuple[int, ...]
    extension: dict[bytes, bytes]
    functions: list[Entry]


class _Cursor:
    def __init__(self, data: bytes, what: str, position: int = 0) -> None:
        self._data, self._what, self.position = data, what, position

    def take(self, size: int) -> bytes:
        self.position += size
        if self.position > len(self._data):
            raise MetallibError(f"{self._what} is cut short")
        return self._data[self.position - size : self.position]

    def numbers(self, layout: str) -> Sequence[Any]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def tags(self) -> dict[bytes, bytes]:
        tags = {}
        while (name := self.take(4)) != _END:
            tags[name] = self.take(*self.numbers("<H"))
        return tags

    def group(self) -> dict[bytes, bytes]:
        start, (size,), tags = self.position, self.numbers("<I"), self.tags()
        if size != self.position - start:
            raise MetallibError(f"a group in {self._what} has the wrong size")
        return tags


def read_metallib(data: bytes) -> Library:
    """Read the functions of a library, ours or Apple's. Raises MetallibError if it is damaged."""
    if data[:4] != b"MTLB":
        raise MetallibError("it does not start with MTLB")
    _, major, *fields = _Cursor(data, "the header").numbers(_HEADER.format)
    size, start, listed_size, *places = fields[7:]
    if size != len(data):
        raise MetallibError(f"it has {len(data)} bytes, but its header says {size}")
    public, private, modules = (
        _Cursor(data, "the file", offset).take(size)
        for offset, size in zip(places[::2], places[1::2], strict=True)
    )
    listed = _Cursor(data[: places[0]], "the list of functions", start)
    groups = [listed.group() for _ in range(*listed.numbers("<I"))]
    if not start + listed_size <= listed.position <= start + listed_size + 4:
        raise MetallibError("the list of functions has the wrong size")
    extension = listed.tags() if listed.position < places[0] else {}
    functions = [_entry(tags, public, private, modules) for tags in groups]
    return Library((major & ~_FOR_MACOS, *fields[:2]), tuple(fields[4:7]), extension, functions)


def _entry(tags: dict[bytes, bytes], public: bytes, private: bytes, modules: bytes) -> Entry:
    for tag in (b"NAME", b"TYPE", b"HASH", b"OFFT", b"VERS", b"MDSZ"):
        if tag not in tags:
            raise MetallibError(f"a function has no {tag.decode()} tag")
    name = tags[b"NAME"].removesuffix(b"\0").decode(errors="replace")
    offsets = _Cursor(tags[b"OFFT"], "an OFFT tag").numbers("<3Q")
    _Cursor(public, "the public metadata", offsets[0]).group()
    _Cursor(private, "the private metadata", offsets[1]).group()
    (size,) = _Cursor(tags[b"MDSZ"], "an MDSZ tag").numbers("<Q")
    module = _Cursor(modules, "the list of modules", offsets[2]).take(size)
    if sha256(module).digest() != tags[b"HASH"]:
        raise MetallibError(f"the code of {name!r} does not match its hash")
    magic, _, offset, size, _ = _Cursor(module, "a module").numbers(_WRAPPER.format)
    bitcode = _Cursor(module, "a module", offset).take(size) if magic == _WRAPPER_MAGIC else module
    return Entry(name, bitcode, tags)
