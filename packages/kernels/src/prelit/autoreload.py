"""Teach IPython's %autoreload to update a kernel in place, as it does a function.

Names that were bound by `from module import kernel` then run the edited code too, and the
functions and classes that it updates keep in step with their successors' overloads.
"""

from __future__ import annotations

from itertools import product
from types import FunctionType, ModuleType
from typing import Any

from prelit.dispatch import Dispatcher
from prelit.overloads import add_method, all_methods


def register(extension: ModuleType) -> None:
    """`extension` applies the first of its rules that accepts an old object and its successor."""
    if (_applies, _update) not in extension.UPDATE_RULES:
        extension.UPDATE_RULES.append((_applies, _update))
        extension.UPDATE_RULES.insert(0, (_share_methods, None))
        if patcher := getattr(extension, "DeduperReloader", None):  # new in IPython 9
            _reload_overloads_whole(patcher)


def _reload_overloads_whole(patcher: Any) -> None:
    """IPython patches edited functions by name, which misses a deleted overload or a second `_`."""
    patch = patcher.maybe_reload_module

    def maybe_reload_module(self: object, module: ModuleType) -> bool:
        has_methods = any(method.namespace is vars(module) for _, method in all_methods())
        return patch(self, module) and not has_methods

    patcher.maybe_reload_module = maybe_reload_module


def _share_methods(old: Any, new: Any) -> bool:
    """Make each overload that names one of the two apply to both, and decline the update."""
    if old is new or not all(isinstance(each, FunctionType | type) for each in (old, new)):
        return False
    if (old.__module__, old.__qualname__) != (new.__module__, new.__qualname__):
        return False  # such as a class's `dtype = np.float32`, edited to another type
    methods = all_methods()
    present = {(backend, id(x.function), x.classes, id(x.namespace)) for backend, x in methods}
    for backend, method in methods:
        parts: tuple[Any, ...] = method.function, *method.classes
        choices = [(old, new) if part is old or part is new else (part,) for part in parts]
        for function, *classes in product(*choices):
            if (backend, id(function), tuple(classes), id(method.namespace)) not in present:
                add_method(
                    backend, function, tuple(classes), method.implementation, method.namespace
                )
    return False


def _applies(old: object, new: object) -> bool:
    return isinstance(old, Dispatcher) and isinstance(new, Dispatcher | FunctionType)


def _update(old: Dispatcher, new: Dispatcher | FunctionType) -> None:
    if old is new:
        return
    if isinstance(new, FunctionType):  # the decorator was removed
        new = type(old)(new, old.fastmath, old.boundscheck)
    _share_methods(old.function, new.function)
    old.__class__ = type(new)
    vars(old).clear()
    vars(old).update(vars(new))
    # Initialising it again drops its plans, which take the function and the options for fixed.
    Dispatcher.__init__(old, new.function, new.fastmath, new.boundscheck)
