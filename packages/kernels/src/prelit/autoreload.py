"""Teach IPython's %autoreload to update a kernel in place, as it does a function.

Names that were bound by `from module import kernel` then run the edited code too.
"""

from __future__ import annotations

from types import FunctionType, ModuleType

from prelit.kernels import Launchable


def register(extension: ModuleType) -> None:
    """`extension` applies the first of its rules that accepts an old object and its successor."""
    if (_applies, _update) not in extension.UPDATE_RULES:
        extension.UPDATE_RULES.append((_applies, _update))


def _applies(old: object, new: object) -> bool:
    return isinstance(old, Launchable) and isinstance(new, Launchable | FunctionType)


def _update(old: Launchable, new: Launchable | FunctionType) -> None:
    if old is new:
        return
    if isinstance(new, FunctionType):  # the decorator was removed
        new = type(old)(new, old.fastmath, old.boundscheck)
    old.__class__ = type(new)
    vars(old).clear()
    vars(old).update(vars(new))
    # Initialising it again drops its plans, which take the function and the options for fixed.
    Launchable.__init__(old, new.function, new.fastmath, new.boundscheck)
