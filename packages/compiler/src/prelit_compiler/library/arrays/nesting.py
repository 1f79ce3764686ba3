"""Read nested tuples, lists, ranges and arrays as the one array that NumPy would make of them."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from prelit_compiler.frontend import iteration
from prelit_compiler.frontend.conversions import as_number, zeros_of
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import is_array
from prelit_compiler.frontend.messages import require
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Value
from prelit_compiler.library.arrays.copying import copy_into
from prelit_compiler.library.arrays.expressions import all_of, are_equal, as_tuple
from prelit_compiler.library.arrays.rows import count
from prelit_compiler.library.arrays.views import View, element_type, is_tuple, row, shape_of, write
from prelit_compiler.types.arrays import dtype_of
from prelit_compiler.types.heap import UNKNOWN, HeapObject, List
from prelit_compiler.types.numbers import UNSIGNED_INT, Number
from prelit_compiler.types.values import Typed, compound, weak_int

_RAGGED = "setting an array element with a sequence: the items differ in shape"


class Form(NamedTuple):
    """What the types tell of the array. Without a dtype, it has no elements."""

    dtype: np.dtype[Any] | None
    rank: int

    @property
    def default_dtype(self) -> np.dtype[Any]:
        return np.dtype(float) if self.dtype is None else self.dtype


def _plain(frame: Frame, value: Typed) -> Typed:
    """A named tuple, or a captured list or range, as a tuple. A member is its number."""
    is_captured = type(value.object) in (list, range)
    return iteration.prepare(frame, value) if is_captured or is_tuple(value) else as_number(value)


def _is_text(value: Typed) -> bool:
    return value.type.python_class in (str, bytes)


def _any_items(value: Typed) -> list[Typed]:
    """Values of the types that a sequence's items have."""
    if value.kind == "tuple":
        return value.members
    if value.kind == "range":
        return value.members[:1]
    assert isinstance(value.type, HeapObject)
    item = value.type.fields["buffer"].item  # type: ignore[attr-defined]
    return [] if item == UNKNOWN else [zeros_of(item)]


def form_of(frame: Frame, value: Typed) -> Form:
    value = _plain(frame, value)
    if value.type is UNSIGNED_INT:
        return Form(np.dtype(np.uint64), 0)
    if is_array(value) or isinstance(value.type, Number):
        return Form(dtype_of(element_type(value)), len(shape_of(value)))
    if _is_text(value):  # its length is not in its type, so the dtype has none
        return Form(np.dtype(value.type.python_class), 0)
    if value.kind not in ("tuple", "range") and not issubclass(value.type.cls, List):
        hint = "an array is made of numbers, or of tuples, lists, ranges or arrays of them"
        raise frame.error(f"cannot make an array of {value.type}", hint)
    forms = [form_of(frame, each) for each in _any_items(value)]
    if len({form.rank for form in forms}) > 1:
        raise frame.error(f"the items of this {value.type} differ in their numbers of axes")
    dtypes = list(dict.fromkeys(form.dtype for form in forms if form.dtype is not None))
    return Form(
        common_dtype(frame, dtypes) if dtypes else None, 1 + (forms[0].rank if forms else 0)
    )


def common_dtype(frame: Frame, operands: list[Any]) -> np.dtype[Any]:
    try:
        return np.result_type(*operands)
    except (TypeError, ValueError) as error:
        raise frame.error(str(error)) from None


def nested_shape(frame: Frame, value: Typed) -> list[Value]:
    """It follows the first items. `store_nested` checks the others."""
    value = _plain(frame, value)
    if is_array(value) or isinstance(value.type, Number) or _is_text(value):
        return list(shape_of(value))
    length, examples = frame.apply(len, value).leaf, _any_items(value)
    if form_of(frame, value).rank == 1:
        return [length]
    if value.kind == "tuple":
        return [length, *nested_shape(frame, examples[0])]
    inner = branch(
        frame,
        frame.ir.binary(op.LESS, 0, length),
        lambda: as_tuple(nested_shape(frame, frame.apply(operator.getitem, value, weak_int(0)))),
        lambda: compound("tuple", [weak_int(0)] * form_of(frame, examples[0]).rank),
    )
    return [length, *inner.leaves]


def store_nested(frame: Frame, place: View, value: Typed) -> None:
    """`place` is part of a new array, and has the value's rank."""
    value = _plain(frame, value)
    if isinstance(value.type, Number) or _is_text(value):
        write(frame, place, value)
        return
    sizes = shape_of(value) if is_array(value) else [frame.apply(len, value).leaf]
    fits = [are_equal(frame, *pair) for pair in zip(sizes, place.shape, strict=False)]
    require(frame, all_of(frame, fits), ValueError, _RAGGED)

    def store_item(position: Value) -> None:
        item = frame.apply(operator.getitem, value, weak_int(position))
        store_nested(frame, row(frame, place, position), item)

    if is_array(value):
        frame.apply(copy_into, place.as_array(), value)
    elif value.kind == "tuple":
        for position, item in enumerate(value.members):
            store_nested(frame, row(frame, place, integer(position)), item)
    elif _any_items(value):
        count(frame, place.shape[0], store_item)
