"""Operators on any value, before users' overloads.

Python would run a record's methods as they were written. They are looked up here instead, so that
they run rewritten, like all of a kernel's code.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import partial
from types import FunctionType, MethodDescriptorType, WrapperDescriptorType
from typing import Any

import numpy as np

from prelit.interpreter import arithmetic, arrays, whole_arrays
from prelit.interpreter.arithmetic import COMPARISONS, Operator
from prelit.interpreter.conversions import COMPLEXES, FLOATS, NUMBERS, WHOLE, refusal, type_name
from prelit.interpreter.integers import may_be_python_int
from prelit.interpreter.members import as_number, as_operands, is_member
from prelit.interpreter.state import current
from prelit.interpreter.values import captured
from prelit_abi.describe import DICT_CLASSES, NUMPY_DEFERRALS, record_fields, wrapped_attribute
from prelit_abi.errors import CompileError
from prelit_abi.library_names import canonical, compared_fields, is_generated
from prelit_cache.edges import MISSING, follow

ARITHMETIC = (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("lshift", "rshift", "and_", "or_", "xor"),
)
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_UNNAMED = "the array"
_CHECKED_RESULTS: dict[str, tuple[frozenset[type], type]] = {
    "bool": (frozenset({bool, np.bool_}), bool),
    "len": (WHOLE, int),
    "int": (WHOLE, int),
    "float": (FLOATS, float),
    "complex": (COMPLEXES, complex),
}
_BUILT_IN_METHODS = WrapperDescriptorType, MethodDescriptorType


def special(value: Any, name: str) -> Callable[..., Any] | None:
    """The method `__name__` of a value, bound and rewritten, unless it is a built-in one."""
    method = follow(type(value), "member", f"__{name}__")
    if method is MISSING or isinstance(method, _BUILT_IN_METHODS):
        return None
    if isinstance(value, np.ndarray | np.void):
        return None
    if type(method) is not FunctionType and not wrapped_attribute(method):
        bind = getattr(type(method), "__get__", None)
        return partial(operator.call, bind(method, value, type(value)) if bind else method)
    while attribute := wrapped_attribute(method):
        method = getattr(method, attribute)
    if is_generated(method) and method.__code__.co_name == "__eq__":
        return partial(_dataclasses_equal, compared_fields(method) or (), value)
    bound = partial(current.get().launch.translate(method), value)
    return partial(_checked, name, bound) if name in _CHECKED_RESULTS else bound


def _checked(name: str, method: Callable[[], Any]) -> Any:
    """Check and convert the result of a method such as `__len__`, as Python does."""
    result = method()
    allowed, cls = _CHECKED_RESULTS[name]
    if type(result) not in allowed:
        raise CompileError(f"`__{name}__` must return {cls.__name__}, not {type_name(result)}")
    if name == "len" and result < 0:
        raise ValueError("__len__() should return >= 0")
    return cls(result)


def unary(function: Operator, value: Any) -> Any:
    if type(value) in NUMBERS:
        return arithmetic.unary(function, value)
    if isinstance(value, np.ndarray):
        return whole_arrays.apply(function, value)
    if method := special(value, function.__name__):
        return method()
    if is_member(value):
        return unary(function, as_number(value))
    raise refusal(function, value)


def binary(function: Operator, left: Any, right: Any) -> Any:
    if type(left) in NUMBERS and type(right) in NUMBERS:
        return arithmetic.binary(function, left, right)
    methods = _methods(function, left, right)
    for method, other in methods:
        result = method(other)
        if result is not NotImplemented:
            return result
    if is_member(left) or is_member(right):
        return binary(function, *as_operands(left, right))
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return whole_arrays.apply(function, left, right)
    if function is operator.eq or function is operator.ne:
        equal = left is right if methods else bool(left == right)
        return equal == (function is operator.eq)
    # Beside a tuple, a NumPy number would make an array of it.
    if methods or isinstance(left, np.generic) or isinstance(right, np.generic):
        raise refusal(function, left, right)
    try:
        return function(left, right)
    except TypeError:
        raise refusal(function, left, right) from None


def _methods(function: Operator, left: Any, right: Any) -> list[tuple[Callable[..., Any], Any]]:
    """The bound methods that Python would try, in its order, each with its argument."""
    name = function.__name__.rstrip("_")
    reflected = _MIRRORED.get(name, f"r{name}")
    reflected_operand = left if name == "matmul" else _from_numpy(left, right)
    attempts = [(_method(left, name), right), (_method(right, reflected), reflected_operand)]
    is_done_by_int = (
        isinstance(left, int) and is_member(right) and not isinstance(right, type(left))
    )
    if is_done_by_int:
        attempts = attempts[:1]
    elif type(left) is type(right):
        attempts = attempts if function in COMPARISONS else attempts[:1]
    elif isinstance(right, type(left)):
        inherited, own = (getattr(type(side), f"__{reflected}__", None) for side in (left, right))
        if function in COMPARISONS or own is not inherited:
            attempts.reverse()
    return [(method, other) for method, other in attempts if method is not None]


def _from_numpy(number: Any, record: Any) -> Any:
    """A NumPy integer hands a Python int to the reflected method of a class unknown to it."""
    if not isinstance(number, np.integer | np.bool_) or isinstance(record, tuple):
        return number
    is_known = any(hasattr(record, name) for name in NUMPY_DEFERRALS)
    return number if is_known or record_fields(type(record)) is None else number.item()


def _method(value: Any, name: str) -> Callable[..., Any] | None:
    """Like `special`, but with the comparisons that tuples and other objects inherit."""
    if method := special(value, name):
        return method
    if name in _MIRRORED and isinstance(value, tuple):
        return partial(_compare_tuples, name, value)
    equal = special(value, "eq") if name == "ne" else None
    return partial(_not_equal, equal) if equal else None


def _not_equal(equal: Callable[..., Any], other: Any) -> Any:
    result = equal(other)
    return result if result is NotImplemented else not truth(result)


def _compare_tuples(name: str, left: Any, right: Any) -> Any:
    # Python's own comparison takes an object as equal to itself, even a NaN.
    if not isinstance(right, tuple):
        return NotImplemented
    left, right = (tuple(tuple.__iter__(side)) for side in (left, right))
    function = getattr(operator, name)
    if name in ("eq", "ne") and len(left) != len(right):
        return name == "ne"
    for pair in zip(left, right, strict=False):
        if not truth(binary(operator.eq, *pair)):
            return name == "ne" if name in ("eq", "ne") else binary(function, *pair)
    return function(len(left), len(right))


def _dataclasses_equal(names: tuple[str, ...], left: Any, right: Any) -> Any:
    if left.__class__ is not right.__class__:
        return NotImplemented
    fields = [tuple(get_attribute(side, name, name) for name in names) for side in (left, right)]
    return _compare_tuples("eq", *fields)


def truth(value: Any) -> bool:
    if type(value) in NUMBERS:
        return bool(value)
    if isinstance(value, np.ndarray):
        raise CompileError("an array is neither true nor false; test an element, or its .size")
    method = special(value, "bool") or special(value, "len")
    return bool(method() if method else value)


def negation(value: Any) -> bool:
    return not truth(value)


def contains(container: Any, value: Any) -> bool:
    if method := special(container, "contains"):
        return truth(method(value))
    if isinstance(container, tuple | list | np.ndarray):
        return any(truth(binary(operator.eq, part, value)) for part in iterate(container))
    return (int(value) if isinstance(value, np.integer) else value) in container


def iterate(value: Any, name: str = _UNNAMED) -> Iterable[Any]:
    if isinstance(value, np.ndarray):
        return arrays.elements(value, name)
    if isinstance(value, np.void):
        return (arrays.load(value, field, name) for field in value.dtype.names or ())
    if type(value) is list:
        return (captured(item, name) for item in value)
    method = special(value, "iter")
    return method() if method else value  # type: ignore[no-any-return]


def get_item(container: Any, key: Any, name: str = _UNNAMED) -> Any:
    if isinstance(container, (np.ndarray, np.void)):
        return arrays.load(container, as_number(key), name)
    if type(container) in (list, *DICT_CLASSES):
        return captured(container[key], name)
    method = special(container, "getitem")
    return method(key) if method else container[key]


def set_item(container: Any, key: Any, value: Any, name: str = _UNNAMED) -> None:
    if isinstance(container, np.ndarray) and isinstance(value, np.ndarray):
        _assign_array(container, as_number(key), value, name)
    elif isinstance(container, (np.ndarray, np.void)):
        arrays.store(container, as_number(key), _stored(value), name)
    elif method := special(container, "setitem"):
        method(key, value)
    else:
        raise CompileError(f"cannot assign to an item of {type_name(container)}")


def _assign_array(array: Any, key: Any, value: Any, name: str) -> None:
    index = None if isinstance(key, str) else arrays.check_index(array, key, name)
    if index is not None and value.ndim:
        raise CompileError(f"cannot assign an array to one element of `{name}`")
    view = array[key if index is None else (*index, ...)]
    # `x[i] += v` ends by storing the row to itself, which compiled code leaves out.
    if view.__array_interface__ != value.__array_interface__:
        whole_arrays.assign(view, value, name)


def _stored(value: Any) -> Any:
    return as_number(tuple(iterate(value)) if isinstance(value, tuple) else value)


def get_attribute(owner: Any, attribute: str, name: str) -> Any:
    if isinstance(owner, np.void) and attribute in (owner.dtype.names or ()):
        return arrays.load(owner, attribute, name)
    if attribute in ("real", "conjugate") and may_be_python_int(owner) and type(owner) is not bool:
        return owner if attribute == "real" else lambda: owner  # NumPy's would be free to wrap
    member = follow(type(owner), "member", attribute)
    is_property = type(member) is property and type(member.fget) is FunctionType
    if is_property and not special(owner, "getattribute"):
        return current.get().launch.translate(member.fget)(owner)
    return captured(getattr(owner, attribute), attribute)


def set_attribute(owner: Any, attribute: str, value: Any, name: str) -> None:
    if not isinstance(owner, np.void | np.recarray):
        raise CompileError(f"cannot assign to `{name}.{attribute}`: records are immutable")
    arrays.store(owner, attribute, _stored(value), name)


OPERATORS: dict[Any, Callable[..., Any]] = {
    **{
        function: partial(binary, function)
        for function in (divmod, *COMPARISONS, *(getattr(operator, name) for name in ARITHMETIC))
    },
    **{
        function: partial(unary, function)
        for function in (operator.neg, operator.pos, operator.invert, abs)
    },
    operator.abs: partial(unary, abs),
    operator.inv: partial(unary, operator.invert),
    operator.truth: truth,
    operator.not_: negation,
    operator.is_: lambda a, b: canonical(a) is canonical(b),
    operator.is_not: lambda a, b: canonical(a) is not canonical(b),
    operator.contains: contains,
    operator.getitem: get_item,
    operator.setitem: set_item,
}
