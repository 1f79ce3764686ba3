"""Compute with shapes and strides, of which one axis may be known only at run time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from prelit_compiler.frontend.conversions import as_index
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.iteration import items
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import intrinsic
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import FALSE, TRUE, Value
from prelit_compiler.ir.scalars import INT64
from prelit_compiler.library.arrays.axes import checked_axis
from prelit_compiler.library.arrays.expressions import Shape, all_of, are_equal, as_tuple
from prelit_compiler.library.arrays.views import View
from prelit_compiler.types.arrays import Array, Struct, dtype_of
from prelit_compiler.types.numbers import NUMBERS, Number
from prelit_compiler.types.values import Typed, weak_int

_START = weak_int(0)


def view_of(frame: Frame, value: Typed) -> View:
    """Of an array, or of anything that NumPy would make one of."""
    return View.of(value if isinstance(value.type, Array) else frame.apply(np.asarray, value))


def one_or_more(frame: Frame, value: Typed) -> list[Typed]:
    """NumPy takes one number in place of a sequence of sizes or axes."""
    return [value] if isinstance(value.type, Number) else items(frame, value)


def sizes_of(frame: Frame, shape: Typed) -> list[Value]:
    return [as_index(frame, each, "a size") for each in one_or_more(frame, shape)]


def require_not_negative(frame: Frame, shape: Shape) -> None:
    fits = all_of(frame, [frame.ir.binary(op.LESS_EQUAL, 0, size) for size in shape])
    require(frame, fits, ValueError, "negative dimensions are not allowed")


def constant_order(frame: Frame, order: Typed, allowed: str) -> str:
    """None stands for the first of the letters."""
    name = allowed[0] if order.object is None else order.object
    if not isinstance(name, str) or name.upper() not in list(allowed):
        raise frame.error(f"the order must be a constant, one of {', '.join(map(repr, allowed))}")
    return name.upper()


def any_of(frame: Frame, conditions: Sequence[Value]) -> Value:
    return reduce(partial(frame.ir.binary, op.OR), conditions, FALSE)


def product(frame: Frame, sizes: Shape) -> Value:
    one: Value = integer(1)
    return reduce(partial(frame.ir.binary, op.MULTIPLY), sizes, one)


def value_at(frame: Frame, values: Shape, position: Value) -> Value:
    ir, chosen = frame.ir, values[-1]
    for number, value in enumerate(values[:-1]):
        chosen = ir.select(ir.binary(op.EQUAL, position, number), value, chosen)
    return chosen


def replaced(frame: Frame, values: Shape, position: Value, new: Value) -> list[Value]:
    ir = frame.ir
    if len(values) == 1:
        return [new]
    return [ir.select(ir.binary(op.EQUAL, position, n), new, x) for n, x in enumerate(values)]


def dense_strides(frame: Frame, shape: Shape, last: Value) -> list[Value]:
    """Those of C's order."""
    strides = [last]
    for size in reversed(shape[1:]):
        strides.insert(0, frame.ir.binary(op.MULTIPLY, strides[0], size))
    return strides[: len(shape)]


def reversed_axes(view: View) -> View:
    return view._replace(shape=view.shape[::-1], strides=view.strides[::-1])


def is_contiguous(frame: Frame, view: View, order: str = "C") -> Value:
    """As NumPy's flags have it: the stride of an axis of size 1 does not count."""
    ir, view = frame.ir, reversed_axes(view) if order == "F" else view
    dense = dense_strides(frame, view.shape, integer(view.element.size))
    result: Value = TRUE
    for size, stride, expected in zip(view.shape, view.strides, dense, strict=True):
        fits = ir.binary(op.OR, are_equal(frame, stride, expected), ir.binary(op.EQUAL, size, 1))
        result = ir.binary(op.AND, result, fits)
    return any_of(frame, [result, *(ir.binary(op.EQUAL, size, 0) for size in view.shape)])


