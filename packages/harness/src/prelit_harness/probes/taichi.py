"""Taichi, which has no hooks. The probe wraps the two calls that build a kernel.

Taichi does not tell Python whether its offline cache had the kernel, so the event is "built".
"""

import sys
from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PACKAGES = ("taichi",)
CACHE_VARIABLE = "TI_OFFLINE_CACHE_FILE_PATH"
# The check for a newer version goes to the network, and writes in the home folder.
VARIABLES = {"TI_SKIP_VERSION_CHECK": "ON"}
COUNTERS = ("built",)

_REASON = "Taichi traces a kernel in each run, and does not say whether its cache had the code"


def install(observer: "Any") -> None:
    def hook(module: "Any") -> None:
        program = sys.modules["taichi._lib"].core.Program
        materialize, compile_kernel = module.Kernel.materialize, program.compile_kernel
        traced: dict[int, dict[str, Any]] = {}

        def logged_trace(kernel: "Any", *arguments: "Any", **keywords: "Any") -> None:
            known, started = len(kernel.compiled_kernels), perf_counter()
            materialize(kernel, *arguments, **keywords)
            if len(kernel.compiled_kernels) > known:
                event = trace_event(kernel.func, started)
                traced[id(next(reversed(kernel.compiled_kernels.values())))] = event
                observer.record("taichi", event)

        def logged_compile(*arguments: "Any") -> "Any":
            """Every launch calls this, with the traced kernel last. Only the first compiles."""
            event = traced.pop(id(arguments[-1]), None)
            if event is None:
                return compile_kernel(*arguments)
            started = perf_counter()
            code = compile_kernel(*arguments)
            event["times"]["compile"] = perf_counter() - started
            observer.record("taichi", event)
            return code

        module.Kernel.materialize, program.compile_kernel = logged_trace, logged_compile

    observer.after_import("taichi", "taichi.lang.kernel_impl", hook)


def trace_event(function: "Any", started: float) -> "dict[str, Any]":
    finished = perf_counter()
    return {
        "kind": "built",
        "name": function.__name__,
        "module": str(function.__module__),
        "reason": _REASON,
        "started": started,
        "finished": finished,
        "times": {"trace": finished - started},
    }
