"""The slow path of every compiled back-end: find the code, make a plan, and run it.

The plan stays on the kernel, and later launches like this one reach the back-end only through the
plan's `Runner`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any

import numpy as np

from prelit.backends import Backend
from prelit.dispatch.call import Call, refuse_foreign
from prelit.dispatch.guards import Plan
from prelit.dispatch.lookup import CodeCache, Variant
from prelit.runtime import launcher
from prelit.runtime.loader import compile_lock
from prelit.runtime.plans import Callback, Runner
from prelit_abi import edge_name
from prelit_abi.artefact import Specialisation
from prelit_abi.describe import RemoteArray, is_foreign
from prelit_cache import YoungCollections
from prelit_cache.edges import EdgeGraph, Reference, find_named
from prelit_cache.events import Event, Phase, record


def find_code(call: Call, code: CodeCache) -> tuple[Variant, EdgeGraph, Event]:
    event = Event("", call.name)
    call.found = (*code.find(call, event), event)
    return call.found


def plan_and_run(
    call: Call,
    backend: Backend,
    code: CodeCache,
    make_runner: Callable[[Specialisation, Any, EdgeGraph], Runner],
) -> Any:
    """Make a plan for launches like this one, install it and run it.

    `make_runner` gets the specialisation, its loaded code and its graph. The runner lives as long
    as the plan, so it must keep neither the graph nor the call, which hold the arguments.
    """
    variant, graph, event = call.found or find_code(call, code)
    call.found = None  # the graph refers to the call
    specialisation, loaded = variant.specialisation, variant.loaded
    try:
        with Phase("load", event), compile_lock(), YoungCollections():
            _check_arrays(call, backend, specialisation, graph)
            plan = Plan(call, specialisation, graph, guarded=True)
            _release_closures(call, graph, plan.by_structure)
            runner = make_runner(specialisation, loaded, graph)
            _refuse_large_group(call, runner)
            plans = (plan.finish(runner, specialisation.messages),)
            call.owner._install(*plans)
        given = call.given_ndrange, call.given_workgroup, call.backend, *call.arguments
        # Code that is never loaded only tells an algorithm a type, so its time is no kernel's run.
        with Phase("load" if loaded is None else "run", event):
            result = launcher()(plans, *given, **call.keywords)
            if result is plans:  # a guard failed, say on a property that makes a new object
                plan = Plan(call, specialisation, graph, guarded=False)
                plans = (plan.finish(runner, specialisation.messages),)
                result = launcher()(plans, *given, **call.keywords)
    finally:
        if event.kind:
            record(event)
    if result is plans:
        raise RuntimeError(f"the data of {call.name}() changed while it was being launched")
    return result


def _release_closures(call: Call, graph: EdgeGraph, numbers: list[int]) -> None:
    """Replace these functions in the graph by copies without closures or defaults.

    A plan must not keep a fresh closure and its arrays alive, and a traceback needs only the code.
    """
    for number in numbers:
        function = graph.values[number]
        if function.__closure__ or function.__defaults__ or function.__kwdefaults__:
            call.owner._forget_typed()  # they hold the functions that they were inferred for
        cells = tuple(CellType() for _ in function.__code__.co_freevars)
        graph.values[number] = FunctionType(function.__code__, function.__globals__, closure=cells)


def message_reader(specialisation: Specialisation, graph: EdgeGraph) -> Callback:
    """Return what prints, raises or returns the kernel's message, given its number and address."""
    # Only what messages can name: the graph itself would keep the arguments alive.
    objects = {number: graph.values[number] for number in graph.numbers.values()}
    messages, is_sequential = specialisation.messages, not graph.values[0].ndrange

    def read(number: int, address: int) -> Any:
        from prelit_abi.messages import Messages

        def resolve(reference: Reference) -> Any:
            return objects[reference] if reference in objects else find_named(str(reference))

        return Messages(messages, resolve, is_sequential).deliver(number, address)

    return read


def _check_arrays(
    call: Call, backend: Backend, specialisation: Specialisation, graph: EdgeGraph
) -> None:
    """Captured arrays too, which only the graph knows."""
    for number, value in enumerate(graph.values):
        if graph.edges[number].target.kind not in ("array", "struct"):
            continue
        is_written = number in specialisation.written
        if type(value) is np.ndarray and (not is_written or value.flags.writeable):
            continue
        name = edge_name(graph.edges, number, call.names)
        if is_foreign(value):
            value = _view_foreign(call, value, name, is_written)
        if isinstance(value, RemoteArray):
            refuse_foreign(call, backend, value, name)
        if is_written and not _is_writable(value):
            raise call.owner._refusal(
                f"{call.name}() writes to `{name}`, which is read-only; pass a .copy()"
            )


def _is_writable(array: Any) -> Any:
    return array._memory.is_writable if isinstance(array, RemoteArray) else array.flags.writeable


def _view_foreign(call: Call, value: Any, name: str, is_written: bool) -> Any:
    from prelit.interop.foreign import view, view_to_write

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
            f"workgroup {call.given_workgroup!r} is over this device's limit of "
            f"{runner.largest_group:,} work-items for {call.name}()"
        )
