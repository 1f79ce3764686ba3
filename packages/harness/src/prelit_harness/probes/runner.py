"""Run a script as `python SCRIPT` would, and write down what happened.

    python runner.py SETTINGS SCRIPT [ARGUMENTS]

SETTINGS is a file with a dictionary, in marshal's format, of the fields of `runs.Order` and:

    findings        the file that receives the fields of `runs.Run`, in the same format
    stack           the stack's name, which is the package that the script imports
    cache_variable  the variable that names the stack's cache; the findings hold the value that it
                    has at exit, as `cache`
    packages        all the stack's packages, whose imports are timed like NumPy's
    probe           the file of the stack's probe, or None
    images          as in `runs.Script`
    journal         a file that receives each event as it happens, so that a crash loses none;
                    or None

This is one file because it may import nothing of the harness; `__init__.py` says why.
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


class AfterImport:
    """A finder that hands one module to a function as soon as it has been loaded."""

    def __init__(self, name: str, action: "Any") -> None:
        self._name = name
        self._action = action

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "ModuleSpec | None":
        if name != self._name:
            return None
        spec = find_after(self, name, path, target)
        if spec is not None:
            self._attach(spec.loader)
        return spec

    def _attach(self, loader: "Any") -> None:
        load = loader.exec_module

        def exec_module(module: "ModuleType") -> None:
            load(module)
            if module.__name__ == self._name:  # a zip file's modules share their loader
                self._action(module)

        loader.exec_module = exec_module


def after_import(name: str, action: "Any") -> None:
    sys.meta_path.insert(0, AfterImport(name, action))


def install_probe(settings: "dict[str, Any]") -> "Any":
    """Return the probe's `findings` function."""
    probe: dict[str, Any] = {"__name__": "probe"}
    # Importing the probe would add to the script's modules. Nor is it passed to compile(), whose
    # first call is slow and is timed in `main`.
    with open(settings["probe"], "rb") as file:
        exec(file.read(), probe)
    probe["install"](settings, after_import)
    return probe["findings"]


class AddedImports:
    """Imports the packages of a load order."""

    def __init__(self) -> None:
        self.imports: list[tuple[str, float, float]] = []
        self._import = builtins.__import__

    def add(self, packages: "tuple[str, ...]") -> None:
        for name in packages:
            started = perf_counter()
            self._import_silently(name)
            self.imports.append((name, started, perf_counter()))

    def add_after(self, stack: str, packages: "tuple[str, ...]") -> None:
        """Import the packages once the whole statement that loads the stack has finished.

        They may need other modules that the same statement loads.
        """

        def import_then_add(*arguments: "Any", **keywords: "Any") -> "ModuleType":
            builtins.__import__ = self._import  # so that nested imports are not slowed
            try:
                return self._import(*arguments, **keywords)
            finally:
                module = sys.modules.get(stack)
                if module is None or getattr(module.__spec__, "_initializing", False):
                    builtins.__import__ = import_then_add
                else:
                    self.add(packages)

        if packages:
            builtins.__import__ = import_then_add

    def _import_silently(self, name: str) -> None:
        """Keep what the package prints out of the script's output, and exit if it fails.

        An exception would reach the script, which might catch it.
        """
        flush_output()
        output, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        try:
            self._import(name)
        except BaseException as error:
            show_error(error)
            print(f"This happened while {name} was being imported.", file=sys.stderr, flush=True)
            os._exit(1)
        flush_output()
        os.dup2(output, 1)
        os.close(output)
        os.close(nowhere)


def flush_output() -> None:
    if sys.__stdout__ is not None and not sys.__stdout__.closed:
        sys.__stdout__.flush()


def show_error(error: BaseException) -> None:
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)


def find_after(finder: "Any", name: str, path: "Any", target: "Any") -> "ModuleSpec | None":
    for later in sys.meta_path[sys.meta_path.index(finder) + 1 :]:
        spec = later.find_spec(name, path, target) if hasattr(later, "find_spec") else None
        if spec is not None:
            return spec
    return None


def peak_bytes() -> int:
    if sys.platform == "linux":
        # Here ru_maxrss starts from the peak of the parent, which may be the larger process.
        with open("/proc/self/status", "rb") as status:
            return int(status.read().partition(b"VmHWM:")[2].split()[0]) * 1024
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def write_findings(
    settings: "dict[str, Any]", process: int, findings: "dict[str, Any]", probe_findings: "Any"
) -> None:
    if os.getpid() != process:  # a fork of the script
        return
    findings["modules"] = list(sys.modules)
    findings["peak_bytes"] = peak_bytes()
    findings["cache"] = os.environ.get(settings["cache_variable"])
    if probe_findings is not None:
        findings.update(probe_findings())
    with open(settings["findings"], "wb") as file:
        marshal.dump(findings, file)


def become_script(arguments: list[str]) -> str:
    """Make the interpreter look as if it had been started on the script, and return its path."""
    path = os.path.join(os.getcwd(), arguments[0])
    sys.argv[:] = arguments
    sys.orig_argv[1:] = arguments
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    return path


def run_as_main(path: str) -> None:
    module = type(sys)("__main__")
    loader: Any = type(globals()["__loader__"])
    vars(module).update(
        __file__=path, __cached__=None, __loader__=loader("__main__", path), __builtins__=builtins
    )
    sys.modules["__main__"] = module
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    exec(code, vars(module))


def run_restartably(path: str) -> None:
    """Run the script, survive its `sys.exit(0)`, and restore its folder and arguments."""
    folder, arguments = os.getcwd(), list(sys.argv)
    try:
        run_as_main(path)
    except SystemExit as ending:
        if ending.code not in (None, 0):
            raise
    os.chdir(folder)
    sys.argv[:] = arguments


def main() -> None:
    with open(sys.argv[1], "rb") as file:
        settings = marshal.load(file)
    path = become_script(sys.argv[2:])
    timer, added = ImportTimer(settings["packages"]), AddedImports()
    findings: dict[str, Any] = {"imports": timer.imports, "added": added.imports}
    probe_findings = install_probe(settings) if settings["probe"] else None
    if not settings["journal"]:  # `prelit explain` keeps a journal, and times no imports
        sys.meta_path.insert(0, timer)
    # Registered first, it runs last: after the script's threads and exit handlers.
    atexit.register(write_findings, settings, os.getpid(), findings, probe_findings)

    cpu_started = process_time()
    started = findings["started"] = perf_counter()
    # The first compile() takes a millisecond to make the classes of `ast`. Under `python SCRIPT`
    # NumPy pays for that, by importing `ast`, so it must not count against the script.
    compile("", path, "exec")
    ast_classes = "numpy", started, perf_counter()
    try:
        added.add(settings["before"])
        added.add_after(settings["stack"], settings["after"])
        if settings["late"] is not None:
            run_restartably(path)
            added.add(settings["late"])
            findings["restarted"] = perf_counter()
        run_as_main(path)
    except (Exception, KeyboardInterrupt) as error:
        show_error(error)
        sys.exit(1)
    finally:
        findings["finished"] = perf_counter()
        findings["cpu_seconds"] = process_time() - cpu_started
        if "numpy" in sys.modules:
            timer.imports.insert(0, ast_classes)


if __name__ == "__main__":
    main()
