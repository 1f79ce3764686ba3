"""Numba. This probe logs the compiles and loads of each kind of function, from `jit` to stencils.

Numba's public `numba:compile` event covers only `jit`, and neither loads nor calls, so the probe
wraps the method that compiles each kind of function, and the cache's look-up. The public
`numba:compiler_lock` event then finds whatever else the compiler does, such as a ufunc's loop.
"""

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
# The number of arguments of `_stencil_wrapper` that come before the argument types.
_STENCIL_OPTIONS = 5


class Request:
    """One signature of one function, while Numba looks for it or compiles it."""

    def __init__(self, function: "Any", signature: "Any", cache: "Any" = None) -> None:
        self.function, self.cache, self.cache_key = function, cache, signature
        types = sys.modules["numba.core.sigutils"].normalize_signature(signature)[0]
        self.signature = ", ".join(map(str, types))
        self.module = function.__module__ or ""
        self.name = function.__qualname__.replace("<locals>.", "")
        #: The class for which Numba has generated this function, if any.
        self.jitclass = None if self.module else jitclass_of(function, types)
        if self.jitclass:
            self.name = f"{self.jitclass} (Numba's {self.name})"
        self.is_numbas = self.module.partition(".")[0] == "numba"
        self.started = perf_counter()
        #: It stays empty if the code is in memory already.
        self.kind = ""
        self.cause = "", ""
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
        self._causes = observer.load("numba_causes")
        self._state = ThreadState()

    def hook_cache(self, module: "Any") -> None:
        for cls in (module.Cache, module.NullCache):
            cls.load_overload = self._logged_lookup(cls.load_overload)
            cls.save_overload = self._logged_saving(cls.save_overload)

    def hook_jit(self, module: "Any") -> None:
        compile_signature = module.Dispatcher.compile
        compile_for_call = module.Dispatcher._compile_for_args

        def compile(dispatcher: "Any", sig: "Any") -> "Any":
            request = Request(dispatcher.py_func, sig, dispatcher._cache)
            return self._serve(request, compile_signature, dispatcher, sig)

        def first_call(dispatcher: "Any", *arguments: "Any", **keywords: "Any") -> "Any":
            """Numba calls what this returns, at once and only once."""
            earlier = self._state.last_kernel
            entry = compile_for_call(dispatcher, *arguments, **keywords)
            event = self._state.last_kernel
            return entry if event is None or event is earlier else self._timed(entry, event)

        module.Dispatcher.compile = compile
        module.Dispatcher._compile_for_args = first_call

    def hook_lifted_code(self, module: "Any") -> None:
        def logged(compile_block: "Any") -> "Any":
            def compile(block: "Any", sig: "Any") -> "Any":
                request = Request(block.func_ir.func_id.func, sig)
                request.name += " (lifted block)"
                known = len(block.overloads)

                def work() -> "Any":
                    entry = compile_block(block, sig)
                    if len(block.overloads) > known:
                        request.kind, request.cause = "compiled", self._causes.LIFTED
                    return entry

                return self._serve(request, work)

            return compile

        for cls in (module.LiftedLoop, module.LiftedWith):
            cls.compile = logged(cls.compile)

    def hook_stencils(self, module: "Any") -> None:
        build = module.StencilFunc._stencil_wrapper

        def logged_build(stencil: "Any", *arguments: "Any") -> "Any":
            request = Request(stencil.kernel_ir.func_id.func, arguments[_STENCIL_OPTIONS:])
            request.kind, request.cause = "compiled", self._causes.STENCIL
            return self._serve(request, build, stencil, *arguments)

        module.StencilFunc._stencil_wrapper = logged_build

    def hook_ufuncs(self, module: "Any") -> None:
        compile_signature = module.UFuncDispatcher.compile

        def compile(dispatcher: "Any", sig: "Any", *others: "Any", **options: "Any") -> "Any":
            request = Request(dispatcher.py_func, sig, dispatcher.cache)
            result = self._serve(request, compile_signature, dispatcher, sig, *others, **options)
            self._state.last_ufunc = self._state.last_kernel
            return result

        module.UFuncDispatcher.compile = compile

    def hook_cfunc(self, module: "Any") -> None:
        compile_callback = module.CFunc.compile

        def compile(callback: "Any") -> "Any":
            request = Request(callback._pyfunc, callback._sig, callback._cache)
            return self._serve(request, compile_callback, callback)

        module.CFunc.compile = compile

    def hook_lock(self, module: "Any") -> None:
        methods = {"on_start": self._lock_taken, "on_end": self._lock_released}
        module.register("numba:compiler_lock", type("Listener", (module.Listener,), methods)())

    def _request_of(self, cache: "Any") -> "Request | None":
        requests = self._state.requests
        return requests[-1] if requests and requests[-1].cache is cache else None

    def _logged_lookup(self, look_up: "Any") -> "Any":
        def load_overload(cache: "Any", signature: "Any", context: "Any") -> "Any":
            started = perf_counter()
            found = look_up(cache, signature, context)
            if request := self._request_of(cache):
                # Until now it may have waited for another thread's compile.
                request.started, request.cache_key = started, signature
                if found is None:
                    request.kind = "compiled"
                    request.cause = self._causes.why_missed(request, context)
                else:
                    request.kind, request.cause = "loaded", ("found in Numba's cache", "")
            return found

        return load_overload

    def _logged_saving(self, save: "Any") -> "Any":
        def save_overload(cache: "Any", signature: "Any", result: "Any") -> None:
            save(cache, signature, result)
            request = self._request_of(cache)
            if request and request.cause[1] in (self._causes.ADD_CACHE, self._causes.KEEP_CACHE):
                request.cause = self._causes.why_not_saved(result) or request.cause

        return save_overload

    def _serve(self, request: Request, work: "Any", /, *arguments: "Any", **named: "Any") -> "Any":
        requests = self._state.requests
        requests.append(request)
        try:
            result = work(*arguments, **named)
        except Exception:
            if len(requests) > 1:  # the caller may try another signature, and use these helpers
                requests[-2].helpers += request.helpers
            elif request.kind:
                request.kind, request.cause = "failed", ("it did not compile", "")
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
            event["caller"] = callers[-1].name
            parent.helpers.append(event | {"times": {}} if request.is_numbas else event)
        parent.helpers += request.helpers

    def _log_kernel(self, request: Request) -> None:
        event = event_of(request)
        if request.kind == "compiled" and is_called_from(_DECORATORS):
            cause = self._causes.with_explicit_signature(request.cause, is_importing())
            event["reason"], event["remedy"] = cause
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
        "name": request.name,
        "module": request.module,
        "signature": request.signature,
        "reason": request.cause[0],
        "remedy": request.cause[1],
        "started": request.started,
        "finished": finished,
        "times": {stage: finished - request.started - helper_seconds},
        "helper_seconds": helper_seconds,
    }


