"""Pickle a kernel with what another process needs to compile it: source, helpers and overloads.

A kernel that can be imported goes by name, and any other by value, through cloudpickle. Either way
it pickles as

    unpickle(version, payload, outside)

`payload` is a pickle of (modules, kernel, overloads, named overloads, texts, process id). `outside`
holds what the caller's own pickler carries for it: arrays, and the classes of `__main__`, which
must arrive as the very classes of the arguments that travel beside the kernel.

Pickles name objects by module and name, so they may use only names that never move: the public
ones, whose `__module__` is their public module, the functions of this module, and
`prelit.backends.restore_array`. Version 1 named the modules that defined the public objects.
"""

from __future__ import annotations

import copyreg
import io
import marshal
import operator
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import MAGIC_NUMBER
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from prelit.backends import restore_array
from prelit.dispatch import generation
from prelit.interop.foreign import view_to_write
from prelit.overloads import MethodOwner, add_method, all_methods, method_owner
from prelit.runtime.loader import compile_lock
from prelit_abi.describe import RemoteArray, Unsupported, is_foreign
from prelit_abi.language import Wrapper
from prelit_abi.numba.implementations import Specialiser
from prelit_cache.edges import LAZY_IMPORT
from prelit_cache.keys.source import (
    SourceUnavailable,
    accept_text,
    definitions_in,
    find_definition,
)
from prelit_cache.methods import Method

_VERSION = 2
#: The modules in which version 1 names public objects, each with the module that exports them.
_VERSION_1_MODULES = {
    "prelit_compiler.language": "prelit",
    "prelit_cache.events": "prelit",
    "prelit.kernels": "prelit",
    "prelit.overloads": "prelit",
    "prelit.refusing": "prelit",
    "prelit.workloads": "prelit",
    "prelit.algorithms.mapping": "prelit.algorithms",
    "prelit.algorithms.reducing": "prelit.algorithms",
    "prelit.algorithms.scanning": "prelit.algorithms",
    "prelit.algorithms.sorting": "prelit.algorithms",
}
#: The names of version 1 that this table does not cover.
_VERSION_1_NAMES = {
    ("prelit.overloads", "Passenger"): (__name__, "_new_method_owner"),
    ("prelit.backends", "Backend"): ("prelit", "Backend"),
    ("prelit.backends", "backend"): ("prelit", "backend"),
    ("prelit.interpreter.backend", "InterpreterBackend"): (
        "prelit.interpreter",
        "InterpreterBackend",
    ),
}
_MAIN = ("__main__", "__mp_main__")  # multiprocessing runs a script again under the second name
#: Marks the stand-in namespace of a method that came in a pickle.
_CARRIED = "<carried>"

#: (back-end, function, classes, implementation, module)
Overload = tuple[str | None, Any, tuple[type, ...], Any, str]


def reduce(kernel: Wrapper) -> Any:
    pickler = Pickler(file := io.BytesIO())
    modules, overloads = _overloads()
    pickler.texts.update(dict.fromkeys(filter(None, map(definitions_in, _main_texts()))))
    if is_importable(kernel) and not (pickler.texts or modules or overloads):
        return kernel.function.__qualname__
    named = list(filter(_extends_function_of_main, overloads))
    # `texts` comes after the functions, since pickling each of them adds its source to that dict.
    pickler.dump((modules, kernel, overloads, named, pickler.texts, os.getpid()))
    return unpickle, (_VERSION, file.getvalue(), pickler.outside)


def unpickle(version: int, payload: bytes, outside: list[Any]) -> Any:
    if version > _VERSION:
        raise pickle.UnpicklingError("a later release of prelit pickled this kernel")
    unpickler = Unpickler(payload, outside, version)
    modules, kernel, overloads, named, texts, sender = unpickler.load()
    for text in texts:
        accept_text(text)
    for module in modules:
        import_module(module)
    overloads += _for_originals(named)
    with compile_lock():
        _adopt(overloads, sender)
    return kernel


