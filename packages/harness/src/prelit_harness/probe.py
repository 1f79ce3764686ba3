"""Run a script as `python SCRIPT` would, and write down what happened.

    python probe.py REPORT JOURNAL PACKAGES SCRIPT [ARGUMENTS]

REPORT receives the fields of `runs.Run`, in marshal's format. PACKAGES, joined by commas, are those
whose imports are timed, besides NumPy's. JOURNAL, unless it is empty, receives each event as it
happens, so that a crash loses none.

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

EVENT_LOG = "prelit_cache.events"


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
        spec = find_after(self, name, path, target)
        if spec is not None and spec.loader is not None and "exec_module" not in vars(spec.loader):
            self._time_once(spec.loader)
        return spec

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


class Journal:
    """A finder that makes the event log, once it is imported, copy each event to a file."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._process = os.getpid()

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "ModuleSpec | None":
        if name != EVENT_LOG:
            return None
        spec = find_after(self, name, path, target)
        if spec is not None:
            self._attach_after(spec.loader)
        return spec

    def _attach_after(self, loader: "Any") -> None:
        load = loader.exec_module

        def exec_module(log: "Any") -> None:
            load(log)
            if log.__name__ == EVENT_LOG:  # a zip file's modules share their loader
                log.record = self._copying(log.record)

        loader.exec_module = exec_module

    def _copying(self, record: "Any") -> "Any":
        def record_and_copy(event: "Any") -> None:
            record(event)
            if event.kind != "inferred" and os.getpid() == self._process:
                with open(self._path, "ab") as file:
                    marshal.dump(event_fields(event), file)

        return record_and_copy


def find_after(finder: "Any", name: str, path: "Any", target: "Any") -> "ModuleSpec | None":
    for later in sys.meta_path[sys.meta_path.index(finder) + 1 :]:
        spec = later.find_spec(name, path, target)
        if spec is not None:
            return spec
    return None


def event_fields(event: "Any") -> "tuple[Any, ...]":
    """Return the fields of `runs.Event`."""
    cause = event.kind, event.name, event.reason
    return *cause, event.started, event.times, event.signature, event.target, tuple(event.through)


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
    log = sys.modules.get(EVENT_LOG)
    report["events"] = [event_fields(event) for event in (log.events() if log else ())]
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
    report_path, journal_path, packages, *arguments = sys.argv[1:]
    module = become_script(arguments)
    path = str(module.__file__)
    timer = ImportTimer(packages.split(","))
    sys.meta_path.insert(0, Journal(journal_path) if journal_path else timer)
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
    except (Exception, KeyboardInterrupt) as error:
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
