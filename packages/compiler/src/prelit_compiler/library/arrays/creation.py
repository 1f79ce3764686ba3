"""Make arrays on the heap: `np.empty`, `zeros`, `ones`, `full`, their `_like` forms, and copies."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from prelit_compiler.frontend.conversions import as_index, cast, number_type
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import is_array, is_array_like
from prelit_compiler.frontend.iteration import items
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import FALSE, TRUE, Value, is_constant
from prelit_compiler.ir.scalars import GLOBAL
from prelit_compiler.library.arrays import creation_routines
from prelit_compiler.library.arrays.views import View, write
from prelit_compiler.library.containers import sequence_routines
from prelit_compiler.library.memory import primitives, runtime_routines
from prelit_compiler.library.scalars.casts import convert_for_store
from prelit_compiler.library.scalars.dtypes import as_element
from prelit_compiler.types.arrays import Array, Element, Struct, Text, dtype_of
from prelit_compiler.types.heap import Address
from prelit_compiler.types.numbers import NUMBERS, UNSIGNED_INT, Number
from prelit_compiler.types.values import NONE, Typed, compound, literal, static, weak_int

_ZERO, _ONE, _C, _KEEP = literal(0), literal(1), literal("C"), literal("K")
_MOST_AXES = 64


def new_array(
    frame: Frame,
    element: Element,
    shape: Sequence[Value],
    order: View | str,
    is_zeroed: bool = False,
) -> tuple[View, View]:
    """Return the array, and all its elements along one axis.

    `order` is "C", "F", or an array whose axes are to lie in the same order.
    """
    ir, sizes = frame.ir, compound("tuple", list(map(weak_int, shape)))
    owner = frame.apply(
        creation_routines.allocate, weak_int(element.size), sizes, literal(is_zeroed)
    )
    start = ir.offset(frame.apply(primitives.block_of, owner).leaf, runtime_routines.HEADER_BYTES)
    pointer = ir.emit(op.BITCAST, GLOBAL, [start])
    strides = []
    for axis in range(len(shape)):
        stride: Value = integer(element.size)
        for other, extent in enumerate(shape):
            factor = ir.select(_is_inner(frame, order, other, axis), extent, 1)
            stride = ir.binary(op.MULTIPLY, stride, factor)
        strides.append(stride)
    one: Value = integer(1)
    count = reduce(partial(ir.binary, op.MULTIPLY), shape, one)
    flat = View(element, pointer, [count], [integer(element.size)], owner.leaf)
    return View(element, pointer, shape, strides, owner.leaf), flat


def _is_inner(frame: Frame, order: View | str, axis: int, other: int) -> Value:
    """Whether neighbours along `axis` lie closer together than those along `other`."""
    if isinstance(order, str):
        return TRUE if (axis > other if order == "C" else axis < other) else FALSE
    last, ir = len(order.shape) - 1, frame.ir
    if axis == other or (
        is_constant(order.strides[last], order.element.size) and last in (axis, other)
    ):
        return TRUE if axis == last != other else FALSE
    near, far = (
        ir.binary(op.MAXIMUM, order.strides[x], ir.binary(op.SUBTRACT, 0, order.strides[x]))
        for x in (axis, other)
    )
    return ir.binary(op.LESS_EQUAL if axis > other else op.LESS, near, far)


def _shape(frame: Frame, shape: Typed) -> list[Value]:
    axes = [shape] if isinstance(shape.type, Number) else items(frame, shape)
    if len(axes) > _MOST_AXES:
        raise frame.error(f"an array can have at most {_MOST_AXES} axes")
    if any(axis.kind == "b" for axis in axes):
        raise frame.error("a size must be an integer, not bool")
    return [as_index(frame, axis, "a size") for axis in axes]


def _order(frame: Frame, order: Typed, default: str, model: View | None = None) -> View | str:
    name = default if order.object is None else order.object
    allowed = ("C", "F", "K") if model else ("C", "F")
    if not isinstance(name, str) or name.upper() not in allowed:
        raise frame.error(f"the order must be a constant, one of {', '.join(map(repr, allowed))}")
    return model if model and name.upper() == "K" else name.upper()


def _filled(
    frame: Frame, element: Element, shape: Sequence[Value], order: View | str, value: Typed | None
) -> Typed:
    """`value` is None to leave the elements as they are found. Strings then start empty."""
    is_zeroed = value is _ZERO or (value is None and isinstance(element, Text))
    if value is _ONE and isinstance(element, Text):
        value = literal("1")
    array, flat = new_array(frame, element, shape, order, is_zeroed)
    if value is not None and is_array_like(value):
        write(frame, array, frame.apply(np.asarray, value))
    elif value is not None and not is_zeroed:
        if isinstance(element, Number) and isinstance(value.type, Number):
            is_weak = value.type.weak
            if frame.dialect.is_numba:
                value = convert_for_store(frame, value, element)
            elif not is_weak:
                value = cast(frame, value, element)  # NumPy casts its own numbers unchecked here
        elif not isinstance(value.type, Number) and not isinstance(element, Text):
            raise frame.error(f"an array can be filled only with a number, not {value.type}")
        frame.apply(sequence_routines.fill, flat.as_array(), value)
    return array.as_array()


def _make(
    value: Typed | None, frame: Frame, shape: Typed, dtype: Typed = NONE, order: Typed = _C
) -> Typed:
    element = NUMBERS["float64"] if dtype.object is None else as_element(frame, dtype)
    return _filled(frame, element, _shape(frame, shape), _order(frame, order, "C"), value)


@method(np.full)
def _full(
    frame: Frame, shape: Typed, fill_value: Typed, dtype: Typed = NONE, order: Typed = _C
) -> Typed:
    if dtype.object is None and is_array_like(fill_value):
        fill_value = frame.apply(np.asarray, fill_value)
        dtype = static(dtype_of(View.of(fill_value).element))
    elif dtype.object is None:
        number = number_type(frame, fill_value)
        dtype = static(np.dtype(np.uint64) if number is UNSIGNED_INT else number.dtype)
    return _make(fill_value, frame, shape, dtype, order)


def _view_of(frame: Frame, array: Typed) -> View:
    if isinstance(array.type, Struct):
        return View.of(array)
    if isinstance(array.type, Number) or (is_array_like(array) and not is_array(array)):
        array = frame.apply(np.asarray, array)
    if not isinstance(array.type, Array):
        raise frame.error(f"expected an array, not {array.type}")
    return View.of(array)


def _element_like(frame: Frame, model: View, dtype: Typed) -> Element:
    return as_element(frame, static(dtype_of(model.element)) if dtype.object is None else dtype)


def _make_like(
    value: Typed | None,
    frame: Frame,
    a: Typed,
    /,
    dtype: Typed = NONE,
    order: Typed = _KEEP,
    *,
    shape: Typed = NONE,
) -> Typed:
    model = _view_of(frame, a)
    sizes = model.shape if shape.object is None else _shape(frame, shape)
    layout = _order(frame, order, "K", model)
    if isinstance(layout, View) and len(sizes) != len(model.shape):
        layout = "C"
    return _filled(frame, _element_like(frame, model, dtype), sizes, layout, value)


@method(np.full_like)
def _full_like(
    frame: Frame,
    a: Typed,
    fill_value: Typed,
    dtype: Typed = NONE,
    order: Typed = _KEEP,
    *,
    shape: Typed = NONE,
) -> Typed:
    return _make_like(fill_value, frame, a, dtype, order, shape=shape)


for _name, _value in (("empty", None), ("zeros", _ZERO), ("ones", _ONE)):
    method(getattr(np, _name))(partial(_make, _value))
    method(getattr(np, f"{_name}_like"))(partial(_make_like, _value))


method(np.ndarray)(partial(_make, None))


def _copy(default: str, frame: Frame, a: Typed, order: Typed = NONE) -> Typed:
    source = _view_of(frame, a)
    element, layout = _element_like(frame, source, NONE), _order(frame, order, default, source)
    array, _ = new_array(frame, element, source.shape, layout)
    target, a = array.as_array(), source.as_array()
    assert isinstance(a.type, Array) and isinstance(target.type, Array)
    if a.type.rank == 1 and a.type.contiguous:
        size = weak_int(frame.ir.binary(op.MULTIPLY, source.shape[0], element.size))
        addresses = (frame.apply(primitives.as_address, each) for each in (target, a))
        frame.apply(primitives.c_call, static("memcpy"), static(Address), *addresses, size)
    else:
        frame.apply(creation_routines.copy_elements, target, a)
    return target


method(np.copy)(partial(_copy, "K"))
method(np.ndarray.copy)(partial(_copy, "C"))
