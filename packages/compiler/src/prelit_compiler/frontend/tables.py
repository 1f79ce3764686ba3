"""The built-in method tables, and the decorators by which the library fills them.

The front end imports nothing of the library. All that it needs of it, it finds here by the classes
of the operands: functions and operators, and also `attributes` and `iteration`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from types import BuiltinFunctionType, FunctionType
from typing import Any, TypeVar

import numpy as np

from prelit_abi.errors import CompileError
from prelit_abi.library_names import library_name
from prelit_cache.events import Phase
from prelit_cache.methods import Lineage, Method, MethodTable
from prelit_compiler.frontend import hints
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.types.values import Typed

F = TypeVar("F", bound=Callable[..., Any])

_FUNCTION_CLASSES = FunctionType, BuiltinFunctionType


class LazyTable(MethodTable):
    """A table that imports the module with a function's methods when that is first asked for."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._modules: dict[int, str] = {}
        self._modules_by_class: dict[type, str] = {}
        self._modules_by_operand: dict[int, list[tuple[int, type, str]]] = {}
        self._by_home: dict[str | None, str] = {}
        self._catalogues: list[tuple[str, Callable[[object], bool]]] = []

    def defer(self, module: str, *functions: object) -> None:
        """The module may add only their methods, and those for classes that they make."""
        self._modules |= {id(function): module for function in functions}

    def defer_class(self, module: str, cls: type) -> None:
        """Import the module when any method is asked for with an operand of just this class."""
        self._modules_by_class[cls] = module

    def defer_operand(self, module: str, position: int, cls: type, *functions: object) -> None:
        """Import it when one of these functions has an operand of this class at this position."""
        for function in functions:
            self._modules_by_operand.setdefault(id(function), []).append((position, cls, module))

    def defer_modules(self, module: str, *homes: str) -> None:
        """The same for the functions of some of Python's modules, which need not be imported."""
        self._by_home |= dict.fromkeys(homes, module)

    def defer_unknown(self, module: str, is_theirs: Callable[[object], bool]) -> None:
        """Import the module, which defers others, when one of these functions has no method."""
        self._catalogues.append((module, is_theirs))

    def knows(self, function: object) -> bool:
        return id(function) in self._modules or super().knows(function)

    def fitting(self, function: object, lineages: Sequence[Lineage]) -> list[Method]:
        for catalogue, is_theirs in () if self.knows(function) else self._catalogues:
            if is_theirs(function):
                with Phase("import"):
                    import_module(catalogue)
        home = function.__module__ if type(function) in _FUNCTION_CLASSES else None
        modules = [self._modules.get(id(function)), self._by_home.get(home)]
        modules += [self._modules_by_class.get(lineage[0]) for lineage in lineages]
        for position, cls, module in self._modules_by_operand.get(id(function), ()):
            if position < len(lineages) and cls in lineages[position]:
                modules.append(module)
        for module in filter(None, modules):
            with Phase("import"):
                import_module(module)
        return super().fitting(function, lineages)


#: Python, `math` and NumPy.
BASE = LazyTable("base")
#: Work-items, memory and atomics, in terms that every target lowers.
DEVICE = MethodTable("device")
#: Asked first, and only about the calls that code in Numba's dialect spells out. Its methods may
#: return None, to leave a call to the others.
NUMBA = LazyTable("Numba")

_SYMBOLS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "matmul": "@",
    "lshift": "<<",
    "rshift": ">>",
    "and_": "&",
    "or_": "|",
    "xor": "^",
    "neg": "-",
    "pos": "+",
    "invert": "~",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "is_": "is",
    "is_not": "is not",
    "contains": "in",
    "getitem": "[]",
    "setitem": "[]=",
    "delitem": "del []",
    "truth": "bool()",
}


def is_numpys(function: object) -> bool:
    """Whether it is one of NumPy's functions, or a method or attribute of one of its classes."""
    home = getattr(getattr(function, "__objclass__", function), "__module__", None)
    return isinstance(function, np.ufunc) or str(home).partition(".")[0] == "numpy"


def method(function: Any, *classes: type, table: MethodTable = BASE) -> Callable[[F], F]:
    """Register a method for calls whose first arguments are of `classes`.

    It takes the frame and the typed arguments, emits IR, and returns the typed result.
    """

    def register(implementation: F) -> F:
        table.add(function, classes, implementation, variadic=True)
        return implementation

    return register


def intrinsic(implementation: Callable[..., Typed]) -> Callable[..., Any]:
    """Let routines and templates call a function that emits IR. They leave out the frame."""
    return method(implementation)(implementation)


def routine(function: Any, *classes: type, table: MethodTable = BASE) -> Callable[[F], F]:
    """Register a method that is written in the kernel language, and inferred like any helper."""

    def register(implementation: F) -> F:
        @fusing  # the routine itself says whether it is
        def call(frame: Frame, /, *arguments: Typed, **keywords: Typed) -> Typed:
            return frame.apply(implementation, *arguments, **keywords)

        table.add(function, classes, call, variadic=True)
        return implementation

    return register


def no_method(
    frame: Frame, function: Any, arguments: Sequence[Typed], hint: str | None = None
) -> CompileError:
    module, _, name = (library_name(function) or "").partition(":")
    name = _SYMBOLS.get(name, name) if module == "operator" else hints.shown_name(function)
    if not any(table.knows(function) for table in frame.inference.built_in_tables):
        hint = hints.for_unknown_function(function, name)
        return frame.error(f"`{name}` is not supported in {frame.kind_of_code}", hint)
    types = " and ".join(str(argument.type) for argument in arguments) or "no arguments"
    hint = hint or hints.for_operands(name, arguments)
    return frame.error(f"`{name}` is not defined for {types}", hint)
