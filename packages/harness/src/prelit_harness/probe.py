"""Run a script as `python SCRIPT` would, and write down what happened.

    python probe.py REPORT PACKAGES SCRIPT [ARGUMENTS]

REPORT receives the fields of `runs.Run`, in marshal's format. PACKAGES, joined by commas, are those
whose imports are timed, besides NumPy's.

This file runs inside the measured process, so it imports only what is built into the interpreter or
loaded by its start-up: any other module would be a gift to the script. That rules out `typing` and
`__future__`, hence the quoted annotations.
"""

import atexit
import builtins
import marshal
import os
import sys
from time import perf_counter, process_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class ImportTimer:
    """A finder that leaves the finding to the others, and times the modules that they load."""

    def __init__(self, packages: list[str]) -> None:
        self.imports: list[tuple[str, float, float]] = []
        self._packages = packages
        self._inside_package = False

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "ModuleSpec | None":
        outermost = name.partition(".")[0] in self._packages and not self._inside_package
        if name != "numpy" and not outermost:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target)
            if spec is not None:
                if spec.loader is not None and "exec_module" not in vars(spec.loader):
                    self._time_once(spec.loader)
                return spec
        return None

    def _time_once(self, loader: "Any") -> None:
        # Shadowing the method, not wrapping the loader, leaves the module exactly as it would be.
        def exec_module(module: "ModuleType") -> None:
            del loader.exec_module
            name, was_inside = module.__name__, self._inside_package
            self._inside_package = was_inside or name != "numpy"
            started = perf_counter()
            try:
                loader.exec_module(module)
            finally:
                self.imports.append((name, started, perf_counter()))
                self._inside_package = was_inside

        loader.exec_module = exec_module


def peak_bytes() -> int | None:
    if sys.platform == "win32":
        return None
    if sys.platform == "linux":
        # Here ru_maxrss starts from the peak of the parent, which may be the larger process.
        with open("/proc/self/status", "rb") as status:
            return int(status.read().partition(b"VmHWM:")[2].split()[0]) * 1024
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def write_report(path: str, process: int, report: "dict[str, Any]") -> None:
    if os.getpid() != process:  # a fork of the script
        return
    report["modules"] = list(sys.modules)
    report["peak_bytes"] = peak_bytes()
    log = sys.modules.get("prelit_cache.events")
    report["events"] = [
        (event.kind, event.name, event.reason, event.started, event.times)
        for event in (log.events() if log else ())
    ]
    with open(path, "wb") as file:
        marshal.dump(report, file)


def become_script(arguments: list[str]) -> "ModuleType":
    """Make the interpreter look as if it had been started on the script."""
    path = os.path.join(os.getcwd(), arguments[0])
    module = type(sys)("__main__")
    loader: Any = type(sys.modules["__main__"].__loader__)
    vars(module).update(
        __file__=path, __cached__=None, __loader__=loader("__main__", path), __builtins__=builtins
    )
    sys.modules["__main__"] = module
    sys.argv[:] = arguments
    sys.orig_argv[1:] = arguments
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    return module


def main() -> None:
    report_path, packages, *arguments = sys.argv[1:]
    module = become_script(arguments)
    path = str(module.__file__)
    timer = ImportTimer(packages.split(","))
    sys.meta_path.insert(0, timer)
    report: dict[str, Any] = {"imports": timer.imports}
    # Registered first, it runs last: after the script's threads and exit handlers.
    atexit.register(write_report, report_path, os.getpid(), report)

    cpu_started = process_time()
    started = report["started"] = perf_counter()
    # The first compile() takes a millisecond to make the classes of `ast`. Under `python SCRIPT`
    # NumPy pays for that, by importing `ast`, so it must not count against the script.
    compile("", path, "exec")
    for_numpy = "numpy", started, perf_counter()
    try:
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec", dont_inherit=True)
        exec(code, vars(module))
    except Exception as error:
        frames = error.__traceback__ and error.__traceback__.tb_next  # all but this one
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)
    finally:
        report["finished"] = perf_counter()
        report["cpu_seconds"] = process_time() - cpu_started
        if "numpy" in sys.modules:
            timer.imports.insert(0, for_numpy)


if __name__ == "__main__":
    main()
