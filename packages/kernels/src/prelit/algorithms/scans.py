"""`scan`: fold each tile, scan those totals, and then scan each tile from the total before it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from prelit.algorithms.associativity import check_associative
from prelit.algorithms.elementwise import arrange, fill
from prelit.algorithms.folds import (
    LANES,
    RUN,
    TILE,
    checked_operator,
    commutes,
    fold_level,
    is_recording,
    ufunc_dtype,
    without_nan,
)
from prelit.algorithms.operands import Place, Shape, as_axis, element, identity, take_array
from prelit.algorithms.result_types import result_dtype
from prelit.algorithms.views import Groups, sizes_of
from prelit.decorators import kernel
from prelit.tracebacks import hiding_own_frames
from prelit_abi.language import (
    global_index,
    subgroup_lane,
    subgroup_shuffle,
    subgroup_size,
    unroll,
)

#: The most lanes of a sub-group that are used.
_WIDEST = 32


@hiding_own_frames
def scan(op: Callable[[Any, Any], Any], a: Any, axis: int = 0) -> Any:
    """Running totals under the associative function `op`, as `ufunc.accumulate` gives them."""
    op = checked_operator("scan", op)
    place, array = take_array("scan", a)
    whole = array.shape
    axis = normalize_axis_index(as_axis(axis), len(whole))
    dtype = ufunc_dtype(op, array.dtype) if commutes(op) else result_dtype(place, op, (array,) * 2)
    if 0 in whole:
        return place.empty(whole, dtype)
    source, sizes = _as_rows_or_columns(place, array, axis)
    associative = without_nan(op, dtype)
    out = _scan(place, associative, source, sizes, dtype, 2 if is_recording() else 0).reshape(whole)
    if associative is not op:
        fill(place, out, _unless_nan, (out, array[(slice(None),) * axis + (slice(1),)]))
    return out


def _as_rows_or_columns(place: Place, array: Any, axis: int) -> tuple[Any, Shape]:
    whole = array.shape
    if len(whole) == 1 and type(array) is np.ndarray and array.flags.c_contiguous:
        return array[None], (1, *whole)  # the same as below, only sooner
    axes = tuple(range(len(whole)))
    groups: Groups = axes[:axis], (axis,), axes[axis + 1 :]
    if sizes_of(whole, groups)[2] == 1:
        groups = groups[:2]
    return arrange(place, array, whole, groups), sizes_of(whole, groups)


def _unless_nan(total: Any, first: Any) -> Any:
    return total if first == first else first


def _scan(place: Place, op: Any, source: Any, sizes: Shape, dtype: Any, least_depth: int) -> Any:
    outer, size, *inner = sizes
    if not commutes(op):
        check_associative(place, op, None, identity, (source,), sizes, dtype)
    out = totals = place.empty(sizes, dtype)  # a single tile reads no totals
    tiles = -(-size // (RUN if inner else TILE))
    if tiles > 1 or least_depth > 0:
        partials = fold_level(place, op, None, identity, (source,), sizes, dtype)
        totals = _scan(place, op, partials, partials.shape, dtype, least_depth - 1)
    if inner:
        scan_columns(out, op, source, totals, ndrange=(outer, tiles, *inner), backend=place.backend)
    else:
        items, group = (outer, tiles, _WIDEST), (1, 1, _WIDEST)
        scan_rows(out, op, source, totals, ndrange=items, workgroup=group, backend=place.backend)
    return out


@kernel
def scan_columns(out: Any, op: Any, source: Any, totals: Any) -> None:
    outer, run, inner = global_index()
    cast = out.dtype.type
    total = totals[outer, run - 1, inner] if run else cast(0)
    for position in range(run * RUN, min((run + 1) * RUN, out.shape[1])):
        value = cast(element(source, (outer, position, inner)))
        total = cast(op(total, value)) if position else value
        out[outer, position, inner] = total


@kernel
def scan_rows(out: Any, op: Any, source: Any, totals: Any) -> None:
    """One sub-group walks along each tile, and scans across its lanes at each step."""
    row, tile, item = global_index()
    lane, width = subgroup_lane(), min(subgroup_size(), _WIDEST)
    if item >= width:
        return
    cast, size = out.dtype.type, out.shape[1]
    total = totals[row, tile * LANES - 1] if tile else cast(0)
    for offset in range(0, min(TILE, size), width):
        position = tile * TILE + offset + lane
        is_inside = position < size
        value = cast(element(source, (row, position))) if is_inside else total
        for distance in unroll((1, 2, 4, 8, 16)):
            if distance < subgroup_size():
                before = subgroup_shuffle(value, lane - distance)
                if is_inside and lane >= distance:
                    value = cast(op(before, value))
        if is_inside:
            if tile or offset:
                value = cast(op(total, value))
            out[row, position] = value
        total = subgroup_shuffle(value, width - 1)
