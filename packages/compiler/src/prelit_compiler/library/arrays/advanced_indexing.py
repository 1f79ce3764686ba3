"""Subscripts with integer arrays and masks.

The index arrays broadcast together, and give an array of *distances* in bytes. Each distance leads
to a sub-array, whose axes are those that the subscript slices or leaves alone.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from prelit_compiler.frontend import services
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import force, is_array, is_array_like
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import intrinsic, method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Value
from prelit_compiler.ir.scalars import INT64
from prelit_compiler.library.arrays import mask_routines
from prelit_compiler.library.arrays.conversion import store_element
from prelit_compiler.library.arrays.creation import new_array
from prelit_compiler.library.arrays.expressions import (
    Shape,
    aligned,
    all_of,
    are_equal,
    as_tuple,
    broadcast_shapes,
    elementwise,
    require_broadcasts,
)
from prelit_compiler.library.arrays.indexing import (
    check_index,
    expand_index,
    index_items,
    is_flag,
    is_index_array,
    locate,
)
from prelit_compiler.library.arrays.overlap import apart_from
from prelit_compiler.library.arrays.rows import count
from prelit_compiler.library.arrays.views import View, read, row, shape_of
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.library.scalars.casts import convert_for_store
from prelit_compiler.types.arrays import Array, Text, dtype_of
from prelit_compiler.types.numbers import NUMBERS, Number
from prelit_compiler.types.objects import REFERENCE
from prelit_compiler.types.values import NONE, Typed, compound, literal, static

_WHOLE_AXIS = compound("slice", [NONE] * 3)


class Selection(NamedTuple):
    distances: View
    #: The sub-array at the distance 0.
    part: View
    #: Where the axes of the distances stand among those of the result.
    position: int

    @property
    def shape(self) -> list[Value]:
        before, after = self.part.shape[: self.position], self.part.shape[self.position :]
        return [*before, *self.distances.shape, *after]

    def leading(self, view: View) -> Typed:
        """A view that has this shape, with the axes of the distances moved to the front."""
        start, stop = self.position, self.position + len(self.distances.shape)
        shape, strides = (
            [*x[start:stop], *x[:start], *x[stop:]] for x in (view.shape, view.strides)
        )
        return view._replace(shape=shape, strides=strides).as_array()


@method(services.pick)
def _pick(frame: Frame, array: Typed, index: Typed) -> Typed:
    array, items = _as_arrays(frame, array, index)
    view = View.of(array)
    if isinstance(view.element, Number) and _is_one_mask(frame, array, items):
        return frame.apply(mask_routines.compress, array, *items)
    items = _without_masks(frame, array, items)
    are_numbers = all(is_array(each) or each.is_integer() for each in items)
    if isinstance(view.element, Number) and are_numbers and len(items) == len(view.shape):
        return force(frame, elementwise(frame, _element, _holder(frame, array), *items))
    selection = select(frame, array, items)
    result, _ = new_array(frame, view.element, selection.shape, "C")
    operands = selection.distances.as_array(), selection.part.as_array(), selection.leading(result)
    frame.apply(_transfer, *operands, literal(True), NONE)
    return result.as_array()


@method(services.place)
def _place(frame: Frame, array: Typed, index: Typed, value: Typed) -> Typed:
    array, items = _as_arrays(frame, array, index)
    element = View.of(array).element
    if isinstance(element, Number) and isinstance(value.type, Number):
        value = convert_for_store(frame, value, element)
        if _is_one_mask(frame, array, items):
            return frame.apply(mask_routines.fill, array, apart_from(frame, items[0], array), value)
    is_alike = isinstance(value.type, Array) and (value.type.element, value.type.rank) == (
        element,
        1,
    )
    if isinstance(element, Number) and is_alike and _is_one_mask(frame, array, items):
        mask, values = (apart_from(frame, each, array) for each in (items[0], value))
        return frame.apply(mask_routines.expand, array, mask, values)
    if not is_array(value):
        dtype = static(dtype_of(element))
        is_sequence = is_array_like(value) and isinstance(element, Number | Text)
        value = frame.apply(np.asarray if is_sequence else mask_routines.boxed, value, dtype)
    return update(frame, array, compound("tuple", items), value, NONE)


def update(frame: Frame, array: Typed, index: Typed, value: Typed, ufunc: Typed) -> Typed:
    """Store the array `value`, or combine it with what is there by a ufunc, repeats and all."""
    array, items = _as_arrays(frame, array, index)
    items = _without_masks(frame, array, items)
    if not any(map(is_array, items)):  # a further axis makes an array of any index
        zero = frame.apply(np.zeros, literal(1), static(np.int64))
        array = frame.apply(operator.getitem, array, compound("tuple", [NONE, static(...)]))
        items = [zero, *items]
    selection = select(frame, array, items, shape_of(value))
    source = View.of(aligned(frame, apart_from(frame, value, array), selection.shape))
    operands = selection.distances.as_array(), selection.part.as_array(), selection.leading(source)
    return frame.apply(_transfer, *operands, literal(False), ufunc)


def _as_arrays(frame: Frame, array: Typed, index: Typed) -> tuple[Typed, list[Typed]]:
    """Turn the sequences and the bools in a subscript into arrays."""
    if not isinstance(array.type, Array) or array.type.element is REFERENCE:
        raise frame.error(f"{array.type} cannot be indexed with an array")
    items = [
        _index_array(frame, x) if is_index_array(x) and not is_array(x) and not is_flag(x) else x
        for x in index_items(index)
    ]
    for place, item in enumerate(items):
        if is_flag(item):  # a mask of one element, for an axis that it adds
            items[place] = frame.apply(np.full, literal(1), item)
            array = _with_axis_for(frame, array, items, place)
    for each in filter(is_array, items):
        if dtype_of(View.of(each).element).kind not in "biu":
            raise frame.error(
                f"an array that is an index must hold integers or bools, not {each.type}"
            )
    return array, items


def _width(item: Typed) -> int:
    """How many of an array's axes it indexes."""
    if is_flag(item) or item.object in (None, ...):
        return 0
    return len(shape_of(item)) if _is_mask(item) else 1


