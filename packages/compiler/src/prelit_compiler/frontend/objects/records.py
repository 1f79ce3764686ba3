"""Named tuples and dataclasses: their constructors and their members."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from types import FunctionType
from typing import Any

from prelit_abi.describe import record_fields, wrapped_attribute
from prelit_abi.library_names import is_generated, standard_member
from prelit_cache.edges import MISSING
from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE, Setting
from prelit_compiler.frontend.objects import classes
from prelit_compiler.types.heap import Changing
from prelit_compiler.types.values import Typed, compound, static

_BUILD_OUTSIDE = "build it in Python and pass it in, or move that code into a helper"


def constructor(frame: Frame, cls: type) -> FunctionType:
    """The function that takes a record's fields. Only sequential CPU code runs more than that."""
    names, is_tuple = record_fields(cls) or (), issubclass(cls, tuple)
    metaclass = classes.metaclass_of(frame, cls)
    classes.require_inherited(frame, metaclass, "__call__", type, hint=_BUILD_OUTSIDE)
    if metaclass is not type and not is_tuple and _is_abstract(frame, cls):
        raise frame.error(f"{cls.__name__} is abstract", "define each of its abstract methods")
    member = look_up(frame, cls, "member", "__new__" if is_tuple else "__init__")
    function = member and (member.members[0] if member.kind == "staticmethod" else member).object
    is_inherited = classes.inherits(frame, cls, "__init__" if is_tuple else "__new__", object)
    may_run_code = not is_tuple and type(function) is FunctionType and frame.setting(IS_HOST_CODE)
    if not is_inherited or not (may_run_code or _only_takes_fields(frame, cls, function)):
        problem = f"{cls.__name__} has its own way of initialising"
        raise frame.error(f"{problem}, which {frame.kind_of_code} cannot run", _BUILD_OUTSIDE)
    if not is_tuple:
        if not is_generated(classes.member(frame, cls, "__setattr__")):  # as a frozen one's is
            classes.require_inherited(frame, cls, "__setattr__", object, hint=_BUILD_OUTSIDE)
        classes.require_plain_fields(frame, cls, names, _BUILD_OUTSIDE)
    assert isinstance(function, FunctionType)
    return function


def _is_abstract(frame: Frame, cls: type) -> bool:
    names = look_up(frame, cls, "member", "__abstractmethods__")
    count = names and look_up(frame, names.object, "length", None)
    return bool(count and count.constant)


def _only_takes_fields(frame: Frame, cls: type, function: Any) -> bool:
    if not is_generated(function):
        return False
    names, parameters = record_fields(cls) or (), function.__code__.co_varnames[1:]
    if issubclass(cls, tuple):
        return bool(parameters == names)
    # A dataclass takes its keyword-only fields last.
    return set(parameters) == set(names) and classes.inherits(frame, cls, "__post_init__", object)


def stands_for_factory(argument: Typed) -> bool:
    return argument.type.cls.__name__ == "_HAS_DEFAULT_FACTORY_CLASS"


def construct(frame: Frame, cls: type, arguments: Mapping[str, Typed]) -> Typed:
    if any(map(stands_for_factory, arguments.values())):
        raise frame.error(f"a kernel cannot run the default_factory of a field of {cls.__name__}")
    return compound("record", [arguments[name] for name in record_fields(cls) or ()], cls)


def layout_setting(cls: type) -> Setting:
    """Its answer is None while the instances of a dataclass are values."""
    return Setting(("layout", cls))


def on_heap(frame: Frame, function: object, *arguments: Any) -> Any:
    """Call the method that `library.records` has for a function."""
    method = frame.built_in_method(function, Changing)
    assert method is not None
    return method.implementation(frame, *arguments)


def move_to_heap(frame: Frame, cls: type) -> None:
    """Infer again, with the instances of this class on the heap."""
    on_heap(frame, move_to_heap, cls)


def new_mutable(frame: Frame, cls: type, fields: Mapping[str, Typed]) -> Typed:
    """An instance on the heap, which lacks any other attributes."""
    record: Typed = on_heap(frame, new_mutable, cls, fields)
    return record


def have_identity(frame: Frame, *values: Typed) -> bool:
    return all(each.is_dataclass for each in values) and bool(frame.setting(IS_HOST_CODE))


def are_same(frame: Frame, first: Typed, second: Typed) -> Typed:
    """`is`, for records that `have_identity`."""
    result: Typed = on_heap(frame, are_same, first, second)
    return result


def identity_of(frame: Frame, record: Typed) -> Typed:
    """An int that no other living instance has."""
    result: Typed = on_heap(frame, identity_of, record)
    return result


def get_member(frame: Frame, record: Typed, name: str) -> Typed | None:
    if record.kind == "mutable record":
        found: Typed | None = on_heap(frame, get_member, record, name)
        return found
    names = record_fields(record.type.cls) or ()
    # Python itself read such a field at the launch, or `constructor` saw that it has no hooks.
    if name in names and record.is_dataclass:
        return record.members[names.index(name)]
    return get_from_class(frame, record, name)


def get_from_class(frame: Frame, record: Typed, name: str) -> Typed | None:
    cls = record.type.python_class
    names = record_fields(cls) or ()
    classes.require_inherited(frame, cls, "__getattribute__", object, tuple)
    found = classes.member(frame, cls, name)
    if found is MISSING:
        return None
    standard = standard_member(found) or ""
    if standard.startswith("item ") and (position := int(standard.split()[1])) < len(names):
        return record.members[position]
    if standard == "object.__class__":
        return static(cls)
    if standard == "collections.namedtuple.<locals>._replace":
        _check_replace(frame, cls)
        return compound("method", [static(replace), record])
    member = look_up(frame, cls, "member", name)
    assert member is not None
    if member.kind == "property":
        return frame.inference.call(frame, member.members[0], [record])
    if member.kind == "staticmethod":
        return member.members[0]
    if member.kind == "classmethod":
        return compound("method", [member.members[0], static(cls)])
    if type(found) is FunctionType or wrapped_attribute(found):
        return compound("method", [member, record])
    if member.kind != "method" and classes.member_defines(frame, cls, name, "__get__"):
        problem = f"`{name}` of {cls.__name__} is a {type(found).__name__}"
        is_cached = isinstance(found, cached_property)
        hint = "make it a plain @property" if is_cached else "make it a field, method or @property"
        raise frame.error(f"{problem}, which {frame.kind_of_code} cannot run", hint)
    return member


def _check_replace(frame: Frame, cls: type) -> None:
    """A named tuple's `_replace` iterates over it, and hands the items to `_make`."""
    classes.require_inherited(frame, cls, "__iter__", tuple)
    make = look_up(frame, cls, "member", "_make")
    function = make.members[0].object if make and make.kind == "classmethod" else None
    if standard_member(function) != "collections.namedtuple.<locals>._make":
        raise classes.own_member_error(frame, cls, "_make")


def replace(record: Any, /, **changes: Any) -> Any:
    """What `_replace` of a named tuple stands for; the library holds its method."""
    return record._replace(**changes)
