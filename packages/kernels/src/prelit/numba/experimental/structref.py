"""`structref`: mutable structures, passed by reference, whose type lists their fields."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from prelit import dispatch
from prelit.numba import types
from prelit.numba.dispatcher import Dispatcher
from prelit_abi.numba.forms import Form
from prelit_abi.numba.handles import Handle, compiled_as

T = TypeVar("T", bound=type)


class StructRefProxy(Handle):
    """The base of the classes by which Python holds structrefs."""

    __slots__ = ()
    _compiled_as = "proxy"

    def __new__(cls, *arguments: Any) -> Any:
        return _construct(cls, *arguments)

    @property
    def _type(self) -> Any:
        return self._handle_type


@Dispatcher
def _construct(cls: Any, *arguments: Any) -> Any:
    return cls(*arguments)


@compiled_as("new")
def new(struct_type: Any) -> Any:
    """A structref whose fields are still to be assigned."""
    raise NotImplementedError("structref.new() works only in compiled code")


def register(struct_type: T) -> T:
    """Compiled code knows the fields of any subclass of `StructRef`, so this only checks it."""
    if struct_type is types.StructRef:
        raise ValueError(f"cannot register {types.StructRef}")
    return struct_type


define_attributes = register


def define_boxing(struct_type: Any, obj_class: type) -> None:
    """Python gets these structrefs as instances of `obj_class`."""
    register(struct_type)._proxy_class = obj_class
    dispatch.generation["current"] = object()  # as an answer to the compiler has changed


def define_constructor(py_class: Any, struct_typeclass: type, fields: Iterable[str]) -> None:
    """A call of `py_class` makes a structref, whose fields have the types of its arguments."""
    py_class._compiled_as, py_class._constructs = "proxy", (struct_typeclass, tuple(fields))
    dispatch.generation["current"] = object()


def define_proxy(py_class: type, struct_typeclass: type, fields: Iterable[str]) -> None:
    define_constructor(py_class, struct_typeclass, fields)
    define_boxing(struct_typeclass, py_class)


def proxy_for(struct_type: types.StructRef) -> Any:
    if not hasattr(struct_type, "_proxy_class"):
        name = type(struct_type).__name__
        raise TypeError(f"a {name} cannot be given to Python; call define_boxing() for it")
    return struct_type._proxy_class


def type_constructed(
    cls: Any, positional: Sequence[Form], named: Mapping[str, Form]
) -> tuple[types.Type, str]:
    if "_constructs" not in vars(cls):
        raise TypeError(f"{cls.__name__} has no constructor; call define_constructor() for it")
    type_class, names = cls._constructs
    if len(positional) > len(names) or named.keys() != set(names[len(positional) :]):
        raise TypeError(f"{cls.__name__}() takes the arguments ({', '.join(names)})")
    forms = dict(zip(names, positional, strict=False)) | dict(named)
    return type_class([(name, types.from_form(forms[name])) for name in names]), " ".join(names)
