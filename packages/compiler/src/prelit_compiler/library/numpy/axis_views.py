"""The views that move, add, drop, reverse or stretch axes. Kernels have them too."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import TRUE, Value
from prelit_compiler.library.arrays.axes import checked_axis
from prelit_compiler.library.arrays.axis_orders import distinct_axes, in_order, is_among, other_axes
from prelit_compiler.library.arrays.expressions import (
    Shape,
    all_of,
    as_tuple,
    broadcast_shapes,
    broadcast_view,
    require_broadcasts,
)
from prelit_compiler.library.arrays.layouts import (
    as_read_only,
    one_or_more,
    replaced,
    require_not_negative,
    reversed_axes,
    sizes_of,
    value_at,
    view_of,
)
from prelit_compiler.library.arrays.views import View, read
from prelit_compiler.types.values import NONE, Typed, compound, literal, weak_int

_FIRST = literal(0)
_MISMATCH = "shape mismatch: objects cannot be broadcast to a single shape:"


def _taken(frame: Frame, view: View, axes: Sequence[Value]) -> Typed:
    return in_order(frame, view, axes).as_array()


def _placed(frame: Frame, values: Shape, places: Sequence[Value], start: Shape) -> Shape:
    for place, value in zip(places, values, strict=True):
        start = replaced(frame, start, place, value)
    return start


# Moving axes


@method(np.transpose)
def _transpose(frame: Frame, a: Typed, axes: Typed = NONE) -> Typed:
    view = view_of(frame, a)
    if axes.object is None:
        return reversed_axes(view).as_array()
    order = distinct_axes(frame, axes, len(view.shape), "repeated axis in transpose")
    if len(order) != len(view.shape):
        raise frame.error(f"{len(order)} axes do not match an array that has {len(view.shape)}")
    return _taken(frame, view, order)


@method(np.ndarray.transpose)
def _transpose_method(frame: Frame, a: Typed, /, *axes: Typed) -> Typed:
    return _transpose(frame, a, *([compound("tuple", axes)] if len(axes) > 1 else axes))


@method(np.swapaxes)
@method(np.ndarray.swapaxes)
def _swapaxes(frame: Frame, a: Typed, axis1: Typed, axis2: Typed) -> Typed:
    view = view_of(frame, a)
    pair = [checked_axis(frame, each, len(view.shape)) for each in (axis1, axis2)]
    unmoved = list(map(integer, range(len(view.shape))))
    return _taken(frame, view, _placed(frame, pair[::-1], pair, unmoved))


@method(np.matrix_transpose)
@method(np.ndarray.mT)
def _matrix_transpose(frame: Frame, x: Typed, /) -> Typed:
    return _swapaxes(frame, x, literal(-2), literal(-1))


@method(np.moveaxis)
def _moveaxis(frame: Frame, a: Typed, source: Typed, destination: Typed) -> Typed:
    view = view_of(frame, a)
    rank = len(view.shape)
    moved, places = (distinct_axes(frame, each, rank) for each in (source, destination))
    if len(moved) != len(places):
        raise frame.error("`source` and `destination` must have the same number of axes")
    moved, places = ([*each, *other_axes(frame, each, rank)] for each in (moved, places))
    return _taken(frame, view, _placed(frame, moved, places, [integer(0)] * rank))


@method(np.rollaxis)
def _rollaxis(frame: Frame, a: Typed, axis: Typed, start: Typed = _FIRST) -> Typed:
    ir, view = frame.ir, view_of(frame, a)
    rank, place = len(view.shape), as_index(frame, start, "an axis")
    moved = checked_axis(frame, axis, rank)
    problem = f"`start` must lie from {-rank} to {rank}"
    require(frame, ir.within(place, -rank, rank), np.exceptions.AxisError, problem)
    place = ir.select(ir.binary(op.LESS, place, 0), ir.binary(op.ADD, place, rank), place)
    place = ir.select(ir.binary(op.LESS, moved, place), ir.binary(op.SUBTRACT, place, 1), place)
    return _moveaxis(frame, view.as_array(), weak_int(moved), weak_int(place))


# Adding and dropping axes


@method(np.expand_dims)
def _expand_dims(frame: Frame, a: Typed, axis: Typed) -> Typed:
    view = view_of(frame, a)
    rank = len(view.shape) + len(one_or_more(frame, axis))
    places = other_axes(frame, distinct_axes(frame, axis, rank), rank)
    shape = _placed(frame, view.shape, places, [integer(1)] * rank)
    strides = _placed(frame, view.strides, places, [integer(0)] * rank)
    return view._replace(shape=shape, strides=strides).as_array()


@method(np.squeeze)
@method(np.ndarray.squeeze)
def _squeeze(frame: Frame, a: Typed, axis: Typed = NONE) -> Typed:
    if axis.object is None:
        problem = "the number of axes that squeeze() leaves is not known at compile time"
        raise frame.error(problem, "name the axes to drop, with axis=")
    view = view_of(frame, a)
    axes = distinct_axes(frame, axis, len(view.shape))
    are_single = [frame.ir.binary(op.EQUAL, value_at(frame, view.shape, n), 1) for n in axes]
    problem = "cannot select an axis to squeeze out which has size not equal to one"
    require(frame, all_of(frame, are_single), ValueError, problem)
    return _taken(frame, view, other_axes(frame, axes, len(view.shape)))


#: The axes that `atleast_1d` and its kin add, by their rank and that of the array.
_ADDED_AXES: dict[int, list[tuple[int, ...]]] = {
    1: [(0,)],
    2: [(0, 1), (0,)],
    3: [(0, 1, 2), (0, 2), (2,)],
}


def _at_least(least: int, frame: Frame, *arrays: Typed) -> Typed:
    results = []
    for view in (view_of(frame, each) for each in arrays):
        added = _ADDED_AXES[least][len(view.shape)] if len(view.shape) < least else ()
        results.append(_expand_dims(frame, view.as_array(), literal(added)))
    return results[0] if len(results) == 1 else compound("tuple", results)


for _rank in _ADDED_AXES:
    method(getattr(np, f"atleast_{_rank}d"))(partial(_at_least, _rank))


# Reversing axes


@method(np.flip)
def _flip(frame: Frame, m: Typed, axis: Typed = NONE) -> Typed:
    ir, view = frame.ir, view_of(frame, m)
    axes = None if axis.object is None else distinct_axes(frame, axis, len(view.shape))
    pointer, strides = view.pointer, []
    for number, (size, stride) in enumerate(zip(view.shape, view.strides, strict=True)):
        flips = TRUE if axes is None else is_among(frame, number, axes)
        last = ir.binary(op.MAXIMUM, ir.binary(op.SUBTRACT, size, 1), 0)
        pointer = ir.offset(pointer, ir.select(flips, last, 0), stride)
        strides.append(ir.select(flips, ir.binary(op.SUBTRACT, 0, stride), stride))
    return read(frame, view._replace(pointer=pointer, strides=strides))


method(np.flipud)(lambda frame, m: _flip(frame, m, literal(0)))
method(np.fliplr)(lambda frame, m: _flip(frame, m, literal(1)))


@routine(np.rot90)
def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    array, (first, second) = np.asarray(m), axes
    halfway = np.flip(array, (first, second))
    if k % 2 == 0:
        return halfway if k % 4 else array
    return np.swapaxes(np.flip(array, second if k % 4 == 1 else first), first, second)


# Stretching axes


@method(np.broadcast_to)
def _broadcast_to(frame: Frame, array: Typed, shape: Typed) -> Typed:
    view, sizes = view_of(frame, array), sizes_of(frame, shape)
    if len(sizes) < len(view.shape):
        raise frame.error(f"{view.as_array().type} cannot be broadcast to {len(sizes)} axes")
    require_not_negative(frame, sizes)
    require_broadcasts(frame, view.shape, sizes)
    return as_read_only(frame, broadcast_view(frame, view, sizes))


@method(np.broadcast_shapes)
def _broadcast_shapes(frame: Frame, *shapes: Typed) -> Typed:
    sizes = [sizes_of(frame, each) for each in shapes]
    require_not_negative(frame, [size for each in sizes for size in each])
    return as_tuple(broadcast_shapes(frame, sizes or [()], problem=_MISMATCH))


@method(np.broadcast_arrays)
def _broadcast_arrays(frame: Frame, *arrays: Typed) -> Typed:
    """NumPy warns of a write to one that is stretched. Here they are all read-only."""
    views = [view_of(frame, each) for each in arrays]
    shape = broadcast_shapes(frame, [view.shape for view in views] or [()], problem=_MISMATCH)
    return compound("tuple", [as_read_only(frame, broadcast_view(frame, x, shape)) for x in views])
