"""Let `os.fork` wait until no other thread is inside prelit's imports, its compiler or LLVM.

A child has only the thread that forked. A lock that any other thread held stays held there for
ever, and what that thread was building stays half built. The first fork imports this module.
"""

from __future__ import annotations

import importlib
import sys
import threading
import time
from contextlib import ExitStack

from prelit.runtime.loader import compile_lock

#: After this long the fork goes ahead, since the other thread may itself be waiting for this one.
_PATIENCE_SECONDS = 30
_POLL_SECONDS = 0.001

#: By forking thread, the locks that it holds across its fork. A child's thread keeps its number.
_held: dict[int, ExitStack] = {}


def before_fork() -> None:
    held = _held[threading.get_ident()] = ExitStack()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    if (lock := compile_lock()).acquire(timeout=_PATIENCE_SECONDS):
        held.callback(lock.release)
    while _is_another_thread_importing() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    # LLVM is also entered without the compile lock: to free a module, to show code, and by Numba.
    if llvm_lock := getattr(sys.modules.get("prelit_llvm.machine"), "LOCK", None):
        held.enter_context(llvm_lock)


def after_fork() -> None:
    if held := _held.pop(threading.get_ident(), None):
        held.close()


def _is_another_thread_importing() -> bool:
    """prelit imports most of itself on first use. Only importlib's own locks show who is at it."""
    locks = importlib._bootstrap._module_locks.copy()  # type: ignore[attr-defined]
    owners = {
        getattr(reference(), "owner", None)
        for name, reference in locks.items()
        if name.startswith(("prelit.", "prelit_", "llvmlite"))
    }
    return bool(owners - {None, threading.get_ident()})
