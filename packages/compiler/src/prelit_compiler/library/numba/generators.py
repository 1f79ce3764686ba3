"""Keep a generator between launches, for Python to iterate; see `prelit.numba.generators`."""

from __future__ import annotations

from typing import Any

from prelit_abi import heap
from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.frontend.unions import known_not_none
from prelit_compiler.library.containers.item_types import Container
from prelit_compiler.library.memory.items import get_field, new_object
from prelit_compiler.library.memory.primitives import symbol
from prelit_compiler.library.numba.storage import SUSPENDED, let_outlive_launch
from prelit_compiler.types.heap import OWNER_TYPE, HeapObject, Mutable, types_within
from prelit_compiler.types.values import Typed

DIALECT = Dialect.MACHINE


def new_suspended(frame: Frame, _: Typed, /) -> Typed:
    return new_object(frame, SUSPENDED)


def resume(frame: Frame, _: Typed, state: Typed, fresh: Typed, arguments: Typed, /) -> Typed:
    for each in types_within(arguments.type):
        if isinstance(each, Container):
            let_outlive_launch(frame, each)
    return frame.apply(_resume, state, fresh)


def _resume(state: Any, fresh: Any) -> Any:
    """Only the code that has started a generator knows its layout, and is known by its table."""
    code = int(symbol(heap.TABLE_SYMBOL))
    if fresh is not None:
        state.generator, state.code = _pack(fresh), code
    if state.code != code:
        raise RuntimeError("this generator cannot go on, as its function has been compiled again")
    return _unpack(state.generator, fresh)


def _holder_of(generator: Typed) -> HeapObject:
    return HeapObject(Mutable, object, {"generator": generator.type})


@intrinsic
def _pack(frame: Frame, generator: Typed) -> Typed:
    return Typed(OWNER_TYPE, new_object(frame, _holder_of(generator), generator=generator).leaves)


@intrinsic
def _unpack(frame: Frame, owner: Typed, model: Typed) -> Typed:
    holder = _holder_of(known_not_none(model))
    return get_field(frame, Typed(holder, owner.leaves), "generator")
