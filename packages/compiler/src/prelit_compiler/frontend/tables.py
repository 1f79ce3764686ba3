"""The built-in method tables, and the decorators by which the library fills them.

The front end imports nothing of the library. All that it needs of it, it finds here by the classes
of the operands: functions and operators, and also `attributes` and `iteration`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from prelit_abi.errors import CompileError
from prelit_abi.library_names import library_name
from prelit_cache.methods import MethodTable
from prelit_compiler.frontend import hints
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.types.values import Typed

F = TypeVar("F", bound=Callable[..., Any])

#: Python, `math` and NumPy.
BASE = MethodTable("base")
#: Work-items, memory and atomics, in terms that every target lowers.
DEVICE = MethodTable("device")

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
    "truth": "bool()",
}


def method(function: Any, *classes: type, table: MethodTable = BASE) -> Callable[[F], F]:
    """Register a method for calls whose first arguments are of `classes`.

    It takes the frame and the typed arguments, emits IR, and returns the typed result.
    """

    def register(implementation: F) -> F:
        table.add(function, classes, implementation, variadic=True)
        return implementation

    return register


def routine(function: Any, *classes: type, table: MethodTable = BASE) -> Callable[[F], F]:
    """Register a method that is written in the kernel language, and inferred like any helper."""

    def register(implementation: F) -> F:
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
        return frame.error(f"`{name}` is not supported in a kernel", hint)
    types = " and ".join(str(argument.type) for argument in arguments) or "no arguments"
    hint = hint or hints.for_operands(name, arguments)
    return frame.error(f"`{name}` is not defined for {types}", hint)
