"""Load stored code without LLVM: copy it, fill its slots, and make it executable.

Pages are never writable and executable at once. They are never unmapped either, as a pool thread
may be in them.
"""

from __future__ import annotations

import ctypes
import os
import sys
from _thread import RLock
from collections.abc import Iterable, Mapping, Sequence
from ctypes import c_int, c_int64, c_long, c_size_t, c_void_p
from functools import cache
from typing import Any

from prelit.backends import BackendUnavailable
from prelit.runtime.structs import BYTES_DATA, LAUNCHER_VERSION, OBJECT_HEADER
from prelit_abi import WORD
from prelit_abi.artefact import Binary
from prelit_cache.digest import digest, unseal
from prelit_cache.events import Event, Phase, record

# Linux's values on both architectures.
_READ, _WRITE, _EXECUTE = 1, 2, 4
_PRIVATE_ANONYMOUS, _POPULATE = 0x22, 0x8000
_CACHE_LINE, _ARM_PAGE = 64, 4096
_LARGEST_BATCH = 1 << 17
_FAILED = c_void_p(-1).value

_MACHINES = {"x86_64": "x86-64", "aarch64": "aarch64", "arm64": "aarch64"}


_lock = RLock()


def compile_lock() -> RLock:
    """Held to compile or load, so that threads which need the same code make it once."""
    return _lock


def _renew_lock() -> None:
    """A thread that held the lock during a fork does not exist in the child."""
    global _lock
    _lock = RLock()


os.register_at_fork(after_in_child=_renew_lock)


def host_machine() -> str:
    """The least machine of this architecture, which shared code is compiled for."""
    architecture = os.uname().machine
    if architecture not in _MACHINES:
        raise BackendUnavailable(f"kernels launch on x86-64 and AArch64, not on {architecture}")
    if OBJECT_HEADER != 2 * WORD or sys.implementation.name != "cpython":
        raise BackendUnavailable(
            "kernels launch on the standard 64-bit build of CPython; this Python, perhaps a "
            "free-threaded one, lays its objects out differently. Only the interpreter runs here"
        )
    return _MACHINES[architecture]


def shared_key(name: str, machine: str, system: str = sys.platform) -> str:
    """The key of *shared code*, "launch" or "pool". It is the same on CPython 3.11 to 3.15."""
    return digest((LAUNCHER_VERSION, name, machine, system, BYTES_DATA))


def shipped_path(name: str, machine: str) -> str:
    """Where shared code lies ready for Linux."""
    return f"{os.path.dirname(__file__)}/{name}-{machine}.bin"


def read_shipped(name: str, machine: str, system: str = sys.platform) -> Any:
    """Return the file's payload, or None if it is missing, damaged or not for this launcher."""
    try:
        # The loader also reads from a zip archive.
        content = __spec__.loader.get_data(shipped_path(name, machine))  # type: ignore[union-attr]
    except (AttributeError, OSError):
        return None
    return unseal(bytes.fromhex(shared_key(name, machine, system)), content)


def shared_code(name: str, machine: str, event: Event) -> Binary:
    """Find shared code for any architecture, or else compile it, and tell `event` so."""
    if shipped := read_shipped(name, machine):
        linked, _, _ = shipped
        return Binary(*linked)
    from prelit.runtime.native.build import stored_or_compiled

    return stored_or_compiled(name, machine, shared_key(name, machine), event)


def load_shared(
    name: str, machine: str, exports: Iterable[str], symbols: Mapping[str, int] | None = None
) -> dict[str, int]:
    """Return the addresses of shared code's `exports`."""
    event = Event("runtime_loaded", name, target=f"cpu:{machine}")
    with Phase("load", event):
        addresses = load(shared_code(name, machine, event), exports, symbols)
    record(event)
    return addresses


def allocate_forever(words: int) -> Any:
    """Zeroed memory that outlives the interpreter, for threads that do."""
    address = c_function("PyMem_RawCalloc", c_void_p, c_int64, c_int64)(words, WORD)
    return (c_int64 * words).from_address(address)


@cache
def c_function(name: str, result: Any, *parameters: Any) -> Any:
    """A function of this process, called with the GIL held."""
    # Indexing makes an object of our own; ctypes.pythonapi's attributes are shared by all.
    function = ctypes.pythonapi[name]
    function.restype, function.argtypes = result, parameters
    return function


@cache
def python_function(name: str) -> int:
    return int.from_bytes(ctypes.pythonapi[name], "little")


@cache
def _symbol(name: str) -> bytes:
    try:
        return bytes(ctypes.pythonapi[name])
    except AttributeError:
        binding = sys.modules.get("llvmlite.binding")  # where an intrinsic's author may name one
        if address := binding and binding.address_of_symbol(name):
            return int(address).to_bytes(WORD, "little")
        return bytes(ctypes.CDLL("libm.so.6")[name])


class _FreePages:
    """Writable pages, mapped in growing batches. Loads hold the compile lock."""

    def __init__(self) -> None:
        self._start = self._end = self._taken = 0

    def take(self, size: int) -> int:
        size += -size % os.sysconf("SC_PAGE_SIZE")
        if self._start + size > self._end:
            batch = max(size, min(self._taken, _LARGEST_BATCH))
            allocate = c_function("mmap", c_void_p, c_void_p, c_size_t, c_int, c_int, c_int, c_long)
            start = allocate(None, batch, _READ | _WRITE, _PRIVATE_ANONYMOUS | _POPULATE, -1, 0)
            if start == _FAILED:
                raise MemoryError("no memory is left for a kernel's code")
            self._start, self._end = start, start + batch
        self._start += size
        self._taken += size
        return self._start - size


_free_pages = _FreePages()


def load(
    binary: Binary, names: Iterable[str], symbols: Mapping[str, int] | None = None
) -> dict[str, int]:
    """Return the addresses of the exports `names` of code for this CPU.

    What the code refers to is one of `symbols`, or else a symbol of the process.
    """
    symbols = symbols or {}
    if binary.exports is None:
        from prelit_llvm.jit import load_object

        return load_object(binary.content, names, symbols)
    start, offsets = _place(_filled(binary, symbols)), dict(binary.exports)
    return {name: start + offsets[name] for name in names}


def load_all(pieces: Sequence[tuple[Binary, str, Mapping[str, int]]]) -> list[int]:
    """Load code into one mapping. Each piece names an export, and has some symbols of its own."""
    # AArch64's code finds its data by the page.
    alignment = _ARM_PAGE if host_machine() == "aarch64" else _CACHE_LINE
    code, offsets = bytearray(), []
    for binary, name, symbols in pieces:
        if binary.exports is None:
            from prelit_llvm.jit import load_object

            offsets.append(load_object(binary.content, [name], symbols)[name])
            continue
        code += bytes(-len(code) % alignment)
        offsets.append(len(code) + dict(binary.exports)[name])
        code += _filled(binary, symbols)
    start = _place(code) if code else 0
    return [start + offset for offset in offsets]


def _filled(binary: Binary, symbols: Mapping[str, int]) -> bytearray:
    linked = bytearray(binary.content)
    for name, offset in binary.slots or ():
        address = symbols[name].to_bytes(WORD, "little") if name in symbols else _symbol(name)
        linked[offset : offset + WORD] = address
    return linked


def _place(code: bytearray) -> int:
    start, size = _free_pages.take(len(code)), len(code)
    ctypes.memmove(start, bytes(code), size)
    if c_function("mprotect", c_int, c_void_p, c_size_t, c_int)(start, size, _READ | _EXECUTE):
        raise BackendUnavailable("the system does not let this process make memory executable")
    return start
