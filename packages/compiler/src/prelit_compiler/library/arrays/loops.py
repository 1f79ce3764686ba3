"""Store an array expression: one loop nest, in lanes where rows are dense, on threads if long."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from prelit_compiler.frontend import services
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.fusion import fusing
from prelit_compiler.frontend.instances import IS_HOST_CODE
from prelit_compiler.frontend.tables import intrinsic, method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.nodes import Value, is_constant
from prelit_compiler.library.arrays import small_views
from prelit_compiler.library.arrays.conversion import store_element
from prelit_compiler.library.arrays.creation import new_array
from prelit_compiler.library.arrays.expressions import (
    aligned,
    all_of,
    as_tuple,
    broadcast_view,
    compute,
    cost_of_element,
    is_cheap,
    part_at,
    require_broadcasts,
    views_in,
    with_views,
)
from prelit_compiler.library.arrays.overlap import may_clobber
from prelit_compiler.library.arrays.rows import (
    count,
    for_each_row,
    in_memory_order,
    one_part,
    with_long_rows,
)
from prelit_compiler.library.arrays.views import View, element_type, row, shape_of
from prelit_compiler.library.memory.primitives import out_of_line
from prelit_compiler.library.parallel.outlining import run_in_parallel
from prelit_compiler.library.parallel.primitives import thread_count
from prelit_compiler.types.values import NONE, Typed, weak_bool, weak_int

#: The least work that pays for waking a thread, in loads and stores of an element.
WORK_OF_A_PART = 1 << 17
#: With more parts than threads, one that starts late holds up the others less.
_PARTS_FOR_A_THREAD = 4
#: A vector that is shorter than this is computed on the spot, if its elements cost little.
SHORT = 8


@method(services.materialise)
@fusing
def materialise(frame: Frame, source: Typed) -> Typed:
    """A new array with the elements of an expression or an array."""
    if not frame.setting(IS_HOST_CODE):
        return small_views.materialise(frame, source)
    shape = shape_of(source)
    target, _ = new_array(frame, element_type(source), shape, _order_of(source))
    fill(frame, target, aligned(frame, source, shape))
    return target.as_array()


def _order_of(source: Typed) -> View | str:
    """As in NumPy, a result lies in memory as its operands do, and in C's order if they differ."""
    rank = len(shape_of(source))
    whole = [
        view
        for view in views_in(source)
        if len(view.shape) == rank and not any(is_constant(each, 0) for each in view.strides)
    ]
    return "C" if rank < 2 or not whole or any(map(_is_dense, whole)) else whole[0]


def _is_dense(view: View) -> bool:
    return is_constant(view.strides[-1], view.element.size)


@method(services.assign_array)
@fusing
def assign(frame: Frame, target: Typed, source: Typed) -> Typed:
    """Store an array or an expression, as if it had been copied first."""
    view, ir = View.of(target), frame.ir
    if shape_of(source) and not view.shape:
        problem = f"cannot assign {source.type} to one element"
        raise frame.error(problem, "index the array on the right too, or assign to a slice")
    require_broadcasts(frame, shape_of(source), view.shape)
    if not frame.setting(IS_HOST_CODE):
        return small_views.assign(frame, target, source)
    stretched = [broadcast_view(frame, each, view.shape) for each in views_in(source)]
    clear = [ir.invert(may_clobber(frame, view, each)) for each in stretched if view.shape]
    is_in_the_way = weak_bool(ir.invert(all_of(frame, clear)))
    frame.apply(_assign_aligned, target, aligned(frame, source, view.shape), is_in_the_way)
    return NONE


@fusing
def _assign_aligned(target: Any, source: Any, is_in_the_way: bool) -> None:
    place = np.empty(target.shape, target.dtype) if is_in_the_way else target
    _fill(place, source)
    if is_in_the_way:
        _copy_back(target, place)


@out_of_line
def _copy_back(target: Any, source: Any) -> None:
    _fill(target, source)


@intrinsic
@fusing
def _fill(frame: Frame, target: Typed, source: Typed) -> Typed:
    view = View.of(target)
    fill(frame, view, with_views(source, view.shape, lambda each: each._replace(shape=view.shape)))
    return NONE


def fill(frame: Frame, target: View, source: Typed) -> None:
    """Store an aligned expression, of which `target` holds nothing but at the same position."""
    array = aligned(frame, target.as_array(), target.shape)
    source = aligned(frame, source, target.shape)
    if not target.shape:
        store_element(frame, target, compute(frame, source))
        return

    def in_parts() -> None:
        frame.apply(_run, *in_memory_order(frame, [array, source]))

    if len(target.shape) > 1 or not is_cheap(source):
        in_parts()
    else:
        is_short = frame.ir.binary(op.LESS, target.shape[0], SHORT)
        branch(frame, is_short, partial(_store_short, frame, View.of(array), source), in_parts)


def _store_short(frame: Frame, view: View, source: Typed) -> None:
    def store(k: Value) -> None:
        store_element(frame, row(frame, view, k), part_at(frame, source, k))

    count(frame, view.shape[0], store, is_short=True)


@fusing
def _run(target: Any, source: Any) -> None:
    """As a routine, it is inferred and compiled once for all expressions of one form."""
    _share(target, source)


@intrinsic
@fusing
def _share(frame: Frame, target: Typed, source: Typed) -> Typed:
    work = weak_int(cost_of_element(source) + 1)
    parts = frame.apply(count_parts, as_tuple(shape_of(target)), work).leaf

    def store_part(number: Value) -> None:
        values = one_part(frame, with_long_rows(frame, [target, source]), number, parts)
        for_each_row(frame, values, store_row)

    def store_row(values: Sequence[Typed]) -> None:
        view = View.of(values[0])

        def store(k: Value) -> None:
            store_element(frame, row(frame, view, k), part_at(frame, values[1], k))

        count(frame, view.shape[0], store)

    run_in_parallel(frame, parts, store_part).uses_routines = True
    return NONE


def count_parts(shape: Any, cost_of_each: int) -> int:
    """Into how many parts to cut a loop over the elements, if the result does not depend on it."""
    work: Any = np.int64(cost_of_each)  # which needs no checks for overflow
    for extent in shape:
        work *= extent
    if work < 2 * WORK_OF_A_PART:
        return 1
    return int(min(work // WORK_OF_A_PART, _PARTS_FOR_A_THREAD * np.int64(thread_count())))
