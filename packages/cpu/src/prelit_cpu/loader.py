"""Load stored code without LLVM: copy the image, fill its slots, and make it executable.

Pages are never writable and executable at once. They are never unmapped either, as a pool thread
may be in them.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from ctypes import c_int, c_long, c_size_t, c_void_p
from functools import cache
from typing import Any

from prelit.backends import BackendUnavailable
from prelit_compiler.specialisation import WORD

# Linux's values on both architectures.
_READ, _WRITE, _EXECUTE = 1, 2, 4
_PRIVATE_ANONYMOUS = 0x22
_FAILED = c_void_p(-1).value


@cache
def c_function(name: str, result: Any, *parameters: Any) -> Any:
    """A function of this process, called with the GIL held."""
    # Indexing makes an object of our own; ctypes.pythonapi's attributes are shared by all.
    function = ctypes.pythonapi[name]
    function.restype, function.argtypes = result, parameters
    return function


@cache
def _symbol(name: str) -> bytes:
    try:
        return bytes(ctypes.pythonapi[name])
    except AttributeError:
        return bytes(ctypes.CDLL("libm.so.6")[name])


def load(code: tuple[Any, ...], names: Iterable[str]) -> dict[str, int]:
    """Return the addresses of the exports `names` of what the native target generated."""
    if len(code) == 1:
        from prelit_llvm.jit import load_object

        return load_object(code[0], names)
    image, slots, exports = code
    linked = bytearray(image)
    for name, offset in slots:
        linked[offset : offset + WORD] = _symbol(name)
    allocate = c_function("mmap", c_void_p, c_void_p, c_size_t, c_int, c_int, c_int, c_long)
    protect = c_function("mprotect", c_int, c_void_p, c_size_t, c_int)
    start = allocate(None, len(image), _READ | _WRITE, _PRIVATE_ANONYMOUS, -1, 0)
    if start == _FAILED:
        raise MemoryError("no memory is left for a kernel's code")
    ctypes.memmove(start, bytes(linked), len(image))
    if protect(start, len(image), _READ | _EXECUTE):
        raise BackendUnavailable("the system does not let this process make memory executable")
    offsets = dict(exports)
    return {name: start + offsets[name] for name in names}
