"""Read and write attributes.

Records, members of enumerations and captured objects follow Python's object model. Any other value
has the attributes that the library has registered for its class.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from prelit_abi.describe import record_fields
from prelit_cache.methods import MethodTable
from prelit_compiler.frontend import fusion, hints, services
from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.conversions import without_none
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.messages import fail
from prelit_compiler.frontend.objects import enums
from prelit_compiler.frontend.objects.records import get_member, on_heap
from prelit_compiler.frontend.tables import BASE, F, method
from prelit_compiler.types.arrays import Array, Struct
from prelit_compiler.types.objects import Member, Static
from prelit_compiler.types.values import Typed, compound, static

#: What stands for the reading of each attribute in the method tables, as `len` does for its calls.
_GETTERS: dict[str, object] = {}
_UFUNC_METHODS = "accumulate", "at", "outer", "reduce", "reduceat"


def attribute(name: str, cls: type, table: MethodTable = BASE) -> Callable[[F], F]:
    """Register an attribute. Its method takes the frame and the value, and may return None."""
    return method(_GETTERS.setdefault(name, operator.attrgetter(name)), cls, table=table)


def get_attribute(frame: Frame, value: Typed, name: str) -> Typed:
    """A name that is not registered goes to the method of this function, as to `__getattr__`."""
    value = without_none(frame, value, AttributeError)
    is_captured = isinstance(value.type, Static) and not isinstance(value.object, str | np.dtype)
    if value.is_record:
        found = get_member(frame, value, name)
    elif isinstance(value.type, Member):
        found = enums.value_of(frame, value) if name == "value" else None
    elif name == "__getitem__" and not is_captured:  # as a key, it sorts positions
        found = bound_method(operator.getitem, value)
    elif value.object is dict and name == "fromkeys":
        found = static(services.dict_from_keys)
    elif isinstance(value.object, np.ufunc) and name in _UFUNC_METHODS:
        found = bound_method(getattr(np.ufunc, name), value)
    elif is_captured:
        is_container = type(value.object) in (list, dict, bytes) and frame.setting(IS_HOST_CODE)
        found = _get_built_in(frame, value, name) if is_container else None
        found = found or look_up(frame, value.object, "attribute", name)
    else:
        found = _get_built_in(frame, value, name)
    if found is None and frame.dialect.is_numba:
        found = frame.apply(services.numba_attribute, value, static(name))
    if found is not None:
        return found
    _fail_if_none(frame, value, name)
    hint = hints.for_attribute(value, name, _names(frame, value, is_captured))
    where = "" if is_captured or value.is_record else f" in {frame.kind_of_code}"
    raise frame.error(f"{value.type} has no attribute `{name}`{where}", hint)


def set_attribute(frame: Frame, owner: Typed, name: str, value: Typed) -> None:
    owner = without_none(frame, owner, AttributeError)
    if owner.is_dataclass and frame.setting(IS_HOST_CODE):
        on_heap(frame, set_attribute, owner, name, value)
        return
    _fail_if_none(frame, owner, name)
    setter = frame.built_in_method(set_attribute, owner.type.cls)
    if setter is None:
        hint = "records are immutable here; build a new one" if owner.is_record else None
        raise frame.error(f"{frame.kind_of_code} cannot set an attribute of {owner.type}", hint)
    setter.implementation(frame, owner, name, value)


def _fail_if_none(frame: Frame, value: Typed, name: str) -> None:
    """It may come from a field that only a later store shows to hold more than None."""
    if value.object is None and frame.setting(IS_HOST_CODE):
        fail(frame, AttributeError, f"'NoneType' object has no attribute '{name}'")


def bound_method(function: Any, value: Typed) -> Typed:
    """The value of an attribute that is a method, such as `z.conjugate`."""
    return compound("method", [static(function), value])


def _get_built_in(frame: Frame, value: Typed, name: str) -> Typed | None:
    found: Typed | None = None
    if name in _GETTERS and (getter := frame.built_in_method(_GETTERS[name], value.type.cls)):
        read = getter.implementation
        found = read(frame, *fusion.operands_for(frame, read, [value]))
    elif fallback := frame.built_in_method(get_attribute, value.type.cls):
        found = fallback.implementation(frame, value, name)
    return found


def _names(frame: Frame, value: Typed, is_captured: bool) -> list[str]:
    """The attributes that a misspelt one may have been meant for."""
    cls = value.type.python_class if value.is_record else value.type.cls
    if value.is_record:
        return [*dir(cls), *(record_fields(cls) or ())]
    if is_captured:
        return dir(value.object)
    element = value.type.element if isinstance(value.type, Array) else value.type
    names = [name for name, getter in _GETTERS.items() if frame.built_in_method(getter, cls)]
    return [*names, *(element.fields if isinstance(element, Struct) else ())]
