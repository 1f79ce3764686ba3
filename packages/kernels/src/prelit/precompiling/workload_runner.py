"""Run a package's workloads: `python -m prelit.precompiling.workload_runner NAME FOLDER`."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from prelit.workloads import marked


def run_workloads(package: str, folder: Path) -> None:
    for name in (package, *_modules_with_workloads(package, folder)):
        with _must_finish(f"importing {name}"):
            import_module(name)
    own = [each for each in marked if f"{each.__module__}.".startswith(f"{package}.")]
    if not own:
        sys.exit(f"{package} has no function marked @prelit.workload; add one, or use --from")
    for workload in own:
        with _must_finish(f"the workload {workload.__module__}.{workload.__qualname__}()"):
            workload()


@contextmanager
def _must_finish(what: str) -> Iterator[None]:
    """Leaving with status 0 would pass for success, and the image would lack the rest."""
    try:
        yield
    except SystemExit as leaving:
        sys.exit(f"{what} called sys.exit({leaving.code!r})")


def _modules_with_workloads(package: str, folder: Path) -> Iterator[str]:
    """Importing every module would run scripts, and need every optional dependency."""
    for path in sorted(folder.rglob("*.py")):
        parts = path.relative_to(folder).with_suffix("").parts
        if not any("." in part for part in parts) and _uses_workload(path):
            yield ".".join([package, *parts]).removesuffix(".__init__")


def _uses_workload(path: Path) -> bool:
    source = path.read_bytes()
    if b"workload" not in source:
        return False
    for node in ast.walk(ast.parse(source, path)):
        match node:
            case ast.ImportFrom(module="prelit") if any(x.name == "workload" for x in node.names):
                return True
            case ast.Attribute(ast.Name("prelit"), "workload"):
                return True
            case ast.FunctionDef():  # under whatever name prelit was imported
                if any(ast.unparse(x).split(".")[-1] == "workload" for x in node.decorator_list):
                    return True
    return False


if __name__ == "__main__":
    run_workloads(sys.argv[1], Path(sys.argv[2]))
