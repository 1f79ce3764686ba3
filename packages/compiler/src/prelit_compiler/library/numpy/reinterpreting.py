"""Read an array's memory with another dtype or other strides."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib import stride_tricks

from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require, require_within_limits
from prelit_compiler.frontend.tables import method, routine
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.builder import integer
from prelit_compiler.ir.nodes import Value
from prelit_compiler.ir.scalars import BOOL, INT64
from prelit_compiler.library.arrays.expressions import all_of, require_host
from prelit_compiler.library.arrays.layouts import (
    any_of,
    as_read_only,
    as_shape,
    axis_number,
    dense_strides,
    is_contiguous,
    product,
    read_only,
    require_not_negative,
    sizes_of,
    span,
    strided,
    view_of,
    with_item,
)
from prelit_compiler.library.arrays.views import View
from prelit_compiler.library.scalars.dtypes import as_element
from prelit_compiler.types.arrays import dtype_of
from prelit_compiler.types.objects import REFERENCE
from prelit_compiler.types.values import NONE, Typed, literal

_TRUE = literal(True)


def _require_aligned(frame: Frame, view: View) -> None:
    """Compiled code counts on it, as it does for arguments."""
    ir, mask = frame.ir, dtype_of(view.element).alignment - 1
    bits = ir.emit(op.BITCAST, INT64, [view.pointer])
    for size, stride in zip(view.shape, view.strides, strict=True):
        bits = ir.binary(op.OR, bits, ir.select(ir.binary(op.LESS, 1, size), stride, 0))
    is_aligned = ir.binary(op.EQUAL, ir.binary(op.AND, bits, mask), 0)
    problem = "this view would not be aligned for its dtype; take it of a .copy()"
    require_within_limits(frame, is_aligned, ValueError, problem)


@method(np.ndarray.view)
def _view(frame: Frame, a: Typed, /, dtype: Typed | None = None) -> Typed:
    if dtype is None:
        return a
    require_host(frame)
    ir, view, element = frame.ir, View.of(a), as_element(frame, dtype)
    old, new = view.element.size, element.size
    if view.element is REFERENCE or (old != new and not view.shape):
        raise frame.error(f"{a.type} cannot be viewed as {element}")
    if old != new:
        size, stride = view.shape[-1], view.strides[-1]
        is_empty = ir.binary(op.EQUAL, product(frame, view.shape), 0)
        is_dense = [is_empty, ir.binary(op.EQUAL, size, 1), ir.binary(op.EQUAL, stride, old)]
        problem = "To change to a dtype of a different size, the last axis must be contiguous"
        require(frame, any_of(frame, is_dense), ValueError, problem)
        whole = ir.binary(op.MULTIPLY, size, old) if new > old else integer(old)
        problem = "the sizes of the two dtypes do not divide the last axis evenly"
        require(
            frame, ir.binary(op.EQUAL, ir.binary(op.MODULO, whole, new), 0), ValueError, problem
        )
        count = ir.binary(op.FLOOR_DIVIDE, ir.binary(op.MULTIPLY, size, old), new)
        shape, strides = [*view.shape[:-1], count], [*view.strides[:-1], integer(new)]
        view = view._replace(shape=shape, strides=strides)
    view = view._replace(element=element)
    _require_aligned(frame, view)
    return as_read_only(frame, view) if view.is_read_only else view.as_array()


@routine(np.frombuffer)
def frombuffer(buffer: Any, dtype: Any = float, count: int = -1, offset: int = 0) -> Any:
    """The buffer is an array."""
    if not buffer.flags.c_contiguous:
        raise ValueError("ndarray is not C-contiguous")
    if not 0 <= offset <= buffer.nbytes:
        raise ValueError("offset must be non-negative and no greater than buffer length")
    rest = strided(buffer, buffer.size, buffer.itemsize).view(np.uint8)[offset:]
    size = len(rest) if count < 0 else count * np.dtype(dtype).itemsize
    if size > len(rest):
        raise ValueError("buffer is smaller than requested size")
    if size % np.dtype(dtype).itemsize:
        raise ValueError("buffer size must be a multiple of element size")
    return rest[:size].view(dtype)


@method(stride_tricks.as_strided)
def _as_strided(
    frame: Frame, x: Typed, shape: Typed = NONE, strides: Typed = NONE, *, writeable: Typed = _TRUE
) -> Typed:
    require_host(frame)
    if writeable.constant is None:
        raise frame.error("`writeable` must be a constant")
    source = view_of(frame, x)
    sizes = source.shape if shape.object is None else sizes_of(frame, shape)
    require_not_negative(frame, sizes)
    if strides.object is not None:
        steps = sizes_of(frame, strides)
    elif shape.object is None:
        steps = list(source.strides)
    else:
        problem = "as_strided() needs `strides` with `shape`, unless the array is contiguous"
        require_within_limits(frame, is_contiguous(frame, source), ValueError, problem)
        steps = dense_strides(frame, sizes, integer(source.element.size))
    if len(steps) != len(sizes):
        raise frame.error("`shape` and `strides` must have the same length")
    view = source._replace(shape=sizes, strides=steps)
    problem = "this view reaches beyond the memory of the array that it is taken of"
    require_within_limits(frame, _lies_within(frame, view, source), ValueError, problem)
    _require_aligned(frame, view)
    return view.as_array() if writeable.constant else as_read_only(frame, view)


def _lies_within(frame: Frame, view: View, source: View) -> Value:
    ir, (start, stop), (low, high) = frame.ir, span(frame, view), span(frame, source)
    fits = [ir.binary(op.LESS_EQUAL, low, start), ir.binary(op.LESS_EQUAL, stop, high)]
    count: Value = integer(view.element.size)
    for size, stride in zip(view.shape, view.strides, strict=True):  # so that nothing has wrapped
        fits += [ir.emit(op.NO_OVERFLOW, BOOL, [size, x], op.MULTIPLY) for x in (stride, count)]
        fits.append(ir.within(ir.binary(op.MULTIPLY, size, stride), -(2**56), 2**56))
        count = ir.binary(op.MULTIPLY, count, size)
    are_empty = [ir.binary(op.EQUAL, size, 0) for size in view.shape]
    return any_of(frame, [all_of(frame, fits), *are_empty])


@routine(stride_tricks.sliding_window_view)
def sliding_window_view(
    x: Any, window_shape: Any, axis: Any = None, *, writeable: bool = False
) -> Any:
    array, window = np.asarray(x), as_shape(window_shape)
    axes = tuple(range(array.ndim)) if axis is None else as_shape(axis)
    if len(axes) != len(window):
        raise ValueError("`window_shape` must have one size for each axis")
    shape, strides = array.shape, array.strides
    for each, size in zip(axes, window):  # noqa: B905
        along = axis_number(each, array.ndim)
        if not 0 <= size <= shape[along]:
            raise ValueError("a window's size must lie from 0 to that of its axis")
        shape = with_item(shape, along, shape[along] - size + 1)
        strides += (array.strides[along],)
    windows = strided(array, shape + window, strides)
    return windows if writeable else read_only(windows)
