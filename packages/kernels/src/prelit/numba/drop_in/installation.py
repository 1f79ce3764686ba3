"""`install`, which makes later imports of Numba give the drop-in."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable
from types import FunctionType, ModuleType

from prelit.numba.drop_in.children import pass_on
from prelit.numba.drop_in.redirection import ALL, is_served, is_within, real_numba, redirect


def install(packages: Iterable[str] | str | None = None) -> None:
    """Make `import numba` give `prelit.numba`, here and in the Pythons that this one starts.

    With `packages`, only they and their submodules get it, and the rest get Numba itself. Each call
    adds to the earlier ones. Warns of the modules that have imported Numba already, and so keep it.
    """
    names = [ALL] if packages is None else _checked(packages)
    redirect(names)
    pass_on(names)
    if real_numba() is None:
        return
    holders = ", ".join(_holders())
    if holders or packages is None:
        kept = (
            f"these keep what they took from it: {holders}" if holders else "what uses it keeps it"
        )
        message = f"Numba was imported before prelit.numba.install(), and {kept}; call it earlier"
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def _checked(packages: Iterable[str] | str) -> list[str]:
    names = [packages] if isinstance(packages, str) else list(packages)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"install() takes the names of packages, not {name!r}")
        if not all(part.isidentifier() for part in name.split(".")):
            raise ValueError(f"{name!r} is not a name that `import` takes")
    return names


def _holders() -> list[str]:
    """The packages that should have the drop-in, but hold something of Numba's."""
    found = set()
    for name, module in list(sys.modules.items()):
        # Any attribute of a module that is loaded lazily would load it.
        namespace = object.__getattribute__(module, "__dict__") if _is_module(module) else {}
        if is_served(namespace) and any(map(_is_numbas, list(namespace.values()))):
            found.add(name.partition(".")[0])
    return sorted(found)


def _is_module(value: object) -> bool:
    return issubclass(type(value), ModuleType)


def _is_numbas(value: object) -> bool:
    if type(value) is ModuleType:
        return is_within(vars(value).get("__name__"), "numba")
    return is_within((value if type(value) is FunctionType else type(value)).__module__, "numba")
