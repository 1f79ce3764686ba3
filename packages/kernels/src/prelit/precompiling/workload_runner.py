"""Run a package's workloads: `python -m prelit.precompiling.workload_runner`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from prelit.precompiling.recorder import recorder
from prelit.precompiling.sources import modules_of
from prelit.workloads import marked


def run_workloads() -> bool:
    """Return whether there are any."""
    package, location = recorder().request.package, Path(recorder().request.location)
    modules = [each.name for each in modules_of(package, location) if each.has_workloads()]
    for name in (package, *modules):
        import_or_exit(name)
    own = [each for each in marked if f"{each.__module__}.".startswith(f"{package}.")]
    for workload in own:
        with _must_finish(f"the workload {workload.__module__}.{workload.__qualname__}()"):
            workload()
    return bool(own)


def import_or_exit(name: str) -> None:
    with _must_finish(f"importing {name}"):
        import_module(name)


@contextmanager
def _must_finish(what: str) -> Iterator[None]:
    """Leaving with status 0 would pass for success, and the image would lack the rest."""
    try:
        yield
    except SystemExit as leaving:
        sys.exit(f"{what} called sys.exit({leaving.code!r})")


def main() -> None:
    package = recorder().request.package
    if not run_workloads():
        sys.exit(f"{package} has no function marked @prelit.workload; add one, or use --from")


if __name__ == "__main__":
    main()
