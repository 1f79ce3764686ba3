"""Numba. This probe logs the compiles and loads of `jit`, `vectorize`, `guvectorize` and `cfunc`.

Numba's public `numba:compile` event covers only `jit`, and neither loads nor calls, so the probe
wraps the method that compiles each kind of function, and the cache's look-up. The public
`numba:compiler_lock` event then finds whatever else the compiler does, such as a ufunc's loop.
"""

import os
import sys
from _thread import _local
from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PACKAGES = ("numba",)
CACHE_VARIABLE = "NUMBA_CACHE_DIR"
COUNTERS = ("compiled", "loaded", "inferred")

_DECORATORS = ("numba.core.decorators", "numba.np.ufunc.decorators")
# Numba takes its lock for many moments, as to look up a type, that are not worth an event.
_LEAST_LOCK_SECONDS = 1e-3
_KEEP_CACHE = "Keep the cache for the next run"


class Request:
    """One signature of one function, while Numba looks for it or compiles it."""

    def __init__(self, function: "Any", cache: "Any", signature: "Any") -> None:
        self.function, self.cache, self.signature = function, cache, signature
        self.module = str(getattr(function, "__module__", ""))
        self.is_numbas = self.module.partition(".")[0] == "numba"
        self.started = perf_counter()
        #: It stays empty if the code is in memory already.
        self.kind = self.reason = self.remedy = ""
        #: The events of all that was compiled on its behalf.
        self.helpers: list[dict[str, Any]] = []


class ThreadState(_local):
    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.last_kernel: dict[str, Any] | None = None
        #: The ufunc whose loop Numba builds next.
        self.last_ufunc: dict[str, Any] | None = None
        self.logged_seconds = 0.0
        self.lock_depth = 0
        self.lock_taken = 0.0, 0.0