def reduce_methods(owner: MethodOwner) -> Any:
    """For a function that someone else's pickler copies, such as an argument under Dask."""
    function = owner.function
    overloads = [
        (backend, function, method.classes, method.implementation, _module_of(method))
        for backend, method in all_methods()
        if method.function is function
    ]
    return unpickle_methods, (function, overloads)


# `@overload` does the same, but a process may have got all its overloads from pickles.
copyreg.pickle(MethodOwner, reduce_methods)


def unpickle_methods(function: FunctionType, overloads: list[Overload]) -> MethodOwner:
    for backend, _, classes, implementation, module in overloads if _is_copy(function) else ():
        add_method(backend, function, classes, implementation, {"__name__": module, _CARRIED: 1})
    return method_owner(function)


# What travels


def _find_named(value: Any) -> object:
    found: object = sys.modules.get(value.__module__)
    for part in value.__qualname__.split("."):
        found = getattr(found, part, None)
    return found


def _is_named(value: Any) -> bool:
    return _find_named(value) is value


def _is_mains(value: Any) -> bool:
    return value.__module__ in _MAIN and _is_named(value)


def _extends_function_of_main(overload: Overload) -> bool:
    _, function, *_ = overload
    return isinstance(function, FunctionType) and _is_mains(function)


def _can_import(module: str) -> bool:
    by_value = cloudpickle.list_registry_pickle_by_value()
    is_by_value = any(f"{module}.".startswith(f"{each}.") for each in by_value)
    return module in sys.modules and module not in _MAIN and not is_by_value


def is_importable(value: Any) -> bool:
    return _is_named(value) and _can_import(value.__module__)


def _overloads() -> tuple[list[str], list[Overload]]:
    """Return the modules that added methods, and the methods that importing them may not add."""
    modules, overloads = set(), []
    for backend, method in all_methods():
        module, code = _module_of(method), method.implementation
        if _can_import(module):
            modules.add(module)
            if "<locals>" not in code.__qualname__ and not _is_named(code):
                continue  # such as `def _` at the top of its module
        overloads.append((backend, method.function, method.classes, code, module))
    return sorted(modules), overloads


def _module_of(method: Method) -> str:
    name = str(method.namespace.get("__name__"))
    return "__main__" if name in _MAIN else name


def _main_texts() -> Iterator[str]:
    """The script or the notebook's cells. Functions and records from there may be arguments."""
    namespace = vars(sys.modules["__main__"])
    yield from namespace.get("_ih", ())  # IPython's history
    if namespace.get("__file__"):
        with suppress(OSError, UnicodeError), open(namespace["__file__"], encoding="utf-8") as file:
            yield file.read()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.texts: dict[str, None] = {}
        self.outside: list[Any] = []
        self._places: dict[int, int] = {}

    def persistent_id(self, value: Any) -> int | None:
        is_mains = isinstance(value, type) and _is_mains(value)
        is_array = isinstance(value, np.ndarray) or (type(value) is not bytes and is_foreign(value))
        if not is_mains and not is_array:
            return None
        if id(value) not in self._places:
            self._places[id(value)] = len(self.outside)
            self.outside.append(value)
        return self._places[id(value)]

    def reducer_override(self, value: Any) -> Any:
        # Numba's dispatchers have more state, and pickle themselves.
        if isinstance(value, Wrapper) and not isinstance(value, Specialiser):
            if is_importable(value):
                return value.function.__qualname__
            return type(value), (value.function, value.fastmath, value.boundscheck)
        if isinstance(value, RemoteArray):
            return _restore_read_only, (value.backend.label, np.asarray(value))
        if type(value) is LAZY_IMPORT:  # it travels as what it stands for
            return operator.getitem, ((value.resolve(),), 0)
        if type(value) is MethodOwner:  # the payload lists all methods already
            return _new_method_owner, (value.function,)
        if type(value) is CodeType:  # cloudpickle would drop the file's name, which errors show
            return _load_code, (MAGIC_NUMBER, marshal.dumps(value, 2))
        if type(value) is FunctionType and not is_importable(value):
            with suppress(SourceUnavailable):  # which matters only if a kernel calls it
                self.texts[definitions_in("\n".join(find_definition(value).lines))] = None
        return super().reducer_override(value)


