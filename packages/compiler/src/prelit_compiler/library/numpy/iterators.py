"""Loops over all the elements or indices of an array: `.flat`, `ndindex`, `ndenumerate`, `nditer`.

Each is a value whose members are a shape and the arrays that have it. With several axes, its cursor
is the number of elements that are left and the next index, so that no step divides.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from prelit_compiler.frontend import iteration
from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import FALSE, TRUE, Value
from prelit_compiler.library.arrays.axis_orders import other_axes
from prelit_compiler.library.arrays.expressions import (
    Shape,
    all_of,
    as_tuple,
    broadcast_shapes,
    broadcast_view,
)
from prelit_compiler.library.arrays.layouts import (
    any_of,
    as_read_only,
    constant_order,
    is_contiguous,
    product,
    require_not_negative,
    reversed_axes,
    sizes_of,
    view_of,
)
from prelit_compiler.library.arrays.views import View, read, row, write
from prelit_compiler.types.values import NONE, Typed, compound, weak_int


class Walk:
    """The base of the classes that methods dispatch on."""

    python_class: type
    #: Python's would be spent by a loop; see `frontend.expressions`.
    is_iterator = True


class Indices(Walk):
    python_class = np.ndindex


class Numbered(Walk):
    python_class = np.ndenumerate


class Operands(Walk):
    python_class = np.nditer


class Flat(Walk):
    python_class = np.flatiter
    when_reused: type


class ReusedFlat(Flat):
    """One in a variable that may be read again. It can be indexed, but not looped over."""


Flat.when_reused = ReusedFlat


def _walk(cls: type[Walk], shape: Shape, *views: View) -> Typed:
    return compound("view", [as_tuple(shape), *(view.as_array() for view in views)], cls)


@method(np.ndindex)
def _ndindex(frame: Frame, *shape: Typed) -> Typed:
    sizes = sizes_of(frame, shape[0] if len(shape) == 1 else compound("tuple", shape))
    require_not_negative(frame, sizes)
    return _walk(Indices, sizes)


@method(np.ndenumerate)
def _ndenumerate(frame: Frame, arr: Typed) -> Typed:
    view = view_of(frame, arr)
    return _walk(Numbered, view.shape, view)


method(np.ndarray.flat)(lambda frame, a: _walk(Flat, View.of(a).shape, View.of(a)))


@method(np.nditer)
def _nditer(frame: Frame, operands: Typed, /, *, order: Typed = NONE) -> Typed:
    given = operands.members if operands.kind == "tuple" else [operands]
    if not given or operands.type.python_class is list:
        raise frame.error("np.nditer() takes an array, or a tuple or a list display of them")
    views = [view_of(frame, each) for each in given]
    shape = broadcast_shapes(frame, [view.shape for view in views])
    has_elements = frame.ir.binary(op.LESS, 0, product(frame, shape))
    require(frame, has_elements, ValueError, "Iteration of zero-sized operands is not enabled")
    views = [broadcast_view(frame, view, shape) for view in views]
    name = constant_order(frame, order, "KCF")
    if name != "C":
        views = list(map(reversed_axes, views)) if name == "F" else _in_memory_order(frame, views)
    return _walk(Operands, views[0].shape, *views)


def _in_memory_order(frame: Frame, views: list[View]) -> list[View]:
    """NumPy's order: it leaves that of C only where no operand objects."""
    ir, shape = frame.ir, views[0].shape
    pointers = [view.pointer for view in views]
    #: For each axis, its size and then each operand's stride.
    axes: list[list[Value]] = []
    for number, size in enumerate(shape):
        strides = [ir.select(ir.binary(op.LESS, 1, size), x.strides[number], 0) for x in views]
        flips = all_of(frame, [ir.binary(op.LESS_EQUAL, stride, 0) for stride in strides])
        last = ir.select(flips, ir.binary(op.SUBTRACT, size, 1), 0)
        pointers = [ir.offset(x, last, y) for x, y in zip(pointers, strides, strict=True)]
        axes.append([size, *(ir.select(flips, ir.binary(op.SUBTRACT, 0, x), x) for x in strides)])
    for first in reversed(range(len(axes) - 1)):
        axes[first:] = _inserted(frame, axes[first], axes[first + 1 :])
    sizes = [axis[0] for axis in axes]
    return [
        view._replace(pointer=pointer, shape=sizes, strides=[axis[n] for axis in axes])
        for n, (view, pointer) in enumerate(zip(views, pointers, strict=True), 1)
    ]


def _inserted(frame: Frame, axis: list[Value], inner: list[list[Value]]) -> list[list[Value]]:
    """Move an axis inwards, past those with longer strides. A stride of 0 says nothing."""
    ir = frame.ir
    place: Value = integer(0)
    may_move: Value = TRUE
    for number, other in enumerate(inner, 1):
        agree, allow = [], []
        for pair in zip(axis[1:], other[1:], strict=True):
            own, others = (ir.binary(op.MAXIMUM, x, ir.binary(op.SUBTRACT, 0, x)) for x in pair)
            is_shorter = ir.binary(op.LESS, own, others)
            agree.append(ir.binary(op.AND, ir.binary(op.LESS, 0, own), is_shorter))
            allow.append(any_of(frame, [is_shorter, *(ir.binary(op.EQUAL, x, 0) for x in pair)]))
        may_move = all_of(frame, [may_move, *allow])
        place = ir.select(ir.binary(op.AND, may_move, any_of(frame, agree)), number, place)
    positions = other_axes(frame, [place], len(inner) + 1)
    result = [axis] * (len(inner) + 1)
    for position, other in zip(positions, inner, strict=True):
        for number, held in enumerate(result):
            is_here = ir.binary(op.EQUAL, position, number)
            result[number] = [ir.select(is_here, *pair) for pair in zip(other, held, strict=True)]
    return result