def sorted_by_stride(frame: Frame, view: View) -> View:
    """Sort the axes by falling size of stride."""
    ir, axes = frame.ir, list(zip(view.shape, view.strides, strict=True))
    for end in range(1, len(axes)):
        for place in range(end, 0, -1):
            outer, inner = axes[place - 1], axes[place]
            far, near = (
                ir.binary(op.MAXIMUM, stride, ir.binary(op.SUBTRACT, 0, stride))
                for _, stride in (outer, inner)
            )
            swaps = ir.binary(op.LESS, far, near)
            axes[place - 1 : place + 1] = (
                (ir.select(swaps, x[0], y[0]), ir.select(swaps, x[1], y[1]))
                for x, y in ((inner, outer), (outer, inner))
            )
    return view._replace(shape=[x for x, _ in axes], strides=[x for _, x in axes])


def span(frame: Frame, view: View) -> tuple[Value, Value]:
    """The address of its lowest byte, and that after its highest. Without elements, they agree."""
    ir = frame.ir
    start = low = ir.emit(op.BITCAST, INT64, [view.pointer])
    high = ir.binary(op.ADD, start, view.element.size)
    for size, stride in zip(view.shape, view.strides, strict=True):
        reach = ir.binary(op.MULTIPLY, ir.binary(op.SUBTRACT, size, 1), stride)
        low = ir.binary(op.ADD, low, ir.binary(op.MINIMUM, reach, 0))
        high = ir.binary(op.ADD, high, ir.binary(op.MAXIMUM, reach, 0))
    is_empty = any_of(frame, [ir.binary(op.EQUAL, size, 0) for size in view.shape])
    return ir.select(is_empty, start, low), ir.select(is_empty, start, high)


def as_read_only(frame: Frame, view: View) -> Typed:
    if isinstance(view.element, Struct):  # the type of an element could not say so
        raise frame.error("a structured array has no read-only views here", "take one field")
    return view._replace(is_read_only=True).as_array()


# For routines


@intrinsic
def as_shape(frame: Frame, shape: Typed) -> Typed:
    return as_tuple(sizes_of(frame, shape))


@intrinsic
def axis_number(frame: Frame, axis: Typed, rank: Typed) -> Typed:
    """Checked, and counted from the first."""
    return weak_int(checked_axis(frame, axis, rank.constant))


@intrinsic
def with_item(frame: Frame, shape: Typed, axis: Typed, size: Typed) -> Typed:
    """A shape or strides with one number replaced. `axis` is an `axis_number`."""
    return as_tuple(replaced(frame, shape.leaves, axis.leaf, as_index(frame, size, "a size")))


@intrinsic
def section(frame: Frame, array: Typed, axis: Typed, start: Typed, size: Typed) -> Typed:
    """A slice along an `axis_number`, unchecked."""
    view = View.of(array)
    stride = value_at(frame, view.strides, axis.leaf)
    pointer = frame.ir.offset(view.pointer, as_index(frame, start), stride)
    shape = replaced(frame, view.shape, axis.leaf, as_index(frame, size))
    return view._replace(pointer=pointer, shape=shape).as_array()


@intrinsic
def strided(
    frame: Frame, array: Typed, shape: Typed, strides: Typed, offset: Typed = _START
) -> Typed:
    """Any view of an array's memory, unchecked. `offset` is in bytes."""
    view = View.of(array)
    pointer = frame.ir.offset(view.pointer, as_index(frame, offset))
    sizes, steps = sizes_of(frame, shape), sizes_of(frame, strides)
    return view._replace(pointer=pointer, shape=sizes, strides=steps).as_array()


@intrinsic
def read_only(frame: Frame, array: Typed) -> Typed:
    return as_read_only(frame, View.of(array))


@intrinsic
def codes_of(frame: Frame, strings: Typed) -> Typed:
    """A view of the bytes or code points in an array of strings, along a further axis."""
    view = View.of(strings)
    code = NUMBERS["uint8" if dtype_of(view.element).kind == "S" else "uint32"]
    shape = [*view.shape, integer(view.element.size // code.size)]
    strides = [*view.strides, integer(code.size)]
    return view._replace(element=code, shape=shape, strides=strides).as_array()