class Probe:
    def __init__(self, observer: "Any") -> None:
        self._observer = observer
        self._state = ThreadState()

    def hook_cache(self, module: "Any") -> None:
        for cls in (module.Cache, module.NullCache):
            cls.load_overload = self._logged_lookup(cls.load_overload)
        is_cacheable = module.CompileResultCacheImpl.check_cachable

        def check_cachable(implementation: "Any", result: "Any") -> "Any":
            verdict = is_cacheable(implementation, result)
            if not verdict and self._state.requests:
                request = self._state.requests[-1]
                request.reason, request.remedy = why_uncacheable(result)
            return verdict

        module.CompileResultCacheImpl.check_cachable = check_cachable

    def hook_jit(self, module: "Any") -> None:
        compile_signature = module.Dispatcher.compile
        compile_for_call = module.Dispatcher._compile_for_args

        def compile(dispatcher: "Any", sig: "Any") -> "Any":
            request = Request(dispatcher.py_func, dispatcher._cache, sig)
            return self._serve(request, compile_signature, dispatcher, sig)

        def first_call(dispatcher: "Any", *arguments: "Any", **keywords: "Any") -> "Any":
            """Numba calls what this returns, at once and only once."""
            earlier = self._state.last_kernel
            entry = compile_for_call(dispatcher, *arguments, **keywords)
            event = self._state.last_kernel
            return entry if event is None or event is earlier else self._timed(entry, event)

        module.Dispatcher.compile = compile
        module.Dispatcher._compile_for_args = first_call

    def hook_ufuncs(self, module: "Any") -> None:
        compile_signature = module.UFuncDispatcher.compile

        def compile(dispatcher: "Any", sig: "Any", *others: "Any", **options: "Any") -> "Any":
            request = Request(dispatcher.py_func, dispatcher.cache, sig)
            result = self._serve(request, compile_signature, dispatcher, sig, *others, **options)
            self._state.last_ufunc = self._state.last_kernel
            return result

        module.UFuncDispatcher.compile = compile

    def hook_cfunc(self, module: "Any") -> None:
        compile_callback = module.CFunc.compile

        def compile(callback: "Any") -> "Any":
            request = Request(callback._pyfunc, callback._cache, callback._sig)
            return self._serve(request, compile_callback, callback)

        module.CFunc.compile = compile

    def hook_lock(self, module: "Any") -> None:
        methods = {"on_start": self._lock_taken, "on_end": self._lock_released}
        module.register("numba:compiler_lock", type("Listener", (module.Listener,), methods)())

    def _logged_lookup(self, look_up: "Any") -> "Any":
        def load_overload(cache: "Any", signature: "Any", context: "Any") -> "Any":
            found = look_up(cache, signature, context)
            requests = self._state.requests
            if requests and requests[-1].cache is cache:
                request = requests[-1]
                if found is None:
                    request.kind = "compiled"
                    request.reason, request.remedy = why_missed(request, context)
                else:
                    request.kind, request.reason = "loaded", "found in Numba's cache"
            return found

        return load_overload

    def _serve(self, request: Request, work: "Any", /, *arguments: "Any", **named: "Any") -> "Any":
        requests = self._state.requests
        requests.append(request)
        try:
            result = work(*arguments, **named)
        except Exception:
            if len(requests) == 1 and request.kind:
                request.kind, request.reason, request.remedy = "failed", "it did not compile", ""
                self._log_kernel(request)
            raise
        finally:
            requests.pop()
        if requests:
            self._log_helper(request, requests[-1])
        elif request.kind:
            self._log_kernel(request)
        return result

    def _log_helper(self, request: Request, parent: Request) -> None:
        """Numba's own functions, and loads, are charged to the function that needs them."""
        if request.kind == "compiled":
            callers = [each for each in self._state.requests if not each.is_numbas] or [parent]
            event = event_of(request) | {"kind": "inferred", "helper_seconds": 0.0}
            event["caller"] = callers[-1].function.__name__
            parent.helpers.append(event | {"times": {}} if request.is_numbas else event)
        parent.helpers += request.helpers

    def _log_kernel(self, request: Request) -> None:
        event = event_of(request)
        if request.kind == "compiled" and is_called_from(_DECORATORS):
            moment = "at import" if is_at_module_level() else "as it is defined"
            event["reason"] = f"an explicit signature compiles it {moment}, and {request.reason}"
            if request.cache.cache_path is None:
                event["remedy"] = "Add cache=True, or drop the explicit signature"
            elif request.remedy == _KEEP_CACHE:
                event["remedy"] = "Drop the explicit signature, to compile only what is called"
        self._state.last_kernel, self._state.last_ufunc = event, None
        self._state.logged_seconds += event["finished"] - event["started"]
        self._observer.record("numba", event)
        # A kernel that is loaded needs none of its helpers, so its remedy saves their time too.
        for helper in request.helpers:
            self._observer.record("numba", helper | {"remedy": ""})

    def _timed(self, entry: "Any", event: "dict[str, Any]") -> "Any":
        def timed_entry(*arguments: "Any", **keywords: "Any") -> "Any":
            started = perf_counter()
            try:
                return entry(*arguments, **keywords)
            finally:
                event["times"]["run"] = perf_counter() - started
                self._observer.record("numba", event)

        return timed_entry

    def _lock_taken(self, _: "Any") -> None:
        state = self._state
        state.lock_depth += 1
        if state.lock_depth == 1:
            state.lock_taken = perf_counter(), state.logged_seconds

    def _lock_released(self, _: "Any") -> None:
        state = self._state
        state.lock_depth -= 1
        if state.lock_depth or state.requests:
            return
        (started, logged), finished = state.lock_taken, perf_counter()
        seconds = finished - started - (state.logged_seconds - logged)
        if seconds > _LEAST_LOCK_SECONDS:
            owner = state.last_ufunc if is_called_from(("numba.np.ufunc",)) else None
            event = {
                "kind": "support",
                "name": owner["name"] if owner else "(Numba's own work)",
                "module": owner["module"] if owner else "",
                "reason": "the loop of a ufunc" if owner else "it belongs to no single function",
                "started": started,
                "finished": finished,
                "times": {"compile" if owner else "setup": seconds},
            }
            self._observer.record("numba", event)


