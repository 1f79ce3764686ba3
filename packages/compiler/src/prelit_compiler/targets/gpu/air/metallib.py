"""Write and read Metal's library files. Apple does not document them; numbers are little-endian.

    file       header functions extension public private modules other-sections
    header     "MTLB" version:u16[3] type:u8 platform:u8 system:u16,u8,u8 file-size:u64
               (offset:u64 size:u64) for each of functions, public, private and modules
    functions  count:u32 group*          its size in the header leaves the count out
    extension  tag* "ENDT"
    public     group*                    one for each function; likewise private
    group      size:u32 tag* "ENDT"
    tag        name:u8[4] size:u16 content
    module     0x0B17C0DE 0:u32 offset:u32 size:u32 -1:u32 bitcode, padded to 16 bytes

A function's tags are NAME, TYPE, HASH (SHA-256 of its module), OFFT (its offsets in public, private
and modules), VERS (of AIR and of the language) and MDSZ (its module's size).
"""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

# The versions that macOS 14 brought. Later systems load them too.
FILE_VERSION, MACOS_VERSION, AIR_VERSION, LANGUAGE_VERSION = (1, 2, 7), (14, 0, 0), (2, 6), (3, 1)

_HEADER, _WRAPPER = struct.Struct("<4s3H2BH2B9Q"), struct.Struct("<5I")
_FOR_MACOS, _MACOS_64_BIT, _EXECUTABLE, _KERNEL, _WRAPPER_MAGIC = 0x8000, 0x81, 0, 2, 0x0B17C0DE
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


def write_metallib(kernels: Mapping[str, bytes]) -> bytes:
    """Make a library from each kernel's name and bitcode."""
    functions = notes = modules = b""
    for name, bitcode in kernels.items():
        module = _WRAPPER.pack(_WRAPPER_MAGIC, 0, _WRAPPER.size, len(bitcode), 2**32 - 1) + bitcode
        module += bytes(-len(module) % 16)
        tags = {
            b"NAME": name.encode() + b"\0",
            b"TYPE": bytes([_KERNEL]),
            b"HASH": sha256(module).digest(),
            b"OFFT": struct.pack("<3Q", len(notes), len(notes), len(modules)),
            b"VERS": struct.pack("<4H", *AIR_VERSION, *LANGUAGE_VERSION),
            b"MDSZ": struct.pack("<Q", len(module)),
        }
        functions, notes, modules = functions + _group(tags), notes + _group({}), modules + module
    # The identifier follows the content, so that the same kernel always gives the same file.
    extension = _tags({b"UUID": sha256(functions).digest()[:16]})
    listed = struct.pack("<I", len(kernels)) + functions + extension
    public = _HEADER.size + len(listed)
    private, code = public + len(notes), public + 2 * len(notes)
    header = _HEADER.pack(
        *(b"MTLB", FILE_VERSION[0] | _FOR_MACOS, *FILE_VERSION[1:], _EXECUTABLE, _MACOS_64_BIT),
        *(*MACOS_VERSION, code + len(modules), _HEADER.size, len(functions)),
        *(public, len(notes), private, len(notes), code, len(modules)),
    )
    return header + listed + notes + notes + modules


def _tags(tags: Mapping[bytes, bytes]) -> bytes:
    return b"".join(name + struct.pack("<H", len(v)) + v for name, v in tags.items()) + _END


def _group(tags: Mapping[bytes, bytes]) -> bytes:
    content = _tags(tags)
    return struct.pack("<I", 4 + len(content)) + content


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