def _shape(walk: Typed) -> Shape:
    return walk.members[0].leaves


def _places(frame: Frame, walk: Typed, index: Sequence[Value]) -> list[View]:
    places = list(map(View.of, walk.members[1:]))
    for position in index:
        places = [row(frame, view, position) for view in places]
    return places


def _item(frame: Frame, walk: Typed, index: Sequence[Value]) -> Typed:
    places, cls = _places(frame, walk, index), walk.type.cls
    if cls is Indices:
        return as_tuple(index)
    if cls is Operands:
        arrays = [as_read_only(frame, place) for place in places]
        return arrays[0] if len(arrays) == 1 else compound("tuple", arrays)
    value = read(frame, places[0])
    return value if cls is Flat else compound("tuple", [as_tuple(index), value])


def _unravelled(frame: Frame, position: Value, shape: Shape) -> list[Value]:
    index: list[Value] = []
    for size in reversed(shape[1:]):
        index.insert(0, frame.ir.binary(op.MODULO, position, size))
        position = frame.ir.binary(op.FLOOR_DIVIDE, position, size)
    return [position, *index][: len(shape)]


@method(iteration.prepare, Walk)
def _prepare(frame: Frame, walk: Typed) -> Typed:
    if walk.type.cls is ReusedFlat:
        problem = "a loop would use up this flat iterator, which may be used again"
        raise frame.error(problem, "loop over `a.flat` itself")
    return walk


@method(iteration.is_counted, Walk)
def _is_counted(frame: Frame, walk: Typed) -> bool:
    """Finding an element by its number takes divisions, unless the array is contiguous."""
    is_flat = walk.type.cls is Flat and getattr(walk.members[1].type, "contiguous", False)
    return is_flat or len(_shape(walk)) < 2


method(iteration.length, Walk)(lambda frame, walk: product(frame, _shape(walk)))
method(len, Flat)(lambda frame, walk, /: weak_int(product(frame, _shape(walk))))


@method(iteration.element, Walk)
def _element(frame: Frame, walk: Typed, position: Value) -> Typed:
    if walk.type.cls is Flat:
        return read(frame, _place_at(frame, walk, position))
    return _item(frame, walk, _unravelled(frame, position, _shape(walk)))


@method(iteration.start, Walk)
def _start(frame: Frame, walk: Typed) -> Typed:
    shape = _shape(walk)
    return as_tuple([product(frame, shape), *[integer(0)] * len(shape)])


@method(iteration.step, Walk)
def _step(
    frame: Frame, walk: Typed, cursor: Typed, on_end: Callable[[], NoReturn]
) -> tuple[Typed, Typed]:
    ir, (left, *index) = frame.ir, cursor.leaves
    branch(frame, ir.binary(op.LESS, 0, left), lambda: None, on_end)
    following: list[Value] = []
    carries: Value = TRUE
    for position, size in zip(reversed(index), reversed(_shape(walk)), strict=True):
        moved = ir.select(carries, ir.binary(op.ADD, position, 1), position)
        carries = ir.binary(op.EQUAL, moved, size)
        following.insert(0, ir.select(carries, 0, moved))
    return _item(frame, walk, index), as_tuple([ir.binary(op.SUBTRACT, left, 1), *following])


# Subscripts of `.flat`


def _flat_place(frame: Frame, walk: Typed, index: Typed) -> View:
    ir, view = frame.ir, View.of(walk.members[1])
    given, size = as_index(frame, index), product(frame, view.shape)
    position = ir.select(ir.binary(op.LESS, given, 0), ir.binary(op.ADD, given, size), given)
    fits = [ir.binary(op.LESS_EQUAL, 0, position), ir.binary(op.LESS, position, size)]
    pieces = "index ", weak_int(given), " is out of bounds for size ", weak_int(size)
    require(frame, all_of(frame, fits), IndexError, *pieces)
    return _place_at(frame, walk, position)


def _place_at(frame: Frame, walk: Typed, position: Value) -> View:
    ir, view = frame.ir, View.of(walk.members[1])

    def without_dividing() -> Typed:
        pointer = ir.offset(view.pointer, position, view.element.size)
        return view._replace(pointer=pointer, shape=(), strides=()).as_array()

    def by_index() -> Typed:
        return _places(frame, walk, _unravelled(frame, position, view.shape))[0].as_array()

    is_dense = is_contiguous(frame, view) if len(view.shape) > 1 else FALSE
    return View.of(branch(frame, is_dense, without_dividing, by_index))


@method(operator.getitem, Flat)
def _get(frame: Frame, walk: Typed, index: Typed, /) -> Typed:
    if index.is_integer():
        return read(frame, _flat_place(frame, walk, index))
    return frame.apply(_get_several, walk.members[1], index)


def _get_several(a: Any, index: Any) -> Any:
    return np.array(a.reshape(-1)[index])


@method(operator.setitem, Flat)
def _set(frame: Frame, walk: Typed, index: Typed, value: Typed, /) -> Typed:
    if not index.is_integer():
        return frame.apply(_set_several, walk.members[1], index, value)
    write(frame, _flat_place(frame, walk, index), value)
    return NONE


def _set_several(a: Any, index: Any, value: Any) -> None:
    """The values do not broadcast, but start again when they run out."""
    values = np.array(value, a.dtype).ravel()
    positions = _positions(a.size, index)
    if len(values):
        for number, position in enumerate(positions):
            a.flat[position] = values[number % len(values)]


def _positions(size: int, index: Any) -> Any:
    if not isinstance(index, slice) and np.asarray(index).dtype.kind in "iu":
        return np.array(index).ravel()
    return np.arange(size)[index]
