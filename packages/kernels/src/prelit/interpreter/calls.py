"""Decide what a call runs: a user's overload, a built-in, or a rewritten Python function."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from prelit.interpreter import whole_arrays
from prelit.interpreter.atomics import ATOMICS
from prelit.interpreter.builtin_functions import BUILTIN_FUNCTIONS
from prelit.interpreter.integers import for_update
from prelit.interpreter.math_functions import MATH_FUNCTIONS, elementwise
from prelit.interpreter.members import call_on_numbers
from prelit.interpreter.numba_calls import call_as_python, call_decorated, find_rule
from prelit.interpreter.operators import ARITHMETIC, OPERATORS, special
from prelit.interpreter.state import current
from prelit.interpreter.workgroups import WORKGROUP_FUNCTIONS
from prelit_abi.describe import lineage, wrapped_attribute
from prelit_abi.errors import CompileError
from prelit_abi.language import SelfDescribing
from prelit_abi.library_names import canonical
from prelit_cache.methods import AmbiguousMethods, dispatch

Implementation = Callable[..., Any]

#: In a Numba function an int64 is also what `int` means, so an overload may name either.
_PYTHON_CLASSES: dict[type, type] = {np.dtype(cls).type: cls for cls in (bool, int, float, complex)}


def find_overload(function: Any, arguments: tuple[Any, ...]) -> Implementation | None:
    launch = current.get().launch
    for table in launch.tables:  # a plain loop, since this runs for every operator
        if table.knows(function):
            break
    else:
        return None
    try:
        classes = list(map(type, arguments))
        method = dispatch(launch.tables, function, list(map(lineage, classes)))
        if method is None and current.get().numba_options:
            classes = [_PYTHON_CLASSES.get(canonical(cls), cls) for cls in classes]
            method = dispatch(launch.tables, function, list(map(lineage, classes)))
    except AmbiguousMethods as tie:
        raise CompileError(f"the call is ambiguous between the overloads {tie}") from None
    return None if method is None else launch.translate(method.implementation)


def callee(function: Any, name: str = "the array", constant_power: bool = False) -> Any:
    """What to call in place of `function`.

    The kernel's own frame makes the call, as `breakpoint()` and `super()` need. `name` is the text
    of the first argument, and `constant_power` says that the second one is a constant.
    """
    if id(function) in _BUILT_IN:
        implementation = _BUILT_IN[id(function)]
        if function in ATOMICS:
            implementation = partial(implementation, name)
        elif function in _IN_PLACE:
            implementation = partial(implementation, constant_power=constant_power)
        elif constant_power and (function is pow or function is operator.pow):
            implementation = _to_constant_power
        elif function is min or function is max:
            implementation = partial(_with_key, implementation)
        if id(function) in _ON_NUMBERS:
            implementation = partial(call_on_numbers, _ON_NUMBERS[id(function)], implementation)
    else:
        implementation = _user_callable(function)
    if _is_numpys(function):
        implementation = partial(_on_arrays, function, implementation)
    if current.get().numba_options:
        implementation = partial(_by_numba_rule, function, implementation)
    for table in current.get().launch.tables:
        if table.knows(function):
            return partial(_overloaded, function, implementation)
    return implementation


def _is_numpys(function: Any) -> bool:
    if isinstance(function, np.ufunc) or whole_arrays.has_array(
        getattr(function, "__self__", None)
    ):
        return True
    home = str(getattr(function, "__module__", None)).partition(".")[0]
    return home == "numpy" and not isinstance(function, type)


def _on_arrays(
    function: Any, otherwise: Implementation, /, *arguments: Any, **keywords: Any
) -> Any:
    if whole_arrays.has_array(getattr(function, "__self__", None), *arguments, *keywords.values()):
        return whole_arrays.apply(function, *arguments, **keywords)
    return otherwise(*arguments, **keywords)


def _user_callable(function: Any) -> Any:
    if type(function) is FunctionType:
        return current.get().launch.translate(function)
    if type(function) is MethodType:
        return MethodType(callee(function.__func__), function.__self__)
    if (attribute := wrapped_attribute(function)) == "py_func":
        return partial(_overloaded, function.py_func, partial(call_decorated, function))
    if attribute and current.get().numba_options:
        return partial(call_as_python, callee, getattr(function, attribute))
    if attribute:
        return callee(getattr(function, attribute))
    if isinstance(function, SelfDescribing) and hasattr(function, "py_func"):
        return partial(call_decorated, function)
    if isinstance(function, np.ufunc):
        return partial(call_on_numbers, np.int64, elementwise, function)
    if type(function) is partial:
        return partial(callee(function.func), *function.args, **function.keywords)
    return special(function, "call") or function


def _overloaded(
    function: Any, otherwise: Implementation, /, *arguments: Any, **keywords: Any
) -> Any:
    return (find_overload(function, arguments) or otherwise)(*arguments, **keywords)


def _by_numba_rule(
    function: Any, otherwise: Implementation, /, *arguments: Any, **keywords: Any
) -> Any:
    if function in (min, max) and len(arguments) > 2 and not keywords:
        return reduce(partial(_by_numba_rule, function, otherwise), arguments)
    if function is sum and len(arguments) == 1 and not keywords:
        arguments += (np.int64(0),)
    rule = None if keywords else find_rule(function, arguments)
    return (rule or otherwise)(*arguments, **keywords)


def _with_key(extreme: Implementation, *values: Any, key: Any = None, **keywords: Any) -> Any:
    return extreme(*values, key=None if key is None else callee(key), **keywords)


def _to_constant_power(base: Any, power: Any) -> Any:
    if type(base) in (bool, int) and type(power) is int and power < 0:
        if not base:
            raise ZeroDivisionError("0 cannot be raised to a negative power")
        base = float(base)
    return OPERATORS[operator.pow](base, power)


def _in_place(name: str, plain: Any, left: Any, right: Any, constant_power: bool) -> Any:
    if isinstance(left, np.ndarray):
        return whole_arrays.update(getattr(operator, name), left, right)
    if method := special(left, name):
        result = method(right)
        if result is not NotImplemented:
            return result
    return callee(plain, constant_power=constant_power)(left, for_update(left, right))


_IN_PLACE_NAMES = {name: f"i{name.rstrip('_')}" for name in ARITHMETIC}
_IN_PLACE = {
    getattr(operator, in_place): partial(_in_place, in_place, getattr(operator, name))
    for name, in_place in _IN_PLACE_NAMES.items()
}


def _class_for_members(function: Any) -> type:
    """The class that a function takes a member of an IntEnum or IntFlag class for."""
    is_numpys = getattr(np, function.__name__, None) is function
    return np.int64 if is_numpys and not isinstance(function, type) else int


_ON_NUMBERS: dict[int, type] = {
    id(function): _class_for_members(function)
    for function in (*MATH_FUNCTIONS, *ATOMICS, *WORKGROUP_FUNCTIONS)
}
# By identity, since a callable need not be hashable.
_BUILT_IN: dict[int, Implementation] = {
    id(function): implementation
    for table in (
        OPERATORS,
        _IN_PLACE,
        BUILTIN_FUNCTIONS,
        MATH_FUNCTIONS,
        ATOMICS,
        WORKGROUP_FUNCTIONS,
    )
    for function, implementation in table.items()
}