def _with_axis_for(frame: Frame, array: Typed, items: Sequence[Typed], place: int) -> Typed:
    """Add an axis of size 1 where the item at this place will index."""
    axis = sum(map(_width, items[:place]))
    if any(each.object is ... for each in items[:place]):
        axis = len(shape_of(array)) - sum(map(_width, items[place + 1 :]))
    return locate(frame, array, compound("tuple", [*[_WHOLE_AXIS] * axis, NONE])).as_array()


def _index_array(frame: Frame, sequence: Typed) -> Typed:
    """An empty list would otherwise give floats."""
    is_empty = getattr(sequence.type, "is_empty", not sequence.leaves)
    is_whole = is_empty or sequence.type.cls is range
    return frame.apply(np.asarray, sequence, static(np.int64) if is_whole else NONE)


def _is_mask(item: Typed) -> bool:
    return isinstance(item.type, Array) and item.type.element is NUMBERS["bool_"]


def _is_one_mask(frame: Frame, array: Typed, items: Sequence[Typed]) -> bool:
    """If it is, its shape is checked."""
    shape = shape_of(array)
    if len(items) > 1 or not _is_mask(items[0]) or len(shape_of(items[0])) != len(shape):
        return False
    _require_mask_fits(frame, items[0], shape)
    return True


def _require_mask_fits(frame: Frame, mask: Typed, sizes: Sequence[Value]) -> None:
    """As in NumPy, an axis of a mask that has the size 0 fits any axis."""
    ir, own = frame.ir, shape_of(mask)
    pairs = zip(own, sizes, strict=True)
    tests = [ir.binary(op.OR, are_equal(frame, x, y), ir.binary(op.EQUAL, x, 0)) for x, y in pairs]
    fits = all_of(frame, tests)
    pieces = "a mask of shape ", as_tuple(own), " does not match axes of sizes ", as_tuple(sizes)
    require(frame, fits, IndexError, *pieces)


def _without_masks(frame: Frame, array: Typed, items: Sequence[Typed]) -> list[Typed]:
    """Replace each mask by the positions at which it is true, one array for each of its axes.

    The index arrays are then checked to broadcast.
    """
    shape, result = shape_of(array), []
    widths = list(map(_width, items))
    spare, axis = len(shape) - sum(widths), 0
    if spare < 0:
        raise frame.error(f"too many indices for {array.type}, which has {len(shape)} axes")
    for item, width in zip(items, widths, strict=True):
        if _is_mask(item):
            _require_mask_fits(frame, item, shape[axis : axis + width])
        elif item.is_integer():  # even if the arrays beside it are empty
            check_index(frame, item, axis, shape)
        result += frame.apply(np.nonzero, item).members if _is_mask(item) else [item]
        axis += spare if item.object is ... else width
    broadcast_shapes(frame, [shape_of(each) for each in result], IndexError)
    return result


