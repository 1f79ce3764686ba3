"""NVIDIA Warp, which builds a module at a time. The probe reads the timer behind Warp's own log."""

from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PACKAGES = ("warp",)
CACHE_VARIABLE = "WARP_CACHE_PATH"
OWN_OUTPUT = r"Module .* load on device '.*' took .*"
COUNTERS = ("compiled", "loaded")

# By the timer's last words: the kind of event, its stage and its reason.
_OUTCOMES = {
    "(compiled)": ("compiled", "compile", "Warp's cache has no module with this hash"),
    "(cached)": ("loaded", "load", "found in Warp's cache"),
}
_FAILURE = "failed", "compile", "it did not compile"


def install(observer: "Any") -> None:
    def hook(warp: "Any") -> None:
        enter, leave = warp.ScopedTimer.__enter__, warp.ScopedTimer.__exit__
        starts: dict[int, float] = {}

        def timed_enter(timer: "Any") -> "Any":
            # The timer takes no time itself if Warp has been told to be quiet.
            if str(timer.name).startswith("Module ") and " load on device " in timer.name:
                starts[id(timer)] = perf_counter()
            return enter(timer)

        def logged_exit(timer: "Any", *error: "Any") -> "Any":
            if id(timer) in starts:
                observer.record("warp", event_of(timer, starts.pop(id(timer))))
            return leave(timer, *error)

        warp.ScopedTimer.__enter__, warp.ScopedTimer.__exit__ = timed_enter, logged_exit

    observer.after_import("warp", "warp", hook)


def event_of(timer: "Any", started: float) -> "dict[str, Any]":
    """The timer's name is "Module NAME HASH load on device 'DEVICE'"."""
    kind, stage, reason = _OUTCOMES.get(timer.extra_msg.strip(), _FAILURE)
    finished = perf_counter()
    return {
        "kind": kind,
        "name": timer.name.split()[1],
        "target": timer.name.split("'")[1],
        "reason": reason,
        "remedy": "Keep the cache for the next run" if kind == "compiled" else "",
        "started": started,
        "finished": finished,
        "times": {stage: finished - started},
    }
