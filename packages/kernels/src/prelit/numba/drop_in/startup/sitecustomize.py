"""Give a child Python the drop-in. Its parent has put this folder first on PYTHONPATH.

Any Python may come upon this file, also an old one or one without prelit, and must not be harmed.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _redirect():
    # type: () -> None
    packages = os.environ.get("PRELIT_NUMBA")
    if not packages or sys.version_info < (3, 11):
        return
    try:
        from prelit_cache import compiled_texts
    except ImportError:
        return
    from importlib.machinery import SourceFileLoader

    # An ordinary import would run `prelit/__init__.py`, which imports NumPy.
    name, path = "prelit.numba.drop_in.redirection", os.path.dirname(_FOLDER) + "/redirection.py"
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = path
    SourceFileLoader(name, path).exec_module(module)
    module.redirect(packages.split(","))
    compiled_texts.watch()


def _run_the_hidden_one():
    # type: () -> None
    """Leave the path, and run the `sitecustomize` that Python would have found otherwise."""
    sys.path[:] = [each for each in sys.path if os.path.abspath(each) != _FOLDER]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    _redirect()
    _run_the_hidden_one()