def jitclass_of(function: "Any", types: "Any") -> "str | None":
    """Numba generates a function for each constructor, method and field that Python uses."""
    if cls := function.__globals__.get("__numba_cls_"):
        return str(cls.__name__)
    if function.__code__.co_varnames[:1] == ("__numba_self_",):
        return getattr(types[0], "classname", None)
    return None


def is_called_from(modules: "tuple[str, ...]") -> bool:
    return any(str(x.f_globals.get("__name__")).startswith(modules) for x in frames_to_user())


def is_importing() -> bool:
    """A function that a module calls while it is imported counts too, such as a decorator."""
    frame = frames_to_user()[-1]
    if frame.f_code.co_name == "<module>":
        return True
    while frame is not None and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None


def frames_to_user() -> "list[Any]":
    """Numba's frames that led here, and then the user's."""
    frames = [sys._getframe(1)]
    while frames[-1].f_back is not None:
        package = str(frames[-1].f_globals.get("__name__")).partition(".")[0]
        if package not in ("numba", "_prelit_probe", "contextlib"):
            break
        frames.append(frames[-1].f_back)
    return frames


def install(observer: "Any") -> None:
    probe = Probe(observer)
    for name, hook in (
        ("numba.core.event", probe.hook_lock),
        ("numba.core.caching", probe.hook_cache),
        ("numba.core.dispatcher", probe.hook_jit),
        ("numba.core.dispatcher", probe.hook_lifted_code),
        ("numba.core.ccallback", probe.hook_cfunc),
        ("numba.np.ufunc.ufuncbuilder", probe.hook_ufuncs),
        ("numba.stencils.stencil", probe.hook_stencils),
    ):
        observer.after_import("numba", name, hook)
