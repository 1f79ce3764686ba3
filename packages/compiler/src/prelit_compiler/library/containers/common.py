"""What lists, dicts and sets have in common, and the decorators that give them their methods."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from types import NoneType
from typing import Any

from prelit_compiler.frontend import iteration
from prelit_compiler.frontend.attributes import attribute, bound_method
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import F, intrinsic, method, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.library.containers.item_types import Container, type_of
from prelit_compiler.library.memory.items import get_field
from prelit_compiler.types.heap import Collection, Dict, List
from prelit_compiler.types.values import NONE, Typed, literal, weak_bool, weak_int


def expose(cls: type[Collection], name: str) -> Any:
    """Make a method of Python's class an attribute, and return it for its own to be registered."""
    function = getattr(cls.python_class, name)
    attribute(name, cls)(lambda frame, container: bound_method(function, container))
    return function


def method_of(cls: type[Collection], name: str) -> Callable[[F], F]:
    return method(expose(cls, name), cls)


def routine_of(cls: type[Collection], name: str) -> Callable[[F], F]:
    return routine(expose(cls, name), cls)


def in_place(function: Any, frame: Frame, container: Typed, operand: Typed) -> Typed:
    """An operator such as `+=`, from the function that makes the change."""
    frame.apply(function, container, operand)
    return container


def negation(function: Any, frame: Frame, *operands: Typed) -> Typed:
    return frame.apply(operator.not_, frame.apply(function, *operands))


@intrinsic
def untyped(frame: Frame, container: Typed) -> Typed:
    """For routines that only move bytes, and so are compiled once for all types of items."""
    cls, count = (List, 1) if issubclass(container.type.cls, List) else (Dict, 2)
    return Typed(Container(cls, (NONE.type,) * count), container.leaves)


@method(len, Collection)
def _len(frame: Frame, container: Typed, /) -> Typed:
    return weak_int(0) if type_of(container).is_empty else get_field(frame, container, "length")


@method(operator.truth, Collection)
def _truth(frame: Frame, container: Typed, /) -> Typed:
    return weak_bool(frame.ir.binary(op.NOT_EQUAL, _len(frame, container).leaf, 0))


@method(iteration.prepare, Collection)
def _prepare(frame: Frame, container: Typed) -> Typed:
    return literal(()) if type_of(container).is_empty else container


@method(operator.is_, Collection, Collection)
def _is(frame: Frame, first: Typed, second: Typed, /) -> Typed:
    return weak_bool(frame.ir.binary(op.EQUAL, first.leaf, second.leaf))


method(operator.is_not, Collection, Collection)(partial(negation, operator.is_))
method(operator.ne, Collection, Collection)(partial(negation, operator.eq))
# Two containers of one class have a closer method than this.
method(operator.eq, Collection, Collection)(lambda frame, first, second: weak_bool(False))
for _classes in ((Collection, NoneType), (NoneType, Collection)):
    method(operator.eq, *_classes)(lambda frame, first, second: weak_bool(False))
    method(operator.ne, *_classes)(lambda frame, first, second: weak_bool(True))
