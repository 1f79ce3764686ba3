"""The lists and dicts that a kernel captures. It can only read them, and each item is an edge."""

from __future__ import annotations

import operator

from prelit_abi.describe import DICT_CLASSES
from prelit_compiler.frontend import iteration, services
from prelit_compiler.frontend.capture import look_up
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.library.containers import sequence_routines
from prelit_compiler.types.values import Typed, compound


@method(iteration.prepare, list)
def captured_items(frame: Frame, container: Typed) -> Typed | None:
    """A list or a range as a tuple. A subclass might iterate in its own way."""
    if type(container.object) not in (list, range):
        return None
    count = _look_into(frame, container, "length", None).constant
    iteration.limit_items(frame, count)
    return compound("tuple", [_look_into(frame, container, "item", n) for n in range(count)])


def _look_into(frame: Frame, container: Typed, step: str, key: int | None) -> Typed:
    value = look_up(frame, container.object, step, key)
    if value is None:
        raise frame.error("this list changed during the compile")
    return value


@method(len, list)
def _captured_length(frame: Frame, container: Typed, /) -> Typed:
    length = look_up(frame, container.object, "length", None)
    assert length is not None
    return length


@method(operator.getitem, list)
def _captured_item(frame: Frame, container: Typed, index: Typed, /) -> Typed:
    key = index.object if isinstance(index.object, str) else index.constant
    if key is None:
        if type(container.object) is dict and frame.setting(IS_HOST_CODE):
            return frame.apply(services.find_captured, container, index)
        if index.kind == "slice" and type(container.object) is list and frame.setting(IS_HOST_CODE):
            return frame.apply(operator.getitem, frame.apply(list, container), index)
        if isinstance(container.object, DICT_CLASSES):
            raise frame.error("the key of a captured dict must be a constant string or number")
        return frame.apply(operator.getitem, iteration.prepare(frame, container), index)
    item = look_up(frame, container.object, "item", key)
    if item is None:
        raise frame.error(f"this {container.type} has no item {key!r}")
    return item


for _class in DICT_CLASSES:
    method(len, _class)(_captured_length)
    method(operator.getitem, _class)(_captured_item)
routine(operator.contains, list)(sequence_routines.contains)
