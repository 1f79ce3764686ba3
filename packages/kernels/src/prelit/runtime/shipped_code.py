"""The files in which prelit ships the shared code for Linux.

There is one for each piece and architecture, and `ci/shared_code.py` writes them:

    file    = checksum:16 payload
    payload = (linked code, digest of its LLVM text, llvmlite's version), in marshal's format 2

The checksum is BLAKE2b of the code's key and the payload, so another launcher refuses the file.
"""

from __future__ import annotations

from prelit.runtime.loader import shared_key
from prelit.runtime.native.build import NAMES, compile_text, llvm_text, plain_data
from prelit_cache.digest import digest, encode, seal
from prelit_llvm.machine import VERSION

#: The name and the machine of each file.
SHIPPED = [(name, machine) for name in NAMES for machine in ("x86-64", "aarch64")]


def shipped_content(name: str, machine: str) -> bytes:
    text = llvm_text(name)
    payload = plain_data(compile_text(text, machine, to_ship=True)), digest(text), VERSION
    return seal(bytes.fromhex(shared_key(name, machine, "linux")), encode(payload))
