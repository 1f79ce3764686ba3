"""Observe a child Python. Its parent has put this folder first on PYTHONPATH.

Any Python may come upon this file, also an old one, and must not be harmed.
"""

import marshal
import os
import sys


def _observe(settings_file):
    # type: (str) -> None
    try:
        with open(settings_file, "rb") as file:
            settings = marshal.load(file)
    except (OSError, ValueError):  # the measurement is over, or is that of a newer Python
        return
    namespace = {"__name__": "_prelit_probe"}  # type: dict[str, object]
    with open(settings["observer"], "rb") as file:
        exec(file.read(), namespace)
    namespace["Observer"](settings).install()  # type: ignore[operator]


def _run_hidden_sitecustomize():
    # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [each for each in sys.path if os.path.abspath(each) != folder]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    if sys.version_info >= (3, 11):  # noqa: UP036
        for _path in filter(None, os.environ.get("PRELIT_OBSERVERS", "").split(os.pathsep)):
            _observe(_path)
    _run_hidden_sitecustomize()