def select(frame: Frame, array: Typed, items: Sequence[Typed], stored: Shape = ()) -> Selection:
    """As NumPy does, check the shape of what is to be `stored`, and then every index.

    `items` have no masks.
    """
    # Beside an array, an integer counts as one too.
    picking = [place for place, each in enumerate(items) if is_array(each) or each.is_integer()]
    are_adjacent = picking[-1] - picking[0] == len(picking) - 1
    expanded = expand_index(frame, array, compound("tuple", items), len(shape_of(array)))
    picks = [each is not None and (is_array(each) or each.is_integer()) for each in expanded]
    sliced = [
        _WHOLE_AXIS if x is None or pick else x for x, pick in zip(expanded, picks, strict=True)
    ]
    view = locate(frame, array, compound("tuple", sliced))
    shape, strides = (
        [each for each, pick in zip(values, picks, strict=True) if not pick]
        for values in (view.shape, view.strides)
    )
    # The slices have moved the view's start already.
    indices = [
        x if pick else _WHOLE_AXIS
        for x, pick in zip(expanded, picks, strict=True)
        if x is None or x.object is not None
    ]
    distances = elementwise(frame, _distance, _holder(frame, array), *filter(None, indices))
    position = picks.index(True) if are_adjacent else 0
    if stored:
        whole = [*shape[:position], *shape_of(distances), *shape[position:]]
        require_broadcasts(frame, _without_spare_axes(frame, stored, len(whole)), whole)
    part = view._replace(shape=shape, strides=strides)
    return Selection(View.of(force(frame, distances)), part, position)


def _without_spare_axes(frame: Frame, shape: Shape, rank: int) -> Shape:
    """NumPy reshapes a value to its last axes. If those are empty, the others may have any size."""
    ir, spare = frame.ir, max(len(shape) - rank, 0)
    has_elements = all_of(frame, [ir.binary(op.NOT_EQUAL, size, 0) for size in shape[spare:]])
    return [*(ir.select(has_elements, size, 1) for size in shape[:spare]), *shape[spare:]]


def _holder(frame: Frame, array: Typed) -> Typed:
    """In a tuple, an array is an operand as a whole, and does not broadcast."""
    return compound("tuple", [aligned(frame, array, shape_of(array))])


def _element(holder: Any, *index: Any) -> Any:
    return holder[0][index]


@intrinsic
def _distance(frame: Frame, holder: Typed, *index: Typed) -> Typed:
    (array,) = holder.members
    ends = locate(frame, array, compound("tuple", index)).pointer, array.leaf
    addresses = (frame.ir.emit(op.BITCAST, INT64, [each]) for each in ends)
    return Typed(NUMBERS["int64"], [frame.ir.binary(op.SUBTRACT, *addresses)])


@out_of_line
def _transfer(distances: Any, part: Any, other: Any, is_read: bool, ufunc: Any) -> None:
    """Copy between the selected sub-arrays and those of `other`, in order."""
    _copy_parts(distances, part, other, is_read, ufunc)


@intrinsic
def _copy_parts(
    frame: Frame, distances: Typed, part: Typed, other: Typed, is_read: Typed, ufunc: Typed
) -> Typed:
    def copy(target: View, source: View) -> None:
        if target.shape:
            count(
                frame, target.shape[0], lambda k: copy(row(frame, target, k), row(frame, source, k))
            )
        elif ufunc.object is None:
            store_element(frame, target, read(frame, source))
        else:
            operands = [read(frame, each) for each in (target, source)[: ufunc.object.nin]]
            store_element(frame, target, frame.apply(ufunc.object, *operands))

    def descend(distances: View, other: View) -> None:
        if distances.shape:
            size = distances.shape[0]
            count(frame, size, lambda k: descend(row(frame, distances, k), row(frame, other, k)))
            return
        start = View.of(part)
        chosen = start._replace(pointer=frame.ir.offset(start.pointer, read(frame, distances).leaf))
        copy(*((other, chosen) if is_read.constant else (chosen, other)))

    descend(View.of(distances), View.of(other))
    return NONE
