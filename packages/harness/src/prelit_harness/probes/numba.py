"""Numba. This probe logs the compiles and loads of `@jit` functions as prelit logs its own.

Numba announces compiles, but neither loads nor calls, so the probe wraps its dispatchers' methods.
"""

from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PACKAGES = ("numba",)
CACHE_VARIABLE = "NUMBA_CACHE_DIR"
COUNTERS = ("compiled", "loaded", "inferred")

events: "list[dict[str, Any]]" = []


def install(settings: "dict[str, Any]", after_import: "Any") -> None:
    after_import("numba.core.dispatcher", wrap_dispatchers)


def findings() -> "dict[str, Any]":
    return {"events": events}


def wrap_dispatchers(module: "Any") -> None:
    compile_signature = module.Dispatcher.compile
    compile_for_call = module.Dispatcher._compile_for_args
    lock = module.global_compiler_lock

    def logged_compile(dispatcher: "Any", signature: "Any") -> "Any":
        nested = lock.is_locked()
        known, hits = len(dispatcher.overloads), dispatcher.stats.cache_hits.total()
        started = perf_counter()
        entry = compile_signature(dispatcher, signature)
        if len(dispatcher.overloads) > known:
            loaded = dispatcher.stats.cache_hits.total() > hits
            if not nested:
                log_kernel(dispatcher, loaded, started)
            elif not loaded:  # a helper, or one of Numba's own functions
                log("inferred", dispatcher, started, reason="", times={})
        return entry

    def logged_first_call(dispatcher: "Any", *arguments: "Any") -> "Any":
        """Numba calls what this returns, at once and only once."""
        logged, nested = len(events), lock.is_locked()
        entry = compile_for_call(dispatcher, *arguments)
        if nested or len(events) == logged:
            return entry
        times = events[-1]["times"]

        def timed_entry(*arguments: "Any", **keywords: "Any") -> "Any":
            started = perf_counter()
            try:
                return entry(*arguments, **keywords)
            finally:
                times["run"] = perf_counter() - started

        return timed_entry

    module.Dispatcher.compile = logged_compile
    module.Dispatcher._compile_for_args = logged_first_call


def log_kernel(dispatcher: "Any", loaded: bool, started: float) -> None:
    times = {"load" if loaded else "compile": perf_counter() - started}
    if loaded:
        reason = "found in Numba's cache"
    elif dispatcher.stats.cache_path is None:
        reason = "it is defined without cache=True"
    else:
        reason = "Numba's cache has no valid entry for it"
    kind = "loaded" if loaded else "compiled"
    signature = ", ".join(map(str, dispatcher.signatures[-1]))
    log(kind, dispatcher, started, reason=reason, times=times, signature=signature)


def log(kind: str, dispatcher: "Any", started: float, **fields: "Any") -> None:
    events.append({"kind": kind, "name": dispatcher.py_func.__name__, "started": started, **fields})
