"""List each back-end's devices, with the name that prelit.backend() takes, and say why any of them
cannot be used. This starts every driver that is installed."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

from prelit.backends import backend_class, backend_names

_ROW = "{:<11}  {:<5}  {}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(options: argparse.Namespace) -> int:
    # Row by row, so that a driver which crashes shows which it is.
    print(_ROW.format("back-end", "works", "device, or why not"))
    for name in backend_names():
        for row in _rows(name):
            print(_ROW.format(*row), flush=True)
    return 0


def _rows(name: str) -> Iterator[tuple[str, str, str]]:
    try:
        devices = backend_class(name).survey()
    except Exception as error:  # one broken driver must not hide the others
        yield name, "no", str(error) or type(error).__name__
        return
    if not devices:
        yield name, "no", "the driver found no device"
    for label, device, problem in devices:
        yield label, "no" if problem else "yes", f"{device} {problem}" if problem else device
