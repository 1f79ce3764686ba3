"""Test whether storing to one array may change what another has yet to give."""

from __future__ import annotations

import math
from typing import Any

from prelit_compiler.frontend.dialects import Dialect
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import FALSE, Value
from prelit_compiler.ir.scalars import INT64
from prelit_compiler.library.arrays.expressions import as_tuple
from prelit_compiler.library.arrays.views import View
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.types.values import Typed, weak_int

DIALECT = Dialect.MACHINE
SPECIALISES = False


def may_clobber(frame: Frame, target: View, source: View) -> Value:
    """For views of one shape. An element may be stored at the place from which it was read."""
    return _test(
        frame, _overlaps if len(target.shape) == 1 else _overlaps_in_a_call, target, source
    )


def clobbers_in_a_kernel(frame: Frame, target: View, source: View) -> Value:
    """The same where the answer is an error, and so must not take columns for overlapping."""
    return _test(frame, _interferes, target, source)


def _test(frame: Frame, test: Any, target: View, source: View) -> Value:
    ir = frame.ir
    is_same = target.pointer is source.pointer and list(target.strides) == list(source.strides)
    if target.pointer.type != source.pointer.type or (is_same and target.element == source.element):
        return FALSE
    addresses = (ir.emit(op.BITCAST, INT64, [view.pointer]) for view in (source, target))
    layouts = [(weak_int(x.element.size), as_tuple(x.strides)) for x in (target, source)]
    gap = weak_int(ir.binary(op.SUBTRACT, *addresses))
    return frame.apply(test, as_tuple(target.shape), gap, *layouts[0], *layouts[1]).leaf


def _overlaps(
    shape: Any, gap: int, size: int, strides: Any, other_size: int, other_strides: Any
) -> bool:
    """`gap` leads from the first view's start to the other's."""
    low, high, is_same = -other_size, size, (gap == 0) & (size == other_size)
    for extent, stride, other in zip(shape, strides, other_strides):  # noqa: B905
        reach, other_reach = (extent - 1) * stride, (extent - 1) * other
        low += min(reach, 0) - max(other_reach, 0)
        high += max(reach, 0) - min(other_reach, 0)
        is_same &= reach == other_reach
    return (low < gap) & (gap < high) & (not is_same)


@out_of_line
def _overlaps_in_a_call(
    shape: Any, gap: int, size: int, strides: Any, other_size: int, other_strides: Any
) -> bool:
    return _overlaps(shape, gap, size, strides, other_size, other_strides)


def _interferes(
    shape: Any, gap: int, size: int, strides: Any, other_size: int, other_strides: Any
) -> bool:
    if not _overlaps(shape, gap, size, strides, other_size, other_strides):
        return False
    # Views that interleave lie at different places within a period that all their strides share.
    period = 0
    for extent, stride, other in zip(shape, strides, other_strides):  # noqa: B905
        if extent == 0:
            return False
        if extent > 1:
            period = math.gcd(period, stride, other)
    return period == 0 or not size <= gap % period <= period - other_size


def apart_from(frame: Frame, source: Typed, target: Typed) -> Typed:
    """An array, or a copy of it if it may share memory with `target`."""
    bounds = []
    for view in map(View.of, (source, target)):
        start = weak_int(frame.ir.emit(op.BITCAST, INT64, [view.pointer]))
        layout = weak_int(view.element.size), as_tuple(view.shape), as_tuple(view.strides)
        bounds.append(frame.apply(_bounds, start, *layout))
    return frame.apply(_copy_if_they_meet, source, *bounds)


def _bounds(start: int, size: int, shape: Any, strides: Any) -> tuple[int, int]:
    low, high = start, start + size
    for extent, stride in zip(shape, strides):  # noqa: B905
        low, high = low + min((extent - 1) * stride, 0), high + max((extent - 1) * stride, 0)
    return low, high


def _copy_if_they_meet(array: Any, own: tuple[int, int], other: tuple[int, int]) -> Any:
    return array.copy() if own[0] < other[1] and other[0] < own[1] else array
