"""Give the elements another shape: as a view wherever NumPy's is one, and else as a copy."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.messages import fail, require, require_within_limits
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import FALSE, TRUE, Value, is_constant
from prelit_compiler.ir.scalars import BOOL
from prelit_compiler.library.arrays.copying import copy_of
from prelit_compiler.library.arrays.expressions import Shape, all_of, are_equal, as_tuple
from prelit_compiler.library.arrays.layouts import (
    any_of,
    constant_order,
    dense_strides,
    is_contiguous,
    product,
    reversed_axes,
    sizes_of,
    sorted_by_stride,
    view_of,
)
from prelit_compiler.library.arrays.views import View
from prelit_compiler.types.values import NONE, Typed, compound, weak_int


def completed_shape(frame: Frame, view: View, shape: Typed) -> list[Value]:
    """Work out the size that is given as -1, and check that the elements are as many."""
    ir, sizes, total = frame.ir, sizes_of(frame, shape), product(frame, view.shape)
    are_open = [ir.binary(op.LESS, size, 0) for size in sizes]
    known: Value = integer(1)
    has_open, conditions = FALSE, []
    for size, is_open in zip(sizes, are_open, strict=True):
        factor = ir.select(is_open, 1, size)
        conditions.append(ir.invert(ir.binary(op.AND, has_open, is_open)))
        if not is_constant(known, 1):
            conditions.append(ir.emit(op.NO_OVERFLOW, BOOL, [known, factor], op.MULTIPLY))
        known, has_open = ir.binary(op.MULTIPLY, known, factor), ir.binary(op.OR, has_open, is_open)
    rest = ir.binary(op.FLOOR_DIVIDE, total, known)
    found = ir.binary(op.MULTIPLY, known, ir.select(has_open, rest, 1))
    is_undecided = ir.binary(op.AND, has_open, ir.binary(op.EQUAL, known, 0))
    fits = all_of(frame, [*conditions, are_equal(frame, found, total), ir.invert(is_undecided)])
    pieces = "cannot reshape array of size ", weak_int(total), " into shape ", as_tuple(sizes)
    require(frame, fits, ValueError, *pieces)
    return [ir.select(is_open, rest, size) for size, is_open in zip(sizes, are_open, strict=True)]


def reshaped_view(frame: Frame, view: View, shape: Shape) -> tuple[View, Value]:
    """The view in C's order, and whether there is one.

    The *weight* of an axis is the number of elements that one step along it passes. An old axis
    that does not continue the next in memory needs a new one of the same weight, which takes its
    stride. Any other new axis continues the next.
    """
    ir = frame.ir
    if len(view.shape) < 2:
        last = view.strides[0] if view.shape else integer(view.element.size)
        return view._replace(shape=shape, strides=dense_strides(frame, shape, last)), TRUE
    old_weights, new_weights = (dense_strides(frame, x, integer(1)) for x in (view.shape, shape))
    old = list(zip(view.shape, view.strides, old_weights, strict=True))
    following: Value = integer(view.element.size)
    conditions = []
    for size, stride, weight in reversed(old):
        is_single = ir.binary(op.EQUAL, size, 1)
        matches = [are_equal(frame, weight, each) for each in new_weights]
        conditions.append(any_of(frame, [is_single, are_equal(frame, stride, following), *matches]))
        following = ir.select(is_single, following, ir.binary(op.MULTIPLY, stride, size))
    strides: list[Value] = []
    following = integer(view.element.size)
    for new_size, new_weight in zip(reversed(shape), reversed(new_weights), strict=True):
        for size, stride, weight in old:
            is_long = ir.binary(op.LESS, 1, size)
            is_match = ir.binary(op.AND, is_long, are_equal(frame, weight, new_weight))
            following = ir.select(is_match, stride, following)
        strides.insert(0, following)
        following = ir.binary(op.MULTIPLY, following, new_size)
    is_empty = ir.binary(op.EQUAL, product(frame, view.shape), 0)
    exists = ir.binary(op.OR, all_of(frame, conditions), is_empty)
    return view._replace(shape=shape, strides=strides), exists


def _dense(frame: Frame, view: View, shape: Shape) -> View:
    """For a view whose elements lie one after another."""
    strides = dense_strides(frame, shape, integer(view.element.size))
    return view._replace(shape=shape, strides=strides)


def _view_or_copy(frame: Frame, source: View, view: View, is_view: Value) -> Typed:
    if not frame.setting(IS_HOST_CODE):
        problem = "this shape needs a copy of the array, which a kernel does not make"
        require_within_limits(frame, is_view, ValueError, problem)
        return view.as_array()
    return branch(frame, is_view, view.as_array, partial(_copy, frame, source, view.shape))


def _copy(frame: Frame, source: View, shape: Shape) -> Typed:
    return _dense(frame, copy_of(frame, source, "C"), shape).as_array()


def _in_order(frame: Frame, view: View, order: str, build: Callable[[bool], Typed]) -> Typed:
    """`build` is told whether the order is Fortran's."""
    if order != "A" or len(view.shape) < 2:
        return build(order == "F")
    is_not_c = frame.ir.invert(is_contiguous(frame, view))
    is_fortran = frame.ir.binary(op.AND, is_contiguous(frame, view, "F"), is_not_c)
    return branch(frame, is_fortran, partial(build, True), partial(build, False))


@method(np.reshape)
def _reshape(
    frame: Frame, a: Typed, /, shape: Typed, order: Typed = NONE, *, copy: Typed = NONE
) -> Typed:
    if copy.object is not None and copy.constant is None:
        raise frame.error("`copy` must be a constant")
    given = view_of(frame, a)
    sizes = completed_shape(frame, given, shape)

    def in_c_order(source: View, sizes: Shape) -> Typed:
        if copy.constant:
            return _copy(frame, source, sizes)
        view, is_view = reshaped_view(frame, source, sizes)
        if copy.object is None:
            return _view_or_copy(frame, source, view, is_view)
        problem = "Unable to avoid creating a copy while reshaping."
        return branch(frame, is_view, view.as_array, partial(fail, frame, ValueError, problem))

    def build(is_fortran: bool) -> Typed:
        if not is_fortran:
            return in_c_order(given, sizes)
        return reversed_axes(View.of(in_c_order(reversed_axes(given), sizes[::-1]))).as_array()

    return _in_order(frame, given, constant_order(frame, order, "CFA"), build)


@method(np.ndarray.reshape)
def _reshape_method(
    frame: Frame, a: Typed, first: Typed, /, *rest: Typed, order: Typed = NONE, copy: Typed = NONE
) -> Typed:
    shape = compound("tuple", [first, *rest]) if rest else first
    return _reshape(frame, a, shape, order, copy=copy)


def _flat(may_be_view: bool, frame: Frame, a: Typed, order: Typed = NONE) -> Typed:
    given, name = view_of(frame, a), constant_order(frame, order, "CFAK")
    if name == "K" and given.is_read_only:
        raise frame.error("the order 'K' is not supported for a broadcast array", "use 'C' or 'F'")
    given = sorted_by_stride(frame, given) if name == "K" else given
    shape = [product(frame, given.shape)]

    def build(is_fortran: bool) -> Typed:
        source = reversed_axes(given) if is_fortran else given
        if not may_be_view:
            return _copy(frame, source, shape)
        view = _dense(frame, source, shape)
        return _view_or_copy(frame, source, view, is_contiguous(frame, source))

    return _in_order(frame, given, name, build)


method(np.ravel)(partial(_flat, True))
method(np.ndarray.ravel)(partial(_flat, True))
method(np.ndarray.flatten)(partial(_flat, False))
