"""`jitclass`. An instance has a property for each field, and a dispatcher for each method."""

from __future__ import annotations

import typing
from abc import ABCMeta
from collections.abc import Mapping
from types import FunctionType
from typing import Any

from prelit.numba import config, types
from prelit.numba.dispatcher import Dispatcher, note_definition
from prelit.numba.experimental.structref import new
from prelit.numba.typeof import as_numba_type
from prelit_abi.numba.handles import Handle

_BINARY = "add and floordiv lshift matmul mod mul or pow rshift sub truediv xor"
_OTHERS = """
    abs bool complex contains eq float ge getitem gt hash index init int invert le len lt ne neg pos
    setitem str
"""
_SPECIAL_METHODS = {
    *(f"__{name}__" for name in _OTHERS.split()),
    *(f"__{prefix}{name}__" for name in _BINARY.split() for prefix in ("", "i", "r")),
}
#: What Python itself puts into a class.
_IMPLICIT = {
    *("__annotate_func__", "__annotations__", "__annotations_cache__", "__dict__", "__doc__"),
    *("__firstlineno__", "__module__", "__static_attributes__", "__weakref__"),
}


def jitclass(cls_or_spec: Any = None, spec: Any = None) -> Any:
    """Compile a class. `spec` has the types of the fields that the class does not annotate."""
    if spec is None and not isinstance(cls_or_spec, type):
        cls_or_spec, spec = None, cls_or_spec

    def decorate(original: type) -> Any:
        return original if config.DISABLE_JIT else _compile_class(original, dict(spec or {}))

    return decorate if cls_or_spec is None else decorate(cls_or_spec)


class JitClassType(ABCMeta):
    """A jitclass derives from the plain class, and its instances have a class of their own."""

    class_type: types.ClassType

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        if any(isinstance(base, JitClassType) for base in bases):
            raise TypeError("cannot subclass from a jitclass")
        return super().__new__(cls, name, bases, namespace)

    def __call__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        return cls.class_type.handle_class(*arguments, **keywords)


class _Instance(Handle):
    __slots__ = ()
    class_type: types.ClassType

    def __new__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        return _allocate(cls.class_type.instance_type)


@Dispatcher
def _allocate(instance_type: Any) -> Any:
    return new(instance_type)


def _compile_class(original: type, spec: dict[str, Any]) -> Any:
    shared = {name: getattr(original, name) for name in ("__doc__", "__module__", "__qualname__")}
    cls = JitClassType(original.__name__, (original,), shared | {"_compiled_as": "jitclass"})
    fields, members = _fields(original, spec), _members(original)
    if shadowed := sorted(fields.keys() & members.keys()):
        raise NameError(f"name shadowing: {', '.join(shadowed)}")
    members.setdefault("__init__", _no_initialiser)
    class_type = types.ClassType(original, fields)
    namespace = {name: _field(name) for name in fields}
    namespace |= {name: _compile_member(class_type, name, each) for name, each in members.items()}
    namespace |= shared | {"__slots__": (), "class_type": class_type}
    class_type.attach(cls, cls.register(type(original.__name__, (_Instance,), namespace)))
    for name, function in class_type.jit_static_methods.items():
        setattr(cls, name, staticmethod(function))
    as_numba_type.register(cls, class_type.instance_type)
    return cls


def _no_initialiser(self: Any) -> None:
    pass


def _fields(original: type, spec: dict[str, Any]) -> dict[str, types.Type]:
    for name, annotation in typing.get_type_hints(original).items():
        if name not in spec:
            spec[name] = as_numba_type(annotation)
    for name, type_ in spec.items():
        if not isinstance(name, str):
            raise TypeError(f"spec keys should be strings, got {name!r}")
        if not isinstance(type_, types.Type):
            raise TypeError(f"spec values should be Numba type instances, got {type_!r}")
    return {_as_in_methods(original, name): type_ for name, type_ in spec.items()}


def _as_in_methods(original: type, name: str) -> str:
    is_private = name.startswith("__") and not name.endswith("__")
    return f"_{original.__name__.lstrip('_')}{name}" if is_private else name


def _members(original: type) -> dict[str, Any]:
    """Its functions and properties, with those that it inherits."""
    found: dict[str, Any] = {}
    for base in reversed(original.__mro__[:-1]):
        found |= {name: each for name, each in vars(base).items() if name not in _IMPLICIT}
    if found.get("__hash__", True) is None:  # as `__eq__` makes it
        del found["__hash__"]
    kinds = FunctionType, property, staticmethod
    if others := [name for name, each in found.items() if not isinstance(each, kinds)]:
        raise TypeError(f"class members are not yet supported: {', '.join(others)}")
    return found


def _compile_member(class_type: types.ClassType, name: str, member: Any) -> Any:
    if isinstance(member, staticmethod):
        class_type.jit_static_methods[name] = _method(member.__func__)
        return staticmethod(class_type.jit_static_methods[name])
    if isinstance(member, property):
        if member.fdel is not None:
            raise TypeError(f"deleter is not supported: {name}")
        given: Mapping[str, Any] = {"get": member.fget, "set": member.fset}
        compiled = {role: _method(function) for role, function in given.items() if function}
        class_type.jit_props[name] = compiled
        return property(compiled.get("get"), compiled.get("set"), doc=member.__doc__)
    if name.startswith("__") and name.endswith("__") and name not in _SPECIAL_METHODS:
        raise TypeError(f"Method '{name}' is not supported.")
    class_type.jit_methods[name] = _method(member)
    return class_type.jit_methods[name]


def _method(function: Any) -> Dispatcher:
    dispatcher = Dispatcher(function)
    note_definition("jitclass", function, dispatcher)
    return dispatcher


def _field(name: str) -> Any:
    def get_field(instance: Any) -> Any:
        return getattr(instance, name)

    def set_field(instance: Any, value: Any) -> None:
        setattr(instance, name, value)

    return property(Dispatcher(get_field), Dispatcher(set_field))
