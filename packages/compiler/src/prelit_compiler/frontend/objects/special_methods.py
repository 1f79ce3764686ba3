"""Operators and built-in functions on records, which Python hands to their special methods."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from prelit_abi.describe import NUMPY_DEFERRALS, wrapped_attribute
from prelit_abi.library_names import compared_fields, is_generated
from prelit_cache.edges import MISSING
from prelit_compiler.frontend import services
from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.objects import classes
from prelit_compiler.frontend.objects.records import get_member
from prelit_compiler.frontend.tables import no_method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.types.values import Typed, compound, static, weak_bool

_ARITHMETIC = (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("lshift", "rshift", "and", "or", "xor"),
)
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
# By the function's identity: its special method, and that of the second operand.
_SPECIAL: dict[int, tuple[str, str | None]] = {
    **{id(getattr(operator, f"__{name}__")): (name, "r" + name) for name in _ARITHMETIC},
    **{id(getattr(operator, name)): (name, other) for name, other in _MIRRORED.items()},
    **{
        id(getattr(operator, name)): (name, None)
        for name in ("neg", "pos", "invert", "abs", "getitem", "setitem", "contains", "index")
    },
    **{
        id(function): (function.__name__, None)
        for function in (abs, len, float, int, complex, round, math.floor, math.ceil, math.trunc)
    },
    id(operator.truth): ("bool", None),
    id(divmod): ("divmod", "rdivmod"),
}
# Python checks what these methods return: the kinds of number that each may, and their conversion.
_RESULTS: dict[str, tuple[str, Any]] = {
    "bool": ("b", bool),
    "len": ("biu", int),
    "index": ("biu", int),
    "int": ("biu", int),
    "float": ("f", float),
    "complex": ("c", complex),
}


def special_names(function: Any) -> list[str]:
    """The special methods that an operator or a built-in function may call."""
    return [f"__{name}__" for name in _SPECIAL.get(id(function), ()) if name]


def find_method(frame: Frame, record: Typed, name: str) -> Typed | None:
    """The class's Python function of this name. None if it has only what all records inherit."""
    if record.kind == "instance":
        own = frame.apply(services.special_method, record, static(name))
        return None if own.object is None else own
    if not record.is_record:
        return None
    cls = record.type.python_class
    if classes.inherits(frame, cls, name, tuple if issubclass(cls, tuple) else object):
        return None
    found = classes.member(frame, cls, name)
    if type(found) is not FunctionType and not wrapped_attribute(found):
        raise classes.own_member_error(frame, cls, name, "write it as a plain method")
    return look_up(frame, cls, "member", name)


def apply_special_method(
    frame: Frame, function: Any, arguments: Sequence[Typed], keywords: Mapping[str, Typed]
) -> Typed | None:
    """Return None to leave the call to the built-in methods, which treat named tuples as tuples."""
    if not any(each.is_record or each.kind == "instance" for each in arguments[:2]):
        return None
    if function is reversed:
        for name in ("__reversed__", "__len__", "__getitem__"):
            if find_method(frame, arguments[0], name):
                raise classes.own_member_error(frame, arguments[0].type.python_class, name)
    if function is pow and len(arguments) == 3 and not keywords:
        method = find_method(frame, arguments[0], "__pow__")
        if method is None:
            raise no_method(frame, function, arguments)
        return frame.inference.call(frame, method, arguments)
    if id(function) not in _SPECIAL:
        return None
    if function is round and list(keywords) == ["ndigits"]:
        arguments = [*arguments, keywords["ndigits"]]
    elif keywords:
        return None
    name, reflected = _SPECIAL[id(function)]
    if reflected:
        return _binary(frame, function, name, reflected, arguments) if len(arguments) == 2 else None
    if function is round and arguments[-1].object is None:
        arguments = arguments[:1]
    if method := find_method(frame, arguments[0], f"__{name}__"):
        return _checked(frame, name, frame.inference.call(frame, method, arguments))
    if function is operator.truth:
        if length := apply_special_method(frame, len, arguments, {}):
            return frame.apply(operator.truth, length)
        return None if issubclass(arguments[0].type.python_class, tuple) else weak_bool(True)
    return None


def _checked(frame: Frame, name: str, result: Typed) -> Typed:
    if name == "contains":
        return frame.apply(operator.truth, result)
    if name not in _RESULTS:
        return result
    kinds, conversion = _RESULTS[name]
    if result.kind not in tuple(kinds):
        raise frame.error(f"`__{name}__` must return {conversion.__name__}, not {result.type}")
    result = frame.apply(conversion, result)
    if name == "len":
        is_valid = frame.ir.binary(op.LESS_EQUAL, 0, result.leaf)
        require(frame, is_valid, ValueError, "__len__() should return >= 0")
    return result


