"""The CPU back-end."""

from __future__ import annotations

import _thread
import ctypes
import os
import sys
from collections.abc import Sequence
from ctypes import c_int, c_int64, c_void_p
from functools import cache
from typing import TYPE_CHECKING, Any

import prelit
from prelit.backends import Backend, BackendUnavailable
from prelit.call import Call
from prelit.launcher import Runner, message_reader, plan_and_run, records
from prelit.launcher.loader import (
    c_function,
    forever,
    host_machine,
    load,
    load_shared,
    python_function,
)
from prelit.specialise import Specialiser, compile_lock
from prelit_abi.artefact import WORD, Specialisation
from prelit_cache.edges import Trail
from prelit_cpu.host import (
    MAXIMUM_THREADS,
    checked_thread_count,
    default_thread_count,
    runnable_machines,
)

if TYPE_CHECKING:
    from prelit_compiler.targets.interface import Target

#: Python's own monotonic clock is on every platform, under one of two names.
_CLOCK = "PyTime_MonotonicRaw" if sys.version_info >= (3, 13) else "_PyTime_GetMonotonicClock"


class _NativeSpecialiser(Specialiser):
    loads_images = sys.platform == "linux"

    def __init__(self, machine: str, runnable: Sequence[str] = ()) -> None:
        super().__init__("cpu", "prelit_cpu", f"cpu:{machine}", [f"cpu:{x}" for x in runnable])
        self._machine = machine

    def make_target(self) -> Target:
        from prelit_compiler.targets.cpu.target import CPUTarget

        return CPUTarget(self._machine)

    def make_image_target(self) -> Target:
        from prelit_compiler.targets.cpu.target import CPUTarget

        return CPUTarget(self._machine, portable=True)

    def load(self, code: Any) -> int:
        return load(code, ["kernel"])["kernel"]


class CPUBackend(Backend):
    """Runs code for the best machine that the host supports, or for a lesser `machine`."""

    name = "cpu"
    owns_numpy_arrays = True

    def __init__(self, machine: str | None = None) -> None:
        machines = runnable_machines()
        if machine is not None and machine not in machines:
            raise BackendUnavailable(f"this CPU runs {', '.join(machines)}, not {machine!r}")
        machine = machine or machines[0]
        self._specialiser = _NativeSpecialiser(machine, machines[machines.index(machine) :])
        with compile_lock():
            self._pool = _pool()

    @property
    def num_threads(self) -> int:
        """The most threads that one launch uses, the calling thread included."""
        self._pool.heed_limits()
        return int(self._pool.words[records.POOL_THREADS])

    @num_threads.setter
    def num_threads(self, count: int) -> None:
        self._pool.words[records.POOL_THREADS] = checked_thread_count(count, "num_threads")
        self._pool.is_count_chosen = True

    def devices(self) -> list[str]:
        return [self._specialiser.target]

    @classmethod
    def specialiser(cls, variant: str | None) -> Specialiser:
        return _NativeSpecialiser(variant or runnable_machines()[0])

    def launch(self, call: Call) -> Any:
        return plan_and_run(call, self, self._specialiser, self._runner)

    def _runner(self, specialisation: Specialisation, entry: int, trail: Trail) -> Runner:
        read_message = message_reader(specialisation, trail)

        def callback(number: int, address: int) -> Any:
            """Entering it runs any signal handlers, which is all that CHECK_SIGNALS asks."""
            if number == records.START_POOL:
                self._pool.start()
            return read_message(number, address) if number >= 0 else None

        return Runner(
            callback,
            entry=entry,
            pool=self._pool.address,
            least_automatic=specialisation.least_group,
            tile_width=specialisation.tile_width,
            wanted_groups=specialisation.wanted_groups,
            spread_width=specialisation.spread_width,
        )


class _Pool:
    """The Python side of the thread pool, which starts when a launch first proves long."""

    def __init__(self) -> None:
        self.words = forever(records.POOL_WORDS)
        self.words[records.POOL_THREADS] = default_thread_count(with_quotas=False)
        self.is_count_chosen = False
        self.words[records.POOL_CLOCK] = python_function(_CLOCK)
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

    def heed_limits(self) -> None:
        """This late, as quotas are slow to read and a worker may be pinned after its fork."""
        if not self.is_count_chosen:
            count = min(self.words[records.POOL_THREADS], default_thread_count())
            self.words[records.POOL_THREADS] = count

    def start(self) -> None:
        """Start the threads that are missing. The first launch that proves long calls this."""
        words = self.words
        with compile_lock():
            self.heed_limits()
            try:
                self._code = self._code or load_shared(
                    "pool", host_machine(), ["share", "finish", "serve"]
                )
            except prelit.CompileError:
                return self._do_without()
            if not words[records.POOL_SHARE]:
                helpers = forever(MAXIMUM_THREADS * records.HELPER_WORDS)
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

    def _do_without(self) -> None:
        """The pool's code must not be compiled now: use the calling thread until it may be."""
        from prelit.refusing import when_allowed

        wanted, self.words[records.POOL_THREADS] = self.words[records.POOL_THREADS], 1

        def restore() -> None:
            self.words[records.POOL_THREADS] = max(wanted, self.words[records.POOL_THREADS])

        when_allowed(restore)


def _held_lock() -> int:
    lock: int = c_function("PyThread_allocate_lock", c_void_p)()
    c_function("PyThread_acquire_lock", c_int, c_void_p, c_int)(lock, 1)
    return lock


_pool = cache(_Pool)
