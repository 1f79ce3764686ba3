"""Time a process's imports, and write the events of its probes to a journal.

The settings are a dictionary of:

    journal   a folder. Each process appends to a file of its own as things happen, so that neither
              a crash nor `os._exit` loses an event.
    process   the id of the main process
    probes    the file of each stack's probe, by the stack's name
    startup   the folder of `sitecustomize.py`
    observer  this file
    watched   modules that show a compiler to be in use. A process that imports one makes a file
              of that name in the folder `imported`.
    images    as in `runs.Script`
    reasons   whether to ask for causes that a stack finds only at a cost
"""

import marshal
import os
import sys
from _thread import get_ident
from time import perf_counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: Lists the files of settings for child processes. There are several if measurements nest.
SETTINGS_VARIABLE = "PRELIT_OBSERVERS"
# Python leaves frames of this file out of tracebacks, and skips them to place a warning.
_IMPORT_SYSTEM = "<frozen importlib._bootstrap>"
_PLUMBING = ("_prelit_probe", "importlib", "_frozen_importlib", "contextlib", "functools")


class Observer:
    def __init__(self, settings: "dict[str, Any]") -> None:
        self.settings = settings
        #: The main thread's imports, each as its module, start and end.
        self.imports: list[tuple[str, float, float]] = []
        self._thread = get_ident()
        self._finished: dict[str, float] = {}
        self._hooks: dict[str, list[tuple[str, Any]]] = {}
        self._packages: dict[str, tuple[str, ...]] = {}

    def install(self) -> None:
        for stack, path in self.settings["probes"].items():
            probe = _execute(path)
            self._packages[stack] = (*probe.PACKAGES, *_PLUMBING)
            probe.install(self)
        for name in self.settings["watched"]:
            self.after_import("", name, self._note_watched)
        self._time_imports()

    def load(self, name: str) -> "Any":
        """Return a module of this folder, without adding it to `sys.modules`."""
        return _execute(os.path.join(os.path.dirname(self.settings["observer"]), f"{name}.py"))

    def child_environment(self, settings_file: str) -> "dict[str, str]":
        """The variables under which a child Python is observed too."""
        added = {"PYTHONPATH": self.settings["startup"], SETTINGS_VARIABLE: settings_file}
        environment = {}
        for name, first in added.items():
            others = os.environ[name].split(os.pathsep) if os.environ.get(name) else []
            environment[name] = os.pathsep.join(dict.fromkeys([first, *others]))
        return environment

    def after_import(self, stack: str, name: str, hook: "Any") -> None:
        """Call `hook(module)` as soon as that module is loaded."""
        self._hooks.setdefault(name, []).append((stack, hook))
        if name in sys.modules:
            self._run_hooks(name)

    def record(self, stack: str, event: "dict[str, Any]") -> None:
        """An event may be recorded again, with more in it, under the same name and start."""
        process = os.getpid()
        event["stack"] = stack
        event["in_child"] = process != self.settings["process"]
        event.setdefault("in_thread", get_ident() != self._thread)
        if event["times"] and "caller" not in event:
            event["caller"] = self.caller(stack)
        _append(os.path.join(self.settings["journal"], str(process)), marshal.dumps(event))

    def caller(self, stack: str) -> str:
        """The module and line that called into the stack."""
        frame: Any = sys._getframe(1)
        while frame is not None:
            module = str(frame.f_globals.get("__name__"))
            if module.partition(".")[0] not in self._packages[stack]:
                return f"{module}:{frame.f_lineno}"
            frame = frame.f_back
        return ""

    def _note_watched(self, module: "Any") -> None:
        _append(os.path.join(self.settings["imported"], module.__name__), b"")

    def _run_hooks(self, name: str) -> None:
        module = sys.modules.get(name)
        # prelit.numba answers to Numba's names, with modules that have names of their own.
        if getattr(module, "__name__", None) != name:
            return
        for stack, hook in self._hooks.pop(name, ()):
            try:
                hook(module)
            except Exception as error:  # a release that the probe does not know must still run
                reason = f"this release has changed: {error!r}"
                event = {"kind": "unobserved", "name": stack, "reason": reason, "times": {}}
                self.record(stack, event | {"started": perf_counter()})

    def _time_imports(self) -> None:
        """Wrap the function that `python -X importtime` times.

        A finder would miss the search for each module, and would have to alter its loader.
        """
        import_system: Any = sys.modules["_frozen_importlib"]
        find_and_load = import_system._find_and_load

        def timed(name: str, *arguments: "Any", **keywords: "Any") -> "Any":
            if name in sys.modules:
                return find_and_load(name, *arguments, **keywords)
            started = perf_counter()
            try:
                module = find_and_load(name, *arguments, **keywords)
            finally:
                self._note_import(name, started)
            if name in self._hooks:
                self._run_hooks(name)
            return module

        timed.__code__ = timed.__code__.replace(co_filename=_IMPORT_SYSTEM)
        import_system._find_and_load = timed

    def _note_import(self, name: str, started: float) -> None:
        # `import a.b` imports `a` first. That is no part of `a.b`, and may have imported it.
        if get_ident() == self._thread and self._finished.get(name, 0.0) < started:
            started = max(started, self._finished.get(name.rpartition(".")[0], 0.0))
            finished = self._finished[name] = perf_counter()
            if name in sys.modules:
                self.imports.append((name, started, finished))


def _execute(path: str) -> "Any":
    module = type(sys)("_prelit_probe")
    # Not through compile(), whose first call is slow and is timed by the runner.
    with open(path, "rb") as file:
        exec(file.read(), vars(module))
    return module


def _append(path: str, data: bytes) -> None:
    try:
        with open(path, "ab") as file:
            file.write(data)
    except FileNotFoundError:  # this process has outlived the measurement
        pass