def _binary(
    frame: Frame, function: Any, name: str, reflected: str, operands: Sequence[Typed]
) -> Typed | None:
    are_tuples = all(issubclass(each.type.python_class, tuple) for each in operands)
    has_declined = False
    for special, (own, other) in _attempts(frame, name, reflected, operands):
        method = find_method(frame, own, f"__{special}__")
        if method:
            is_via_numpy = other is operands[0] and name != "matmul"
            result = _call(
                frame, method, own, _from_numpy(frame, other, own) if is_via_numpy else other
            )
            has_declined |= own is operands[0] and issubclass(own.type.python_class, tuple)
        elif name in _MIRRORED and are_tuples:
            return None
        elif special == "ne" and not issubclass(own.type.python_class, tuple):
            result = _not_equal(frame, own, other)
        else:
            continue
        if result.object is not NotImplemented:
            return result
    is_equality = name in ("eq", "ne")
    if has_declined and (are_tuples or not is_equality):  # it must not then act as a plain tuple
        raise no_method(frame, function, operands)
    return None


def _from_numpy(frame: Frame, number: Typed, record: Typed) -> Typed:
    """A NumPy integer hands a Python int to the reflected method of a class unknown to it."""
    cls = record.type.python_class
    if (
        not number.is_integer()
        or issubclass(cls, tuple)
        or not issubclass(number.type.python_class, np.generic)
    ):
        return number
    if not all(classes.inherits(frame, cls, name, object) for name in NUMPY_DEFERRALS):
        return number
    return frame.apply(bool if number.kind == "b" else int, number)


def _attempts(
    frame: Frame, name: str, reflected: str, operands: Sequence[Typed]
) -> list[tuple[str, Sequence[Typed]]]:
    """The methods that Python tries, in its order, each with its operands."""
    first, second = (each.type.python_class for each in operands)
    attempts = [(name, operands), (reflected, operands[::-1])]
    is_comparison = name in _MIRRORED
    if first is second:
        return attempts if is_comparison else attempts[:1]
    if all(each.is_record for each in operands):
        classes.depend_on_kinship(frame, second, first)
    if first not in second.__mro__:
        return attempts
    if is_comparison:
        return attempts[::-1]
    inherited, own = (classes.member(frame, cls, f"__{reflected}__") for cls in (first, second))
    return attempts if own is MISSING or own is inherited else attempts[::-1]


def _not_equal(frame: Frame, own: Typed, other: Typed) -> Typed:
    """`object.__ne__`, which inverts the class's own `__eq__`."""
    method = find_method(frame, own, "__eq__")
    equal = _call(frame, method, own, other) if method else static(NotImplemented)
    return equal if equal.object is NotImplemented else frame.apply(operator.not_, equal)


def _call(frame: Frame, method: Typed, own: Typed, other: Typed) -> Typed:
    names = compared_fields(method.object) if is_generated(method.object) else None
    if names is None:
        return frame.inference.call(frame, method, [own, other])
    # A dataclass wrote this comparison for its own fields, of which a subclass may have more.
    for each in (own, other):
        if each.is_record:
            classes.require_inherited(frame, each.type.python_class, "__class__", object)
    if own.type.python_class is not other.type.python_class:
        return static(NotImplemented)
    function = getattr(operator, method.object.__code__.co_name)
    if function is operator.eq and own.kind == other.kind == "mutable record":
        is_same = frame.ir.binary(op.EQUAL, own.leaf, other.leaf)  # which ends a cycle
        by_fields = partial(_compare_fields, frame, function, names, own, other)
        return branch(frame, is_same, lambda: weak_bool(True), by_fields)
    return _compare_fields(frame, function, names, own, other)


def _compare_fields(
    frame: Frame, function: Any, names: Sequence[str], own: Typed, other: Typed
) -> Typed:
    tuples = []
    for each in (own, other):
        fields = [get_member(frame, each, name) for name in names]
        if None in fields:
            raise frame.error(f"{each.type} lacks a field that its comparison reads")
        tuples.append(compound("tuple", list(filter(None, fields))))
    return frame.apply(function, *tuples)


def update_in_place(frame: Frame, function: Any, target: Typed, value: Typed) -> Typed | None:
    name, _ = _SPECIAL[id(function)]
    method = find_method(frame, target, f"__i{name}__")
    result = method and frame.inference.call(frame, method, [target, value])
    return None if result is None or result.object is NotImplemented else result
