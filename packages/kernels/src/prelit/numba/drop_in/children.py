"""Have the Pythons that this one starts use the drop-in too."""

from __future__ import annotations

import os
from collections.abc import Iterable, MutableMapping

#: Tells them which packages get it: their names with commas between, or "*" for all.
VARIABLE = "PRELIT_NUMBA"

_STARTUP_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")


def pass_on(packages: Iterable[str], environment: MutableMapping[str, str] = os.environ) -> None:
    """Add to the packages that get it there."""
    inherited = filter(None, environment.get(VARIABLE, "").split(","))
    environment[VARIABLE] = ",".join(sorted({*inherited, *packages}))
    given = environment.get("PYTHONPATH")
    others = [each for each in given.split(os.pathsep) if each != _STARTUP_FOLDER] if given else []
    environment["PYTHONPATH"] = os.pathsep.join([_STARTUP_FOLDER, *others])
