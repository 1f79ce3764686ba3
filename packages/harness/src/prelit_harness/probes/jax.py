"""JAX, through the listeners of `jax.monitoring` and the log of `jax_explain_cache_misses`.

JAX reports tracing, lowering and compiling one by one, and the probe joins them into one event.
"""

import sys
from _thread import _local
from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PACKAGES = ("jax", "jaxlib")
CACHE_VARIABLE = "JAX_COMPILATION_CACHE_DIR"
# By default JAX keeps only what took a second to compile, and a warm start would be a cold one.
VARIABLES = {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
COUNTERS = ("compiled", "loaded")

_STAGES = {
    "/jax/core/compile/jaxpr_trace_duration": "trace",
    "/jax/core/compile/jaxpr_to_mlir_module_duration": "lower",
    "/jax/core/compile/backend_compile_duration": "compile",
}
_CACHE_HIT = "/jax/compilation_cache/cache_hits"
_LOGGERS = ("interpreters.partial_eval", "pjit", "compiler", "compilation_cache")
_EXPLANATIONS = (
    "TRACING CACHE MISS",
    "PERSISTENT COMPILATION CACHE MISS",
    "Not writing",
    "Writing",
)
# A stage that starts later than this after the last, as with `lower().compile()`, is a new event.
_LONGEST_GAP = 0.05
# JAX also reports the moment in which it finds a trace in memory.
_LEAST_TRACE_SECONDS = 1e-3


class ThreadState(_local):
    def __init__(self) -> None:
        self.event: dict[str, Any] | None = None
        self.is_hit = False
        #: The last function that was traced again, and why.
        self.retrace: tuple[str, str] | None = None
        self.not_written = ""
        #: The start and the seconds of the stages so far, to leave out those inside another.
        self.stages: list[tuple[float, float]] = []


class Probe:
    def __init__(self, observer: "Any") -> None:
        self._observer = observer
        self._state = ThreadState()
        self._user_reads_log = False
        self._definitions: set[tuple[str, str]] = set()

    def hook(self, jax: "Any") -> None:
        jax.monitoring.register_event_listener(self._on_event)
        jax.monitoring.register_event_duration_secs_listener(self._on_duration)
        if self._observer.settings["reasons"]:
            self._user_reads_log = jax.config.jax_explain_cache_misses
            jax.config.update("jax_explain_cache_misses", True)
            for name in _LOGGERS:
                sys.modules["logging"].getLogger(f"jax._src.{name}").addFilter(self._on_log)

    def _on_event(self, name: str, **_: "Any") -> None:
        if name == _CACHE_HIT:
            self._state.is_hit = True

    def _on_log(self, record: "Any") -> bool:
        """Take the explanations that the probe asked for out of the program's log."""
        text = record.getMessage()
        if text.startswith("TRACING CACHE MISS"):
            # A function's line comes after those of the functions that it calls.
            self._state.retrace = self._why_retraced(text)
        elif text.startswith("Not writing"):
            self._state.not_written = text.partition(" because ")[2] or text
        return self._user_reads_log or not text.startswith(_EXPLANATIONS)

    def _why_retraced(self, explanation: str) -> "tuple[str, str] | None":
        """Return the function's name and the reason, or None for its first trace."""
        _, is_new, rest = explanation.partition("never seen function:")
        if is_new:  # "NAME id=ID defined at PLACE"
            name, _, identity = rest.strip().partition("\n")[0].partition(" id=")
            # JAX's own guess goes by the calling line, and so blames two functions that share one.
            definition = name, identity.partition(" ")[2]
            if definition in self._definitions:
                return name, "the function is defined anew"
            self._definitions.add(definition)
            return None
        function, _, difference = explanation.partition("closest previous key:")
        name = function.partition("\n  for ")[2].partition(" ")[0].strip()
        return name, shorten(difference or explanation)

    def _on_duration(self, name: str, seconds: float, **details: "Any") -> None:
        stage, state, finished = _STAGES.get(name), self._state, perf_counter()
        if stage is None:
            return
        started, function = finished - seconds, str(details.get("fun_name", "(unnamed)"))
        if function.startswith("jit(") and function.endswith(")"):
            function = function[4:-1]
        own_seconds = seconds
        while state.stages and state.stages[-1][0] >= started:
            own_seconds -= state.stages.pop()[1]
        is_logged = stage != "trace" or seconds > _LEAST_TRACE_SECONDS
        if is_logged:
            state.stages.append((started, seconds))

        event = state.event
        continues = event and event["name"] == function and stage not in event["times"]
        if event is None or not continues or started - event["finished"] > _LONGEST_GAP:
            event = {"kind": "traced", "name": function, "started": started, "times": {}}
            event["reason"], state.retrace = describe_retrace(state.retrace, function), None
        event["finished"] = finished
        event["times"]["load" if state.is_hit else stage] = max(0.0, own_seconds)
        state.event = event
        if stage == "compile":
            self._conclude(event)
        if is_logged:
            self._observer.record("jax", event)

    def _conclude(self, event: "dict[str, Any]") -> None:
        state = self._state
        if state.is_hit:
            reason, remedy = "found in JAX's persistent cache", ""
        elif not sys.modules["jax"].config.jax_compilation_cache_dir:
            reason, remedy = (
                "JAX's persistent cache is off",
                f"Set {CACHE_VARIABLE} to cache compiles",
            )
        elif state.not_written.startswith("it took <"):
            reason = "it missed JAX's persistent cache, and compiles too quickly to be kept there"
            remedy = "Set JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0 to cache quick compiles"
        elif state.not_written:
            reason, remedy = f"JAX's persistent cache cannot keep it: {state.not_written}", ""
        else:
            reason = "it missed JAX's persistent cache"
            remedy = "Keep the cache for the next run"
        if event["reason"]:
            reason = f"{event['reason']}, and {reason}"
            remedy = "Keep the function, its shapes and its static arguments the same"
        event.update(kind="loaded" if state.is_hit else "compiled", reason=reason, remedy=remedy)
        state.event, state.is_hit, state.not_written = None, False, ""


def describe_retrace(retrace: "tuple[str, str] | None", compiled: str) -> str:
    """What is traced again may be a part of what is compiled, such as the body of a loop."""
    if retrace is None:
        return ""
    name, why = retrace
    return f"{'it' if name in (compiled, '') else name} was traced again ({why})"


def shorten(difference: str) -> str:
    """Make one line of JAX's account of how a call differs from an earlier one."""
    import re  # JAX has imported it

    line = " ".join(word for word in difference.split() if word != "*")
    static = r"<class '[\w.]*Static'> with pytree metadata Static\(val=(.*?)\)"
    if match := re.search(f"now {static} and before {static}, so", line):
        return f"a static argument is now {match[1]}, and was {match[2]}"
    return re.sub(r"https://\S+", "", line).rstrip(". ")


def install(observer: "Any") -> None:
    observer.after_import("jax", "jax", Probe(observer).hook)
