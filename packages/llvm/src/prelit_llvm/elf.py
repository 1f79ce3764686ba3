"""Read a little-endian 64-bit ELF relocatable object."""

from __future__ import annotations

import struct
from typing import NamedTuple

X86_64, AARCH64 = 62, 183

_SYMBOL_TABLE, _RELOCATIONS = 2, 4
_WRITABLE, _ALLOCATED = 1, 2


class Section(NamedTuple):
    data: bytes
    alignment: int
    writable: bool


class Symbol(NamedTuple):
    name: str
    section: int  # 0 if the symbol is undefined
    offset: int
    exported: bool


class Relocation(NamedTuple):
    section: int
    offset: int
    kind: int
    symbol: Symbol
    addend: int


class Object(NamedTuple):
    machine: int
    sections: dict[int, Section]  # by number; only those that a running program needs
    symbols: list[Symbol]
    relocations: list[Relocation]


class _Header(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    target: int
    alignment: int
    entry_size: int


def read_object(data: bytes) -> Object:
    if data[:6] != b"\x7fELF\x02\x01":
        raise ValueError("not a little-endian 64-bit ELF object")
    machine, table, count = struct.unpack_from("<18xH20xQ12xH", data)
    headers = [
        _Header(*struct.unpack_from("<IIQQQQIIQQ", data, table + 64 * number))
        for number in range(count)
    ]
    contents = [data[header.offset : header.offset + header.size] for header in headers]
    sections = {
        number: Section(contents[number], header.alignment or 1, bool(header.flags & _WRITABLE))
        for number, header in enumerate(headers)
        if header.flags & _ALLOCATED and header.size
    }
    symbols = [
        Symbol(_string(contents[header.link], name), section, offset, information >> 4 != 0)
        for header, content in zip(headers, contents, strict=True)
        if header.kind == _SYMBOL_TABLE
        for name, information, section, offset in struct.iter_unpack("<IBxHQ8x", content)
    ]
    relocations = [
        Relocation(header.target, offset, kind, symbols[symbol], addend)
        for header, content in zip(headers, contents, strict=True)
        if header.kind == _RELOCATIONS and header.target in sections
        for offset, kind, symbol, addend in struct.iter_unpack("<QIIq", content)
    ]
    return Object(machine, sections, symbols, relocations)


def _string(table: bytes, start: int) -> str:
    return table[start : table.index(0, start)].decode()
