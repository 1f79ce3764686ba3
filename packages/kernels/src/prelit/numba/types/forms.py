"""The type that has a given form."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, IntEnum
from types import ModuleType
from typing import Any

import numpy as np

from prelit.numba.types import basic, callables, containers, dtypes, instances, scalars
from prelit.numba.types.abstract import Opaque, Type
from prelit.numba.types.arrays import Array, Bytes
from prelit.numba.types.literals import LiteralList, LiteralStrKeyDict, literal
from prelit.numba.types.signature import Signature
from prelit.numba.types.tuples import BaseTuple
from prelit_abi.numba.forms import NONE, Form, form_of
from prelit_abi.numba.implementations import Specialiser

_OPAQUE = {each.name: each for each in (basic.pyobject, basic.ellipsis, basic.anything)}


def from_form(form: Form) -> Type:
    if isinstance(form, str):
        return dtypes.type_of_dtype(dtypes.dtype_of_description(form))
    kind, *details = form
    return KINDS[kind](*details)


def _of_forms(make: Callable[..., Type]) -> Callable[..., Type]:
    """For a kind whose details are all forms."""
    return lambda *forms: make(*map(from_form, forms))


def _of_type(instance_type: Type) -> Type:
    is_number = isinstance(instance_type, scalars.Number | scalars.Boolean)
    return callables.NumberClass(instance_type) if is_number else callables.TypeRef(instance_type)


def _of_enumeration(cls: Any) -> scalars.EnumClass:
    make = scalars.IntEnumClass if issubclass(cls, IntEnum) else scalars.EnumClass
    return make(cls, from_form(form_of(next(iter(cls)).value)))


def _of_object(value: Any) -> Type:
    if isinstance(value, ModuleType):
        return callables.Module(value)
    if isinstance(value, Specialiser) and hasattr(value, "py_func"):
        return callables.Dispatcher(value)
    if isinstance(value, type):
        if isinstance(class_type := getattr(value, "class_type", None), instances.ClassType):
            return class_type
        if issubclass(value, np.number | np.bool_):
            return callables.NumberClass(dtypes.type_of_dtype(np.dtype(value)))
        if issubclass(value, Enum):
            return _of_enumeration(value)
        if issubclass(value, BaseException):
            return callables.ExceptionClass(value)
        if issubclass(value, tuple) and hasattr(value, "_fields"):
            return callables.NamedTupleClass(value)
    return callables.Function(value)


def _of_instance(cls: Form) -> Type:
    """The form of a result does not say which class it is."""
    class_type = getattr(cls[1], "class_type", None)
    return class_type.instance_type if class_type else Opaque("instance")


def _of_structref(cls: Any, names: str, *fields: Form) -> Type:
    pairs = zip(names.split(), map(from_form, fields), strict=True)
    return instances.structref_with(cls[1] if cls[0] == "object" else instances.StructRef, pairs)


def _with_initial_value(container: Any, items: Form) -> Type:
    def value_of(form: Any) -> Any:
        return form[1] if form[0] == "literal" else tuple(map(value_of, form[1:]))

    kind, *parts = container
    initial_value = (list if kind == "list" else dict)(value_of(items))
    make: Any = containers.List if kind == "list" else containers.DictType
    return make(*map(from_form, parts), initial_value=initial_value)  # type: ignore[no-any-return]


#: What makes the type from the details of each kind of form. A module that defines a kind adds it.
KINDS: dict[str, Callable[..., Type]] = {
    "array": lambda element, *details: Array(from_form(element), *details),
    "struct": lambda description: dtypes.type_of_dtype(dtypes.dtype_of_description(description)),
    "tuple": _of_forms(lambda *items: BaseTuple.from_types(items)),
    "named tuple": lambda cls, *items: BaseTuple.from_types(map(from_form, items), cls[1]),
    "none": lambda: basic.none,
    "optional": _of_forms(basic.Optional),
    "str": lambda: basic.unicode_type,
    "bytes": lambda: Bytes(scalars.uint8, 1, "C"),
    "literal": literal,
    "literal list": _of_forms(lambda *items: LiteralList(items)),
    "literal dict": _of_forms(lambda *columns: LiteralStrKeyDict(dict(zip(*columns, strict=True)))),
    "initialised": _with_initial_value,
    "list": _of_forms(containers.List),
    "set": _of_forms(containers.Set),
    "dict": _of_forms(containers.DictType),
    "typed list": _of_forms(containers.ListType),
    "typed dict": _of_forms(containers.DictType),
    "member": lambda cls: _of_enumeration(cls[1]).member_type,
    "instance": _of_instance,
    "structref": _of_structref,
    "enclosing": lambda: Opaque("the enclosing structref", ("enclosing",)),
    "deferred": lambda deferred: deferred[1],
    "generator": lambda: Opaque("generator", ("generator",)),
    "range": lambda: basic.range_state64_type,
    "slice": lambda members: basic.slice3_type if members == 3 else basic.slice2_type,
    "random generator": lambda: basic.npy_rng,
    "pointer": lambda to: basic.voidptr if to == NONE else basic.CPointer(from_form(to)),
    "function": _of_forms(lambda result, *rest: callables.FunctionType(Signature(result, rest))),
    "dtype": _of_forms(dtypes.DType),
    "type": _of_forms(_of_type),
    "object": _of_object,
    "omitted": basic.Omitted,
    "unknown": lambda: basic.undefined,
    "opaque": lambda name: _OPAQUE.get(name) or Opaque(name),
}
