"""The packages that load orders import: which they are, and whether they are installed."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from prelit_harness.errors import MeasurementError
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.runs import Script

_FIND_PACKAGES = """\
import importlib.util, sys

listing, folder, *names = sys.argv[1:]
if not sys.flags.safe_path:
    sys.path[0] = folder
with open(listing, "w", encoding="utf-8") as missing:
    for name in names:
        try:
            found = importlib.util.find_spec(name)
        except ModuleNotFoundError as error:
            # If a parent package exists but cannot import what it needs, show that error.
            if not f"{name}.".startswith(f"{error.name}."):
                raise
            found = None
        if found is None:
            print(name, file=missing)
"""


def chosen_packages(given: Sequence[str], folder: Path) -> Sequence[str]:
    """Return the given packages, or else those that the project in `folder` lists."""
    if packages := given or _listed_packages(folder):
        return packages
    raise MeasurementError(
        "name the packages to import, or list them as `with` under [tool.prelit.orders] in "
        "pyproject.toml"
    )


def _listed_packages(folder: Path) -> list[str]:
    """Return `with` of `[tool.prelit.orders]`, from the nearest file at or above `folder`."""
    files = (each / "pyproject.toml" for each in (folder, *folder.parents))
    path = next((file for file in files if file.is_file()), None)
    if path is None:
        return []
    try:
        value: Any = tomllib.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise MeasurementError(f"cannot read {path}: {error}") from None
    for key in ("tool", "prelit", "orders", "with"):
        if isinstance(value, dict) and key not in value:
            return []
        value = value[key] if isinstance(value, dict) else None
    if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
        raise MeasurementError(f"{path}: `with` of [tool.prelit.orders] must be a list of names")
    return value


def require_packages(sandbox: Sandbox, script: Script, packages: Sequence[str]) -> None:
    """Look for the packages where the script will, which need not be where this process does."""
    for name in packages:
        if not all(part.isidentifier() for part in name.split(".")):
            raise MeasurementError(f"{name!r} is not a name that `import` takes")
    listing = sandbox.new_folder() / "missing"
    arguments = str(listing), os.path.dirname(os.path.realpath(script.path)), *packages
    finder = replace(script, path=sandbox.write_script(_FIND_PACKAGES).path, arguments=arguments)
    sandbox.run_internal(finder, f"looking for {', '.join(packages)}")
    if missing := listing.read_text(encoding="utf-8").split():
        verb = "is" if len(missing) == 1 else "are"
        raise MeasurementError(f"{', '.join(missing)} {verb} not installed, nor beside the script")
