"""Ask what a class does: its members, its attribute hooks and its instance check.

Python consults a class at many points. At each, a kernel accepts only the members that it
understands, and every answer is an edge, so that patching the class later takes effect.
"""

from __future__ import annotations

from abc import ABCMeta
from types import WrapperDescriptorType
from typing import Any, cast

import numpy as np

from prelit_abi.describe import ARRAY_PROTOCOLS
from prelit_abi.errors import CompileError
from prelit_abi.library_names import canonical, standard_member
from prelit_cache.edges import MISSING, follow
from prelit_compiler.frontend.capture import class_of, observe
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.recorder import Path
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.objects import Static
from prelit_compiler.types.values import Typed, static

_IMMUTABLE_TYPE = 1 << 8  # among a class's `__flags__`
_TEST_OUTSIDE = "test it in Python, and pass in the answer"


def _may_change(frame: Frame, cls: type) -> bool:
    is_mutable = not cls.__flags__ & _IMMUTABLE_TYPE
    return is_mutable and frame.inference.recorder.reference(cls) is not None


def member(frame: Frame, cls: type, name: str) -> Any:
    """What the class or one of its bases holds under this name, or MISSING."""
    if not _may_change(frame, cls):
        return follow(cls, "member", name)
    return observe(frame, Path(Static(cls), "member", name))


def inherits(frame: Frame, cls: type, name: str, *bases: type) -> bool:
    """Whether the member is that of one of `bases`, or is missing as it is from one of them."""
    found = member(frame, cls, name)
    return any(found is follow(base, "member", name) for base in bases)


def own_member_error(frame: Frame, cls: type, name: str, hint: str | None = None) -> CompileError:
    problem = f"{cls.__name__} has its own `{name}`, which {frame.kind_of_code} cannot run"
    return frame.error(problem, hint)


def require_inherited(
    frame: Frame, cls: type, name: str, *bases: type, hint: str | None = None
) -> None:
    if not inherits(frame, cls, name, *bases):
        raise own_member_error(frame, cls, name, hint)


def member_defines(frame: Frame, cls: type, name: str, method: str) -> bool:
    """Whether a member has a method of the descriptor protocol, such as `__get__`."""
    found = member(frame, cls, name)
    if found is MISSING:
        return False
    if _may_change(frame, cls) and not type(found).__flags__ & _IMMUTABLE_TYPE:
        observe(frame, Path(Path(Static(cls), "member", name), "type"))
    return member(frame, type(found), method) is not MISSING


def require_plain_fields(frame: Frame, cls: type, names: tuple[str, ...], hint: str) -> None:
    """Check that each field of a dataclass reads back as just what was stored in it."""
    require_inherited(frame, cls, "__getattribute__", object, hint=hint)
    for name in names:
        is_slot = standard_member(member(frame, cls, name)) == f"slot {name}"
        intercepts = (member_defines(frame, cls, name, x) for x in ("__set__", "__delete__"))
        if not is_slot and any(intercepts):
            problem = f"the field `{name}` of {cls.__name__} is a descriptor"
            raise frame.error(f"{problem}, which {frame.kind_of_code} cannot run", hint)


def exact_class(frame: Frame, value: Typed) -> type:
    """What `type()` gives. Each dtype has a class of its own, though methods dispatch on one."""
    if value.is_list:
        return list
    if isinstance(value.object, np.dtype):
        return cast(type, canonical(type(value.object)))
    return class_of(frame, value)


def metaclass_of(frame: Frame, cls: type) -> type:
    return class_of(frame, static(cls))


def is_instance(frame: Frame, value: Typed, base: type) -> bool:
    cls, metaclass = exact_class(frame, value), metaclass_of(frame, base)
    if metaclass is type(np.dtype):  # from NumPy 2.6 it has checks of its own, which are in C
        return _is_subclass(frame, cls, base)
    check = member(frame, metaclass, "__instancecheck__")
    is_protocol = standard_member(check) == "typing._ProtocolMeta.__instancecheck__"
    if check is vars(type)["__instancecheck__"]:
        require_inherited(frame, metaclass, "__subclasscheck__", type, hint=_TEST_OUTSIDE)
    elif not is_protocol and check is not vars(ABCMeta)["__instancecheck__"]:
        raise own_member_error(frame, metaclass, "__instancecheck__", _TEST_OUTSIDE)
    if _is_subclass(frame, cls, base):
        return True
    # Python goes on to ask the object itself.
    if _may_change(frame, cls):
        require_inherited(frame, cls, "__class__", object, hint=_TEST_OUTSIDE)
        if type(member(frame, cls, "__getattribute__")) is not WrapperDescriptorType:
            raise own_member_error(frame, cls, "__getattribute__", _TEST_OUTSIDE)
    may_have_attributes = value.is_record or isinstance(value.type, Static)
    if is_protocol and may_have_attributes and value.object is not None:
        problem = f"whether {value.type} follows {base.__name__} depends on its attributes"
        raise frame.error(problem, _TEST_OUTSIDE)
    if isinstance(value.type, Array) and _is_kind_of_array(base):
        problem = f"compiled code sees every array as an ndarray, and cannot tell a {base.__name__}"
        raise frame.error(problem, _TEST_OUTSIDE)
    return False


def _is_subclass(frame: Frame, cls: type, base: type) -> bool:
    try:
        answer = issubclass(cls, base)
    except TypeError:
        problem = f"{base.__name__} is a protocol that cannot be checked from a class alone"
        raise frame.error(problem, _TEST_OUTSIDE) from None
    depend_on_kinship(frame, cls, base)
    return answer


def depend_on_kinship(frame: Frame, cls: type, base: type) -> None:
    """A class's own edge has only the names of its bases, and an ABC may gain subclasses."""
    if _may_change(frame, base) and frame.inference.recorder.reference(cls):
        observe(frame, Path(Static(base), "subclass", cls))


def _is_kind_of_array(cls: type) -> bool:
    return not issubclass(cls, np.generic) and any(hasattr(cls, x) for x in ARRAY_PROTOCOLS)
