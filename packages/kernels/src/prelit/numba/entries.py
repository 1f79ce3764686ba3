"""Make entries: native functions that run a compiled function on any thread, without Python.

The function is compiled and cached as any launch is. That launch's buffer is packed once, and a
*trampoline* for the signature passes it on with the frame of each call.
`prelit_abi.numba.foreign` has the frame's layout.
"""

from __future__ import annotations

import ctypes
from functools import cache
from typing import Any

from prelit.backends import backend
from prelit.numba import types
from prelit.numba.pointers import Pointer, pointer_class
from prelit.runtime import structs as s
from prelit.runtime.loader import allocate_forever, compile_lock
from prelit.runtime.trampolines import load_trampoline, trampoline_name
from prelit_abi import WORD
from prelit_abi.numba.foreign import FRAME_ERROR, FUNCTIONS, answer_call
from prelit_abi.numba.forms import NONE
from prelit_cache.images import PRECOMPILE_FOLDER

_Report = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
#: C may hold an entry's address for ever, so all that the entry refers to must stay.
_kept: list[object] = []


def _entry(function: Any, function_type: Any) -> None:
    answer_call(function, function_type)


def make_entry(function: Any, dispatcher_class: Any, form: Any, is_for_c: bool) -> Pointer:
    """An entry for C reports an exception as unraisable. Any other leaves it in the frame."""
    owner = dispatcher_class(_entry)
    with compile_lock():
        call = owner._prepare((function, types.from_form(form)), {})
        cpu: Any = backend("cpu")
        runner, result_message, buffer = cpu.bind(call)

        def report(frame: int, number: int, address: int) -> None:
            try:
                runner.callback(number, address)
            except BaseException as error:
                ctypes.c_int64.from_address(frame + FRAME_ERROR * WORD).value = id(error)
                if is_for_c:
                    raise
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(error))

        report.__qualname__ = function.__qualname__  # which the report of an exception shows
        callback = _Report(report)
        record = allocate_forever(s.ENTRY_BUFFER + len(buffer))
        record[s.ENTRY_KERNEL] = runner.header[s.PLAN_ENTRY]
        record[s.ENTRY_LAUNCH] = _launch_without_threads()
        record[s.ENTRY_REPORT] = ctypes.cast(callback, ctypes.c_void_p).value
        record[s.ENTRY_RESULT_MESSAGE] = result_message
        record[s.ENTRY_BUFFER :] = buffer
        scalars = tuple(map(_scalar, form[1:])) if is_for_c else None
        if PRECOMPILE_FOLDER:
            from prelit.precompiling.recorder import recorder

            recorder().record_shared_code(trampoline_name(scalars))
        address = load_trampoline(scalars, ctypes.addressof(record))
        address = address if is_for_c else -address
        _kept.append((call, callback))
        FUNCTIONS[address] = function
        return pointer_class(form, "C" if is_for_c else "any")(address, function)


def _scalar(form: Any) -> str:
    return "void" if form == NONE else form if isinstance(form, str) else "int64"


@cache
def _launch_without_threads() -> int:
    """All that a parallel loop reads to learn that it must run on the calling thread."""
    launch, table, pool = map(allocate_forever, (s.LAUNCH_WORDS, s.PLAN_HEADER, s.POOL_WORDS))
    launch[s.LAUNCH_TABLE], table[s.PLAN_POOL] = ctypes.addressof(table), ctypes.addressof(pool)
    pool[s.POOL_THREADS] = 1
    return ctypes.addressof(launch)
