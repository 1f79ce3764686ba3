"""The built-in method tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from prelit_abi.describe import library_name
from prelit_cache.methods import MethodTable
from prelit_compiler.frontend import hints
from prelit_compiler.types.values import Typed

if TYPE_CHECKING:
    from prelit_abi.errors import CompileError
    from prelit_compiler.frontend.frame import Frame

F = TypeVar("F", bound=Callable[..., Typed])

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
    """Register a method for calls whose first arguments are of `classes`."""

    def register(implementation: F) -> F:
        table.add(function, classes, implementation, variadic=True)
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
