"""The launcher: native code, compiled once, that runs the plans of every back-end.

A back-end's `launch` is the slow path. It calls `plan_and_run`, which leaves a plan on the kernel,
and launches like that one then reach the back-end only through the plan's `Runner`.
"""

from __future__ import annotations

import ctypes
import math
import struct
from collections.abc import Callable
from ctypes import c_int64, c_void_p, py_object
from functools import cache
from types import CellType, FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from prelit.backends import Backend, refuse_foreign
from prelit.call import MAXIMUM_WORKGROUP, Call
from prelit.launcher import records
from prelit.launcher.loader import c_function, forever, host_machine, load_shared
from prelit.launcher.plan import Plan
from prelit.specialise import Specialiser, compile_lock
from prelit_abi.artefact import WORD, edge_name
from prelit_abi.describe import RemoteArray, is_foreign
from prelit_cache.edges import Trail, find_named
from prelit_cache.events import Event, Phase, record

if TYPE_CHECKING:
    from prelit.kernels import Launchable
    from prelit_abi.artefact import Specialisation

Callback = Callable[[int, int], Any]

# From CPython's headers: flags, and the words of a type object.
_FASTCALL_WITH_KEYWORDS, _HAS_VECTORCALL = 0x82, 1 << 11
_TYPE_VECTORCALL_OFFSET, _TYPE_FLAGS = 7, 21
# ctypes would make this class again after each garbage collection. Only known words are touched.
_Words = c_int64 * (_TYPE_FLAGS + 1)


class Runner:
    """How a back-end runs one specialisation, once the buffer is packed and the groups are sized.

    With an `entry`, that native function runs the groups, on the threads of `pool`. Without one,
    the launcher calls `callback(SUBMIT, buffer address)`, with the GIL and for an empty range too,
    and the launch returns or raises what that does. The buffer, and the `spare_words` before it
    that the callback may fill, last until it returns. Its `pool` may be a `device.replay.Replay`.

    An automatic group is a power of two: the size that gives `wanted_groups` groups, but from
    `least_automatic` to `largest_automatic` items. It fills the last axis first, or with a
    `tile_width` only that much of it. With a `spread_width`, the least size holds for the last
    axis alone, and a range that one group would hold is split at that width, or into single items
    if it has only a few. No group may have over `largest_group` items.
    """

    def __init__(
        self,
        callback: Callback,
        *,
        entry: int = 0,
        pool: int = 0,
        spare_words: int = 0,
        least_automatic: int = 1,
        wanted_groups: int = 256,
        largest_automatic: int = 1024,
        tile_width: int = 0,
        spread_width: int = 0,
        largest_group: int = MAXIMUM_WORKGROUP,
    ) -> None:
        self.callback = callback
        self.largest_group = largest_group = min(largest_group, MAXIMUM_WORKGROUP)
        self.header = header = [0] * records.PLAN_HEADER
        header[records.PLAN_ENTRY] = entry
        header[records.PLAN_POOL] = pool
        header[records.PLAN_SPARE] = spare_words
        header[records.PLAN_LEAST_AUTOMATIC] = max(least_automatic, 1)
        header[records.PLAN_WANTED_GROUPS] = max(wanted_groups, 1)
        header[records.PLAN_LARGEST_AUTOMATIC] = _round_down(min(largest_automatic, largest_group))
        header[records.PLAN_TILE_WIDTH] = tile_width
        header[records.PLAN_SPREAD_WIDTH] = spread_width
        header[records.PLAN_LARGEST_GROUP] = largest_group


def _round_down(number: int) -> int:
    return 1 << number.bit_length() - 1


def plan_and_run(
    call: Call,
    backend: Backend,
    specialiser: Specialiser,
    make_runner: Callable[[Specialisation, Any, Trail], Runner],
) -> Any:
    """Make a plan for launches like this one, install it and run it.

    `make_runner` gets the specialisation, its loaded code and its trail. The runner lives as long
    as the plan, so it must keep neither the trail nor the call, which hold the arguments.
    """
    event = Event("", call.name)
    specialisation, loaded, trail = specialiser.find(call, event)
    try:
        with Phase("load", event), compile_lock():
            _check_arrays(call, backend, specialisation, trail)
            plan = Plan(call, specialisation, trail, guarded=True)
            _let_go(call, trail, plan.by_structure)
            runner = make_runner(specialisation, loaded, trail)
            _refuse_large_group(call, runner)
            _install(call.owner, packed := _pack(call, specialisation, plan, runner))
        given = *call.given_sizes, call.backend, *call.arguments
        # Code that is not loaded only answers a question, and is no script's first kernel.
        with Phase("load" if loaded is None else "run", event):
            result = _launcher()(plans := (packed,), *given, **call.keywords)
            if result is plans:  # say, a property that makes a new object each time
                plan = Plan(call, specialisation, trail, guarded=False)
                plans = (_pack(call, specialisation, plan, runner),)
                result = _launcher()(plans, *given, **call.keywords)
    finally:
        if event.kind:
            record(event)
    if result is plans:
        raise RuntimeError(f"the data of {call.name}() changed while it was being launched")
    return result


def _let_go(call: Call, trail: Trail, numbers: list[int]) -> None:
    """Keep no function alive that a fresh one may replace: a traceback needs only its code."""
    for number in numbers:
        function = trail.values[number]
        if function.__closure__ or function.__defaults__ or function.__kwdefaults__:
            call.owner._forget_typed()  # they hold the functions that they were inferred for
        cells = tuple(CellType() for _ in function.__code__.co_freevars)
        trail.values[number] = FunctionType(function.__code__, function.__globals__, closure=cells)


