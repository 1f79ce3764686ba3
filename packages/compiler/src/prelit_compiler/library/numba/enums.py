"""Enumerations as Numba takes them: any member has `==` and `.value`."""

from __future__ import annotations

import operator
from enum import EnumType
from functools import partial
from typing import Any

from prelit_abi.numba.handles import ANSWERS
from prelit_compiler.frontend.capture import capture, look_up
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.recorder import Path
from prelit_compiler.frontend.tables import NUMBA, method
from prelit_compiler.types.objects import MemberOfEnum, Reference, Static
from prelit_compiler.types.values import Typed


@method(operator.getitem, EnumType, str, table=NUMBA)
def _member_named(frame: Frame, cls: Typed, name: Typed, /) -> Typed | None:
    return look_up(frame, cls.object, "item", name.object) if type(name.object) is str else None


def _compare(identity: Any, frame: Frame, first: Typed, second: Typed, /) -> Typed | None:
    are_members = all(isinstance(each.type, Reference) for each in (first, second))
    return frame.apply(identity, first, second) if are_members else None


for _classes in ((MemberOfEnum, MemberOfEnum), (MemberOfEnum, object), (object, MemberOfEnum)):
    method(operator.eq, *_classes, table=NUMBA)(partial(_compare, operator.is_))
    method(operator.ne, *_classes, table=NUMBA)(partial(_compare, operator.is_not))


def value_of(frame: Frame, member: Typed) -> Typed:
    """The members are one answer, so code is not stale after the class has gained one."""
    question = "members", ("object", Static(member.type.python_class))
    path = Path(Path(None, "named", ANSWERS), "question", question)
    return frame.apply(_value_among, member, capture(frame, path, "this enumeration"))


def _value_among(member: Any, pairs: Any) -> Any:
    for known, value in pairs:
        if member is known:
            return value
    raise ValueError("a combination of flags has no value in compiled code")
