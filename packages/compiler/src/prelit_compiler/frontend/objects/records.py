"""Named tuples and dataclasses: their constructors and their members."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from types import FunctionType
from typing import Any

from prelit_abi.describe import record_fields, wrapped_attribute
from prelit_abi.library_names import is_generated, standard_member
from prelit_cache.edges import MISSING
from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.objects import classes
from prelit_compiler.types.values import Typed, compound, static

_BUILD_OUTSIDE = "build it outside the kernel, or move that code into a helper"


def constructor(frame: Frame, cls: type) -> tuple[FunctionType, tuple[str, ...]]:
    """The generated function that takes a record's fields, and their names.

    Nothing else may take part in building the record.
    """
    names, is_tuple = record_fields(cls) or (), issubclass(cls, tuple)
    metaclass = classes.metaclass_of(frame, cls)
    classes.require_inherited(frame, metaclass, "__call__", type, hint=_BUILD_OUTSIDE)
    if metaclass is not type and not is_tuple and _is_abstract(frame, cls):
        raise frame.error(f"{cls.__name__} is abstract", "define each of its abstract methods")
    member = look_up(frame, cls, "member", "__new__" if is_tuple else "__init__")
    function = member and (member.members[0] if member.kind == "staticmethod" else member).object
    others = ("__init__",) if is_tuple else ("__new__", "__post_init__")
    is_plain = all(classes.inherits(frame, cls, name, object) for name in others)
    if not (is_plain and is_generated(function) and _takes_fields(function, names, is_tuple)):
        problem = f"{cls.__name__} has its own way of initialising, which a kernel cannot run"
        raise frame.error(problem, _BUILD_OUTSIDE)
    if not is_tuple:
        if not is_generated(classes.member(frame, cls, "__setattr__")):  # as a frozen one's is
            classes.require_inherited(frame, cls, "__setattr__", object, hint=_BUILD_OUTSIDE)
        classes.require_plain_fields(frame, cls, names, _BUILD_OUTSIDE)
    assert isinstance(function, FunctionType)
    return function, names


def _is_abstract(frame: Frame, cls: type) -> bool:
    names = look_up(frame, cls, "member", "__abstractmethods__")
    count = names and look_up(frame, names.object, "length", None)
    return bool(count and count.constant)


def _takes_fields(function: Any, names: tuple[str, ...], is_tuple: bool) -> bool:
    parameters = function.__code__.co_varnames[1:]
    # A dataclass takes its keyword-only fields last.
    return bool(parameters == names if is_tuple else set(parameters) == set(names))


def construct(frame: Frame, cls: type, fields: Sequence[Typed]) -> Typed:
    if any(field.type.cls.__name__ == "_HAS_DEFAULT_FACTORY_CLASS" for field in fields):
        raise frame.error(f"a kernel cannot run the default_factory of a field of {cls.__name__}")
    return compound("record", fields, cls)


def get_member(frame: Frame, record: Typed, name: str) -> Typed | None:
    cls = record.type.cls
    names = record_fields(cls) or ()
    # Python itself read such a field at the launch, or `constructor` saw that it has no hooks.
    if name in names and not issubclass(cls, tuple):
        return record.members[names.index(name)]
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
        raise frame.error(f"{problem}, which a kernel cannot run", hint)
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
