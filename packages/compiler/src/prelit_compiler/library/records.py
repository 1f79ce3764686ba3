"""Named tuples and dataclasses: their constructors, members and special methods."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from types import FunctionType
from typing import Any

from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.types import Typed, compound, static, weak_bool
from prelit_compiler.library.tuples import compare_tuples
from prelit_compiler.values import is_generated, record_fields

_ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "matmul",
    "lshift",
    "rshift",
    "and",
    "or",
    "xor",
]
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


def find_method(frame: Frame, record: Typed, name: str) -> Typed | None:
    """The class's Python function of this name, if it has one."""
    member = look_up(frame, record.type.cls, "member", name) if record.kind == "record" else None
    return member if member and isinstance(member.object, FunctionType) else None


def apply_special_method(frame: Frame, function: Any, arguments: Sequence[Typed]) -> Typed | None:
    if id(function) not in _SPECIAL or not any(each.kind == "record" for each in arguments[:2]):
        return None
    name, reflected = _SPECIAL[id(function)]
    attempts = [(name, arguments)]
    if reflected:
        if len(arguments) != 2:
            return None
        first, second = (each.type.cls for each in arguments)
        goes_first = first is not second and issubclass(second, first)
        attempts.insert(0 if goes_first else 1, (reflected, arguments[::-1]))
    for special, operands in attempts:
        method = find_method(frame, operands[0], f"__{special}__")
        if method is None:
            continue
        if is_generated(method.object):
            if operands[0].type.cls is operands[-1].type.cls:
                return _compare_fields(frame, function, arguments)
            continue
        result = frame.inference.call(frame, method, operands)
        if result.object is not NotImplemented:
            return result
    if function is operator.ne and (equal := apply_special_method(frame, operator.eq, arguments)):
        return weak_bool(frame.ir.invert(frame.apply(operator.truth, equal).leaf))
    if function is operator.truth and not issubclass(arguments[0].type.cls, tuple):
        length = apply_special_method(frame, len, arguments)
        return frame.apply(operator.truth, length) if length else weak_bool(True)
    return None


def _compare_fields(frame: Frame, function: Any, arguments: Sequence[Typed]) -> Typed:
    declared = look_up(frame, arguments[0].type.cls, "member", "__dataclass_fields__")
    assert declared is not None
    compared = []
    for name in record_fields(arguments[0].type.cls) or ():
        field = look_up(frame, declared.object, "item", name)
        flag = field and look_up(frame, field.object, "attribute", "compare")
        compared.append(flag and flag.constant)
    tuples = [
        compound("tuple", [x for x, keep in zip(each.members, compared, strict=True) if keep])
        for each in arguments
    ]
    return compare_tuples(function, frame, *tuples)


def update_in_place(frame: Frame, function: Any, target: Typed, value: Typed) -> Typed | None:
    method = find_method(frame, target, f"__i{_SPECIAL[id(function)][0]}__")
    result = method and frame.inference.call(frame, method, [target, value])
    return None if result is None or result.object is NotImplemented else result


def constructor(frame: Frame, cls: type) -> tuple[FunctionType, tuple[str, ...]]:
    """The generated function that takes a record's fields, and their names."""
    names = record_fields(cls) or ()
    member = look_up(frame, cls, "member", "__new__" if issubclass(cls, tuple) else "__init__")
    function = member and (member.members[0] if member.kind else member).object
    custom = look_up(frame, cls, "member", "__post_init__") or not is_generated(function)
    if custom or set(function.__code__.co_varnames[1:]) != set(names):  # type: ignore[union-attr]
        raise frame.error(
            f"{cls.__name__} has its own way of initialising, which a kernel cannot run",
            "build it outside the kernel, or move that code into a helper",
        )
    assert isinstance(function, FunctionType)
    return function, names


def construct(frame: Frame, cls: type, fields: Sequence[Typed]) -> Typed:
    if any(field.type.cls.__name__ == "_HAS_DEFAULT_FACTORY_CLASS" for field in fields):
        raise frame.error(f"a kernel cannot run the default_factory of a field of {cls.__name__}")
    return compound("record", fields, cls)


def get_member(frame: Frame, record: Typed, name: str) -> Typed | None:
    cls = record.type.cls
    names = record_fields(cls) or ()
    if name in names:
        # A named tuple's field is a member of its class, which a subclass may replace.
        member = issubclass(cls, tuple) and look_up(frame, cls, "member", name)
        if not member or member.type.cls.__name__ == "_tuplegetter":
            return record.members[names.index(name)]
    if name == "__class__":
        return static(cls)
    if name == "_replace" and issubclass(cls, tuple):
        return compound("method", [static(replace), record])
    member = look_up(frame, cls, "member", name)
    if member is None:
        return None
    if member.kind == "property":
        return frame.inference.call(frame, member.members[0], [record])
    if member.kind == "staticmethod":
        return member.members[0]
    if member.kind == "classmethod":
        return compound("method", [member.members[0], static(cls)])
    return (
        compound("method", [member, record]) if isinstance(member.object, FunctionType) else member
    )


def replace(record: Any, /, **changes: Any) -> Any:
    """What `_replace` of a named tuple stands for; `objects` holds its method."""
    return record._replace(**changes)
