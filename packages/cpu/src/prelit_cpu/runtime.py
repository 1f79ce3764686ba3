"""The shared launch code and the thread pool: compiled once, stored, and loaded on first need."""

from __future__ import annotations

import _thread
import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from ctypes import c_int, c_int64, c_void_p, py_object
from functools import cache
from importlib import import_module
from typing import Any

from prelit.plan import BYTES_DATA, OBJECT_HEADER, TUPLE_ITEMS
from prelit.specialise import compile_lock, compiler_identity
from prelit_cache.digest import digest
from prelit_cache.events import Event, Phase, record
from prelit_cache.store import default_store
from prelit_compiler.specialisation import WORD
from prelit_cpu import records
from prelit_cpu.host import MAXIMUM_THREADS, default_thread_count, runnable_machines
from prelit_cpu.loader import c_function, load

_FASTCALL = 0x80
#: Python's own monotonic clock is on every platform, under one of two names.
CLOCK = "PyTime_MonotonicRaw" if sys.version_info >= (3, 13) else "_PyTime_GetMonotonicClock"


def _shared_code(name: str, exports: Sequence[str]) -> dict[str, int]:
    machine = runnable_machines()[-1]
    event = Event("runtime_loaded", name, target=f"cpu:{machine}")
    with Phase("load", event):
        layout = OBJECT_HEADER, TUPLE_ITEMS, BYTES_DATA, CLOCK
        key = digest((compiler_identity("prelit_cpu"), name, machine, layout))
        code = next(default_store().variants(key), None)
        if code is None:
            event.kind, event.reason = "runtime_compiled", "it is not in the store"
            with Phase("import"):
                from prelit.compiling import store_code

                builder = import_module(f"prelit_cpu.{name}_code")
            code = import_module("prelit_cpu.words").compile_module(builder.build, machine)
            with Phase("store"):
                store_code("prelit_cpu", key, "code", code)
        addresses = load(code, exports)
    record(event)
    return addresses


def _forever(words: int) -> Any:
    """Zeroed memory that outlives the interpreter, for threads that do."""
    address = c_function("PyMem_RawCalloc", c_void_p, c_int64, c_int64)(words, WORD)
    return (c_int64 * words).from_address(address)


@cache
def launcher() -> Callable[..., Any]:
    """The native function that every launch calls, as a built-in function."""
    definition = _forever(5)  # a PyMethodDef, followed by its name
    definition[4] = int.from_bytes(b"launch", "little")
    entry = _shared_code("launch", ["launch"])["launch"]
    definition[:3] = ctypes.addressof(definition) + 4 * WORD, entry, _FASTCALL
    make = c_function("PyCFunction_NewEx", py_object, c_void_p, c_void_p, c_void_p)
    function: Callable[..., Any] = make(ctypes.addressof(definition), None, None)
    return function


class Pool:
    def __init__(self) -> None:
        self.words = _forever(records.POOL_WORDS)
        self.words[records.POOL_THREADS] = default_thread_count()
        self.address = ctypes.addressof(self.words)
        self._code: dict[str, int] = {}
        self._reset()
        threading = sys.modules.get("threading")  # without it there is most likely one thread
        if threading is not None:
            self.words[records.POOL_MAIN_THREAD] = threading.main_thread().ident
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self.words[records.POOL_STARTED] = 1
        self.words[records.POOL_MAIN_THREAD] = _thread.get_ident()
        for word in range(records.POOL_SHARE, records.POOL_WORDS):
            self.words[word] = 0

    def start(self) -> None:
        """Start the threads that are missing. The first launch that proves long calls this."""
        words = self.words
        with compile_lock():
            self._code = self._code or _shared_code("pool", ["share", "finish", "serve"])
            if not words[records.POOL_SHARE]:
                helpers = _forever(MAXIMUM_THREADS * records.HELPER_WORDS)
                words[records.POOL_HELPERS] = ctypes.addressof(helpers)
                words[records.POOL_DONE] = _held_lock()
                words[records.POOL_FINISH] = self._code["finish"]
                words[records.POOL_SHARE] = self._code["share"]
            start_thread = c_function("PyThread_start_new_thread", c_int64, c_void_p, c_void_p)
            while (number := words[records.POOL_STARTED]) < words[records.POOL_THREADS]:
                address = words[records.POOL_HELPERS] + number * records.HELPER_WORDS * WORD
                helper = (c_int64 * records.HELPER_WORDS).from_address(address)
                helper[records.HELPER_POOL], helper[records.HELPER_LOCK] = (
                    self.address,
                    _held_lock(),
                )
                if start_thread(self._code["serve"], address) == -1:
                    words[records.POOL_THREADS] = number  # the system allows no more
                else:
                    words[records.POOL_STARTED] = number + 1


def _held_lock() -> int:
    lock: int = c_function("PyThread_allocate_lock", c_void_p)()
    c_function("PyThread_acquire_lock", c_int, c_void_p, c_int)(lock, 1)
    return lock


pool = cache(Pool)
