"""The attributes that a mutable record has room for, and how their types follow from their use."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prelit_compiler.frontend.conversions import join
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.objects.records import layout_setting
from prelit_compiler.library.containers.item_types import (
    brought_up_to_date,
    require_storable,
    stored_form,
    without_origins,
)
from prelit_compiler.types.base import Type
from prelit_compiler.types.heap import Changing, Generator, HeapObject, MutableRecord, types_within
from prelit_compiler.types.numbers import INT
from prelit_compiler.types.values import UNBOUND, Typed

#: Only the copy of a record that was passed in has this attribute.
PASSED_IN = "<passed in>"
#: They come first, and so lie just after the owners; see `prelit_abi.heap`.
_LINKS = {"<next>": INT, "<previous>": INT}
#: For each attribute, a layout that has been revised so often does not settle.
_MOST_REVISIONS = 40


class Layout(NamedTuple):
    """An attribute that an instance may lack has a type of the kind "maybe"."""

    attributes: Mapping[str, Type]
    revisions: int = 0

    @property
    def is_tracked(self) -> bool:
        """Whether an instance might be part of a cycle."""
        types = (inner for each in self.attributes.values() for inner in types_within(each))
        return any(isinstance(each, MutableRecord | Generator) for each in types)

    def block_type(self, cls: type) -> HeapObject:
        return HeapObject(Changing, cls, {**(_LINKS if self.is_tracked else {}), **self.attributes})


def layout_of(frame: Frame, cls: type) -> Layout:
    """A change to a container's type changes the layout too, so that all who use it see that."""
    layout: Layout = frame.setting(layout_setting(cls)) or Layout({})
    current = {name: brought_up_to_date(frame, each) for name, each in layout.attributes.items()}
    known = {name: each for name, each in current.items() if each}
    if without_origins((*known.items(),)) != without_origins((*layout.attributes.items(),)):
        _settle(frame, cls, layout, known)
    return layout._replace(attributes=known)


def make_room(frame: Frame, cls: type, types: Mapping[str, Type]) -> Layout:
    """Return only if the class has a layout, and its attributes can hold values of these types."""
    if not frame.setting(IS_HOST_CODE):
        raise frame.error(f"in a kernel, a {cls.__name__} is a value, and has no identity")
    layout = layout_of(frame, cls)
    attributes = dict(layout.attributes)
    for name, type_ in types.items():
        require_storable(frame, type_, f"a field of {cls.__name__}")
        known = attributes.get(name, stored_form(type_))
        joined = join(known, stored_form(type_))
        if joined is None:
            problem = f"`{name}` of {cls.__name__} is {type_} here, and {known} elsewhere"
            hint = "where instances change, each field has one type in all of them, or is None"
            raise frame.error(problem, hint)
        attributes[name] = stored_form(joined)
    if frame.setting(layout_setting(cls)) is None:
        frame.revise(layout_setting(cls), Layout(attributes))
    _settle(frame, cls, layout, attributes)
    return layout


def _settle(frame: Frame, cls: type, layout: Layout, attributes: Mapping[str, Type]) -> None:
    if attributes == layout.attributes:
        return
    if layout.revisions > _MOST_REVISIONS * max(len(attributes), 1):
        raise frame.error(f"the types of the fields of {cls.__name__} do not settle")
    frame.revise(layout_setting(cls), Layout(attributes, layout.revisions + 1))


def as_block(record: Typed, layout: Layout) -> Typed:
    return Typed(layout.block_type(record.type.python_class), record.leaves)


def shown_attributes(layout: Layout) -> list[str]:
    """Those that Python's object may have."""
    return [x for x, type_ in layout.attributes.items() if x != PASSED_IN and type_ != UNBOUND.type]


def reachable_from(frame: Frame, start: Type) -> Iterator[MutableRecord]:
    """Each type of mutable record that a value of this type may lead to."""
    pending, seen = [start], set()
    for type_ in pending:
        for each in types_within(type_):
            if isinstance(each, MutableRecord) and each not in seen:
                seen.add(each)
                pending += layout_of(frame, each.python_class).attributes.values()
                yield each
