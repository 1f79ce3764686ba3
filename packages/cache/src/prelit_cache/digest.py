"""Digests of plain data and of code objects, which need no source."""

from __future__ import annotations

import marshal
import opcode
import sys
from _blake2 import blake2b  # hashlib loads OpenSSL, which costs 4 ms and 3.6 MB
from types import CodeType
from typing import Any

DIGEST_SIZE = 16

_NESTED_FLAG = 0x10
# An instruction is two bytes: the operation and its argument.
_FIRST_CONSTANT_READS = {int.from_bytes((each, 0), sys.byteorder) for each in opcode.hasconst}
_INTERPRETER = (sys.implementation.cache_tag, sys.hexversion, sys.flags.optimize)


def encode(data: Any) -> bytes:
    """Serialise nested tuples of strings, bytes and numbers, equal values to equal bytes."""
    # Later versions of the format record which objects are shared or interned.
    return marshal.dumps(data, 2)


def encode_compactly(data: Any) -> bytes:
    """Like `encode`, but write each repeated string or tuple once, for a reader to make it once.

    Marshal's format 4 shows what is shared and interned, so here all that is equal is both.
    """
    shared: dict[bytes, object] = {}

    def share(part: Any) -> Any:
        if type(part) is str:
            part = sys.intern(part)
        elif type(part) in (tuple, list):
            part = type(part)(map(share, part))
        # By its bytes, since 1 == True. A list is shared with nothing, as it can change.
        return part if type(part) is list else shared.setdefault(encode(part), part)

    return marshal.dumps(share(data), 4)


def checksum(data: bytes) -> bytes:
    return blake2b(data, digest_size=DIGEST_SIZE).digest()


def seal(name: bytes, payload: bytes) -> bytes:
    """Put a checksum before encoded data, which ties it to the name that it is kept under."""
    return checksum(name + payload) + payload


def unseal(name: bytes, sealed: bytes) -> Any:
    """Return the data, or None if it is damaged or was sealed under another name."""
    payload = sealed[DIGEST_SIZE:]
    return marshal.loads(payload) if sealed[:DIGEST_SIZE] == checksum(name + payload) else None


def digest(data: Any) -> str:
    return checksum(encode(data)).hex()


def code_digest(code: CodeType) -> str:
    """Name what a code object does on this interpreter, whatever its file, lines and docstring."""
    return digest((_INTERPRETER, _behaviour(code)))


def _behaviour(code: CodeType) -> tuple[object, ...]:
    constants = list(code.co_consts)
    if constants and type(constants[0]) is str and not _reads_first_constant(code.co_code):
        constants[0] = None
    return (
        code.co_name,
        code.co_code,
        code.co_exceptiontable,
        tuple(map(_constant, constants)),
        (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars),
        (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount),
        code.co_flags & ~_NESTED_FLAG,
    )


def _reads_first_constant(bytecode: bytes) -> bool:
    return not _FIRST_CONSTANT_READS.isdisjoint(memoryview(bytecode).cast("H"))


def _constant(value: object) -> object:
    if isinstance(value, CodeType):
        return ["code", _behaviour(value)]
    if isinstance(value, frozenset):  # its order follows the hash seed
        return ["set", sorted(encode(_constant(item)) for item in value)]
    if isinstance(value, slice):
        return ["slice", repr(value)]
    if isinstance(value, tuple):
        return tuple(map(_constant, value))
    return value
