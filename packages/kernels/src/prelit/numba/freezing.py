"""Copy a function together with the values that its globals and closure variables have now.

Numba reads them once, when it compiles. The compiler sees only the copy, so later assignments have
no effect in this process, while a new process makes a copy of its own and compares that.
"""

from __future__ import annotations

from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from prelit.numba.arguments import may_be_of_c
from prelit_abi import FROZEN
from prelit_abi.numba.implementations import Specialiser

#: What it takes to find a function's text, and to run the function.
_CONTEXT = "__builtins__", "__file__", "__loader__", "__name__", "__spec__", "_ih", "@pytest_ar"
#: The key under which a copy's namespace has the function that it was made from.
ORIGINAL = "__original__"
#: Nobody assigns to the functions and constants of these.
_FIXED_PACKAGES = "cmath", "math", "numpy", "operator", "prelit"
#: Numba copies an array of up to this size into the code, and refers to a larger one.
_MOST_COPIED_BYTES = 10**6
#: Functions that only Numba's lowering gives a meaning, and the placeholder that refuses each.
#: Their Python bodies are often empty, so to compile those would give wrong results.
LOWERED: dict[FunctionType, object] = {}


class Snapshot:
    """A name that has no value yet gets the one that it has when `function` is first asked for."""

    def __init__(self, original: FunctionType) -> None:
        self._original = original
        self._names = frozenset(_names_in(original.__code__))
        self._modules: dict[ModuleType, ModuleType] = {}
        namespace = {
            name: original.__globals__[name] for name in _CONTEXT if name in original.__globals__
        }
        cells = tuple(CellType() for _ in original.__closure__ or ())
        self._copy = copy = FunctionType(
            original.__code__,
            namespace | {FROZEN: True, ORIGINAL: original},
            original.__name__,
            closure=cells,
        )
        copy.__qualname__, copy.__module__ = original.__qualname__, original.__module__
        copy.__defaults__ = original.__defaults__
        copy.__kwdefaults__ = original.__kwdefaults__ and dict(original.__kwdefaults__)
        #: All that has been frozen, with the items of tuples and the attributes of modules.
        self.values: list[Any] = []
        self._fill()
        self._is_complete = False

    @property
    def function(self) -> FunctionType:
        if not self._is_complete:
            self._fill()
            self._is_complete = True
        return self._copy

    def has_values_of(self, other: Snapshot) -> bool:
        return list(map(id, self.values)) == list(map(id, other.values))

    def reopen(self) -> None:
        """After a failed compile, which a missing name may have caused."""
        self._is_complete = False

    def _fill(self) -> None:
        original, copy = self._original, self._copy
        self._copy_names(original.__globals__, copy.__globals__)
        for module, frozen in list(self._modules.items()):
            self._copy_names(vars(module), vars(frozen))
        for live, cell in zip(original.__closure__ or (), copy.__closure__ or (), strict=True):
            if _is_empty(cell) and not _is_empty(live):
                cell.cell_contents = self._frozen(live.cell_contents)

    def _copy_names(self, live: dict[str, Any], frozen: dict[str, Any]) -> None:
        for name in self._names:
            if name in live and name not in frozen:
                frozen[name] = self._frozen(live[name])

    def _frozen(self, value: Any) -> Any:
        self.values.append(value)
        if type(value) is FunctionType:
            return LOWERED.get(value, value)
        if type(value) is np.ndarray:
            array = value.copy("K") if value.nbytes <= _MOST_COPIED_BYTES else value.view()
            array.flags.writeable = False
            return array
        if isinstance(value, tuple) and (type(value) is tuple or hasattr(value, "_fields")):
            return tuple.__new__(type(value), map(self._frozen, value))
        if type(value) is ModuleType and value.__name__.partition(".")[0] not in _FIXED_PACKAGES:
            return self._modules.get(value) or self._frozen_module(value)
        if may_be_of_c(value) and not isinstance(value, Specialiser):
            from prelit.numba.pointers import converted, is_library

            return self._frozen_library(value) if is_library(value) else converted(value)
        return value

    def _frozen_library(self, library: Any) -> ModuleType:
        """Its functions come into being as they are looked up."""
        frozen = ModuleType(type(library).__name__)

        def find(name: str) -> Any:
            return vars(frozen).setdefault(name, self._frozen(getattr(library, name)))

        vars(frozen).update({FROZEN: True, "__getattr__": find})
        return frozen

    def _frozen_module(self, module: ModuleType) -> ModuleType:
        frozen = self._modules[module] = ModuleType(module.__name__)

        def find_lazy(name: str) -> Any:
            return vars(frozen).setdefault(name, self._frozen(getattr(module, name)))

        vars(frozen).update({FROZEN: True, "__getattr__": find_lazy})
        self._copy_names(vars(module), vars(frozen))
        return frozen


def with_frozen_cells(function: FunctionType) -> FunctionType:
    """A copy that shares its globals, and any closure variable that has no value yet."""
    cells = [x if _is_empty(x) else CellType(x.cell_contents) for x in function.__closure__ or ()]
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, tuple(cells)
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _names_in(code: CodeType) -> Iterator[str]:
    """Those of globals and of attributes, which bytecode does not list apart."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_empty(cell: CellType) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return True
    return False