# What arrives


def _load_code(magic: bytes, data: bytes) -> Any:
    if magic != MAGIC_NUMBER:
        raise pickle.UnpicklingError(
            "this kernel was pickled with its code, by another version of Python; use the same "
            "version on both sides, or define the kernel in a module that both import"
        )
    return marshal.loads(data)


class Unpickler(pickle.Unpickler):
    def __init__(self, payload: bytes, outside: list[Any], version: int = _VERSION) -> None:
        super().__init__(io.BytesIO(payload))
        self._version = version
        self._outside = list(map(_read_only, outside))

    def persistent_load(self, place: int) -> Any:
        return self._outside[place]

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("cloudpickle") and name == "subimport":
            return _import_unless_moved
        if self._version == 1:
            moved = _VERSION_1_MODULES.get(module, module), name
            module, name = _VERSION_1_NAMES.get((module, name), moved)
        return super().find_class(module, name)


def _import_unless_moved(name: str) -> ModuleType | None:
    """Import a module that the pickle lists, unless it is a private one that prelit no longer has.

    cloudpickle lists each submodule of `prelit` that shares its name with anything in a function.
    A kernel with a helper named `call` thus lists the module `prelit.call`, and never uses it.
    """
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if name.startswith("prelit.") and str(error.name).startswith("prelit."):
            return None
        raise


def _new_method_owner(function: FunctionType) -> MethodOwner:
    return MethodOwner(function)


def _read_only(value: Any) -> Any:
    """A captured array arrives as a copy, where a kernel's writes would be lost."""
    with suppress(Unsupported):
        array = view_to_write(value) if is_foreign(value) else value
        if isinstance(array, np.ndarray):
            value = array.view()
            value.setflags(write=False)
    return value


def _restore_read_only(backend: str, values: Any) -> Any:
    """The same for a captured array on a device."""
    array = restore_array(backend, values)
    array._memory.is_writable = False
    return array


def _is_copy(function: object) -> bool:
    return isinstance(function, FunctionType) and not _is_named(function)


def _for_originals(named: list[Overload]) -> Iterator[Overload]:
    """`pickle` sends an argument of `__main__` by name, so it is our function and not the copy."""
    for backend, function, classes, implementation, module in named:
        own = _find_named(function)
        if isinstance(own, FunctionType) and own.__code__ == function.__code__:
            yield backend, own, classes, implementation, module


def _adopt(overloads: list[Overload], sender: int) -> None:
    """Make this process dispatch as the sender did.

    A method that this process added itself stays, as it reads live globals and a copy does not.
    Only a child of the sender gives up those of `__main__`, which it holds from an earlier time.
    """
    parent = getattr(sys.modules.get("multiprocessing"), "parent_process", lambda: None)()
    is_child = parent is not None and parent.pid == sender
    present = {
        (backend, id(method.function), method.classes, _module_of(method)): method
        for backend, method in all_methods()
    }
    for backend, function, classes, implementation, module in overloads:
        old = present.pop((backend, id(function), classes, module), None)
        if old is None or _CARRIED in old.namespace or (is_child and module == "__main__"):
            name = module if old is None else old.namespace["__name__"]
            add_method(backend, function, classes, implementation, {"__name__": name, _CARRIED: 1})
    for method in present.values():  # from an earlier pickle, and the sender no longer has them
        if _CARRIED in method.namespace and not _is_copy(method.function):
            method.retire()
            generation["current"] = object()
