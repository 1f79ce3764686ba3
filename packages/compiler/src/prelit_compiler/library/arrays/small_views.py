"""Array expressions in kernels: plain loops over rows and other small views, without the heap.

The lanes are those of neighbouring work-items, and a named result is a private array.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from prelit_abi import language
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.updates import update_target
from prelit_compiler.ir.nodes import Value
from prelit_compiler.library.arrays.conversion import as_type, store_element
from prelit_compiler.library.arrays.expressions import (
    aligned,
    all_of,
    as_tuple,
    broadcast_view,
    compute,
    require_broadcasts,
    views_in,
    with_views,
)
from prelit_compiler.library.arrays.overlap import clobbers_in_a_kernel
from prelit_compiler.library.arrays.rows import count
from prelit_compiler.library.arrays.views import View, element_type, row, shape_of
from prelit_compiler.types.arrays import dtype_of
from prelit_compiler.types.values import NONE, Typed, compound, static, weak_int

_OVERLAP = "in a kernel the two sides must not overlap; give the right side a name first, as `+x`"


def materialise(frame: Frame, source: Typed) -> Typed:
    dtype = static(dtype_of(element_type(source)))
    target = frame.apply(language.private_array, as_tuple(shape_of(source)), dtype)
    _for_each(frame, View.of(target), source, partial(_store, frame))
    return target


def assign(frame: Frame, target: Typed, source: Typed) -> Typed:
    _require_apart(frame, View.of(target), source)
    _for_each(frame, View.of(target), source, partial(_store, frame))
    return NONE


def update(frame: Frame, ufunc: Any, target: Typed, source: Typed) -> Typed:
    """`target += source` and the like. Each element's update is indivisible, as on its own."""
    view, dtype = View.of(target), static(dtype_of(element_type(target)))
    require_broadcasts(frame, shape_of(source), view.shape)
    _require_apart(frame, view, source)

    def combine(old: Typed, value: Typed) -> Typed:
        return frame.apply(as_type, frame.apply(ufunc, old, value), dtype)

    def update_one(_: View, index: Typed, value: Typed) -> None:
        get = partial(frame.apply, operator.getitem, target, index)
        set_ = partial(frame.apply, operator.setitem, target, index)
        update_target(frame, target, get, lambda: value, combine, set_)

    _for_each(frame, view, source, update_one)
    return target


def _store(frame: Frame, place: View, _: Typed, value: Typed) -> None:
    store_element(frame, place, value)


def _require_apart(frame: Frame, target: View, source: Typed) -> None:
    """A copy of the right side would need memory, whose size a GPU must know before the launch."""
    views = [broadcast_view(frame, each, target.shape) for each in views_in(source)]
    clobbered = [clobbers_in_a_kernel(frame, target, each) for each in views if target.shape]
    require(frame, all_of(frame, list(map(frame.ir.invert, clobbered))), ValueError, _OVERLAP)


def _for_each(
    frame: Frame, target: View, source: Typed, visit: Callable[[View, Typed, Typed], object]
) -> None:
    """Visit each element's place and index, with the element of the source."""

    def descend(place: View, value: Typed, index: list[Value]) -> None:
        if not place.shape:
            visit(place, compound("tuple", list(map(weak_int, index))), compute(frame, value))
            return

        def step(k: Value) -> None:
            part = with_views(value, place.shape[1:], lambda view: row(frame, view, k))
            descend(row(frame, place, k), part, [*index, k])

        count(frame, place.shape[0], step)

    descend(target, aligned(frame, source, target.shape), [])
