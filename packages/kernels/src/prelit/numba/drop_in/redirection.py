"""Answer `import numba` with `prelit.numba`, for all modules or only for some packages.

For all, a finder puts our modules into `sys.modules` under Numba's names. For some, those names
belong to the real Numba, so the import functions are wrapped, and look at who calls them.

Each child Python runs this file as it starts, without the package around it. So it may import only
what Python has loaded by then: a child that never imports Numba must not pay for NumPy.
"""

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from types import ModuleType
    from typing import Any

#: Stands for every package.
ALL = "*"
_packages: set[str] = set()


def redirect(packages: "Iterable[str]") -> None:
    """Add to the packages that get the drop-in in this process."""
    _packages.update(packages)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    if not _owns_the_name() and _plain_import is None:
        _wrap_import_functions()


def real_numba() -> "ModuleType | None":
    """Numba itself, if this process has imported it."""
    module = sys.modules.get("numba")
    return module if getattr(module, "__name__", None) == "numba" else None


def is_within(module: object, package: str) -> bool:
    return isinstance(module, str) and (module == package or module.startswith(package + "."))


def is_served(namespace: "dict[str, Any]") -> bool:
    """Whether the module that has these globals gets the drop-in."""
    name = namespace.get("__name__")
    if is_within(name, "numba"):  # the real one, which imports parts of itself as it needs them
        return False
    names = "__main__" if name == "__mp_main__" else name, namespace.get("__package__")
    return ALL in _packages or any(is_within(x, package) for x in names for package in _packages)


def _owns_the_name() -> bool:
    return ALL in _packages and real_numba() is None


class Alias:
    """A loader that gives another module, as it is, in place of a new one."""

    def __init__(self, target: str) -> None:
        self.target = target

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        __import__(self.target)
        sys.modules[module.__name__] = sys.modules[self.target]

    def get_code(self, name: str) -> None:
        """`python -m` asks for this."""
        raise ImportError(f"prelit.numba does not support running {name} as a program")


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> "Any":
        if not is_within(name, "numba") or not _owns_the_name():
            return None
        from importlib.machinery import ModuleSpec
        from importlib.util import find_spec

        ours = find_spec(f"prelit.{name}")
        if ours is None:
            return None
        spec = ModuleSpec(name, Alias(ours.name), origin=ours.origin)  # type: ignore[arg-type]
        spec.submodule_search_locations = ours.submodule_search_locations
        return spec

    @staticmethod
    def find_distributions(context: "Any" = None) -> "Iterator[Any]":
        """Answer `importlib.metadata.version("numba")`."""
        if str(getattr(context, "name", None)).lower() != "numba":
            return
        frame = sys._getframe(1)
        while frame.f_back and str(frame.f_globals.get("__name__")).startswith("importlib"):
            frame = frame.f_back
        if is_served(frame.f_globals):
            from prelit.numba.drop_in.distribution import NumbaDistribution

            yield NumbaDistribution()

    @staticmethod
    def invalidate_caches() -> None:
        """It has none, but `importlib.metadata` expects the method."""


#: What `__import__` was before it was wrapped.
_plain_import: "Any" = None


def _import(
    name: str,
    globals: "Any" = None,
    locals: "Any" = None,
    fromlist: "Any" = (),
    level: int = 0,
) -> "Any":
    # C code, such as pickle's, passes an empty list, and then takes `name` from `sys.modules`.
    is_numbas = not level and is_within(name, "numba") and fromlist != []
    if not is_numbas or not is_served(globals or sys._getframe(1).f_globals):
        return _plain_import(name, globals, locals, fromlist, level)
    module = _plain_import(f"prelit.{name}", globals, locals, fromlist, 0)
    return module if fromlist else sys.modules["prelit.numba"]


def _wrap_import_functions() -> None:
    import importlib.util

    global _plain_import
    _plain_import, builtins.__import__ = builtins.__import__, _unseen_by_warnings(_import)
    importlib.import_module = _renaming(importlib.import_module)
    importlib.util.find_spec = _renaming(importlib.util.find_spec)


def _renaming(function: "Callable[..., Any]") -> "Any":
    from functools import wraps

    @wraps(function)
    def renaming(name: str, package: "str | None" = None) -> "Any":
        anchor = package if name.startswith(".") else name
        if is_within(anchor, "numba") and is_served(sys._getframe(1).f_globals):
            if name.startswith("."):
                return function(name, f"prelit.{package}")
            return function(f"prelit.{name}", package)
        return function(name, package)

    return _unseen_by_warnings(renaming)


def _unseen_by_warnings(function: "Any") -> "Any":
    """A module's warning about its own import must point at the importer, and not at a wrapper.

    The module `warnings` passes over the frames whose file has these two words in its name.
    """
    function.__code__ = function.__code__.replace(co_filename="<prelit importlib._bootstrap>")
    return function