def message_reader(specialisation: Specialisation, trail: Trail) -> Callback:
    """Return what prints, raises or returns the kernel's message, given its number and address."""
    # Only what messages can name: the trail itself would keep the arguments alive.
    objects = {number: trail.values[number] for number in trail.numbers.values()}
    messages = specialisation.messages

    def read(number: int, address: int) -> Any:
        from prelit_abi.messages import deliver

        return deliver(
            messages[number], address, lambda x: objects[x] if x in objects else find_named(str(x))
        )

    return read


def _check_arrays(
    call: Call, backend: Backend, specialisation: Specialisation, trail: Trail
) -> None:
    """Captured arrays too, which only the trail knows."""
    for number, value in enumerate(trail.values):
        if trail.edges[number][-1][0] != "array":
            continue
        name = edge_name(trail.edges, number, call.names)
        if is_foreign(value):
            value = _view_foreign(call, value, name, number in specialisation.written)
        if isinstance(value, RemoteArray):
            refuse_foreign(call, backend, value, name)
        if number in specialisation.written and not _is_writable(value):
            raise ValueError(
                f"{call.name}() writes to `{name}`, which is read-only; pass a .copy()"
            )


def _is_writable(array: Any) -> Any:
    return array.flags.writeable if isinstance(array, np.ndarray) else array._memory.is_writable


def _view_foreign(call: Call, value: Any, name: str, is_written: bool) -> Any:
    from prelit.foreign import view, view_to_write

    array = view_to_write(value) if is_written else view(value)
    if array is None:
        raise ValueError(
            f"{call.name}() writes to `{name}`, a {type(value).__name__} that is read-only to "
            "kernels; write to another array"
        )
    return array


def _refuse_large_group(call: Call, runner: Runner) -> None:
    if math.prod(call.workgroup or ()) > runner.largest_group:
        raise ValueError(
            f"workgroup {call.given_sizes[1]!r} is over this device's limit of "
            f"{runner.largest_group:,} work-items for {call.name}()"
        )


def _pack(
    call: Call, specialisation: Specialisation, plan: Plan, runner: Runner
) -> tuple[Any, ...]:
    words = runner.header + plan.words
    words[records.PLAN_RANK] = len(call.ndrange)
    words[records.PLAN_AUTOMATIC] = call.workgroup is None
    words[records.PLAN_BUFFER] = plan.buffer_words
    words[records.PLAN_LENGTH] = len(plan.words) // records.INSTRUCTION_WORDS
    result = _result_words(specialisation.messages)
    words[records.PLAN_RESULT_MESSAGE : records.PLAN_HEADER] = result
    return struct.pack(f"{len(words)}q", *words), runner.callback, plan.kept, plan.shape


def _result_words(messages: tuple[Any, ...]) -> list[int]:
    """Say how native code builds a function's result, if it is None or a number of one word."""
    fields = [records.NO_MESSAGE, 0, 0, 0]
    for number, (action, _, pieces, _) in enumerate(messages):
        match pieces[0] if action == "return" else None:
            case ("object", "builtins:None"):
                fields = [number, 0, id(None), id(None)]
            case ("number", "bool"):
                fields = [number, 0, id(False), id(True)]
            case ("number", "bool_"):
                fields = [number, 0, id(np.False_), id(np.True_)]
            case ("number", name) if not name.startswith(("complex", "narrow", "unsigned")):
                cls = {"int": int, "float": float}.get(name) or getattr(np, name)
                fields = [number, id(cls), 0, 0]
    return fields


def _install(owner: Launchable, plan: tuple[Any, ...]) -> None:
    """Give `owner` the plan, and have Python call the native entry, with no dict or frame."""
    owner._install(_launcher(), plan)
    cls = _Words.from_address(id(type(owner)))
    fields = _Words.from_address(id(owner) + records.OBJECT_HEADER)
    is_as_expected = (cls[records.TYPE_SIZE], cls[_TYPE_FLAGS], fields[records.OWNER_PLANS]) == (
        type(owner).__basicsize__,
        type(owner).__flags__,
        id(owner._plans),
    )
    if is_as_expected:  # else `__call__` goes on serving
        fields[records.OWNER_CONVENTION] = _convention(*owner._convention)
        fields[records.OWNER_ENTRY] = _entries()["call"]
        # A class statement has no way to say this.
        cls[_TYPE_VECTORCALL_OFFSET] = records.OBJECT_HEADER + records.OWNER_ENTRY * WORD
        cls[_TYPE_FLAGS] |= _HAS_VECTORCALL


@cache  # which keeps the objects alive
def _convention(method: object, *keywords: str | None) -> int:
    objects = "__call__", method, *keywords
    words = forever(len(objects))
    words[:] = [0 if each is None else id(each) for each in objects]
    return ctypes.addressof(words)


@cache
def _entries() -> dict[str, int]:
    return load_shared("launch", host_machine(), ["launch", "call"])


@cache
def _launcher() -> Callable[..., Any]:
    """What `__call__` runs the plans with, as a built-in function."""
    definition = forever(5)  # a PyMethodDef, followed by its name
    definition[4] = int.from_bytes(b"launch", "little")
    name = ctypes.addressof(definition) + 4 * WORD
    definition[:3] = name, _entries()["launch"], _FASTCALL_WITH_KEYWORDS
    make = c_function("PyCFunction_NewEx", py_object, c_void_p, c_void_p, c_void_p)
    function: Callable[..., Any] = make(ctypes.addressof(definition), None, None)
    return function
