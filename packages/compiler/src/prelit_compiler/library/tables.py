"""The built-in method tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from prelit_cache.methods import MethodTable
from prelit_compiler.frontend.types import Array, Typed
from prelit_compiler.values import library_name

if TYPE_CHECKING:
    from prelit_compiler.errors import CompileError
    from prelit_compiler.frontend.frame import Frame

F = TypeVar("F", bound=Callable[..., Typed])

#: Python, `math` and NumPy.
BASE = MethodTable("base")
#: Work-items, memory and atomics, in terms that every target lowers.
DEVICE = MethodTable("device")

_FAMILIES = (
    *("arithmetic", "arrays", "casts", "comparisons", "iteration", "mathematics", "objects"),
    *("printing", "reductions", "tuples", "workitems"),
)
_ALLOCATORS = ("array", "empty", "full", "ones", "zeros")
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


def built_in_tables() -> list[MethodTable]:
    for family in _FAMILIES:
        import_module(f"{__package__}.{family}")
    return [DEVICE, BASE]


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
    if module == "operator":
        shown = f"`{_SYMBOLS.get(name, name)}`"
    else:
        prefix = {"math": "math.", "numpy": "np.", "cmath": "cmath."}.get(module, "")
        shown = f"`{prefix}{getattr(function, '__name__', type(function).__name__)}`"
    if not any(table.knows(function) for table in frame.inference.built_in_tables):
        hint = "write it as a Python helper, or give it a method with @prelit.overload"
        if module == "numpy" and name.removesuffix("_like") in _ALLOCATORS:
            hint = "pass the array in, or use prelit.private_array() for scratch space"
        elif not module and hasattr(function, "__wrapped__"):
            hint = "its decorator hides the Python function; call its .__wrapped__"
        return frame.error(f"{shown} is not supported in a kernel", hint)
    types = " and ".join(str(argument.type) for argument in arguments) or "no arguments"
    return frame.error(f"{shown} is not defined for {types}", hint or _cure(arguments))


def _cure(arguments: Sequence[Typed]) -> str:
    if any(isinstance(argument.type, Array) for argument in arguments):
        return "a work-item computes on elements; index the array"
    if any(argument.kind == "record" for argument in arguments):
        return "give the class a special method for it, or add one with @prelit.overload"
    if any(argument.kind in ("f", "c") for argument in arguments):
        return "check the arguments, and convert them if need be: int(x), z.real"
    return "check the number and the types of the arguments"
