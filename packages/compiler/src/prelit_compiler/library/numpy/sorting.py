"""Sorting and partitioning.

Every `kind` is the same radix sort, and `argsort` is always stable.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from prelit_abi.language import unroll
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.tables import intrinsic, routine
from prelit_compiler.library.arrays.axes import with_axis_last
from prelit_compiler.library.arrays.expressions import require_host
from prelit_compiler.library.arrays.lines import for_lines
from prelit_compiler.library.arrays.options import one_of, refuse, will_change
from prelit_compiler.library.arrays.views import element_type
from prelit_compiler.library.numpy import sorting_routines as lines
from prelit_compiler.types.arrays import Text
from prelit_compiler.types.numbers import Number
from prelit_compiler.types.values import Typed

_KINDS = "quicksort", "mergesort", "heapsort", "stable"
#: Of sorting one element, in loads.
COST = 32


@intrinsic
def sortable(frame: Frame, a: Typed) -> Typed:
    """As an array."""
    require_host(frame)
    array = frame.apply(np.asarray, a)
    if not isinstance(element_type(array), Number | Text):
        hint = "use np.argsort or np.lexsort on its fields"
        raise frame.error(f"only numbers, times and strings can be sorted, not {array.type}", hint)
    return array


def _is_stable(kind: Any, stable: Any) -> Any:
    if kind is None:
        return False if stable is None else stable
    if stable is not None:
        refuse("`kind` and `stable` cannot both be given")
    return one_of("kind", kind, _KINDS) == "stable" or kind == "mergesort"


def _along(a: Any, axis: Any) -> Any:
    return with_axis_last(a, -1 if axis is None else axis)


def _operand(a: Any, axis: Any) -> Any:
    return np.ravel(sortable(a)) if axis is None else sortable(a)


def _has_ties(floats: Any) -> Any:
    """Whether some may be tied and yet differ. Only then can a sort show that it is not stable."""
    return np.any(np.isnan(floats) | ((floats == 0) & np.signbit(floats)))


def _sort_into(source: Any, target: Any, is_stable: Any, wanted: Any) -> None:
    if source.dtype.kind in "cSU" or (source.dtype.kind == "f" and is_stable and _has_ties(source)):
        for_lines(source, COST, lines.sort_lines_stably, target)
    else:
        for_lines(source, COST, lines.sort_lines, target, wanted)


@routine(np.sort)
def sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    a = _operand(a, axis)
    result = np.empty_like(a)
    _sort_into(_along(a, axis), _along(result, axis), _is_stable(kind, stable), None)
    return result


@routine(np.ndarray.sort)
def sort_in_place(a: Any, /, axis: int = -1, kind: Any = None, *, stable: Any = None) -> None:
    will_change(sortable(a))
    moved = with_axis_last(a, axis)
    _sort_into(moved, moved, _is_stable(kind, stable), None)


@routine(np.sort_complex)
def sort_complex(a: Any) -> Any:
    a = sortable(a)
    if a.dtype.kind == "c":
        return sort(a)
    return sort(a).astype(
        np.complex64 if a.dtype.kind in "iu" and a.itemsize < 4 else np.complex128
    )


@routine(np.argsort)
@routine(np.ndarray.argsort)
def argsort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    _is_stable(kind, stable)
    a = np.atleast_1d(_operand(a, axis))
    result = np.empty(a.shape, np.int64)
    for_lines(_along(a, axis), COST, lines.argsort_lines, _along(result, axis))
    return result


@routine(np.lexsort)
def lexsort(keys: Any, axis: int = -1) -> Any:
    if len(keys) == 0:
        raise TypeError("need sequence of keys with len > 0 in lexsort")
    result = argsort(keys[0], axis)
    if isinstance(keys, tuple):
        for number in unroll(range(1, len(keys))):
            _refine(result, sortable(keys[number]), axis)
    else:
        for number in range(1, len(keys)):
            _refine(result, sortable(keys[number]), axis)
    return result


def _refine(order: Any, key: Any, axis: int) -> None:
    if key.shape != order.shape:
        raise ValueError("all keys need to be the same shape")
    for_lines(_along(key, axis), COST, lines.refine_lines, _along(order, axis))


def _wanted(kth: Any, moved: Any, kind: Any) -> Any:
    """The positions, counted from the first and in rising order."""
    one_of("kind", kind, ("introselect",))
    wanted = np.array(kth, ndmin=1)
    if wanted.dtype.kind not in "iu" or wanted.ndim > 1:
        refuse("`kth` must be an integer or a sequence of integers")
    positions, length = np.empty(len(wanted) if moved.size else 0, np.int64), moved.shape[-1]
    for k in range(len(positions)):
        if not -length <= int(wanted[k]) < length:
            raise ValueError(f"kth(={wanted[k]}) out of bounds ({length})")
        positions[k] = int(wanted[k]) % length
    return sort(positions) if isinstance(kth, (tuple, list, np.ndarray)) else positions


@routine(np.partition)
def partition(a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect") -> Any:
    a = _operand(a, axis)
    result, moved = np.empty_like(a), _along(a, axis)
    _sort_into(moved, _along(result, axis), False, _wanted(kth, moved, kind))
    return result


@routine(np.ndarray.partition)
def partition_in_place(a: Any, kth: Any, /, axis: int = -1, kind: Any = "introselect") -> None:
    will_change(sortable(a))
    moved = with_axis_last(a, axis)
    _sort_into(moved, moved, False, _wanted(kth, moved, kind))


@routine(np.argpartition)
@routine(np.ndarray.argpartition)
def argpartition(a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect") -> Any:
    a = _operand(a, axis)
    result, moved = np.empty(a.shape, np.int64), _along(a, axis)
    wanted = _wanted(kth, moved, kind)
    if a.dtype.kind in "cSU" or isinstance(kth, (tuple, list, np.ndarray)):
        for_lines(moved, COST, lines.argsort_lines, _along(result, axis))
    elif a.size:
        for_lines(moved, COST, lines.argpartition_lines, _along(result, axis), wanted)
    return result
