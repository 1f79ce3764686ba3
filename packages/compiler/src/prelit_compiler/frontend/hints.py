"""What to write instead of a function, an attribute or an operation that compiled code lacks."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from prelit_abi.library_names import library_name
from prelit_compiler.syntax.diagnostics import suggestion
from prelit_compiler.types.arrays import Array, Struct
from prelit_compiler.types.heap import Held
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.objects import REFERENCE, Member, Static
from prelit_compiler.types.values import Typed

FOR_RANDOM_NUMBERS = "draw the numbers before the launch, or use prelit.random"
_OWN_HELPER = "write it as a Python helper, or give it a method with @prelit.overload"
_LOOP = "compiled code lacks this method; loop over the elements"


def _table(hints: dict[str, str]) -> dict[str, str]:
    return {name: hint for names, hint in hints.items() for name in names.split()}


_FUNCTIONS = _table(
    {
        "math.fsum": "use sum(), or np.sum() for a smaller error",
        "math.sumprod": "write sum(a * b for a, b in zip(x, y))",
        "np.shares_memory": "use np.may_share_memory(), which compares the arrays' bounds",
        "deque": "use a list, and count off the items at its front with an index",
        "defaultdict Counter OrderedDict": "use a dict, with .get() or .setdefault()",
        "frozenset": "use a set; as a key, use a tuple or the bits of an int",
        "product combinations permutations chain islice accumulate": "write loops, or a generator",
        "partial": "use a lambda",
        "hasattr getattr": "test the class with isinstance(), and name the attribute",
    }
)
_NUMBER_ATTRIBUTES = _table(
    {
        "astype": "a Python number has none; call the type, as in np.float32(x)",
        "item": "this is a Python number already",
        "shape ndim size T": "this is a single number, not an array",
        "dtype": "a Python number has none; type(x) is its class",
    }
)


def shown_name(function: Any) -> str:
    """A function as users spell it."""
    name = getattr(function, "__name__", type(function).__name__)
    module = (library_name(function) or "").partition(":")[0]
    module = module or str(getattr(function, "__module__", None))
    if module.partition(".")[0] == "numpy" and not isinstance(function, np.vectorize):
        public = [part for part in module.split(".")[1:2] if not part.startswith("_")]
        return ".".join(["np", *public, name])
    return f"{module}.{name}" if module in ("math", "cmath") else name


def is_algorithm(function: Any) -> bool:
    """Whether it is one of `prelit.algorithms`, which are Python functions but not helpers."""
    exported = getattr(sys.modules.get("prelit.algorithms"), "__dict__", {})
    return isinstance(function, FunctionType) and exported.get(function.__name__) is function


def for_unknown_function(function: Any, name: str) -> str:
    """`name` is its `shown_name`, or an operator's symbol."""
    owner = getattr(function, "__self__", None)
    if name in _FUNCTIONS:
        return _FUNCTIONS[name]
    if isinstance(function, np.vectorize):
        return "call the function that was vectorised, on each element"
    if is_algorithm(function):
        return "it launches kernels of its own; call it from Python"
    if "random" in type(owner).__module__ or name.startswith("np.random."):
        return FOR_RANDOM_NUMBERS
    if isinstance(owner, list | dict | set):
        return "a captured container can only be read; a @prelit.function may change an argument"
    if isinstance(function, np.ufunc) and hasattr(math, name):
        return f"use math.{name}"
    if isinstance(function, type) and not library_name(function):
        return "of classes, compiled code can build only dataclasses, named tuples and exceptions"
    if type(function).__module__.startswith("numba."):
        return "of Numba's decorators, compiled code takes only jit and njit"
    # NumPy's functions are wrapped too, but what they wrap works on whole arrays.
    if hasattr(function, "__wrapped__") and not name.startswith("np."):
        return "its decorator hides the Python function; call its .__wrapped__"
    return _OWN_HELPER


def for_operands(name: str, operands: Sequence[Typed]) -> str:
    """For a function that compiled code has, but not for these types."""
    if name in ("len", "[]", "[]=") and operands and isinstance(operands[0].type, Number):
        return "this is a single number, not an array or a tuple"
    if name in ("[]", "[]=") and operands and isinstance(operands[0].type, Static):
        return "of captured objects, only arrays can be changed, and lists and dicts be indexed"
    if name in ("is", "is not") and any(isinstance(each.type, Array) for each in operands):
        return "arrays have no identity here; pass a flag that says which one it is"
    if any(operand.type.cls is Held for operand in operands):
        return "a part of an exception has no known type; convert it with int(), float() or str()"
    arrays = [operand.type for operand in operands if isinstance(operand.type, Array)]
    if arrays and any(operand.object is None for operand in operands):
        return "test for None with `is`"
    if any(isinstance(array.element, Struct) for array in arrays):
        return "compute on the fields of a structured array one by one"
    if arrays:
        return "it does not take this array here; index the array, or use NumPy's function"
    if len(operands) == 2 and sum(each.type.python_class is set for each in operands) == 1:
        return "All arguments must be Sets; convert the other with set()"
    if any(operand.is_record for operand in operands):
        return "give the class a special method for it, or add one with @prelit.overload"
    if any(operand.kind == "tuple" for operand in operands):
        return "a tuple is not a vector; compute on its items"
    if name == "^" and any(operand.kind == "f" for operand in operands):
        return "a power is written **"
    if any(operand.kind in ("f", "c") for operand in operands):
        return "check the arguments, and convert them if need be: int(x), z.real"
    return "check the number and the types of the arguments"


def for_attribute(value: Typed, name: str, candidates: Iterable[str]) -> str | None:
    """An attribute that the value has in Python is no misspelling of one that it has here."""
    type_ = value.type
    if type_ is REFERENCE:
        return "a reference can only be passed on and compared with `is`"
    if isinstance(type_, Member):
        return "compiled code can read only a member's .value"
    if isinstance(type_, Array) and hasattr(np.ndarray, name):
        return _LOOP if callable(getattr(np.ndarray, name)) else None
    if isinstance(type_, Number) and name in _NUMBER_ATTRIBUTES:
        return _NUMBER_ATTRIBUTES[name]
    if isinstance(type_, Number) and isinstance(getattr(np, name, None), np.ufunc):
        return f"use np.{name}(x)"
    is_record_or_constant = value.is_record or isinstance(type_, Static)
    if not is_record_or_constant and hasattr(type_.cls, name):
        return None
    return suggestion(name, candidates)
