"""Load stored code without LLVM: copy the image, fill its slots, and make it executable.

Pages are never writable and executable at once. They are never unmapped either, as a pool thread
may be in them.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable
from ctypes import c_int, c_long, c_size_t, c_void_p
from functools import cache
from typing import Any

from prelit.backends import BackendUnavailable

# Linux's values on both architectures.
_READ, _WRITE, _EXECUTE = 1, 2, 4
_PRIVATE_ANONYMOUS = 0x22
_FAILED = c_void_p(-1).value


@cache
def _process() -> ctypes.CDLL:
    library = ctypes.CDLL(None, use_errno=True)
    library.mmap.restype = c_void_p
    library.mmap.argtypes = c_void_p, c_size_t, c_int, c_int, c_int, c_long
    library.mprotect.argtypes = c_void_p, c_size_t, c_int
    return library


@cache
def _symbol(name: str) -> bytes:
    function = getattr(_process(), name, None) or getattr(ctypes.CDLL("libm.so.6"), name)
    return bytes(ctypes.cast(function, c_void_p))


def load(code: tuple[Any, ...], names: Iterable[str]) -> dict[str, int]:
    """Return the addresses of the exports `names` of what the native target generated."""
    if len(code) == 1:
        from prelit_llvm.jit import load_object

        return load_object(code[0], names)
    image, slots, exports = code
    start = _process().mmap(None, len(image), _READ | _WRITE, _PRIVATE_ANONYMOUS, -1, 0)
    if start != _FAILED:
        ctypes.memmove(start, image, len(image))
        for name, offset in slots:
            ctypes.memmove(start + offset, _symbol(name), len(_symbol(name)))
    if start == _FAILED or _process().mprotect(start, len(image), _READ | _EXECUTE):
        cause = os.strerror(ctypes.get_errno())
        raise BackendUnavailable(f"this process cannot get executable memory: {cause}")
    offsets = dict(exports)
    return {name: start + offsets[name] for name in names}
