"""See arrays of any shape through the few axes that a kernel has, without copying them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from prelit.algorithms.operands import ARRAYS, Shape

#: For each axis of a view, the axes of the whole shape that it runs through, slowest first.
Groups = tuple[tuple[int, ...], ...]

LAYOUTS_KEPT = 1024


def _view(array: Any, shape: Shape, strides: Shape) -> Any:
    if not isinstance(array, np.ndarray):
        return array._view(0, shape, strides)
    if array.flags.forc and not array.dtype.hasobject:
        return np.ndarray(shape, array.dtype, array, 0, strides)  # several times the faster
    return np.lib.stride_tricks.as_strided(array, shape, strides)


def regroup(operand: Any, whole: Shape, groups: Groups) -> Any:
    """Broadcast to `whole` and merge each group of axes, or return None if the strides forbid it.

    Last axes along which the array is constant are left out: all lanes then share one load.
    """
    if not isinstance(operand, ARRAYS):
        return operand
    given = operand.shape, operand.strides
    layout = _regrouped(*given, operand.dtype.itemsize, whole, groups)
    if layout is None:
        return None
    return operand if layout == given else _view(operand, *layout)


@lru_cache(LAYOUTS_KEPT)
def _regrouped(
    shape: Shape, strides: Shape, itemsize: int, whole: Shape, groups: Groups
) -> tuple[Shape, Shape] | None:
    strides, steps = broadcast_strides(shape, strides, whole), []
    for group in groups:
        axes = [axis for axis in group if whole[axis] > 1]
        if not all(_continues(strides, whole, *pair) for pair in pairwise(axes)):
            return None
        steps.append(strides[axes[-1]] if axes else itemsize)
    while steps and not steps[-1]:
        steps.pop()
    return sizes_of(whole, groups)[: len(steps)], tuple(steps)


def flattened(operands: Sequence[Any], as_row: bool) -> tuple[Shape, tuple[Any, ...]] | None:
    """The common shape, and the operands with one axis, or `as_row` with a first axis of length 1.

    This is what `regroup` gives for the commonest layouts, at a fraction of its cost. Return None
    for any other.
    """
    shape, views = None, []
    for each in operands:
        if not isinstance(each, ARRAYS):
            views.append(each)
        elif shape not in (None, shape := each.shape) or each.size < 2:
            return None
        elif len(shape) == 1 and not as_row and each.strides != (0,):
            views.append(each)
        elif type(each) is np.ndarray and each.flags.c_contiguous:
            views.append(each.ravel()[None] if as_row else each.ravel())
        else:
            return None
    return None if shape is None else (shape, tuple(views))


def broadcast_strides(shape: Shape, strides: Shape, whole: Shape) -> Shape:
    own = (stride if size > 1 else 0 for size, stride in zip(shape, strides, strict=True))
    return (0,) * (len(whole) - len(shape)) + tuple(own)


def _continues(strides: Shape, whole: Shape, outer: int, inner: int) -> bool:
    return strides[outer] == strides[inner] * whole[inner]


@lru_cache(LAYOUTS_KEPT)
def sizes_of(whole: Shape, groups: Groups) -> Shape:
    return tuple(math.prod(whole[axis] for axis in group) for group in groups)


def slowest_first(axes: tuple[int, ...], strides: Shape) -> tuple[int, ...]:
    return tuple(sorted(axes, key=lambda axis: -abs(strides[axis])))


@lru_cache(LAYOUTS_KEPT)
def fewest_groups(whole: Shape, *layouts: tuple[Shape, Shape]) -> Groups:
    """Merge all the axes that these (shape, strides) allow, in the memory order of the first."""
    every = [broadcast_strides(*layout, whole) for layout in layouts]
    groups: list[list[int]] = []
    for axis in slowest_first(tuple(x for x, size in enumerate(whole) if size > 1), every[0]):
        if groups and all(_continues(each, whole, groups[-1][-1], axis) for each in every):
            groups[-1].append(axis)
        else:
            groups.append([axis])
    return tuple(map(tuple, groups)) or ((),)


def clashes(out: Any, operand: Any) -> bool:
    """Whether writing an element of `out` may change another element of `operand`."""
    if operand is out or not isinstance(operand, ARRAYS):
        return False
    if isinstance(out, np.ndarray) != isinstance(operand, np.ndarray):
        return False
    if isinstance(out, np.ndarray):
        if out.base is not None and operand.base is not None:
            from prelit.interop.mappings import share_a_file

            if share_a_file(out, operand):
                return True
        overlaps = np.may_share_memory(out, operand)
    else:
        overlaps = out._memory is operand._memory
    return overlaps and _elements(out, out.shape) != _elements(operand, out.shape)


def _elements(array: Any, whole: Shape) -> tuple[int, int, Shape]:
    is_host = isinstance(array, np.ndarray)
    address = array.__array_interface__["data"][0] if is_host else array._address
    return address, array.dtype.itemsize, broadcast_strides(array.shape, array.strides, whole)
