"""Identity, classes and other things that are settled at compile time, and references."""

from __future__ import annotations

import operator
import sys
from functools import partial
from types import FunctionType, ModuleType, NoneType, UnionType
from typing import Any

import numpy as np

from prelit_abi.describe import DICT_CLASSES, record_fields
from prelit_abi.library_names import library_name
from prelit_compiler.frontend.capture import addresses_of_twins, look_up
from prelit_compiler.frontend.conversions import as_reference
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.objects import records
from prelit_compiler.frontend.objects.classes import (
    exact_class,
    is_instance,
    metaclass_of,
    require_inherited,
)
from prelit_compiler.frontend.tables import method, no_method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.syntax.diagnostics import suggestion
from prelit_compiler.types.numbers import PYTHON_BOOL, Number
from prelit_compiler.types.objects import REFERENCE, Member, Reference, Static, String
from prelit_compiler.types.values import NONE, Typed, compound, static, weak_bool

_PLAIN = (str, np.dtype, type, NoneType, FunctionType, ModuleType, np.ufunc)


def _is_plain(frame: Frame, value: Typed, *methods: str) -> bool:
    """Whether it is a constant on which these special methods are Python's or NumPy's own."""
    if isinstance(value.object, type):
        for name in methods:
            require_inherited(frame, metaclass_of(frame, value.object), name, type)
    elif isinstance(value.object, ModuleType):
        return type(value.object) is ModuleType
    return isinstance(value.object, _PLAIN)


@method(operator.is_)
def _is(frame: Frame, first: Typed, second: Typed, /) -> Typed:
    types = first.type, second.type
    if all(isinstance(each, Member) for each in types):  # a class has one member for each value
        is_equal = frame.ir.binary(op.EQUAL, first.leaf, second.leaf)
        return weak_bool(is_equal if first.type == second.type else False)
    has_reference = any(isinstance(each, Reference) for each in types)
    if has_reference and all(isinstance(each, Reference | Member | Static) for each in types):
        addresses = [as_reference(frame, each).leaf for each in (first, second)]
        is_same = frame.ir.binary(op.EQUAL, *addresses)
        for known, other in zip((first, second), reversed(addresses), strict=True):
            for twin in addresses_of_twins(frame, known.object):
                is_same = frame.ir.binary(op.OR, is_same, frame.ir.binary(op.EQUAL, twin, other))
        return weak_bool(is_same)
    if types == (PYTHON_BOOL, PYTHON_BOOL):
        return frame.apply(operator.eq, first, second)
    if records.have_identity(frame, first, second):
        return records.are_same(frame, first, second)
    statics = [each for each in types if isinstance(each, Static)]
    if not statics or (len(statics) == 1 and all(issubclass(x.cls, str) for x in types)):
        hint = None if first.type.cls is np.ndarray else "compare values with =="
        raise no_method(frame, operator.is_, [first, second], hint)
    return weak_bool(first.type == second.type)


@method(operator.is_not)
def _is_not(frame: Frame, first: Typed, second: Typed, /) -> Typed:
    return weak_bool(frame.ir.invert(_is(frame, first, second).leaf))


if sys.version_info >= (3, 14):
    method(operator.is_none)(lambda frame, value, /: _is(frame, value, NONE))
    method(operator.is_not_none)(lambda frame, value, /: _is_not(frame, value, NONE))


@method(operator.not_)
def _not(frame: Frame, value: Typed, /) -> Typed:
    return weak_bool(frame.ir.invert(frame.apply(operator.truth, value).leaf))


@method(operator.truth)
def _truth(frame: Frame, value: Typed, /) -> Typed:
    if value.kind in ("closure", "method", "numba"):
        return weak_bool(True)
    if value.kind == "range" or type(value.object) in (list, *DICT_CLASSES):
        return frame.apply(operator.truth, frame.apply(len, value))
    if _is_plain(frame, value, "__bool__", "__len__") or library_name(value.object):
        return weak_bool(bool(value.object))
    raise no_method(frame, operator.truth, [value])


def _is_string(value: Typed) -> bool:
    return type(value.object) is str or isinstance(value.type, String)


def _equality(function: Any, frame: Frame, first: Typed, second: Typed, /) -> Typed:
    operands = first, second
    if all(_is_plain(frame, each, "__eq__", "__ne__") for each in operands):
        return weak_bool(bool(function(first.object, second.object)))
    if records.have_identity(frame, *operands):  # their classes have not compared them
        return (_is if function is operator.eq else _is_not)(frame, first, second)
    values = [x for x in operands if x.object is not None and not _is_string(x)]
    if not values or (
        len(values) == 1
        and (isinstance(values[0].type, Number) or values[0].kind == "tuple" or values[0].is_record)
    ):
        return weak_bool(function is operator.ne)
    hint = "compare references with `is`" if REFERENCE in (first.type, second.type) else None
    raise no_method(frame, function, operands, hint)


method(operator.eq)(partial(_equality, operator.eq))
method(operator.ne)(partial(_equality, operator.ne))
method(operator.add, str, str)(lambda frame, a, b: static(_string(frame, a) + _string(frame, b)))
method(operator.contains, str, str)(
    lambda frame, a, b: weak_bool(_string(frame, b) in _string(frame, a))
)


def _string(frame: Frame, value: Typed) -> str:
    if not isinstance(value.object, str):
        raise frame.error("an f-string can only be printed or raised")
    return value.object


@method(operator.or_, type, type)
@method(operator.or_, UnionType, type)
@method(operator.or_, type, NoneType)
@method(operator.or_, UnionType, NoneType)
def _union(frame: Frame, first: Typed, second: Typed, /) -> Typed:
    for operand, name in ((first, "__or__"), (second, "__ror__")):
        if isinstance(operand.object, type):
            require_inherited(frame, metaclass_of(frame, operand.object), name, type)
    return static(first.object | second.object)


@method(isinstance)
def _isinstance(frame: Frame, value: Typed, classes: Typed, /) -> Typed:
    if value.type is REFERENCE:
        raise frame.error("the class of a reference is not known at compile time")
    return weak_bool(any(is_instance(frame, value, each) for each in _classes(frame, classes)))


def _classes(frame: Frame, classes: Typed) -> list[type]:
    if isinstance(classes.object, UnionType):
        classes = look_up(frame, classes.object, "attribute", "__args__") or classes
    if classes.kind == "tuple":
        return [cls for member in classes.members for cls in _classes(frame, member)]
    if not isinstance(classes.object, type):
        raise frame.error(f"isinstance() needs a class or a tuple of classes, not {classes.type}")
    return [classes.object]


@method(type)
def _type(frame: Frame, value: Typed, /) -> Typed:
    if value.type is REFERENCE:
        raise frame.error("the class of a reference is not known at compile time")
    return static(exact_class(frame, value))


@method(records.replace)
def _replace(frame: Frame, record: Typed, /, **changes: Typed) -> Typed:
    fields = dict(zip(record_fields(record.type.cls) or (), record.members, strict=True))
    for name in changes.keys() - fields.keys():
        raise frame.error(f"{record.type} has no field `{name}`", suggestion(name, fields))
    return compound("record", list((fields | changes).values()), record.type.cls)
