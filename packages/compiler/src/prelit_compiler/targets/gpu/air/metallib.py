"""Write Metal's library files. Apple does not document them; numbers are little-endian.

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
from collections.abc import Mapping
from hashlib import sha256

# The versions that macOS 14 brought. Later systems load them too.
FILE_VERSION, MACOS_VERSION, AIR_VERSION, LANGUAGE_VERSION = (1, 2, 7), (14, 0, 0), (2, 6), (3, 1)

_HEADER, _WRAPPER = struct.Struct("<4s3H2BH2B9Q"), struct.Struct("<5I")
_FOR_MACOS, _MACOS_64_BIT, _EXECUTABLE, _KERNEL, _WRAPPER_MAGIC = 0x8000, 0x81, 0, 2, 0x0B17C0DE
_END = b"ENDT"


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
