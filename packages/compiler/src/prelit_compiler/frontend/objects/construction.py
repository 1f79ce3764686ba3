"""Build a dataclass in sequential code on the CPU, where more than its fields may take part.

It is a value if it can be, and otherwise lies on the heap; see `library.records`.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from types import FunctionType
from typing import Any

from prelit_abi.describe import record_fields
from prelit_cache.edges import MISSING
from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.objects import classes, records
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import types_within
from prelit_compiler.types.values import Typed, compound, static

#: Where a generated `__init__` keeps a field's default or factory, before Python 3.12 and since.
_DEFAULT_CELLS = "_dflt_{}", "__dataclass_dflt_{}__"


def run_generated_init(
    frame: Frame, cls: type, function: FunctionType, arguments: Mapping[str, Typed]
) -> Typed:
    """`arguments` has all its parameters, in their order."""
    names = record_fields(cls) or ()
    fields = {}
    for name in names:
        value = arguments.get(name)
        if value is None or records.stands_for_factory(value):
            value = _default(frame, cls, function, name, is_parameter=value is not None)
        if value is not None:
            fields[name] = value
    is_recursive = any(_may_nest_endlessly(each.type, cls) for each in fields.values())
    if is_recursive or len(fields) < len(names) or frame.setting(records.layout_setting(cls)):
        record = records.new_mutable(frame, cls, fields)
    else:
        record = compound("record", list(fields.values()), cls)
    if _calls_post_init(frame, cls, function):
        extras = [name for name in arguments if name not in names]
        code = function.__code__
        if len(extras) > 1 and extras[-1] not in code.co_varnames[: code.co_argcount]:
            raise frame.error(f"a keyword-only InitVar of {cls.__name__} must be its only InitVar")
        method = records.get_member(frame, record, "__post_init__")
        assert method is not None
        frame.inference.call(frame, method, [arguments[name] for name in extras])
    return record


def _default(
    frame: Frame, cls: type, function: FunctionType, name: str, is_parameter: bool
) -> Typed | None:
    """Without one, the generated code leaves the field to the class."""
    cells = (look_up(frame, function, "cell", each.format(name)) for each in _DEFAULT_CELLS)
    default = next(filter(None, cells), None)
    if default is None and is_parameter:
        raise frame.error(f"the default_factory of `{name}` of {cls.__name__} cannot be found")
    if default is None or not (is_parameter or _has_factory(frame, cls, name)):
        return default
    return frame.apply(_call_factory, default, static(cls), static(name))


def _has_factory(frame: Frame, cls: type, name: str) -> bool:
    found: Any = cls
    steps = ("member", "__dataclass_fields__"), ("item", name), ("attribute", "default_factory")
    for step, key in steps:
        found = (look_up(frame, found, step, key) or static(dataclasses.MISSING)).object
    return found is not dataclasses.MISSING


def _call_factory(factory: Any, cls: type, name: str) -> Any:
    """A routine. Each field has its own instance of it, so their containers may differ in type."""
    return factory()


def _calls_post_init(frame: Frame, cls: type, function: FunctionType) -> bool:
    """It does not if the class was given that method after it had been decorated."""
    if classes.member(frame, cls, "__post_init__") is MISSING:
        return False
    code = look_up(frame, function, "attribute", "__code__")
    names = code and look_up(frame, code.object, "attribute", "co_names")
    return names is not None and any(each.object == "__post_init__" for each in names.members)


def _may_nest_endlessly(type_: Type, cls: type) -> bool:
    """Whether it has a record of this class in a container, or one that may be None."""
    if isinstance(type_, Compound) and type_.kind != "union":
        return any(_may_nest_endlessly(member, cls) for member in type_.members)
    return any(isinstance(each, Compound) and each.tag is cls for each in types_within(type_))