def event_of(request: Request) -> "dict[str, Any]":
    finished = perf_counter()
    helper_seconds = sum(sum(each["times"].values()) for each in request.helpers)
    stage = "load" if request.kind == "loaded" else "compile"
    return {
        "kind": request.kind,
        "name": request.function.__name__,
        "module": request.module,
        "signature": ", ".join(map(str, argument_types(request.signature))),
        "reason": request.reason,
        "remedy": request.remedy,
        "started": request.started,
        "finished": finished,
        "times": {stage: finished - request.started - helper_seconds},
        "helper_seconds": helper_seconds,
    }


def argument_types(signature: "Any") -> "Any":
    return sys.modules["numba.core.sigutils"].normalize_signature(signature)[0]


def is_called_from(modules: "tuple[str, ...]") -> bool:
    return any(str(x.f_globals.get("__name__")).startswith(modules) for x in frames_to_user())


def is_at_module_level() -> bool:
    return bool(frames_to_user()[-1].f_code.co_name == "<module>")


def frames_to_user() -> "list[Any]":
    """Numba's frames that led here, and then the user's."""
    frames = [sys._getframe(1)]
    while frames[-1].f_back is not None:
        package = str(frames[-1].f_globals.get("__name__")).partition(".")[0]
        if package not in ("numba", "_prelit_probe", "contextlib"):
            break
        frames.append(frames[-1].f_back)
    return frames


def why_missed(request: Request, context: "Any") -> "tuple[str, str]":
    """Return the cause of a compile, and the change that would save it."""
    if request.cache.cache_path is None:
        if request.is_numbas:
            return "it is one of Numba's own functions, which Numba does not cache", ""
        return "it is defined without cache=True", "Add cache=True"
    dispatcher_type = sys.modules["numba.core.types"].Dispatcher
    if any(isinstance(each, dispatcher_type) for each in argument_types(request.signature)):
        return (
            "it cannot be cached, as it takes a compiled function, whose type is new in each run",
            "Call compiled functions by name, and do not pass them",
        )
    try:
        return why_not_indexed(request, context)
    except Exception:  # the index is private to Numba, and another release may lay it out anew
        return "Numba's cache has no valid entry for it", ""


def why_not_indexed(request: Request, context: "Any") -> "tuple[str, str]":
    import pickle  # Numba has imported it

    index = request.cache._cache_file
    touched = "its source file was changed or touched after it was cached", _KEEP_CACHE
    if not os.path.exists(index._index_path):
        # The index is named after the function and its line, so an edit above it renames it.
        folder, name = os.path.split(index._index_path)
        prefix = name.rpartition("-")[0] + "-"
        written = os.path.getmtime(request.function.__code__.co_filename)
        others = os.scandir(folder) if os.path.isdir(folder) else ()
        moved = [x for x in others if x.name.startswith(prefix) and x.stat().st_mtime < written]
        return touched if moved else ("Numba's cache does not have it yet", _KEEP_CACHE)
    with open(index._index_path, "rb") as file:
        version = pickle.load(file)
        if version != index._version:
            return f"it was cached by Numba {version}", _KEEP_CACHE
        stamp, entries = pickle.load(file)
    if stamp != index._source_stamp:
        return touched
    signature, machine, _ = request.cache._index_key(request.signature, context.codegen())
    machines = [key[1] for key in entries if key[0] == signature]
    if not machines:
        return "it has a new signature, which the cache does not have yet", _KEEP_CACHE
    if machine not in machines:
        return "it was cached for another CPU", _KEEP_CACHE
    return (
        "it closes over values that differ from those it was cached with",
        "Pass the captured values as arguments",
    )


def why_uncacheable(result: "Any") -> "tuple[str, str]":
    if result.library.has_dynamic_globals:
        return (
            "it cannot be cached, as it holds an address, such as a ctypes function's or a large "
            "global array's",
            "Pass pointers and large global arrays as arguments",
        )
    return "it cannot be cached, as it has lifted code", "Move the object-mode code out"


def install(observer: "Any") -> None:
    probe = Probe(observer)
    for name, hook in {
        "numba.core.event": probe.hook_lock,
        "numba.core.caching": probe.hook_cache,
        "numba.core.dispatcher": probe.hook_jit,
        "numba.core.ccallback": probe.hook_cfunc,
        "numba.np.ufunc.ufuncbuilder": probe.hook_ufuncs,
    }.items():
        observer.after_import("numba", name, hook)
